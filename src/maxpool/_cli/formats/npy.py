"""A .npy file of any size: its header is read at once, its cells on demand, and nothing is ever unpickled."""

from __future__ import annotations

import bz2
import copy
import os
import tempfile
import zipfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import IO, Any

import numpy as np
from numpy.lib import format as npy_format

from ..._core.errors import PoolingError
from ..._core.geometry import Shape
from .faults import about, damaged, refusing_damage
from .source import Reading, Source
from .stored import StoredArray, check_room

MAGIC = b"\x93NUMPY"
ZIP_MAGIC = b"PK\x03\x04"
MOST_UNPACKED_BYTES = 2**36


def read_npz(reading: Reading) -> Source:
    """Its one array is unpacked into a temporary file, as a compressed one can be read only from start to end."""
    unpacked = reading.cleanup.enter_context(tempfile.TemporaryFile())  # noqa: SIM115
    with refusing_damage("zip archive"), zipfile.ZipFile(reading.file) as archive:
        names = archive.namelist()
        if not all(name.endswith(".npy") for name in names):
            raise PoolingError("it is a zip archive, such as .xlsx or .pt; save an array as .npy, or a sheet as .csv")
        if len(names) != 1:
            keys = ", ".join(name.removesuffix(".npy") for name in names)
            raise PoolingError(f"it holds {len(names)} arrays ({keys}); save the one to be pooled with numpy.save")
        _unpack(archive, archive.infolist()[0], unpacked)
    unpacked.seek(0)
    return read_npy(reading._replace(file=unpacked))


def _unpack(archive: zipfile.ZipFile, entry: zipfile.ZipInfo, unpacked: IO[bytes]) -> None:
    """zipfile unpacks all the LZMA or bzip2 that it reads at once, and a few bytes of bzip2 can be gigabytes."""
    if entry.file_size > MOST_UNPACKED_BYTES:
        raise PoolingError(f"an .npz file may unpack to at most {MOST_UNPACKED_BYTES >> 30} GiB; use numpy.save")
    check_room(entry.file_size, Path(tempfile.gettempdir()))
    packed = copy.copy(entry)
    packed.compress_type, packed.file_size, packed.CRC = zipfile.ZIP_STORED, entry.compress_size, None  # type: ignore[assignment]
    with bz2.open(archive.open(packed)) if entry.compress_type == zipfile.ZIP_BZIP2 else archive.open(entry) as member:
        _read_header(member)
        member.seek(0)
        step = 2**12 if entry.compress_type == zipfile.ZIP_LZMA else 2**20
        while unpacked.tell() <= entry.file_size and (piece := member.read(step)):
            unpacked.write(piece)


def read_npy(reading: Reading) -> Source:
    file = reading.file
    shape, fortran_order, dtype = _read_header(file)
    array = StoredArray(file, reading.name, shape, dtype, fortran_order)
    size = os.fstat(file.fileno()).st_size
    if size < array.end:
        raise damaged(f"it ends at byte {size}, but {shape} {dtype.name} cells need {array.end}", "file")
    if size > array.end:
        reading.notes.append(f"skipped {size - array.end} bytes that follow the array")
    return Source(array, is_partial=size > array.end)


def _read_header(file: IO[bytes]) -> tuple[Shape, bool, np.dtype[Any]]:
    with refusing_damage(".npy header"):
        major, _ = npy_format.read_magic(file)
        # Version 3 differs from 2 only in how it spells the names of fields.
        read = {1: npy_format.read_array_header_1_0, **dict.fromkeys((2, 3), npy_format.read_array_header_2_0)}[major]
        shape, fortran_order, dtype = read(file)
    if min(shape, default=0) < 0:
        raise damaged(f"its shape is {shape}", ".npy header")
    if dtype.hasobject:
        raise PoolingError("it holds pickled objects, which are never loaded; save an array of numbers")
    if dtype.kind not in "biuf" or dtype.itemsize > 8:
        raise PoolingError(f"its elements are {dtype}; save the array as bool, integers, or floats of up to 64 bits")
    return shape, fortran_order, dtype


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
