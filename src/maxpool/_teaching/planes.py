"""Picks the plane to explain, and refuses one too large to draw before any of it is read."""

from __future__ import annotations

import math
import operator
from collections.abc import Sequence
from contextlib import suppress
from typing import Any, NamedTuple, SupportsIndex, TypeAlias

import numpy as np
from numpy.typing import NDArray

from .._arrays.hints import check_default_axes
from .._core.errors import PoolingError, brief, by
from .._core.geometry import Shape, Window, pooled_dims
from .._core.request import Request
from .inputs import accept, copied, is_tensor
from .walk import ceil_axes
from .words import Words

PlaneChoice: TypeAlias = SupportsIndex | Sequence[SupportsIndex] | None

LONGEST_SIDE = 32
MOST_WINDOW_CELLS = 50_000


class PlaneLocation(NamedTuple):
    """Where a plane lies in the input: `position` has an index for each axis that is not pooled."""

    shape: Shape
    channel_axis: int | None
    position: Shape = ()

    @property
    def dims(self) -> tuple[int, ...]:
        return pooled_dims(self.shape, 2, self.channel_axis)

    @property
    def plane_shape(self) -> Shape:
        return tuple(self.shape[dim] for dim in self.dims)

    @property
    def batch_shape(self) -> Shape:
        return tuple(size for dim, size in enumerate(self.shape) if dim not in self.dims)

    @property
    def subscript(self) -> tuple[int | slice, ...]:
        positions = iter(self.position)
        return tuple(slice(None) if dim in self.dims else next(positions) for dim in range(len(self.shape)))

    def as_code(self, side: int | None = None) -> str:
        """Write the subscript that selects the plane, cropped to at most `side` cells each way."""
        entries = [
            str(entry) if isinstance(entry, int) else f":{side}" if side and size > side else ":"
            for entry, size in zip(self.subscript, self.shape, strict=True)
        ]
        return f"input[{', '.join(entries)}]"


def take_plane(
    input: Any, window: Window, channel_axis: int | None, choice: PlaneChoice, words: Words
) -> tuple[NDArray[Any], PlaneLocation]:
    """Return a copy of the chosen plane, and its location in the input."""
    array = accept(input, words)
    location = PlaneLocation(tuple(array.shape), channel_axis)
    request = Request(window, channel_axis=channel_axis)
    if not is_tensor(array):
        check_default_axes(location.shape, request, takes_axes=False)
    request.fit(location.shape)
    location = location._replace(position=_position(location, choice, words))
    _check_size(location, window, words)
    return copied(array[location.subscript]), location


def _position(location: PlaneLocation, choice: PlaneChoice, words: Words) -> Shape:
    batch = location.batch_shape
    count = math.prod(batch)
    if count == 0:
        raise PoolingError(words("no_plane", shape=location.shape))
    indices = _indices(choice, words)
    if len(indices) == len(batch) and all(-size <= index < size for index, size in zip(indices, batch, strict=True)):
        return tuple(index % size for index, size in zip(indices, batch, strict=True))
    if len(indices) == 1 and -count <= indices[0] < count:
        return tuple(int(index) for index in np.unravel_index(indices[0] % count, batch))
    asked = {"plane": f"plane={brief(choice)}", "shape": location.shape}
    refusal = words("no_such_plane", **asked, last=count - 1) if count > 1 else words("only_plane", **asked)
    if count > 1 and len(batch) > 1:
        refusal = words("or_indices", reason=refusal, first=(0,) * len(batch), last=tuple(size - 1 for size in batch))
    raise PoolingError(refusal)


def _indices(choice: PlaneChoice, words: Words) -> Shape:
    entries: Sequence[Any] = choice if isinstance(choice, tuple | list) else [0 if choice is None else choice]
    if not any(isinstance(entry, bool | np.bool_) for entry in entries):
        with suppress(TypeError):
            return tuple(map(operator.index, entries))
    raise TypeError(words("plane_type", value=brief(choice)))


def _check_size(location: PlaneLocation, window: Window, words: Words) -> None:
    shape, limit = location.plane_shape, by((LONGEST_SIDE, LONGEST_SIDE))
    axes = ceil_axes(window, shape)
    span = by(axis.span for axis in axes)
    if max(axis.span for axis in axes) > LONGEST_SIDE:
        raise PoolingError(words("window_too_large", span=span, limit=limit))
    if _can_draw(window, shape):
        return
    side = _side_to_try(window, shape)
    if side and max(shape) > LONGEST_SIDE:
        raise PoolingError(words("plane_too_large", plane=by(shape), limit=limit, slice=location.as_code(side)))
    count = math.prod(axis.size for axis in axes)
    refusal = words("walk_too_long", count=f"{count:,}", span=span, limit=f"{MOST_WINDOW_CELLS:,}")
    raise PoolingError(words("or_slice", reason=refusal, slice=location.as_code(side)) if side else refusal)


def _can_draw(window: Window, shape: Shape) -> bool:
    window_cells = math.prod(axis.size * axis.span for axis in ceil_axes(window, shape))
    fits = all(window.size(n, length) > 0 for n, length in enumerate(shape))
    return fits and max(shape) <= LONGEST_SIDE and window_cells <= MOST_WINDOW_CELLS


def _side_to_try(window: Window, shape: Shape) -> int | None:
    """Find the side of a square crop that can be drawn. A side near 8 is the easiest to read."""
    sides = sorted(range(1, LONGEST_SIDE + 1), key=lambda side: abs(side - 8))
    return next((side for side in sides if _can_draw(window, tuple(min(side, length) for length in shape))), None)
