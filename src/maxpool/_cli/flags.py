"""The flags that several commands share, and the library's refusals put in their words."""

from __future__ import annotations

import argparse
import codecs
import re
from collections.abc import Iterator
from contextlib import contextmanager

from .._core.arguments import Padding, parse_window
from .._core.errors import PoolingError
from .._core.geometry import Shape, Window
from .formats.tables import DELIMITERS, Dialect

MOST_AXES = 64  # As in NumPy.

_DECIMAL_MARKS = {"point": ".", "comma": ","}
_ARGUMENT = re.compile(
    r"\b(kernel_size|channel_axis|(?:stride|padding|dilation|plane)(?==))(?:=(\([-0-9, ()]*\)|'?[-\w]+'?))?"
)


def add_window_flags(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument_group("the window", "A size is one number, or rows x columns: 3 or 3x2.").add_argument
    add("-k", "--kernel-size", type=_size, required=True, metavar="SIZE", help="the window's size")
    add("-s", "--stride", type=_size, metavar="SIZE", help="the step between windows (default: the window's size)")
    add(
        "-p",
        "--padding",
        type=_padding,
        default=0,
        metavar="SIZE",
        help="cells around the input that never win: a size, TOP,BOTTOM,LEFT,RIGHT, valid, same or same_lower; "
        "same keeps the input's size only with --stride 1",
    )
    add("-d", "--dilation", type=_size, default=1, metavar="SIZE", help="the step between a window's cells")
    add("--ceil-mode", action="store_true", help="keep a last window that hangs over the edge")
    add("--channel-axis", type=int, metavar="AXIS", help="an axis that is not pooled: -1 for an HxWxC array")


def add_table_flags(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument_group("tables", "Needed only where a table is ambiguous.").add_argument
    add("--delimiter", type=_delimiter, metavar="SIGN", help=f"{', '.join(DELIMITERS)}, or the sign itself")
    add("--decimal", type=_decimal, metavar="MARK", help="point or comma")
    add("--encoding", type=_encoding, metavar="NAME", help="such as gbk or cp1252")
    add("--skip-rows", type=_count, metavar="N", help="skip the first N lines, and take no other for a heading")
    add("--skip-columns", type=_count, metavar="N", help="skip the first N columns")


def window_of(arguments: argparse.Namespace) -> Window:
    with in_flag_words():
        return parse_window(
            2, arguments.kernel_size, arguments.stride, arguments.padding, arguments.dilation, arguments.ceil_mode
        )


def dialect_of(arguments: argparse.Namespace) -> Dialect:
    return Dialect(*(getattr(arguments, field) for field in Dialect._fields))


def flag_words(message: str) -> str:
    """A message of the library's, with `--padding 1x0` for `padding=(1, 0)`."""
    message = _ARGUMENT.sub(_as_flag, message).replace("; add an axis with input[None]", "; give rows and columns")
    return re.sub(r"input\[([-0-9:, ]+)\]", _as_slice_flag, message)


@contextmanager
def in_flag_words() -> Iterator[None]:
    try:
        yield
    except PoolingError as error:
        raise PoolingError(flag_words(str(error))) from None


def _as_flag(argument: re.Match[str]) -> str:
    values = re.findall(r"[-\w]+", argument[2] or "")
    separator = "x" if len(values) == 2 and argument[1] != "plane" else ","
    return f"--{argument[1].replace('_', '-')} {separator.join(values)}".rstrip()


def _as_slice_flag(subscript: re.Match[str]) -> str:
    return f"--slice {subscript[1].replace(' ', '')}"


def integers(text: str) -> Shape:
    """3x2, 3,2 or (3, 2), or the sizes in a printed `torch.Size`."""
    parts = re.split(r"[xX×*,，\s()\[\]]+", text.removeprefix("torch.Size"))
    if not all(re.fullmatch(r"(-?\d{1,20})?", part) for part in parts) or not any(parts) or text[-1] in "xX×*":
        raise argparse.ArgumentTypeError(f"{text!r} is not made of whole numbers, as 3 and 3x2 are")
    numbers = tuple(int(part) for part in parts if part)
    if len(numbers) > MOST_AXES:
        raise argparse.ArgumentTypeError(f"it has {len(numbers):,} numbers, and no array has over {MOST_AXES} axes")
    return numbers


def _size(text: str) -> int | Shape:
    sizes = integers(text)
    if len(sizes) > 2:
        raise argparse.ArgumentTypeError(f"{text!r} has {len(sizes)} numbers; give one, or rows x columns as in 3x2")
    return sizes if len(sizes) == 2 else sizes[0]


def _padding(text: str) -> Padding:
    match text.lower().replace("-", "_"):
        case "valid":
            return "valid"
        case "same":
            return "same"
        case "same_lower":
            return "same_lower"
    sizes = integers(text)
    return (sizes[:2], sizes[2:]) if len(sizes) == 4 else _size(text)


def _count(text: str) -> int:
    if not re.fullmatch(r"\d{1,18}", text):
        raise argparse.ArgumentTypeError(f"{text!r} is not a count; use 0 or more")
    return int(text)


def _delimiter(text: str) -> str:
    sign = DELIMITERS.get(text.lower(), text.replace("\\t", "\t"))
    if len(sign) != 1 or sign.isalnum() or sign in '+-."#\r\n':
        raise argparse.ArgumentTypeError(f"{text!r} cannot stand between cells; use {', '.join(DELIMITERS)} or a sign")
    return sign


def _decimal(text: str) -> str:
    mark = _DECIMAL_MARKS.get(text.lower(), text)
    if mark not in _DECIMAL_MARKS.values():
        raise argparse.ArgumentTypeError(f"{text!r} is no decimal mark; use point or comma")
    return mark


def _encoding(text: str) -> str:
    try:
        "".encode(text)
        b"0000".decode(text, errors="replace")
    except (LookupError, UnicodeError):
        raise argparse.ArgumentTypeError(f"{text!r} is not a text encoding; use one such as utf-8 or gbk") from None
    return codecs.lookup(text).name
