"""Opens whatever the user names, by its content rather than its suffix."""

from __future__ import annotations

import io
import re
import shutil
import sys
import tempfile
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import IO, NamedTuple

from ..._arrays.slabs import Cells
from ..._core.errors import PoolingError
from ..console import note
from .npy import MAGIC, read_npy
from .tables import MOST_BYTES, Dialect, read_table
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

_IMAGE_START = re.compile(
    rb"\x89PNG|II[*+]\0|MM\0[*+]|\xff\xd8\xff|BM.{4}\0{4}|GIF8[79]a|RIFF.{4}WEBP|P[4-6]\n", re.DOTALL
)
_OTHER_FORMATS = {
    b"PK\x03\x04": "a zip archive, such as .npz, .xlsx or .pt; save one array as .npy, or one sheet as .csv",
    b"\xd0\xcf\x11\xe0": "an Office file; save one sheet as .csv",
    b"\x89HDF": "an HDF5 file; save one array as .npy",
    b"\x1f\x8b": "compressed with gzip; unpack it first",
}


class Input(NamedTuple):
    cells: Cells
    is_image: bool = False
    colour_profile: bytes | None = None

    def channel_axis(self, asked: int | None) -> int | None:
        """An image knows where its channels are."""
        if not self.is_image:
            return asked
        if asked not in (None, -1, 2):
            raise PoolingError(f"an image has its channels last, not at --channel-axis {asked}; leave the flag out")
        return -1 if len(self.cells.shape) == 3 else None


@contextmanager
def opened(name: str, dialect: Dialect) -> Iterator[Input]:
    """The file `name`, or standard input for `-`. A .npy file stays open until the block ends."""
    notes: list[str] = []
    shown = "standard input" if name == "-" else name
    with ExitStack() as stack:
        try:
            file = _standard_input() if name == "-" else stack.enter_context(open(name, "rb"))
            with Watch(file):
                found = _read(_pasted(file) if file.isatty() else file, shown, dialect, notes, stack)
        except PoolingError as error:
            raise PoolingError(f"{shown}: {error}") from None
        for text in notes:
            note(f"{shown}: {text}")
        yield found


def _read(file: IO[bytes], name: str, dialect: Dialect, notes: list[str], stack: ExitStack) -> Input:
    head = file.read(16)
    suffix = Path(name).suffix.lower()
    if head.startswith(MAGIC):
        return Input(read_npy(_rewound(file, head, stack), name, notes))
    if head and (suffix in IMAGE_FORMATS or _IMAGE_START.match(head)):
        from .images import read_image

        cells, colour_profile = read_image(_rewound(file, head, stack), notes)
        if suffix and _has_world_file(Path(name)):
            notes.append("the georeferencing in its world file is not carried over")
        return Input(cells, True, colour_profile)
    for start, what in _OTHER_FORMATS.items():
        if head.startswith(start):
            raise PoolingError(f"it is {what}")
    if head and suffix == ".npy":
        raise PoolingError("it does not start as a .npy file does: it is truncated, or numpy.save did not write it")
    return Input(read_table(head + file.read(MOST_BYTES), dialect, notes))


def _standard_input() -> IO[bytes]:
    if sys.stdin is None:
        raise PoolingError("it is closed")
    return sys.stdin.buffer


def _pasted(terminal: IO[bytes]) -> IO[bytes]:
    note(f"paste a table, then press {'Ctrl-Z and Enter' if sys.platform == 'win32' else 'Ctrl-D'} on a new line")
    return io.BytesIO(terminal.read())  # A terminal would want the key again at each later read.


def _rewound(file: IO[bytes], head: bytes, stack: ExitStack) -> IO[bytes]:
    """The file from its start. A pipe cannot be rewound, so it goes through a temporary file."""
    if not (file.seekable() and file.tell() == len(head)):
        copy = stack.enter_context(tempfile.TemporaryFile())  # noqa: SIM115
        copy.write(head)
        shutil.copyfileobj(file, copy)
        file = copy
    file.seek(0)
    return file


def _has_world_file(image: Path) -> bool:
    suffix = image.suffix.lower()
    return any(image.with_suffix(world).exists() for world in (f".{suffix[1]}{suffix[-1]}w", f"{suffix}w", ".wld"))
