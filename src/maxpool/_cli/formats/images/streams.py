"""What Pillow is given in place of a file."""

from __future__ import annotations

from types import SimpleNamespace
from typing import IO, cast


def without_descriptor(file: IO[bytes]) -> IO[bytes]:
    """The file, with only the methods that Pillow requires.

    Given a descriptor, Pillow's encoders ignore a short write, and libtiff maps the file and dies if it shrinks.
    """
    return cast(IO[bytes], SimpleNamespace(read=file.read, write=file.write, seek=file.seek, tell=file.tell))
