"""`maxpool explain`: the window's walk, in the terminal or in a file."""

from __future__ import annotations

import argparse
import warnings
from contextlib import nullcontext

import numpy as np

from .._atomic import naming
from .._teaching import explain
from .._teaching.planes import take_plane
from .._teaching.words import Words
from .console import print_in_colour
from .excerpt import Excerpt, parse_subscript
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


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("input", nargs="?", metavar="IN", help="a file, as for apply (default: a 5x5 example)")
    add(
        "-o", "--output", default="-", metavar="OUT", help="save the walk as .html, .svg or .txt instead of printing it"
    )
    add("--plane", type=integers, metavar="N", help="which plane to explain: 5, or an index for each other axis: 1,2")
    add("--slice", type=parse_subscript, default=(), help="explain a part of the input, given as in NumPy: 0,:8,:8")
    add_language_flag(parser)
    add_window_flags(parser)
    add_table_flags(parser)


def run(arguments: argparse.Namespace) -> None:
    window = window_of(arguments)
    is_printed = arguments.output == "-"
    plane = arguments.plane[0] if arguments.plane and len(arguments.plane) == 1 else arguments.plane
    lang = printable(arguments.lang) if is_printed else arguments.lang
    example = nullcontext(Input(np.array(TUTORIAL)))
    with example if arguments.input is None else opened(arguments.input, dialect_of(arguments)) as source:
        excerpt = Excerpt(source.cells, arguments.slice)
        channel_axis = excerpt.axis_of(source.channel_axis(arguments.channel_axis))
        # A plane too large to draw is refused here, before any of it is read.
        with in_flag_words():
            _, chosen = take_plane(excerpt.blank, window, channel_axis, plane, Words(lang))
        cells = excerpt.repeating(chosen.subscript)
    with warnings.catch_warnings(action="ignore"):  # Choosing the plane has given them once.
        sizes = window.kernel, window.stride, window.padding, window.dilation
        walk = explain(cells, *sizes, window.ceil_mode, channel_axis=channel_axis, lang=lang, plane=plane)
    if is_printed:
        with printing():
            print_in_colour(walk)
    else:
        with naming(arguments.output):
            walk.save(arguments.output)
