"""`maxpool explain`: shows each step of a pooling, or images before and after it."""

from __future__ import annotations

import argparse
from contextlib import nullcontext
from pathlib import Path

import numpy as np

from .._arrays.hints import looks_like_photo
from .._atomic import naming
from .._core.errors import PoolingError
from .._core.geometry import Window
from .._core.request import Request
from .._teaching import Explanation, Preview, explain
from .._teaching.planes import take_plane
from .._teaching.previews import preview_of
from .._teaching.words import Words
from .console import note, print_in_colour
from .excerpt import Excerpt, parse_subscript
from .flags import add_table_flags, add_window_flags, dialect_of, in_flag_words, integers, window_of
from .formats.inputs import IMAGE_FORMATS, opened, shown_name
from .formats.source import Choices, Source
from .language import add_language_flag, complaining_in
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
        "-o",
        "--output",
        default="-",
        metavar="OUT",
        help="save the steps as .html, .svg or .txt, or images before and after pooling as .png",
    )
    add("--plane", type=integers, metavar="N", help="which plane to explain: 5, or an index for each other axis: 1,2")
    add("--slice", type=parse_subscript, default=(), help="explain a part of the input, given as in NumPy: 0,:8,:8")
    add_language_flag(parser)
    add_window_flags(parser)
    add_table_flags(parser)


def run(arguments: argparse.Namespace) -> None:
    words = Words(arguments.lang)
    with complaining_in(words):
        with in_flag_words(), words.translating_errors():
            window = window_of(arguments)
        is_preview = Path(arguments.output).suffix.lower() in IMAGE_FORMATS
        example = nullcontext(Source(np.array(TUTORIAL)))
        with example if arguments.input is None else opened(arguments.input, Choices(dialect_of(arguments))) as source:
            if source.metadata.nodata is not None or source.metadata.mask:
                note(shown_name(arguments.input), "its missing cells take part here; apply skips them")
            if any(source.metadata.reversals):
                note(shown_name(arguments.input), "its stored numbers are compared here, and its real values by apply")
            excerpt = Excerpt(source.cells, arguments.slice)
            channel_axis = excerpt.axis_of(source.channel_axis(arguments.channel_axis))
            if source.axes and channel_axis is None and looks_like_photo(excerpt.blank.shape, Request(window)):
                channel_axis = -3  # The file names its axes, so this is a stack of narrow planes and not a photo.
            with in_flag_words(), words.translating_errors():
                view = (_preview if is_preview else _explanation)(arguments, excerpt, window, channel_axis, words)
        if arguments.output == "-":
            with printing():
                print_in_colour(view)
        else:
            with naming(arguments.output):
                view.save(arguments.output)


def _explanation(
    arguments: argparse.Namespace, excerpt: Excerpt, window: Window, channel_axis: int | None, words: Words
) -> Explanation:
    plane = arguments.plane[0] if arguments.plane and len(arguments.plane) == 1 else arguments.plane
    # A plane too large to draw is refused here, before any of it is read.
    _, chosen = take_plane(excerpt.blank, window, channel_axis, plane, words)
    cells = excerpt.repeating(chosen.subscript)
    sizes = window.kernel_size, window.stride, window.padding, window.dilation
    return explain(cells, *sizes, window.ceil_mode, channel_axis=channel_axis, lang=words.lang, plane=plane)


def _preview(
    arguments: argparse.Namespace, excerpt: Excerpt, window: Window, channel_axis: int | None, words: Words
) -> Preview:
    if arguments.plane:
        raise PoolingError(words("plane_of_preview"))
    shape = excerpt.blank.shape
    return preview_of(shape, lambda image: excerpt.repeating(image)[image], window, channel_axis, words)
