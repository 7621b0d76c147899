"""Reads any box of a stack, and decompresses only the segments (strips or tiles) that it touches."""

from concurrent.futures import Executor
from itertools import product
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ...._arrays.slabs import Box
from ...._core.geometry import Shape, ceil_div, dense_strides
from ..arrays import LazyArray
from .pages import Stack


def segmented_cells(tiff: Any, stack: Stack, threads: Executor) -> LazyArray:
    """The stack's axes, and then a page's: separate samples, depth, rows, columns and interleaved samples."""
    last: dict[Shape, NDArray[Any]] = {}  # The last box's segments by their corners, as the next box may need some.

    def read(box: Box) -> NDArray[Any]:
        wanted = _segments_in(box, stack)
        for corner in last.keys() - wanted.keys():
            del last[corner]
        new = {corner: segment for corner, segment in wanted.items() if corner not in last}
        offsets = [page.dataoffsets[number] for page, number in new.values()]
        sizes = [page.databytecounts[number] for page, number in new.values()]
        compressed = (data for data, _ in tiff.filehandle.read_segments(offsets, sizes, sort=False))
        last.update(zip(new, threads.map(_decoded, new.values(), compressed), strict=True))
        cells = np.empty([part.stop - part.start for part in box], stack.first.dtype)
        for corner, segment in last.items():
            inside = (slice(max(part.start - at, 0), part.stop - at) for part, at in zip(box, corner, strict=True))
            piece = segment[(None,) * len(stack.shape)][tuple(inside)]
            starts = (max(at - part.start, 0) for part, at in zip(box, corner, strict=True))
            cells[tuple(slice(at, at + size) for at, size in zip(starts, piece.shape, strict=True))] = piece
        return cells

    shape = (*stack.shape, *stack.first.shaped)
    return LazyArray(shape, stack.first.dtype, dense_strides(shape, range(len(shape))), read)


def _segments_in(box: Box, stack: Stack) -> dict[Shape, tuple[Any, int]]:
    """Each segment's page and its number there, by its first cell."""
    segments = {}
    for position in product(*(range(part.start, part.stop) for part in box[:-5])):
        page = stack.pages[int(np.ravel_multi_index((0, *position), (1, *stack.shape)))]
        key = page.keyframe
        tile, strip = (key.tiledepth, key.tilelength, key.tilewidth), (1, key.rowsperstrip, key.imagewidth)
        sizes = (1, *(tile if key.is_tiled else strip), key.shaped[-1])
        starts = [range(0, length, size) for length, size in zip(key.shaped, sizes, strict=True)]
        parts = zip(starts, box[-5:], strict=True)
        for corner in product(*(run[part.start // run.step : ceil_div(part.stop, run.step)] for run, part in parts)):
            number = np.ravel_multi_index(tuple(map(range.index, starts, corner)), tuple(map(len, starts)))
            segments[*position, *corner] = page, int(number)
    return segments


def _decoded(segment: tuple[Any, int], data: bytes | None) -> NDArray[Any]:
    (page, number), key = segment, segment[0].keyframe
    cells, _, shape = key.decode(data, number, jpegtables=page.jpegtables, jpegheader=key.jpegheader)
    # A sparse file leaves out the segments that hold only its no-data value.
    return np.broadcast_to(np.array(key.nodata, key.dtype), (1, *shape)) if cells is None else cells[None]
