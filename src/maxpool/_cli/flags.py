"""The flags that several commands share, and the library's errors reworded to name flags."""

import argparse
import codecs
import math
import re
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from functools import partial
from itertools import cycle
from typing import Any, cast

from .._core.arguments import Padding, parse_window
from .._core.errors import Message, PoolingError
from .._core.geometry import Shape, Window
from .formats.tables import DELIMITERS, Dialect

MOST_AXES = 64  # As in NumPy.
NO_NODATA = "none"
WHOLE_AXIS = "all"

_DECIMAL_MARKS = {"point": ".", "comma": ","}
_ARGUMENT = re.compile(
    r"\b(kernel_size|channel_axis|(?:stride|padding|dilation|plane|axes|nodata)(?==))"
    r"(?:=(\([-0-9, ()]*\)|'?[-\w]+(?:[.+][-\w]+)*'?))?"
)


def add_window_flags(parser: argparse.ArgumentParser, most_axes: int = 2) -> None:
    sizes = "A size is one number, or rows x columns: 3 or 3x2."
    if most_axes > 2:
        sizes += " 2x2x2 pools three axes. In -k and -s, all is the whole axis."
    add, size = parser.add_argument_group("the window", sizes).add_argument, partial(_size, most_axes)
    extent = _size_or_all if most_axes > 2 else size
    add("-k", "--kernel-size", type=extent, required=True, metavar="SIZE", help="the window's size")
    add("-s", "--stride", type=extent, metavar="SIZE", help="the step between windows (default: the window's size)")
    add(
        "-p",
        "--padding",
        type=partial(_padding, most_axes),
        default=0,
        metavar="SIZE",
        help="cells around the input that never win: a size, TOP,BOTTOM,LEFT,RIGHT, valid, same or same_lower; "
        "same keeps the input's size only with --stride 1",
    )
    add("-d", "--dilation", type=size, default=1, metavar="SIZE", help="the step between a window's cells")
    add("--ceil-mode", action="store_true", help="keep a last window that hangs over the edge")
    add("--channel-axis", type=int, metavar="AXIS", help="an axis that is not pooled: -1 for an HxWxC array")


def add_table_flags(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument_group("tables", "Needed only where a table is ambiguous.").add_argument
    add("--delimiter", type=_delimiter, metavar="CHAR", help=f"{', '.join(DELIMITERS)}, or the character")
    add("--decimal", type=_decimal, metavar="MARK", help="point or comma")
    add("--encoding", type=_encoding, metavar="NAME", help="such as gbk or cp1252")
    add("--skip-rows", type=_count, metavar="N", help="skip the first N lines, and take no other for a heading")
    add("--skip-columns", type=_count, metavar="N", help="skip the first N columns")
    add("--columns", metavar="A,B", help="read only these columns, by name or by number from 1: open,close or 2-4,6")


def rank_of(arguments: argparse.Namespace, input_rank: int) -> int:
    """How many axes are pooled: those that are named, or one for each size. One size pools two, if there are two."""
    if arguments.axes:
        return len(arguments.axes)
    sizes = arguments.kernel_size, arguments.stride, arguments.dilation, None if input_rank == 1 else arguments.padding
    return max((len(each) for each in sizes if isinstance(each, tuple)), default=1 if input_rank == 1 else 2)


def window_of(arguments: argparse.Namespace, rank: int = 2, plane: Shape = ()) -> Window:
    """`plane` has the lengths of the pooled axes, if a size may be `all`."""
    kernel_size, stride = (_with_whole_axes(size, plane) for size in (arguments.kernel_size, arguments.stride))
    padding = arguments.padding
    if rank == 1 and isinstance(padding, tuple) and isinstance(padding[0], int) and len(padding) == 2:
        padding = (padding,)  # Before and after the one axis.
    return parse_window(rank, kernel_size, stride, padding, arguments.dilation, arguments.ceil_mode)


def _with_whole_axes(size: Any, plane: Shape) -> Any:
    if isinstance(size, tuple) and WHOLE_AXIS in size:
        return tuple(length if each == WHOLE_AXIS else each for each, length in zip(size, cycle(plane)))
    return plane if size == WHOLE_AXIS else size


def dialect_of(arguments: argparse.Namespace, gap_value: float | None = None) -> Dialect:
    axes, kernel_size = getattr(arguments, "axes", None), arguments.kernel_size
    return Dialect(
        arguments.delimiter,
        arguments.decimal,
        arguments.encoding,
        arguments.skip_rows,
        arguments.skip_columns,
        arguments.columns,
        gap_value,
        skips_empty_rows=getattr(arguments, "nodata", NO_NODATA) == NO_NODATA,
        mixes_columns=axes not in ((0,), (-2,))
        and (kernel_size[-1] if isinstance(kernel_size, tuple) else kernel_size) != 1,
    )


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
    values = re.findall(r"[-+.\w]+", argument[2] or "")
    separator = "x" if len(values) == 2 and argument[1] not in ("plane", "axes") else ","
    return f"--{argument[1].replace('_', '-')} {separator.join(values)}".rstrip()


def _as_slice_flag(subscript: re.Match[str]) -> str:
    return f"--slice {subscript[1].replace(' ', '')}"


def integers(text: str) -> Shape:
    """3x2, 3,2 or (3, 2), or the sizes in a printed `torch.Size`."""
    parts = re.split(r"[xX×*,，\s()\[\]]+", text.removeprefix("torch.Size"))
    if not all(re.fullmatch(r"(-?\d{1,20})?", part) for part in parts) or not any(parts) or text[-1] in "xX×*":
        template = "{text} is not made of whole numbers, as 3 and 3x2 are"
        raise argparse.ArgumentTypeError(Message("not_sizes", template, text=repr(text)))
    numbers = tuple(int(part) for part in parts if part)
    if len(numbers) > MOST_AXES:
        raise argparse.ArgumentTypeError(f"it has {len(numbers):,} numbers, and no array has over {MOST_AXES} axes")
    return numbers


def nodata_value(text: str) -> float | str:
    """An integer stays one, however it is spelled, as a float could round it."""
    if text.lower() == NO_NODATA:
        return NO_NODATA
    if re.fullmatch(r"[-+]?[0-9]{1,20}", text):
        return int(text)
    with suppress(ValueError):
        if not math.isinf(value := float(text)) or "inf" in text.lower():
            return int(value) if value.is_integer() and abs(value) < 2**53 and repr(value) != "-0.0" else value
    raise argparse.ArgumentTypeError(f"{text!r} is no number that a cell can hold; use one such as -9999, nan or none")


def _size(most_axes: int, text: str) -> int | Shape:
    sizes = integers(text)
    if len(sizes) > most_axes:
        advice = "rows x columns as in 3x2" if most_axes == 2 else "one for each axis as in 3x2 or 2x2x2"
        template = "{text} has {count} numbers; give one, or " + advice
        raise argparse.ArgumentTypeError(Message("too_many_sizes", template, text=repr(text), count=len(sizes)))
    return sizes if len(sizes) > 1 else sizes[0]


def _size_or_all(text: str) -> int | str | tuple[int | str, ...]:
    """A size in which any number may be `all`."""
    entries = re.findall(rf"{WHOLE_AXIS}|\d+", text.lower())
    if WHOLE_AXIS not in entries or not re.fullmatch(r"(all|\d{1,20})([x×*,](all|\d{1,20})){0,2}", text.lower()):
        return _size(3, text)
    return tuple(each if each == WHOLE_AXIS else int(each) for each in entries) if entries[1:] else WHOLE_AXIS


def _padding(most_axes: int, text: str) -> Padding:
    if (name := text.lower().replace("-", "_")) in ("valid", "same", "same_lower"):
        return cast(Padding, name)
    sizes = integers(text)
    has_sides = len(sizes) in (4, 2 * most_axes)
    return tuple(zip(sizes[::2], sizes[1::2], strict=True)) if has_sides else _size(most_axes, text)


def _count(text: str) -> int:
    if not re.fullmatch(r"\d{1,18}", text):
        raise argparse.ArgumentTypeError(f"{text!r} is not a count; use 0 or more")
    return int(text)


def _delimiter(text: str) -> str:
    char = DELIMITERS.get(text.lower(), text.replace("\\t", "\t"))
    if len(char) != 1 or char.isalnum() or char in '+-."#\r\n':
        raise argparse.ArgumentTypeError(f"{text!r} cannot stand between cells; use one of {', '.join(DELIMITERS)}")
    return char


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
