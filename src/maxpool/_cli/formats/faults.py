"""What can go wrong with a file of any format, and how that is told."""

from __future__ import annotations

import errno
import os
import stat
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from typing import IO

from ..._atomic import naming
from ..._core.errors import Message, PoolingError


@contextmanager
def about(name: str) -> Iterator[None]:
    """Put the name of the user's file into whatever the block raises."""
    try:
        with naming(name):
            yield
    except PoolingError as error:
        raise PoolingError(Message("of_file", "{name}: {reason}", name=name, reason=error)) from None


def state_of(file: IO[bytes]) -> tuple[int, int] | None:
    status = os.fstat(file.fileno())
    return (status.st_size, status.st_mtime_ns) if stat.S_ISREG(status.st_mode) else None


@contextmanager
def unchanged(file: IO[bytes], state: tuple[int, int] | None) -> Iterator[None]:
    """Refuse what the block read, or failed to read, if the file is no longer in this state."""
    try:
        yield
    finally:
        if state_of(file) != state:
            raise cut_short()


def cut_short() -> PoolingError:
    return PoolingError("it was cut short or rewritten while it was being read; wait until it is written")


def damaged(cause: object, kind: str = "image") -> PoolingError:
    text = "the {kind} is truncated or damaged ({cause}); save or copy it again"
    return PoolingError(Message(f"damaged_{kind}", text, kind=kind, cause=cause))


@contextmanager
def refusing_damage(kind: str = "image") -> Iterator[None]:
    """A damaged file can raise nearly anything, in a library or in its codecs, whose warnings are about metadata."""
    try:
        with warnings.catch_warnings(action="ignore"):
            yield
    except (PoolingError, ImportError, MemoryError):
        raise
    except Exception as error:
        if isinstance(error, OSError) and error.errno not in (None, errno.EINVAL):
            raise  # The system's own, such as a full disk.
        raise damaged(error.__cause__ or error, kind) from None
