"""Notices an array whose last axes are probably not the ones that its owner means to pool."""

from __future__ import annotations

import sys
import warnings
from pathlib import Path

from .._core.errors import PoolingError
from .._core.geometry import Shape
from .._core.request import Request


def looks_like_photo(shape: Shape, request: Request) -> bool:
    is_told = request.channel_axis is not None or request.axes is not None
    return not is_told and request.window.rank == 2 and len(shape) >= 3 and shape[-1] in (3, 4) and shape[-2] >= 16


def with_photo_hint(error: PoolingError, shape: Shape, request: Request) -> PoolingError:
    return PoolingError(f"{error}. The {_photo_hint(shape)}") if looks_like_photo(shape, request) else error


def warn_if_photo(shape: Shape, request: Request) -> None:
    if looks_like_photo(shape, request):
        message = f"{_photo_hint(shape)}. To pool its last two axes without this warning, pass channel_axis=-3"
        warnings.warn(message, stacklevel=_callers_level())


def _photo_hint(shape: Shape) -> str:
    return f"input {shape} looks like a photo with its colours last; if it is, pass channel_axis=-1"


def _callers_level() -> int:
    """The `stacklevel` of the first frame outside this package."""
    package, frame, level = str(Path(__file__).parents[1]), sys._getframe(1), 1
    while frame.f_back is not None and frame.f_code.co_filename.startswith(package):
        frame, level = frame.f_back, level + 1
    return level
