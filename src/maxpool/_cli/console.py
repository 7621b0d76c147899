"""The terminal: notes, errors and progress on standard error, and colour where it can be seen."""

from __future__ import annotations

import re
import sys
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from contextvars import ContextVar
from typing import TYPE_CHECKING

from .._core.errors import PoolingError

if TYPE_CHECKING:
    from rich.progress import Progress

LONGEST_WORD = 120
LONGEST_MESSAGE = 400
FAILURES = (PoolingError, ImportError, MemoryError, OSError)
"""What ends in one line, and not in a traceback."""

_grouped_notes: ContextVar[dict[str, list[str]] | None] = ContextVar("grouped_notes", default=None)
_bars: ContextVar[Progress | None] = ContextVar("bars", default=None)


def error_text(error: Exception) -> str:
    if isinstance(error, MemoryError):
        return "there is not enough memory; a .npy file pooled into a .npy file needs the least"
    if isinstance(error, OSError):
        return f"{error.filename}: {error.strerror}" if error.filename else str(error.strerror or error)
    return str(error)


def say(kind: str, message: object) -> None:
    """One short line, whatever a flag, a file or its name put into the message."""
    line = "".join(char if char.isprintable() else ascii(char)[1:-1] for char in str(message))
    line = _shortened(re.sub(r"\S+", lambda word: _shortened(word[0], LONGEST_WORD), line), LONGEST_MESSAGE)
    if sys.stderr is not None:
        with suppress(OSError):
            print(f"maxpool: {kind}: {line}", file=sys.stderr, flush=True)


def _shortened(text: str, longest: int) -> str:
    """The middle goes: a message starts with the fault and ends with the advice, and a path ends with its name."""
    return text if len(text) <= longest else f"{text[: longest // 3]}...{text[-longest // 2 :]}"


def note(name: str, *remarks: str) -> None:
    """Report what was done with the file `name`."""
    for remark in remarks:
        if (grouped := _grouped_notes.get()) is None:
            say("note", f"{name}: {remark}")
        else:
            grouped.setdefault(remark, []).append(name)


@contextmanager
def grouping_notes() -> Iterator[None]:
    """Print the block's notes at its end, and each only once, however many files it is about."""
    token = _grouped_notes.set(grouped := dict[str, list[str]]())
    try:
        yield
    finally:
        _grouped_notes.reset(token)
        for remark, (first, *others) in grouped.items():
            note(f"{first} and {len(others):,} more" if others else first, remark)


def print_in_colour(renderable: object) -> None:
    from rich.console import Console

    console = Console()
    if console.is_terminal:
        console.print(renderable, soft_wrap=True)
    else:
        print(renderable)


@contextmanager
def progress(work: str, steps: int, *, shown: bool = True) -> Iterator[Callable[[int], None]]:
    """A function to call with the steps just taken. It moves a bar, if standard error is a terminal."""
    if not shown or sys.stderr is None or not sys.stderr.isatty():
        yield lambda _: None
        return
    from rich.console import Console
    from rich.progress import Progress

    with ExitStack() as cleanup:
        if (bars := _bars.get()) is None:  # A terminal has room for one display, so an inner bar joins the outer.
            bars = cleanup.enter_context(Progress(console=Console(stderr=True), transient=True, redirect_stdout=False))
            cleanup.callback(_bars.reset, _bars.set(bars))
            task = bars.add_task(work, total=steps)
        else:
            cleanup.callback(bars.remove_task, task := bars.add_task(work, total=steps))
        yield lambda taken: bars.advance(task, taken)
