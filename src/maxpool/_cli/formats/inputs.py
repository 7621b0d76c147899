"""Opens whatever the user names, by its content rather than its suffix."""

import io
import json
import os
import re
import shutil
import stat
import sys
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from functools import partial
from pathlib import Path
from typing import IO

from ..._core.errors import PoolingError
from ..console import note, say
from .arrays import LazyArray
from .errors import about, damaged, refusing_damage
from .esri import header_of, read_grid
from .npy import read_npy, read_npz
from .sidefiles import side_files
from .source import Choices, Input, Source
from .tables import MOST_BYTES, read_table

IMAGE_FORMATS = {
    ".png": "PNG",
    ".tif": "TIFF",
    ".tiff": "TIFF",
    ".jpg": "JPEG",
    ".jpeg": "JPEG",
    ".bmp": "BMP",
    ".webp": "WEBP",
    ".pgm": "PPM",
    ".ppm": "PPM",
}

_TIFF_MAGIC = (b"II*\0", b"II+\0", b"MM\0*", b"MM\0+")
_IMAGE_START = re.compile(
    rb"\x89PNG|\xff\xd8\xff|GIF8[79]a.*\0|BM.{13}\0\0\0|RIFF....WEBP|P[1-6f]\s+(#|[1-9]\d*\s+[1-9]\d*\s+-?\d)",
    re.DOTALL,
)
_WITH_XARRAY = (
    "pool it in Python, by its own names for the axes: data = xarray.open_dataset('in.nc'); "
    "maxpool.max_pool2d(data, 2, axes=('lat', 'lon')).to_netcdf('out.nc')"
)
_OTHER_FORMATS = {
    rb"CDF[\1\2\5]": f"a netCDF file; {_WITH_XARRAY}",
    rb"\x89HDF": f"a netCDF-4 or HDF5 file; save one array as .npy, or {_WITH_XARRAY}",
    rb"(.{4}|.{344})n[+i][12]\0": "a NIfTI file; read it with nibabel, and save the array as .npy",
    rb"ZISRAWFILE": "a CZI file; save it as OME-TIFF, with Fiji or ZEN",
    rb".{128}DICM": "a DICOM file; read it with pydicom, and save the array as .npy",
    rb"....ftyp.{0,24}avi[fs]": "an AVIF image; save it as .png",
    rb"\0...ftyp": "a HEIF image or a video; save a picture as .png",
    rb"(RIF[FX]|RF64)....WAVE": "a WAV file; read it with scipy.io.wavfile, and save the array as .npy",
    rb"\xd0\xcf\x11\xe0": "an Office file; save one sheet as .csv",
    rb"\x1f\x8b": "compressed with gzip; unpack it first, or read a NIfTI file with nibabel",
}


def shown_name(name: str) -> str:
    return "standard input" if name == "-" else name


@contextmanager
def opened(name: str, choices: Choices) -> Iterator[Source]:
    """The file `name`, or standard input for `-`. Its cells may be read on demand until the block ends."""
    shown = shown_name(name)
    path = Path(name) if name != "-" and Path(name).is_file() else None
    if path and path.is_symlink() and not side_files(path):
        path = path.resolve()
    with ExitStack() as cleanup:
        with about(shown):
            if name == "-" and sys.stdin is None:
                raise PoolingError("it is closed")
            file = sys.stdin.buffer if name == "-" else cleanup.enter_context(open(name, "rb"))
            reading = partial(_reading, shown, file, _state(file))
        with reading():
            input = Input(_pasted(file) if file.isatty() else file, shown, path, choices, [], cleanup)
            source = _read(input)
        note(shown, *input.notes)
        read = reading()(refusing_damage()((cells := source.cells).__getitem__))
        yield source._replace(cells=LazyArray(cells.shape, cells.dtype, cells.strides, read), path=path)


def _state(file: IO[bytes]) -> tuple[int, int] | None:
    status = os.fstat(file.fileno())
    return (status.st_size, status.st_mtime_ns) if stat.S_ISREG(status.st_mode) else None


@contextmanager
def _reading(name: str, file: IO[bytes], state: tuple[int, int] | None) -> Iterator[None]:
    """Refuse what the block read, or failed to read, if the file is no longer in this state."""
    with about(name):
        try:
            yield
        finally:
            if _state(file) != state:
                raise PoolingError("it was cut short or rewritten while it was being read; wait until it is written")


def _read(input: Input) -> Source:
    head, suffix = input.file.read(4096), Path(input.name).suffix.lower()
    if head.startswith(b"\x93NUMPY"):
        return read_npy(_rewound(input, head))
    if head.startswith(b"PK\x03\x04"):
        return read_npz(_rewound(input, head))
    if head.startswith(_TIFF_MAGIC):
        from .tiff.reading import read_tiff

        return read_tiff(_rewound(input, head))
    # A column that is named P1, P2 or P3 can be a valid image too.
    if _IMAGE_START.match(head) and not (suffix in (".csv", ".tsv") and head.startswith((b"P1", b"P2", b"P3"))):
        from .images import read_image

        return read_image(_rewound(input, head))
    for signature, what in _OTHER_FORMATS.items():
        if re.match(signature, head, re.DOTALL):
            raise PoolingError(f"it is {what}")
    try:
        return _read_text(input, head)
    except PoolingError:
        if head and suffix in (".npy", ".npz", *IMAGE_FORMATS):  # Its name tells what it was meant to be.
            kind = "image" if suffix in IMAGE_FORMATS else "file"
            raise damaged(f"it does not start as a {suffix} file does", kind) from None
        raise


def _read_text(input: Input, head: bytes) -> Source:
    dialect = input.choices.dialect
    encoding = dialect.encoding or json.detect_encoding(head)
    if dialect.skip_rows is None and (header := header_of(head.decode(encoding, errors="replace"))):
        return read_grid(_rewound(input, head), header, encoding)
    if len(data := head + input.file.read(MOST_BYTES)) > MOST_BYTES:
        raise PoolingError(f"a table may have at most {MOST_BYTES // 2**20} MiB; save larger arrays with numpy.save")
    return Source(read_table(data.decode(encoding, errors="replace"), dialect, input.notes), is_table=True)


def _pasted(terminal: IO[bytes]) -> IO[bytes]:
    say("note", f"paste a table, then press {'Ctrl-Z, Enter' if sys.platform == 'win32' else 'Ctrl-D'} on a new line")
    return io.BytesIO(terminal.read())  # A terminal would want the key again at each later read.


def _rewound(input: Input, head: bytes) -> Input:
    """The file from its start. A pipe cannot be rewound, so it goes through a temporary file."""
    file = input.file
    if not (file.seekable() and file.tell() == len(head)):
        file = input.temporary_file()
        file.write(head)
        shutil.copyfileobj(input.file, file)
    file.seek(0)
    return input._replace(file=file)
