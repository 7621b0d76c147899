"""`maxpool apply`: pool a file."""

import argparse
import math
import os
import sys
from collections.abc import Iterator
from contextlib import ExitStack
from functools import partial

from .._arrays.hints import check_default_axes
from .._arrays.slabs import Slab, plan_slabs, pool_slab
from .._core.errors import PoolingError
from .._core.geometry import check_filled, pooled_dims
from .._core.nodata import NoData
from .._core.request import Request
from .axes import axis_names, pooled_axes
from .batch import is_folder, pool_into_folder
from .console import note, progress
from .flags import (
    NO_NODATA,
    add_table_flags,
    add_window_flags,
    dialect_of,
    in_flag_words,
    nodata_value,
    rank_of,
    window_of,
)
from .formats.inputs import IMAGE_FORMATS, opened, shown_name
from .formats.metadata import BANDS, COLOURS, Fact
from .formats.outputs import Output, suffix_of
from .formats.result import result_of
from .formats.source import Choices, Source
from .formats.transaction import replacing_together


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("inputs", nargs="+", metavar="IN", help="arrays, rasters, stacks, images or tables; - is standard input")
    add("-o", "--output", default="-", metavar="OUT", help="a file for the result, or a folder/ (default: print it)")
    add("--indices", metavar="FILE", help="also save each winner's row * width + column")
    add("--min", action="store_true", help="take each window's minimum")
    add("--axes", type=axis_names, metavar="A,B", help="up to three axes to pool, as 0,1 or a file's letters, as Z,Y,X")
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
    if arguments.axes and arguments.channel_axis is not None:
        raise PoolingError("--axes and --channel-axis both say which axes are pooled; leave one of them out")
    if not is_folder(arguments.output, arguments.inputs):
        _pool_file(arguments, arguments.inputs[0], arguments.output)
    elif arguments.indices is not None and len(arguments.inputs) > 1:
        raise PoolingError("--indices names one file, and there are several inputs; leave it out, or pool one of them")
    else:
        pool_into_folder(arguments.inputs, arguments.output, partial(_pool_file, arguments))


def _pool_file(arguments: argparse.Namespace, input: str, output: str) -> None:
    names = _output_names(output, arguments.indices)
    if input == "-":
        input = next(filter(_is_standard_input, names), input)  # It is pooled in place, side files and all.
    nodata = None if arguments.nodata == NO_NODATA else arguments.nodata
    choices = Choices(dialect_of(arguments, nodata), arguments.classes, marks_missing=arguments.nodata is None)
    # The input closes first: it may be the file that is replaced, and Windows renames nothing that is open.
    with (
        replacing_together([name for name in names if name != "-"]) as transaction,
        opened(input, choices) as source,
        ExitStack() as cleanup,
    ):
        with in_flag_words():
            source = source if arguments.nodata is None else _with_nodata(source, nodata)
            request = _request(arguments, source)
            values = result_of(source, request.fit(source.cells.shape), request.channel_axis)
        if arguments.nodata is not None:  # Whoever gave the value needs no note of it.
            values = values._replace(facts=[fact for fact in values.facts if fact is not Fact.NODATA])
        if arguments.classes and source.metadata.palette is None:
            note(shown_name(input), "it has no palette, so --classes changes nothing")
        results = zip(names, (values, values.of_indices()), strict=False)
        outputs = [Output(name, result, transaction, cleanup) for name, result in results]
        _pool(source, request, outputs)
        for each in reversed(outputs):  # Values are printed only once the indices are safe.
            each.save()


def _is_standard_input(name: str) -> bool:
    return bool(sys.stdin) and os.path.isfile(name) and os.path.samestat(os.stat(name), os.fstat(sys.stdin.fileno()))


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
    return source._replace(metadata=source.metadata._replace(nodata=held.value if held else None, mask=None))


def _request(arguments: argparse.Namespace, source: Source) -> Request:
    shape, metadata = source.cells.shape, source.metadata
    rank = rank_of(arguments, len(shape))
    channel_axis, axes = pooled_axes(source, rank, arguments.channel_axis, arguments.axes)
    check_filled(shape, dims := pooled_dims(shape, rank, channel_axis, axes))
    nodata = None if metadata.mask else metadata.nodata  # With a mask, GDAL ignores the no-data value.
    if nodata is None and metadata.georef and arguments.nodata is None:
        nodata = math.nan
    request = Request(
        window_of(arguments, rank, tuple(shape[dim] for dim in dims)),
        channel_axis=channel_axis,
        axes=axes,
        nodata=None if nodata is None else NoData(nodata),
        is_minimum=arguments.min,
    )
    if source.axes is None:
        check_default_axes(shape, request, source.is_table)
    return request


def _pool(source: Source, request: Request, outputs: list[Output]) -> None:
    slabs = plan_slabs(source.cells, request)
    with progress("Pooling", len(slabs), shown=not source.is_table) as advance:
        for slab in slabs:
            for part, is_reversed in _by_direction(slab, source):
                pool_slab(source.cells, request._replace(is_minimum=request.is_minimum != is_reversed), part, *outputs)
            advance(1)


def _by_direction(slab: Slab, source: Source) -> Iterator[tuple[Slab, bool]]:
    """The slab, or else each of its bands, and whether a larger stored number is a smaller value there."""
    reversals = source.metadata.reversals
    if len(set(reversals)) == 1:
        yield slab, reversals[0]
        return
    [dim] = [dim for dim, letter in enumerate(source.axes or "") if letter in (BANDS, COLOURS)]
    for band in range(slab.box[dim].start, slab.box[dim].stop):
        yield slab._replace(box=(*slab.box[:dim], slice(band, band + 1), *slab.box[dim + 1 :])), reversals[band]
