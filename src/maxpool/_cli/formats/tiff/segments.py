"""Reads any box of a stack, and unpacks only the strips or tiles that it touches."""

from __future__ import annotations

from collections.abc import Iterator
from concurrent.futures import Executor
from itertools import product
from typing import IO, Any

import numpy as np
from numpy.typing import NDArray

from ...._arrays.slabs import Box
from ...._core.geometry import Shape, ceil_div
from .pages import Stack


class Segments:
    """Its axes are the stack's, and then a page's: separate samples, depth, rows, columns and interleaved samples."""

    def __init__(self, file: IO[bytes], stack: Stack, threads: Executor) -> None:
        self._file, self._stack, self._threads = file, stack, threads
        self.shape = (*stack.shape, *stack.first.shaped)
        self._kept: dict[Shape, NDArray[Any]] = {}
        """Those of the last box, by their first cells, as the next box begins where it ended."""

    def read(self, box: Box) -> NDArray[Any]:
        wanted = dict(self._touched(box))
        self._kept = {corner: segment for corner, segment in self._kept.items() if corner in wanted}
        new = {corner: place for corner, place in wanted.items() if corner not in self._kept}
        packed = ((page, number, self._packed(page, number)) for page, number in new.values())
        self._kept.update(zip(new, self._threads.map(lambda each: _unpacked(*each), packed), strict=True))

        cells = np.empty([part.stop - part.start for part in box], self._stack.first.dtype)
        for corner, segment in self._kept.items():
            inside = (slice(max(part.start - at, 0), part.stop - at) for part, at in zip(box, corner, strict=True))
            piece = segment[(None,) * len(self._stack.shape)][tuple(inside)]
            offsets = (max(at - part.start, 0) for part, at in zip(box, corner, strict=True))
            cells[tuple(slice(at, at + size) for at, size in zip(offsets, piece.shape, strict=True))] = piece
        return cells

    def _touched(self, box: Box) -> Iterator[tuple[Shape, tuple[Any, int]]]:
        """Each segment's first cell, its page, and its number there."""
        for position in product(*(range(part.start, part.stop) for part in box[:-5])):
            page = self._stack.pages[int(np.ravel_multi_index((0, *position), (1, *self._stack.shape)))]
            model = page.keyframe
            tile = model.tiledepth, model.tilelength, model.tilewidth
            sizes = (1, *(tile if model.is_tiled else (1, model.rowsperstrip, model.imagewidth)), model.shaped[-1])
            starts = [range(0, length, size) for length, size in zip(model.shaped, sizes, strict=True)]
            parts = zip(starts, box[-5:], strict=True)
            for corner in product(
                *(run[part.start // run.step : ceil_div(part.stop, run.step)] for run, part in parts)
            ):
                number = np.ravel_multi_index(tuple(map(range.index, starts, corner)), tuple(map(len, starts)))
                yield (*position, *corner), (page, int(number))

    def _packed(self, page: Any, number: int) -> bytes | None:
        self._file.seek(page.dataoffsets[number])
        return (page.dataoffsets[number] and self._file.read(page.databytecounts[number])) or None


def _unpacked(page: Any, number: int, data: bytes | None) -> NDArray[Any]:
    model = page.keyframe
    cells, _, shape = model.decode(data, number, jpegtables=page.jpegtables, jpegheader=model.jpegheader)
    # A sparse file leaves out the segments that hold only its no-data value.
    return np.broadcast_to(np.array(model.nodata, model.dtype), (1, *shape)) if cells is None else cells[None]
