"""Notices an input that changes while it is being read."""

from __future__ import annotations

import os
import stat
from typing import IO

from ..._core.errors import PoolingError


class Watch:
    """Refuses what a `with` block read, or failed to read, if the file has changed since the watch was made."""

    def __init__(self, file: IO[bytes]) -> None:
        self._file = file
        self._first_state = self._state()

    def __enter__(self) -> None:
        pass

    def __exit__(self, *_: object) -> None:
        if self._state() != self._first_state:
            raise cut_short()

    def _state(self) -> tuple[int, int] | None:
        status = os.fstat(self._file.fileno())
        return (status.st_size, status.st_mtime_ns) if stat.S_ISREG(status.st_mode) else None


def cut_short() -> PoolingError:
    return PoolingError("it was cut short or rewritten while it was being read; wait until it is written")
