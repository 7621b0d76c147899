"""Refuses an array whose last axes are probably not the ones that the caller means to pool."""

from .._core.errors import Message, PoolingError
from .._core.geometry import Bins, Shape, Window
from .._core.request import Request

LEAST_SIDE = 16


def check_default_axes(shape: Shape, request: Request, is_table: bool = False, takes_axes: bool = True) -> None:
    """Without `takes_axes` the caller has no `axes=`, and says with `channel_axis=` that an array is planar."""
    window, rank = request.window, request.window.rank
    if request.channel_axis is not None or request.axes is not None:
        return
    if len(shape) == 2 and isinstance(window, Window) and rank <= 1 + is_table:
        _check_other_axis(shape, window)
    if not looks_like_photo(shape, request):
        return
    cause = "input {shape} seems to have its channels last"
    # Padding would make the window fit, and then pool the channels.
    if isinstance(window, Window) and window.size(rank - 1, shape[-1]) < 1:
        text = cause + ", where the window does not fit; pass channel_axis=-1"
        raise PoolingError(Message("does_not_fit_channels", text, shape=shape))
    last = request.dims(shape)
    planar = f"axes={last if rank > 1 else last[0]}" if takes_axes else f"channel_axis={-1 - rank}"
    text = cause + "; if it has, pass channel_axis=-1, and if it is planar, pass {planar}"
    raise PoolingError(Message("channels_last", text, shape=shape, planar=planar))


def looks_like_photo(shape: Shape, request: Request) -> bool:
    """Whether it seems to have a few channels last, as a photo, a mask, a video or stereo sound has."""
    window = request.window
    if len(shape) <= window.rank or shape[-2] < LEAST_SIDE or not 1 <= shape[-1] <= 4:
        return False
    if window.rank == 2 and shape[-1] >= 3:
        return True
    # A window of one cell along the last axis, as text models have, is surely meant.
    if isinstance(window, Bins):
        return window.sizes[-1] not in (None, shape[-1])
    return isinstance(window, Window) and window.kernel_size[-1] > 1


def _check_other_axis(shape: Shape, window: Window) -> None:
    """Padding would make the window fit too, but along an axis that was not meant."""
    too_short = [(axis, dim) for axis, dim in enumerate(range(2 - window.rank, 2)) if window.size(axis, shape[dim]) < 1]
    if len(too_short) != 1:
        return
    [(axis, dim)] = too_short
    if window.size(axis, shape[1 - dim]) >= 1:
        size = window.kernel_size[axis]
        way = "to pool down each column, use" if dim else "to pool along each row, use"
        arguments = f"axes={1 - dim}" if window.rank == 1 else f"kernel_size={size} with axes={1 - dim}"
        raise PoolingError(f"a window of {size} does not fit axis {dim} of input {shape}; {way} {arguments}")
