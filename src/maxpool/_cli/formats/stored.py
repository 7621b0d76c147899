"""An array that lies in a file. It is read and written, never mapped: a mapped file that shrinks kills the process."""

from __future__ import annotations

import errno
import math
import os
import shutil
import tempfile
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from itertools import product
from pathlib import Path
from typing import IO, Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from ..._arrays.slabs import Box
from ..._core.geometry import Shape
from .faults import about, cut_short, state_of, unchanged

SPARE_BYTES = 2**24
"""A box is read with this much of the gaps between its rows, rather than a row at a time."""


class StoredArray:
    """Sliced like an array, with positive steps."""

    def __init__(self, file: IO[bytes], name: str, shape: Shape, dtype: np.dtype[Any], fortran_order: bool) -> None:
        """`file` stands at the first cell, and `name` is what errors call it."""
        self._file, self._name, self._start = file, name, file.tell()
        self._state = state_of(file)
        self.shape, self.dtype, self.fortran_order = shape, dtype, fortran_order
        self.strides = tuple(
            dtype.itemsize * math.prod(shape[:dim] if fortran_order else shape[dim + 1 :]) for dim in range(len(shape))
        )

    @property
    def end(self) -> int:
        return self._start + math.prod(self.shape) * self.dtype.itemsize

    def __getitem__(self, box: Box) -> NDArray[Any]:
        places = self._places(box)
        shape = tuple(map(len, places))
        runs = _runs(places, self.dtype.itemsize, SPARE_BYTES)
        memory = np.empty((len(runs.starts), runs.length), np.uint8)
        with about(self._name), unchanged(self._file, self._state):
            for start, run in zip(runs.starts, memory, strict=True):
                self._file.seek(self._start + start)
                if self._file.readinto(run) < runs.length:  # type: ignore[attr-defined]
                    raise cut_short()
        cells: NDArray[Any] = np.ndarray(shape, self.dtype, memory, strides=runs.strides)
        return cells.T if self.fortran_order else cells

    def __setitem__(self, box: Box, cells: NDArray[Any]) -> None:
        runs = _runs(self._places(box), self.dtype.itemsize, spare_bytes=0)
        memory = np.ascontiguousarray(cells.T if self.fortran_order else cells, self.dtype)
        with about(self._name):
            for start, run in zip(runs.starts, memory.reshape(len(runs.starts), -1), strict=True):
                self._file.seek(self._start + start)
                self._file.write(run.data)

    def finish(self) -> None:
        """The writing is done, and reading may begin."""
        with about(self._name):
            self._file.flush()
        self._state = state_of(self._file)

    def _places(self, box: Box) -> list[range]:
        """The box's offsets in bytes along each axis, from the outermost to the innermost."""
        places = [
            range(0, size * stride, stride)[part]
            for size, stride, part in zip(self.shape, self.strides, box, strict=True)
        ]
        return places[::-1] if self.fortran_order else places


@contextmanager
def scratch_array(beside: Path, name: str, shape: Shape, dtype: np.dtype[Any], fortran: bool) -> Iterator[StoredArray]:
    """In a file with no name, which the system removes however the process ends."""
    with about(name):
        check_room(math.prod(shape) * dtype.itemsize, beside)
        file = tempfile.TemporaryFile(dir=beside.parent)  # noqa: SIM115
    try:
        yield StoredArray(file, name, shape, dtype, fortran)
    finally:
        with suppress(OSError):  # Closing would try a failed write again.
            file.close()


def check_room(size: int, path: Path) -> None:
    if size > (free := shutil.disk_usage(path).free):
        raise OSError(errno.ENOSPC, f"{os.strerror(errno.ENOSPC)}: {size:,} bytes are needed, and {free:,} are free")


class _Runs(NamedTuple):
    """Stretches of a file, each of `length` bytes. Laid end to end, they hold a box with these `strides`."""

    starts: list[int]
    length: int
    strides: Shape


def _runs(places: Sequence[range], itemsize: int, spare_bytes: int) -> _Runs:
    """The fewest runs that cover a box, and at most `spare_bytes` besides."""
    shape = tuple(map(len, places))
    for split in range(len(places) + 1):
        outer, inner = places[:split], places[split:]
        length = sum(along[-1] - along[0] for along in inner) + itemsize
        if math.prod(shape[:split]) * length <= math.prod(shape) * itemsize + spare_bytes:
            break
    first = sum(along[0] for along in inner)
    outer_strides = [length * math.prod(shape[dim + 1 : split]) for dim in range(split)]
    inner_strides = [along.step if len(along) > 1 else itemsize for along in inner]
    return _Runs([first + sum(place) for place in product(*outer)], length, (*outer_strides, *inner_strides))
