"""Writes a file whole or not at all."""

from __future__ import annotations

import errno
import os
import shutil
import sys
import uuid
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path


@contextmanager
def replacing(path: str | os.PathLike[str]) -> Iterator[Path]:
    """An empty file with `path`'s suffix, which takes `path`'s place if the block ends well and is removed if not.

    Close the file before the block ends, as Windows needs.
    """
    named = Path(path)
    if named.is_dir():
        raise _refusal(errno.EISDIR, named)
    if named.exists() and not named.is_file():
        # A pipe or a device has no contents to lose, and a rename would destroy it.
        yield named
        return
    if named.exists() and not os.access(named, os.W_OK):
        raise _refusal(errno.EACCES, named)

    target = Path(os.path.realpath(named))
    draft = target.with_name(f".maxpool-{uuid.uuid4().hex[:12]}{named.suffix}")
    try:
        with naming(named):
            draft.touch(exist_ok=False)
        with suppress(OSError):  # There may be no old file, or no modes on this file system.
            _copy_owner(target, draft)
            shutil.copymode(target, draft)
        yield draft
        with naming(named):
            with draft.open("r+b") as written:
                os.fsync(written.fileno())
            draft.replace(target)
    finally:
        with suppress(OSError):
            draft.unlink()


@contextmanager
def naming(path: str | os.PathLike[str]) -> Iterator[None]:
    """Make the system's errors name the file that the user knows, rather than a draft or no file at all."""
    try:
        yield
    except OSError as error:
        raise OSError(error.errno, error.strerror or str(error), os.fspath(path)) from None


def _copy_owner(old: Path, new: Path) -> None:
    """Only root may give a file away, but anyone may give it to a group that they are in."""
    if sys.platform != "win32":
        status = old.stat()
        for owner, group in ((-1, status.st_gid), (status.st_uid, -1)):
            with suppress(OSError):
                os.chown(new, owner, group)


def _refusal(code: int, path: Path) -> OSError:
    return OSError(code, os.strerror(code), str(path))
