"""Arrays whose cells stay in a file until they are sliced."""

import errno
import math
import os
import shutil
from collections.abc import Callable, Sequence
from itertools import product
from pathlib import Path
from typing import IO, Any

import numpy as np
from numpy.typing import NDArray

from ..._arrays.slabs import SLAB_CELLS, Box, Readable
from ..._core.geometry import Shape, dense_strides

SPARE_BYTES = 2**24
"""A box is read with up to this much of the gaps between its rows, rather than a row at a time."""


class LazyArray:
    """Sliced like an array, with positive steps. `read` gets slices that have a start and a stop, and no step."""

    def __init__(self, shape: Shape, dtype: np.dtype[Any], strides: Shape, read: Callable[[Box], NDArray[Any]]) -> None:
        self.shape, self.dtype, self._read = shape, dtype, read
        self.strides = strides  # They only tell in which order it is quickest to read.

    def __getitem__(self, box: Box) -> NDArray[Any]:
        ranges = [range(size)[part] for size, part in zip(self.shape, box, strict=True)]
        if not all(ranges):
            return np.empty(tuple(map(len, ranges)), self.dtype)
        if math.prod(each[-1] + 1 - each[0] for each in ranges) <= math.prod(map(len, ranges)) + SLAB_CELLS:
            cells = self._read(tuple(slice(each[0], each[-1] + 1) for each in ranges))
            return cells[tuple(slice(None, None, each.step) for each in ranges)]
        # What lies between the steps may be the whole file, so the box is halved along its outermost axis.
        dim = max((dim for dim, each in enumerate(ranges) if len(each) > 1), key=self.strides.__getitem__)
        first, middle, step = ranges[dim][0], ranges[dim][len(ranges[dim]) // 2], ranges[dim].step
        halves = slice(first, middle, step), slice(middle, box[dim].stop, step)
        return np.concatenate([self[(*box[:dim], half, *box[dim + 1 :])].copy() for half in halves], dim)


def transposed(cells: Readable, dims: Sequence[int], flipped: Sequence[int] = ()) -> LazyArray:
    """These axes, in this order, and some of them backwards. Of any other axis, only the first cells are kept."""
    dropped = [dim for dim in range(len(cells.shape)) if dim not in dims]

    def read(box: Box) -> NDArray[Any]:
        parts = dict(zip(dims, box, strict=True))
        for dim in flipped:
            parts[dim] = slice(cells.shape[dim] - parts[dim].stop, cells.shape[dim] - parts[dim].start)
        found = np.flip(cells[tuple(parts.get(dim, slice(0, 1)) for dim in range(len(cells.shape)))], tuple(flipped))
        return found.transpose(*dropped, *dims)[(0,) * len(dropped)]  # type: ignore[no-any-return]

    shape, strides = (tuple(sizes[dim] for dim in dims) for sizes in (cells.shape, cells.strides))
    return LazyArray(shape, cells.dtype, strides, read)


class RawArray:
    """Uncompressed cells, from where `file` stands. It is never mapped, as a mapped file that shrinks kills us."""

    def __init__(self, file: IO[bytes], shape: Shape, dtype: np.dtype[Any], fortran_order: bool = False) -> None:
        self._file, self._start, self._order = file, file.tell(), slice(None, None, -1 if fortran_order else 1)
        self.shape, self.dtype, self.end = shape, dtype, self._start + math.prod(shape) * dtype.itemsize
        self.strides = tuple(dtype.itemsize * each for each in dense_strides(shape, range(len(shape))[self._order]))

    def __getitem__(self, box: Box) -> NDArray[Any]:
        starts, length, shape, strides = self._runs(box, SPARE_BYTES)
        memory = np.empty((len(starts), length), np.uint8)
        for start, run in zip(starts, memory, strict=True):
            self._file.seek(start)
            if self._file.readinto(run) < length:  # type: ignore[attr-defined]
                raise EOFError("it ends early")
        return np.ndarray(shape[self._order], self.dtype, memory, strides=strides[self._order])

    def __setitem__(self, box: Box, cells: NDArray[Any]) -> None:
        starts, *_ = self._runs(box, spare_bytes=0)
        memory = np.ascontiguousarray(cells.transpose(range(cells.ndim)[self._order]), self.dtype)
        for start, run in zip(starts, memory.reshape(len(starts), -1), strict=True):
            self._file.seek(start)
            self._file.write(run.data)
        self._file.flush()

    def _runs(self, box: Box, spare_bytes: int) -> tuple[list[int], int, Shape, Shape]:
        """The fewest runs of bytes that cover a box: their starts and length, and its shape and strides in them."""
        axes = zip(self.shape, self.strides, box, strict=True)
        offsets = [range(0, size * stride, stride)[part] for size, stride, part in axes][self._order]
        shape, itemsize = tuple(map(len, offsets)), self.dtype.itemsize
        for split in range(len(offsets) + 1):
            outer, inner = offsets[:split], offsets[split:]
            length = sum(each[-1] - each[0] for each in inner) + itemsize
            if math.prod(shape[:split]) * length <= math.prod(shape) * itemsize + spare_bytes:
                break
        first = self._start + sum(each[0] for each in inner)
        strides = *(length * math.prod(shape[dim + 1 : split]) for dim in range(split)), *(each.step for each in inner)
        return [first + sum(corner) for corner in product(*outer)], length, shape, strides


def check_room(size: int, path: Path | str) -> None:
    if size > (free := shutil.disk_usage(path).free):
        raise OSError(errno.ENOSPC, f"{os.strerror(errno.ENOSPC)}: {size:,} bytes are needed, and {free:,} are free")
