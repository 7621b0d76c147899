"""`maxpool apply`: pool a file."""

from __future__ import annotations

import argparse
import os
from contextlib import ExitStack

import numpy as np

from .._arrays.hints import check_default_axes
from .._arrays.slabs import Cells, Target, plan_slabs, pool_slab
from .._core.errors import PoolingError
from .._core.nodata import NoData
from .._core.request import Request
from .console import note, progress
from .flags import (
    NO_NODATA,
    add_table_flags,
    add_window_flags,
    axis_numbers,
    dialect_of,
    in_flag_words,
    nodata_value,
    rank_of,
    window_of,
)
from .formats.drafts import replacing_together
from .formats.inputs import IMAGE_FORMATS, opened, shown_name
from .formats.metadata import Fact
from .formats.outputs import filling, suffix_of
from .formats.result import Result
from .formats.source import Choices, Source


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("input", metavar="IN", help="an array, a raster, a stack, an image or a table; - is standard input")
    add("-o", "--output", default="-", metavar="OUT", help="save the result here instead of printing it")
    add("--indices", metavar="FILE", help="also save each winner's row * width + column")
    add("--min", action="store_true", help="take each window's minimum")
    add("--axes", type=axis_numbers, metavar="A,B", help="the one, two or three axes to pool (default: the last)")
    add(
        "--nodata",
        type=nodata_value,
        metavar="VALUE",
        help="skip cells of this value, NaN and a table's gaps; none skips nothing (default: what the file says)",
    )
    add("--classes", action="store_true", help="pool a palette image's class numbers, and not their colours")
    add_window_flags(parser, most_axes=3)
    add_table_flags(parser)


def run(arguments: argparse.Namespace) -> None:
    names = _output_names(arguments.output, arguments.indices)
    if arguments.axes and arguments.channel_axis is not None:
        raise PoolingError("--axes and --channel-axis both say which axes are pooled; leave one of them out")
    nodata = None if arguments.nodata == NO_NODATA else arguments.nodata
    choices = Choices(dialect_of(arguments, nodata), arguments.classes, marks_missing=arguments.nodata is None)
    # The input closes first: it may be the file that is replaced, and Windows renames nothing that is open.
    with (
        replacing_together([name for name in names if name != "-"]) as drafts,
        opened(arguments.input, choices) as source,
        ExitStack() as outputs,
    ):
        notes: list[str] = []
        with in_flag_words():
            source = source if arguments.nodata is None else _with_nodata(source, nodata)
            request = _request(arguments, source)
            values = Result.of(source, request.fit(source.cells.shape), request.channel_axis, notes)
        if arguments.nodata is not None:  # Whoever gave the value needs no note of it.
            values = values._replace(facts=[fact for fact in values.facts if fact is not Fact.NODATA])
        if arguments.classes and source.metadata.palette is None:
            notes.append("it has no palette, so --classes changes nothing")
        for remark in notes:
            note(f"{shown_name(arguments.input)}: {remark}")
        results = zip(names, (values, values.of_indices()), strict=False)
        _pool(source.cells, request, [outputs.enter_context(filling(name, drafts, result)) for name, result in results])


def _output_names(values: str, indices: str | None) -> list[str]:
    suffix_of(values)
    if indices is None:
        return [values]
    if IMAGE_FORMATS.get(suffix_of(indices)) == "JPEG":
        raise PoolingError(f"{indices}: JPEG would change the indices; save them to .npy")
    if os.path.normcase(os.path.realpath(values)) == os.path.normcase(os.path.realpath(indices)):
        raise PoolingError(f"the values and the indices would both go to {indices}; give each a file of its own")
    return [values, indices]


def _with_nodata(source: Source, nodata: float | None) -> Source:
    """This value in place of whatever the file says of missing cells."""
    held = None if nodata is None else NoData(nodata).held_by(source.cells.dtype.name)
    return source._replace(metadata=source.metadata._replace(nodata=held.value if held else None, has_mask=False))


def _request(arguments: argparse.Namespace, source: Source) -> Request:
    shape, metadata = source.cells.shape, source.metadata
    request = Request(
        window_of(arguments, rank_of(arguments, len(shape))),
        channel_axis=None if arguments.axes else source.channel_axis(arguments.channel_axis),
        axes=arguments.axes,
        # Where there is a mask, GDAL heeds it alone.
        nodata=None if metadata.nodata is None or metadata.has_mask else NoData(metadata.nodata),
        is_minimum=arguments.min,
    )
    if source.axes is None:
        check_default_axes(shape, request, source.is_table)
    elif request.window.rank > len(shape) - (request.channel_axis is not None) and not arguments.axes:
        colours = ", or pool the colours too with --axes 0,1,2" if len(shape) == 3 else ""
        raise PoolingError(f"the image {shape} has one plane, so only two axes to pool; give two sizes{colours}")
    return request


def _pool(source: Cells, request: Request, targets: list[Target]) -> None:
    slabs = plan_slabs(source, request)
    with progress("Pooling", len(slabs), shown=not isinstance(source, np.ndarray)) as advance:
        for slab in slabs:
            pool_slab(source, request, slab, *targets)
            advance(1)
