"""`maxpool apply`: pool a file."""

from __future__ import annotations

import argparse
import os
from contextlib import ExitStack

import numpy as np

from .._arrays.hints import warn_if_photo
from .._arrays.slabs import Cells, plan_slabs, pool_slab
from .._core.errors import PoolingError
from .._core.request import Request
from .console import progress
from .flags import add_table_flags, add_window_flags, dialect_of, in_flag_words, window_of
from .formats.drafts import replacing_together
from .formats.inputs import IMAGE_FORMATS, opened
from .formats.outputs import Result, filling, suffix_of
from .formats.stored import StoredArray


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("input", metavar="IN", help="a .npy file, an image or a table; - is standard input")
    parser.add_argument(
        "-o", "--output", default="-", metavar="OUT", help="save the result here instead of printing it"
    )
    parser.add_argument("--indices", metavar="FILE", help="also save each winner's row * width + column")
    add_window_flags(parser)
    add_table_flags(parser)


def run(arguments: argparse.Namespace) -> None:
    window = window_of(arguments)
    names = _output_names(arguments.output, arguments.indices)
    # The input closes first: it may be the file that is replaced, and Windows renames nothing that is open.
    with (
        replacing_together([name for name in names if name != "-"]) as drafts,
        opened(arguments.input, dialect_of(arguments)) as source,
        ExitStack() as outputs,
    ):
        channel_axis = source.channel_axis(arguments.channel_axis)
        request = Request(window, channel_axis=channel_axis)
        warn_if_photo(source.cells.shape, request)
        with in_flag_words():
            pooling = request.fit(source.cells.shape)
        values = Result(
            pooling.output_shape,
            source.cells.dtype.newbyteorder("="),
            pooling.dims,
            channel_axis,
            fortran_order=isinstance(source.cells, StoredArray) and source.cells.fortran_order,
            colour_profile=source.colour_profile,
        )
        results = (values, values._replace(dtype=np.dtype(np.int64), colour_profile=None))
        targets = [
            outputs.enter_context(filling(name, drafts.get(name), result))
            for name, result in zip(names, results, strict=False)
        ]
        _pool(source.cells, request, targets)


def _output_names(values: str, indices: str | None) -> list[str]:
    suffix_of(values)
    if indices is None:
        return [values]
    if IMAGE_FORMATS.get(suffix_of(indices)) == "JPEG":
        raise PoolingError(f"{indices}: JPEG would change the indices; save them to .npy")
    if os.path.normcase(os.path.realpath(values)) == os.path.normcase(os.path.realpath(indices)):
        raise PoolingError(f"the values and the indices would both go to {indices}; give each a file of its own")
    return [values, indices]


def _pool(source: Cells, request: Request, targets: list[Cells]) -> None:
    slabs = plan_slabs(source, request)
    with progress(len(slabs), shown=isinstance(source, StoredArray)) as advance:
        for slab in slabs:
            pool_slab(source, request, slab, *targets)
            advance()
