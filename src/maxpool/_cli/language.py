"""The `--lang` flag, and the translation of the errors of argparse and of the operating system."""

import argparse
import errno
import sys
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from itertools import pairwise

from .._core.errors import Message, PoolingError
from .._teaching.words import Words

_SYSTEM_ERRORS = {errno.ENOENT: "no_such_file", errno.EISDIR: "is_directory", errno.EACCES: "not_permitted"}
# argparse gives its errors as text alone, so each is known by the words before its colon.
_ARGPARSE_ERRORS = {
    "the following arguments are required": "required",
    "unrecognized arguments": "unrecognised",
    "expected one argument": "needs_value",
    "invalid int value": "not_int",
}


def add_language_flag(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--lang",
        type=_language,
        default="en",
        help="en or zh, or a tag such as zh-CN: English (the default) or Chinese",
    )


@contextmanager
def complaining_in(say: Words) -> Iterator[None]:
    """Translate the block's errors, including the operating system's commonest."""
    with say.translating_errors():
        try:
            yield
        except OSError as error:
            error.strerror = say.phrases.get(_SYSTEM_ERRORS.get(error.errno or 0, ""), error.strerror)
            raise


def usage_error(message: str, command: str, command_line: Sequence[str]) -> str:
    """The text for a command line that could not be parsed, in the language that it asks for."""
    error = sys.exception()
    if isinstance(error, argparse.ArgumentError) and error.argument_name:
        reason = _with_key(error.message)
        message = Message("of_flag", "argument {flag}: {reason}", flag=error.argument_name, reason=reason)
    message = Message("see_help", "{reason} (see {command} --help)", reason=_with_key(message), command=command)
    parts = [part for word in command_line for part in word.split("=", 1)]
    for flag, tag in pairwise(parts):
        if flag == "--lang":
            with suppress(PoolingError):
                return Words(tag).translate(message)
    return message


def _with_key(message: str) -> str:
    start, colon, text = message.partition(": ")
    key = _ARGPARSE_ERRORS.get(start)
    return Message(key, start + colon + "{text}", text=text) if key else message


def _language(tag: str) -> str:
    try:
        return Words(tag).lang
    except PoolingError as error:
        raise argparse.ArgumentTypeError(str(error).removeprefix("lang=")) from None
