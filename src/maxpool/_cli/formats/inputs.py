"""Opens whatever the user names, by its content rather than its suffix."""

from __future__ import annotations

import io
import json
import re
import shutil
import sys
import tempfile
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import IO

from ..._core.errors import PoolingError
from ..console import note
from .esri import is_grid, read_grid
from .npy import MAGIC, ZIP_MAGIC, read_npy, read_npz
from .source import Choices, Reading, Source, damaged
from .tables import MOST_BYTES, decode, read_table
from .watch import Watch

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
_OTHER_FORMATS = {
    b"\xd0\xcf\x11\xe0": "an Office file; save one sheet as .csv",
    b"\x89HDF": "an HDF5 file; save one array as .npy",
    b"\x1f\x8b": "compressed with gzip; unpack it first",
}


def shown_name(name: str) -> str:
    return "standard input" if name == "-" else name


@contextmanager
def opened(name: str, choices: Choices) -> Iterator[Source]:
    """The file `name`, or standard input for `-`. A .npy file or a TIFF stays open until the block ends."""
    shown = shown_name(name)
    path = Path(name) if name != "-" and Path(name).is_file() else None
    with ExitStack() as cleanup:
        try:
            file = _standard_input() if name == "-" else cleanup.enter_context(open(name, "rb"))
            with Watch(file):
                reading = Reading(_pasted(file) if file.isatty() else file, shown, path, choices, [], cleanup)
                source = _read(reading)
        except PoolingError as error:
            raise PoolingError(f"{shown}: {error}") from None
        for text in reading.notes:
            note(f"{shown}: {text}")
        yield source


def _read(reading: Reading) -> Source:
    head = reading.file.read(16)
    if head.startswith(MAGIC):
        return Source(read_npy(_rewound(reading, head).file, reading.name, reading.notes))
    if head.startswith(ZIP_MAGIC):
        return Source(read_npz(_rewound(reading, head)))
    if head.startswith(_TIFF_MAGIC):
        from .tiff import read_tiff

        return read_tiff(_rewound(reading, head))
    for start, what in _OTHER_FORMATS.items():
        if head.startswith(start):
            raise PoolingError(f"it is {what}")
    start, suffix = head + reading.file.read(MOST_BYTES), Path(reading.name).suffix.lower()
    if _is_image(start, suffix):
        from .images import read_image

        return read_image(_rewound(reading, start))
    try:
        return _read_text(reading, start)
    except PoolingError:
        # If it is not text either, its name tells what it was meant to be.
        if start and suffix in IMAGE_FORMATS:
            raise damaged("its header cannot be read") from None
        if start and suffix in (".npy", ".npz"):
            cause = "it is truncated, or NumPy did not write it"
            raise PoolingError(f"it does not start as a {suffix} file does: {cause}") from None
        raise


def _is_image(start: bytes, suffix: str) -> bool:
    if suffix in (".csv", ".tsv") and start.startswith((b"P1", b"P2", b"P3")):
        return False  # A column of that name can be a sound image too.
    try:
        from .images import is_image

        if (verdict := is_image(start)) is not None:
            return verdict
    except ImportError:
        pass
    # Pillow is missing, or in doubt. Reading an image will say which, so only a table must be kept from it.
    is_binary = b"\0" in start[:512] and json.detect_encoding(start) == "utf-8"
    return suffix in IMAGE_FORMATS or is_binary or re.match(rb"P[1-6]\s+(#|[0-9]+ [0-9])", start) is not None


def _read_text(reading: Reading, start: bytes) -> Source:
    dialect = reading.choices.dialect
    head = start[:1024].decode(dialect.encoding or json.detect_encoding(start), errors="replace")
    if dialect.skip_rows is None and is_grid(head):
        return read_grid(decode(start + reading.file.read(), dialect.encoding), reading)
    if len(start) > MOST_BYTES:
        raise PoolingError(f"a table may have at most {MOST_BYTES // 2**20} MiB; save larger arrays with numpy.save")
    return Source(read_table(decode(start, dialect.encoding), dialect, reading.notes), is_table=True)


def _standard_input() -> IO[bytes]:
    if sys.stdin is None:
        raise PoolingError("it is closed")
    return sys.stdin.buffer


def _pasted(terminal: IO[bytes]) -> IO[bytes]:
    note(f"paste a table, then press {'Ctrl-Z and Enter' if sys.platform == 'win32' else 'Ctrl-D'} on a new line")
    return io.BytesIO(terminal.read())  # A terminal would want the key again at each later read.


def _rewound(reading: Reading, head: bytes) -> Reading:
    """The file from its start. A pipe cannot be rewound, so it goes through a temporary file."""
    file = reading.file
    if not (file.seekable() and file.tell() == len(head)):
        file = reading.cleanup.enter_context(tempfile.TemporaryFile())  # noqa: SIM115
        file.write(head)
        shutil.copyfileobj(reading.file, file)
    file.seek(0)
    return reading._replace(file=file)
