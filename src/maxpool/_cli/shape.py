"""`maxpool shape`: the output's shape, and how it is calculated."""

import argparse

from .._arrays.hints import check_default_axes
from .._core.arguments import parse_shape
from .._core.request import Request
from .._teaching import size_working
from .._teaching.words import Words
from .flags import add_window_flags, in_flag_words, integers, window_of
from .language import add_language_flag


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("shape", type=integers, metavar="SHAPE", help="the input's shape, such as 1x64x112x112")
    add_language_flag(parser)
    add_window_flags(parser)


def run(arguments: argparse.Namespace) -> None:
    with in_flag_words(), Words(arguments.lang).translating_errors():
        window, shape = window_of(arguments), parse_shape("SHAPE", arguments.shape)
        check_default_axes(shape, Request(window, channel_axis=arguments.channel_axis), takes_axes=False)
        print("\n".join(size_working(window, shape, arguments.channel_axis, arguments.lang)))
