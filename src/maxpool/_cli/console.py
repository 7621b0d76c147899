"""The terminal: notes, errors and progress on standard error, and colour where it can be seen."""

from __future__ import annotations

import re
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress

LONGEST_WORD = 120
LONGEST_MESSAGE = 400


def say(kind: str, message: object) -> None:
    """One short line, whatever a flag, a file or its name put into the message."""
    line = "".join(sign if sign.isprintable() else ascii(sign)[1:-1] for sign in str(message))
    line = _shortened(re.sub(r"\S+", lambda word: _shortened(word[0], LONGEST_WORD), line), LONGEST_MESSAGE)
    if sys.stderr is not None:
        with suppress(OSError):
            print(f"maxpool: {kind}: {line}", file=sys.stderr, flush=True)


def _shortened(text: str, longest: int) -> str:
    """The middle goes: a message starts with the fault and ends with the way out, and a path ends with its name."""
    return text if len(text) <= longest else f"{text[: longest // 3]}...{text[-longest // 2 :]}"


def note(message: object) -> None:
    say("note", message)


def print_in_colour(renderable: object) -> None:
    from rich.console import Console

    console = Console()
    if console.is_terminal:
        console.print(renderable, soft_wrap=True)
    else:
        print(renderable)


@contextmanager
def progress(work: str, steps: int, *, shown: bool = True) -> Iterator[Callable[[int], None]]:
    """A function to call with the steps just taken. It moves a bar, if somebody is watching."""
    if not shown or sys.stderr is None or not sys.stderr.isatty():
        yield lambda _: None
        return
    from rich.console import Console
    from rich.progress import Progress

    with Progress(console=Console(stderr=True), transient=True, redirect_stdout=False) as bar:
        task = bar.add_task(work, total=steps)
        yield lambda taken: bar.advance(task, taken)
