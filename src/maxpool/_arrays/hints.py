"""Notices an array whose last axes are probably not the ones that its owner means to pool."""

from __future__ import annotations

import sys
import warnings
from pathlib import Path

from .._core.errors import PoolingError
from .._core.geometry import Bins, Shape, Window
from .._core.request import Request

LEAST_SIDE = 16


def looks_like_photo(shape: Shape, request: Request) -> bool:
    """Or like anything else with a few channels last, such as a mask, a video or stereo sound."""
    is_told = request.channel_axis is not None or request.axes is not None
    if is_told or len(shape) <= request.window.rank or shape[-2] < LEAST_SIDE:
        return False
    return _has_colours(shape, request) or (1 <= shape[-1] <= 4 and _pools_last_axis(shape, request))


def with_photo_hint(error: PoolingError, shape: Shape, request: Request) -> PoolingError:
    if not looks_like_photo(shape, request):
        return error
    # More padding would make the window fit, and then pool the channels.
    return PoolingError(f"{str(error).partition('; use padding=')[0]}. The {_hint(shape, request)}")


def check_default_axes(shape: Shape, request: Request, is_table: bool = False) -> None:
    """Refuse a request that names no axes, where the last ones are probably not meant."""
    window = request.window
    is_told = request.channel_axis is not None or request.axes is not None
    if is_table and not is_told and len(shape) == 2 and isinstance(window, Window) and window.rank <= 2:
        _check_other_axis(shape, window)
    warn_if_photo(shape, request)


def _check_other_axis(shape: Shape, window: Window) -> None:
    """Padding would make the window fit too, but would shift every window along an axis that was not meant."""
    dims = range(2 - window.rank, 2)
    misfits = [(axis, 1 - dim) for axis, dim in enumerate(dims) if window.size(axis, shape[dim]) < 1]
    if len(misfits) == 1 and window.size(misfits[0][0], shape[misfits[0][1]]) >= 1:
        [(axis, other)] = misfits
        size = f"kernel_size={window.kernel[axis]} with " * (window.rank > 1)
        raise PoolingError(
            f"a window of {window.kernel[axis]} does not fit axis {1 - other} of "
            f"input {shape}; to pool {('down each column', 'along each row')[other]}, use {size}axes={other}"
        )


def warn_if_photo(shape: Shape, request: Request) -> None:
    if looks_like_photo(shape, request):
        rank = request.window.rank
        last = ("axis", "two axes", "three axes")[rank - 1]
        message = (
            f"{_hint(shape, request)}. To pool its last {last} without this warning, pass channel_axis={-1 - rank}"
        )
        warnings.warn(message, stacklevel=_callers_level())


def _has_colours(shape: Shape, request: Request) -> bool:
    return request.window.rank == 2 and shape[-1] in (3, 4)


def _pools_last_axis(shape: Shape, request: Request) -> bool:
    """A window of one cell along it, as text models have, is surely meant."""
    window = request.window
    if isinstance(window, Bins):
        return window.sizes[-1] not in (None, shape[-1])
    return isinstance(window, Window) and window.kernel[-1] > 1


def _hint(shape: Shape, request: Request) -> str:
    kind = "a photo with its colours last" if _has_colours(shape, request) else "an array with its channels last"
    return f"input {shape} looks like {kind}; if it is, pass channel_axis=-1"


def _callers_level() -> int:
    """The `stacklevel` of the first frame outside this package."""
    package, frame, level = str(Path(__file__).parents[1]), sys._getframe(1), 1
    while frame.f_back is not None and frame.f_code.co_filename.startswith(package):
        frame, level = frame.f_back, level + 1
    return level
