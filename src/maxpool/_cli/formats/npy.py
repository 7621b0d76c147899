"""A .npy file of any size, mapped into memory one slab at a time and never unpickled."""

from __future__ import annotations

import errno
import math
import os
import shutil
import tokenize
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import IO, Any

import numpy as np
from numpy.lib import format as npy_format
from numpy.typing import NDArray

from ..._core.errors import PoolingError
from ..._core.geometry import Shape

MAGIC = b"\x93NUMPY"
_ZEROS = 2**20


class NpyFile:
    """Sliced like an array. Each slice maps only the bytes that it spans, and unmaps them when it is dropped."""

    def __init__(self, file: IO[bytes], shape: Shape, dtype: np.dtype[Any], fortran_order: bool) -> None:
        """`file` stands at the end of its header."""
        self._file, self._start = file, file.tell()
        self.shape, self.dtype, self.fortran_order = shape, dtype, fortran_order
        self.strides = tuple(
            dtype.itemsize * math.prod(shape[:dim] if fortran_order else shape[dim + 1 :]) for dim in range(len(shape))
        )

    @property
    def end(self) -> int:
        return self._start + math.prod(self.shape) * self.dtype.itemsize

    def __getitem__(self, slab: tuple[slice, ...]) -> NDArray[Any]:
        cells = [range(size)[part] for size, part in zip(self.shape, slab, strict=True)]
        shape = tuple(map(len, cells))
        if 0 in shape:
            return np.empty(shape, self.dtype)
        first, last = (
            sum(along[end] * step for along, step in zip(cells, self.strides, strict=True)) for end in (0, -1)
        )
        if os.fstat(self._file.fileno()).st_size < self.end:
            raise PoolingError("a .npy file was cut short while it was being pooled; wait until it is written")
        memory = np.memmap(
            self._file,
            np.uint8,
            "r+" if self._file.writable() else "r",
            offset=self._start + first,
            shape=last - first + self.dtype.itemsize,
        )
        strides = [step * along.step for along, step in zip(cells, self.strides, strict=True)]
        return np.ndarray(shape, self.dtype, memory, strides=strides)


def read_npy(file: IO[bytes], notes: list[str]) -> NpyFile:
    shape, fortran_order, dtype = _read_header(file)
    if dtype.hasobject:
        raise PoolingError("it holds pickled objects, which are never loaded; save an array of numbers")
    if dtype.kind not in "biuf" or dtype.itemsize > 8:
        raise PoolingError(f"its elements are {dtype}; save the array as bool, integers, or floats of up to 64 bits")
    array = NpyFile(file, shape, dtype, fortran_order)
    size = os.fstat(file.fileno()).st_size
    if size < array.end:
        raise PoolingError(
            f"the file is truncated: it ends at byte {size}, but {shape} {dtype.name} cells need {array.end}; "
            "save or copy it again"
        )
    if size > array.end:
        notes.append(f"skipped {size - array.end} bytes that follow the array")
    return array


def _read_header(file: IO[bytes]) -> tuple[Shape, bool, np.dtype[Any]]:
    try:
        major, _ = npy_format.read_magic(file)
        # Version 3 differs from 2 only in how it spells the names of fields.
        read = {1: npy_format.read_array_header_1_0, **dict.fromkeys((2, 3), npy_format.read_array_header_2_0)}[major]
        shape, fortran_order, dtype = read(file)
        if min(shape, default=0) >= 0:
            return shape, fortran_order, dtype
    except (ValueError, TypeError, KeyError, SyntaxError, RecursionError, tokenize.TokenError):
        pass
    raise PoolingError("its .npy header is truncated or damaged; save or copy the file again")


@contextmanager
def new_npy(path: Path, shape: Shape, dtype: np.dtype[Any], fortran_order: bool) -> Iterator[NpyFile]:
    with path.open("r+b") as file:
        header = {"descr": npy_format.dtype_to_descr(dtype), "fortran_order": fortran_order, "shape": shape}
        npy_format.write_array_header_1_0(file, header)
        file.flush()
        array = NpyFile(file, shape, dtype, fortran_order)
        _reserve(file, array.end, free=shutil.disk_usage(path).free)
        yield array


def _reserve(file: IO[bytes], size: int, free: int) -> None:
    """Claim the disk's blocks now: a mapped page that finds the disk full kills the process with SIGBUS."""
    if size - file.tell() > free:
        raise OSError(errno.ENOSPC, f"{os.strerror(errno.ENOSPC)}: {size:,} bytes are needed, and {free:,} are free")
    if allocate := getattr(os, "posix_fallocate", None):
        try:
            allocate(file.fileno(), 0, size)
        except OSError as error:
            if error.errno not in (errno.EOPNOTSUPP, errno.EINVAL):
                raise
        else:
            return
    for start in range(file.tell(), size, _ZEROS):
        file.write(bytes(min(_ZEROS, size - start)))
    file.flush()
