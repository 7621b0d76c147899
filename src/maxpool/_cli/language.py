"""The language of the walk, the working and their refusals."""

from __future__ import annotations

import argparse
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from itertools import pairwise

from .._core.errors import PoolingError
from .._teaching.translation import refusing_in, translated
from .._teaching.words import Words


def add_language_flag(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--lang",
        type=_language,
        default="en",
        help="en or zh, or a tag such as zh-CN: English (the default) or Chinese",
    )


@contextmanager
def complaining_in(say: Words) -> Iterator[None]:
    """Translate the block's refusals, and the system's commonest errors."""
    with refusing_in(say):
        try:
            yield
        except OSError as error:
            error.strerror = error.strerror and translated(error.strerror, say)
            raise


def in_asked_language(message: str, command_line: Sequence[str]) -> str:
    """A complaint about a command line, which was not understood as a whole but may still name a language."""
    parts = [part for word in command_line for part in word.split("=", 1)]
    for flag, tag in pairwise(parts):
        if flag == "--lang":
            with suppress(PoolingError):
                return translated(message, Words(tag))
    return message


def _language(tag: str) -> str:
    try:
        return Words(tag).lang
    except PoolingError as error:
        raise argparse.ArgumentTypeError(str(error).removeprefix("lang=")) from None
