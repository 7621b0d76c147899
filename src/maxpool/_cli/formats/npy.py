"""A .npy file of any size: its header is read at once, its cells on demand, and nothing is ever unpickled."""

import bz2
import copy
import os
import tempfile
import zipfile
from pathlib import Path
from typing import IO, Any

import numpy as np
from numpy.lib import format as npy_format

from ..._core.errors import PoolingError
from ..._core.geometry import Shape
from .arrays import RawArray, check_room
from .errors import damaged, refusing_damage
from .source import Input, Source

MOST_UNPACKED_BYTES = 2**36


def read_npz(input: Input) -> Source:
    """Its one array is unpacked into a temporary file, as a compressed one can be read only from start to end."""
    unpacked = input.temporary_file()
    with refusing_damage("zip archive"), zipfile.ZipFile(input.file) as archive:
        names = archive.namelist()
        if not all(name.endswith(".npy") for name in names):
            raise PoolingError("it is a zip archive, such as .xlsx or .pt; save an array as .npy, or a sheet as .csv")
        if len(names) != 1:
            keys = ", ".join(name.removesuffix(".npy") for name in names)
            raise PoolingError(f"it holds {len(names)} arrays ({keys}); save the one to be pooled with numpy.save")
        _unpack(archive, archive.infolist()[0], unpacked)
    unpacked.seek(0)
    return read_npy(input._replace(file=unpacked))


def _unpack(archive: zipfile.ZipFile, entry: zipfile.ZipInfo, unpacked: IO[bytes]) -> None:
    """zipfile unpacks all the LZMA or bzip2 that it reads at once, and a few bytes of bzip2 can be gigabytes."""
    if entry.file_size > MOST_UNPACKED_BYTES:
        raise PoolingError(f"an .npz file may unpack to at most {MOST_UNPACKED_BYTES >> 30} GiB; use numpy.save")
    check_room(entry.file_size, tempfile.gettempdir())
    raw = copy.copy(entry)
    raw.compress_type, raw.file_size, raw.CRC = zipfile.ZIP_STORED, entry.compress_size, None  # type: ignore[assignment]
    with bz2.open(archive.open(raw)) if entry.compress_type == zipfile.ZIP_BZIP2 else archive.open(entry) as member:
        _read_header(member)
        member.seek(0)
        step = 2**12 if entry.compress_type == zipfile.ZIP_LZMA else 2**20
        while unpacked.tell() <= entry.file_size and (piece := member.read(step)):
            unpacked.write(piece)


def read_npy(input: Input) -> Source:
    shape, is_fortran, dtype = _read_header(input.file)
    array, size = RawArray(input.file, shape, dtype, is_fortran), os.fstat(input.file.fileno()).st_size
    if size < array.end:
        raise damaged(f"it ends at byte {size}, but {shape} {dtype.name} cells need {array.end}", "file")
    if size > array.end:
        input.notes.append(f"skipped {size - array.end} bytes that follow the array")
    return Source(array, is_fortran=is_fortran, is_partial=size > array.end)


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


def new_npy(path: Path, shape: Shape, dtype: np.dtype[Any], is_fortran: bool) -> IO[bytes]:
    """Write the header, and return the file, open where the cells go."""
    with path.open("wb") as header:
        npy_format.write_array_header_1_0(header, {"descr": dtype.str, "fortran_order": is_fortran, "shape": shape})
    file = path.open("r+b")
    file.seek(0, os.SEEK_END)
    return file
