"""Puts the name of the user's file into whatever goes wrong with it."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import contextmanager

from ..._atomic import naming
from ..._core.errors import PoolingError


@contextmanager
def about(name: str) -> Iterator[None]:
    try:
        with naming(name):
            yield
    except PoolingError as error:
        raise PoolingError(f"{name}: {error}") from None
