"""Standard output, set up so that no failed write goes unnoticed."""

import io
import os
import sys
from collections.abc import Iterator
from contextlib import contextmanager, suppress

from .._atomic import naming

STANDARD_OUTPUT = "standard output"


def prepare() -> None:
    if sys.stdout is None:
        # It is closed. That is a fault only in a command that prints, so it gets a stand-in that refuses writes.
        sys.stdout = open(os.open(os.devnull, os.O_RDONLY), "w")  # noqa: SIM115
    if isinstance(sys.stdout, io.TextIOWrapper) and isinstance(sys.stdout.buffer, io.RawIOBase):
        # Without a buffer, as under PYTHONUNBUFFERED, Python takes a short write for a whole one.
        sys.stdout = open(sys.stdout.fileno(), "w", closefd=False)  # noqa: SIM115
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(encoding="utf-8", errors="backslashreplace")


@contextmanager
def printing() -> Iterator[None]:
    """What the block prints is written by the time that it ends."""
    with naming(STANDARD_OUTPUT):
        yield
        sys.stdout.flush()


def drop_unwritable() -> None:
    """Python would try again as it exits, and print the failure."""
    try:
        sys.stdout.flush()
    except OSError:
        with suppress(OSError), open(os.devnull, "w") as nowhere:
            os.dup2(nowhere.fileno(), sys.stdout.fileno())
