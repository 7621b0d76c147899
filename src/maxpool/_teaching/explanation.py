"""`explain`, and the object that it returns."""

from __future__ import annotations

import os
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import TYPE_CHECKING, Any, SupportsIndex

from .._atomic import replacing
from .._core.arguments import Padding, Size, parse_channel_axis
from .._core.errors import PoolingError
from . import page, text
from .layers import Layer, window_of
from .lesson import Lesson
from .planes import PlaneChoice, take_plane
from .poster import poster
from .walk import Step, Walk
from .words import Words

if TYPE_CHECKING:
    from rich.console import Console, ConsoleOptions
    from rich.text import Text

PLAIN_WIDTH = 120


def explain(
    input: Any,
    kernel_size: Size | Layer,
    stride: Size | None = None,
    padding: Padding = 0,
    dilation: Size = 1,
    ceil_mode: bool = False,
    *,
    channel_axis: SupportsIndex | None = None,
    lang: str = "en",
    plane: PlaneChoice = None,
) -> Explanation:
    """Show each step that `max_pool2d` takes with these arguments, on one plane of at most 32x32 cells.

    Print the result, `.show()` it in colour, `.save("walk.svg")` or `.save("walk.html")`, or let a notebook display it.

    >>> [step.value for step in explain([[1, 2, 0, 3], [4, 1, 2, 1]], 2).steps]
    [4, 3]

    Args:
        input: A NumPy array, nested lists or a tensor.
        kernel_size: The window's size, or a `MaxPool2d` layer in place of all the sizes.
        lang: "en" for English or "zh" for Chinese, or a tag such as "zh-CN".
        plane: Which plane to explain: its number in row-major order, or an index for each axis that is not pooled.
            By default, the first.

    Raises:
        TypeError: An argument has the wrong type, or the input is a Dask array.
        PoolingError: `max_pool2d` would refuse the call, or there is too much to draw.
    """
    words = Words(lang)
    with words.translating_errors():
        window = window_of(kernel_size, stride, padding, dilation, ceil_mode, words)
        numbers, location = take_plane(input, window, parse_channel_axis(channel_axis), plane, words)
    return Explanation(Lesson(Walk(numbers, window), location, words))


class Explanation:
    """Every step of pooling one plane, as `explain` returns it. A notebook displays it as the playground.

    >>> maxpool.explain([[1, 2], [4, 3]], 2).save("steps.html")
    """

    def __init__(self, lesson: Lesson) -> None:
        self._lesson = lesson

    @property
    def steps(self) -> tuple[Step, ...]:
        """There is one step for each window, in row-major order, including the windows that floor mode drops."""
        return self._lesson.walk.steps

    def show(self) -> None:
        """Print the steps, in colour on a terminal, and as plain text elsewhere."""
        from rich.console import Console

        Console().print(self, soft_wrap=True)

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write a self-contained .svg, .html or .txt file. A failure leaves the old file whole."""
        view = _VIEWS.get(Path(path).suffix.lower())
        if view is None:
            raise PoolingError(self._lesson.words("unknown_suffix", path=repr(os.fspath(path))))
        with replacing(path) as draft:
            draft.write_bytes(view(self._lesson).encode())

    def __repr__(self) -> str:
        return _plain_text(self._lesson).rstrip("\n")

    def _repr_html_(self) -> str:
        return page.widget(self._lesson)

    def __rich_console__(self, console: Console, options: ConsoleOptions) -> Iterator[Text]:
        from rich.text import Text

        return (Text.assemble(*line) for line in text.lines(self._lesson, options.max_width))


def _plain_text(lesson: Lesson) -> str:
    return "".join("".join(span.text for span in line) + "\n" for line in text.lines(lesson, PLAIN_WIDTH))


_VIEWS: dict[str, Callable[[Lesson], str]] = {
    ".svg": poster,
    ".html": page.page,
    ".htm": page.page,
    ".txt": _plain_text,
}
