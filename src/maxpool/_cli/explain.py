"""`maxpool explain`: the window's walk, in the terminal or in a file."""

from __future__ import annotations

import argparse
import re
from contextlib import nullcontext
from typing import Any

import numpy as np
from numpy.typing import NDArray

from .._atomic import naming
from .._core.errors import PoolingError
from .._teaching import explain
from .console import print_in_colour
from .flags import add_table_flags, add_window_flags, dialect_of, in_flag_words, integers, window_of
from .formats.inputs import Input, opened
from .language import add_language_flag, printable
from .stdout import printing

TUTORIAL = [
    [1, 2, 0, 3, 1],
    [0, 1, 2, 3, 1],
    [1, 2, 1, 0, 0],
    [5, 2, 3, 1, 1],
    [2, 1, 0, 1, 1],
]

Subscript = tuple[int | slice, ...]


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("input", nargs="?", metavar="IN", help="a file, as for apply (default: a 5x5 example)")
    add(
        "-o", "--output", default="-", metavar="OUT", help="save the walk as .html, .svg or .txt instead of printing it"
    )
    add("--plane", type=integers, metavar="N", help="which plane to explain: 5, or an index for each other axis: 1,2")
    add("--slice", type=_subscript, default=(), help="explain a part of the input, given as in NumPy: 0,:8,:8")
    add_language_flag(parser)
    add_window_flags(parser)
    add_table_flags(parser)


def run(arguments: argparse.Namespace) -> None:
    window = window_of(arguments)
    is_printed = arguments.output == "-"
    plane = arguments.plane[0] if arguments.plane and len(arguments.plane) == 1 else arguments.plane
    example = nullcontext(Input(np.array(TUTORIAL)))
    with example if arguments.input is None else opened(arguments.input, dialect_of(arguments)) as source:
        cells, channel_axis = _sliced(source, arguments.slice, source.channel_axis(arguments.channel_axis))
        with in_flag_words():
            walk = explain(
                cells,
                window.kernel,
                window.stride,
                window.padding,
                window.dilation,
                window.ceil_mode,
                channel_axis=channel_axis,
                lang=printable(arguments.lang) if is_printed else arguments.lang,
                plane=plane,
            )
    if is_printed:
        with printing():
            print_in_colour(walk)
    else:
        with naming(arguments.output):
            walk.save(arguments.output)


def _sliced(source: Input, subscript: Subscript, channel_axis: int | None) -> tuple[NDArray[Any], int | None]:
    """The part of the input, and where the channels are in it."""
    shape = source.cells.shape
    try:
        cells = np.asarray(source.cells[(slice(None),) * len(shape)][subscript])
    except IndexError as error:
        raise PoolingError(f"--slice does not suit input {shape}: {error}") from None
    dropped = [dim for dim, entry in enumerate(subscript) if isinstance(entry, int)]
    if channel_axis is None or not dropped or not -len(shape) <= channel_axis < len(shape):
        return cells, channel_axis
    channels = channel_axis % len(shape)
    return cells, None if channels in dropped else channels - sum(dim < channels for dim in dropped)


def _subscript(text: str) -> Subscript:
    entries: list[int | slice] = []
    for entry in text.replace(" ", "").strip("[]").split(","):
        if re.fullmatch(r"-?\d{1,18}", entry):
            entries.append(int(entry))
        elif re.fullmatch(r"(-?\d{1,18})?:(-?\d{1,18})?(:(-?[1-9]\d{0,17})?)?", entry):
            entries.append(slice(*(int(bound) if bound else None for bound in entry.split(":"))))
        else:
            raise argparse.ArgumentTypeError(f"{entry!r} is neither an index nor a slice; write it as in 0,:8,10:18")
    return tuple(entries)
