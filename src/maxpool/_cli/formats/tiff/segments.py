"""Reads any box of a stack, and unpacks only the strips or tiles that it touches."""

from __future__ import annotations

import math
from concurrent.futures import Executor
from itertools import product
from typing import IO, Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from ...._arrays.slabs import Box
from ...._core.geometry import Shape, ceil_div
from .pages import Stack


class _Packed(NamedTuple):
    page: Any
    number: int
    data: bytes | None


class Segments:
    """Its axes are the stack's, and then a page's: separate samples, depth, rows, columns and interleaved samples."""

    def __init__(self, file: IO[bytes], stack: Stack, threads: Executor) -> None:
        self._file, self._stack, self._threads = file, stack, threads
        self.shape = (*stack.shape, *stack.first.shaped)
        self._kept: dict[tuple[int, Shape], NDArray[Any]] = {}
        """Those of the last box, as the next one begins where it ended."""

    def read(self, box: Box) -> NDArray[Any]:
        outer, inner = box[:-5], box[-5:]
        wanted = {}
        for position in product(*(range(part.start, part.stop) for part in outer)):
            number = _flat(position, self._stack.shape)
            sizes = _segment_shape(self._stack.pages[number].keyframe)
            starts = (
                range(part.start // size * size, part.stop, size) for part, size in zip(inner, sizes, strict=True)
            )
            for corner in product(*starts):
                wanted[number, corner] = tuple(at - part.start for at, part in zip(position, outer, strict=True))
        self._kept = {key: segment for key, segment in self._kept.items() if key in wanted}
        new = [key for key in wanted if key not in self._kept]
        self._kept.update(zip(new, self._threads.map(_unpacked, (self._packed(*key) for key in new)), strict=True))

        cells = np.empty([part.stop - part.start for part in box], self._stack.first.dtype)
        for (number, corner), position in wanted.items():
            inside = tuple(
                slice(max(part.start - at, 0), part.stop - at) for part, at in zip(inner, corner, strict=True)
            )
            piece = self._kept[number, corner][inside]
            offsets = (max(at - part.start, 0) for part, at in zip(inner, corner, strict=True))
            cells[position][tuple(slice(at, at + size) for at, size in zip(offsets, piece.shape, strict=True))] = piece
        return cells

    def _packed(self, number: int, corner: Shape) -> _Packed:
        page = self._stack.pages[number]
        sizes = _segment_shape(page.keyframe)
        counts = tuple(map(ceil_div, page.keyframe.shaped, sizes))
        index = _flat(tuple(at // size for at, size in zip(corner, sizes, strict=True)), counts)
        if not (page.dataoffsets[index] and page.databytecounts[index]):
            return _Packed(page, index, None)
        self._file.seek(page.dataoffsets[index])
        return _Packed(page, index, self._file.read(page.databytecounts[index]))


def _segment_shape(page: Any) -> Shape:
    samples = page.shaped[-1]
    if page.is_tiled:
        return (1, page.tiledepth, page.tilelength, page.tilewidth, samples)
    return (1, 1, page.rowsperstrip, page.imagewidth, samples)


def _flat(position: Shape, shape: Shape) -> int:
    return sum(at * math.prod(shape[dim + 1 :]) for dim, at in enumerate(position))


def _unpacked(packed: _Packed) -> NDArray[Any]:
    page, model = packed.page, packed.page.keyframe
    cells, _, shape = model.decode(packed.data, packed.number, jpegtables=page.jpegtables, jpegheader=model.jpegheader)
    # A sparse file leaves out the segments that hold only its no-data value.
    return np.broadcast_to(np.array(model.nodata, model.dtype), (1, *shape)) if cells is None else cells[None]
