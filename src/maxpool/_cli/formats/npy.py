"""A .npy file of any size: its header is read at once, its cells on demand, and nothing is ever unpickled."""

from __future__ import annotations

import os
import shutil
import tempfile
import tokenize
import zipfile
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import IO, Any

import numpy as np
from numpy.lib import format as npy_format

from ..._core.errors import PoolingError
from ..._core.geometry import Shape
from .naming import about
from .source import Reading
from .stored import StoredArray, check_room

MAGIC = b"\x93NUMPY"
ZIP_MAGIC = b"PK\x03\x04"


def read_npz(reading: Reading) -> StoredArray:
    """Its one array is unpacked into a temporary file, as a compressed one can be read only from start to end."""
    unpacked = reading.cleanup.enter_context(tempfile.TemporaryFile())  # noqa: SIM115
    try:
        with zipfile.ZipFile(reading.file) as archive:
            names = archive.namelist()
            if not all(name.endswith(".npy") for name in names):
                raise PoolingError(
                    "it is a zip archive, such as .xlsx or .pt; save an array as .npy, or a sheet as .csv"
                )
            if len(names) != 1:
                keys = ", ".join(name.removesuffix(".npy") for name in names)
                raise PoolingError(f"it holds {len(names)} arrays ({keys}); save the one to be pooled with numpy.save")
            with archive.open(names[0]) as member:
                shutil.copyfileobj(member, unpacked)
    except PoolingError:
        raise
    except (zipfile.BadZipFile, zlib.error, EOFError, RuntimeError, ValueError) as error:
        raise PoolingError(f"the zip archive is truncated or damaged ({error}); save or copy it again") from None
    unpacked.seek(0)
    return read_npy(unpacked, reading.name, reading.notes)


def read_npy(file: IO[bytes], name: str, notes: list[str]) -> StoredArray:
    shape, fortran_order, dtype = _read_header(file)
    if dtype.hasobject:
        raise PoolingError("it holds pickled objects, which are never loaded; save an array of numbers")
    if dtype.kind not in "biuf" or dtype.itemsize > 8:
        raise PoolingError(f"its elements are {dtype}; save the array as bool, integers, or floats of up to 64 bits")
    array = StoredArray(file, name, shape, dtype, fortran_order)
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
def new_npy(path: Path, name: str, shape: Shape, dtype: np.dtype[Any], fortran_order: bool) -> Iterator[StoredArray]:
    """The empty file `path`, with a header, for the block to fill. `name` is what errors call it."""
    with about(name):
        file = path.open("r+b")
    try:
        with about(name):
            header = {"descr": npy_format.dtype_to_descr(dtype), "fortran_order": fortran_order, "shape": shape}
            npy_format.write_array_header_1_0(file, header)
            array = StoredArray(file, name, shape, dtype, fortran_order)
            check_room(array.end, path)
        yield array
    finally:
        with about(name):
            file.close()
