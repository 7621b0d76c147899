"""Puts the library's refusals into the learner's language, so that the code that raises them knows only English."""

from __future__ import annotations

import re
from collections.abc import Iterator
from contextlib import contextmanager

from .._core.errors import PoolingError
from .refusals import REFUSALS
from .words import Words


def translated(message: str, say: Words) -> str:
    """A message that `REFUSALS` does not list stays as it is."""
    if say.lang == "en":
        return message
    # Those that wrap another come first, or a blank of the inner one would swallow the outer words.
    for phrase, (english, _) in sorted(REFUSALS.items(), key=lambda entry: "{reason}" not in entry[1][0]):
        if found := re.fullmatch(_pattern(english), message, re.DOTALL):
            blanks = found.groupdict()
            if "reason" not in blanks:
                return say(phrase, **blanks)
            if (reason := translated(blanks["reason"], say)) != blanks["reason"]:
                return say(phrase, **blanks | {"reason": reason})
    return message


@contextmanager
def refusing_in(say: Words) -> Iterator[None]:
    """Translate whatever refusal leaves the block."""
    try:
        yield
    except (PoolingError, TypeError, ImportError) as error:
        if (message := translated(str(error), say)) == str(error):
            raise
        raise type(error)(message) from None


def _pattern(english: str) -> str:
    return re.sub(r"\\\{(\w+)\\\}", r"(?P<\1>.+?)", re.escape(english))
