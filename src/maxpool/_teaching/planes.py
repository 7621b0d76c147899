"""Picks the plane to explain, and refuses one too large to draw before any of it is read."""

from __future__ import annotations

import math
import operator
import sys
from collections.abc import Sequence
from contextlib import suppress
from typing import Any, NamedTuple, SupportsIndex, TypeAlias

import numpy as np
from numpy.typing import NDArray

from .._adapters import adapter_for
from .._arrays.hints import warn_if_photo
from .._core.errors import PoolingError, brief, by
from .._core.geometry import Shape, Window, pooled_dims
from .._core.request import Request
from .walk import listed_axes
from .words import Words

PlaneChoice: TypeAlias = SupportsIndex | Sequence[SupportsIndex] | None

LONGEST_SIDE = 32
MOST_WINDOW_CELLS = 50_000


class Source(NamedTuple):
    """Where a plane lies in the input: `place` has an index for each axis that is not pooled."""

    shape: Shape
    channel_axis: int | None
    place: Shape = ()

    @property
    def dims(self) -> tuple[int, ...]:
        return pooled_dims(self.shape, 2, self.channel_axis)

    @property
    def plane_shape(self) -> Shape:
        return tuple(self.shape[dim] for dim in self.dims)

    @property
    def stack_shape(self) -> Shape:
        return tuple(size for dim, size in enumerate(self.shape) if dim not in self.dims)

    @property
    def subscript(self) -> tuple[int | slice, ...]:
        places = iter(self.place)
        return tuple(slice(None) if dim in self.dims else next(places) for dim in range(len(self.shape)))

    def written(self, side: int | None = None) -> str:
        """The plane as its user would write it, cropped to at most `side` cells each way."""
        entries = [
            str(entry) if isinstance(entry, int) else f":{side}" if side and size > side else ":"
            for entry, size in zip(self.subscript, self.shape, strict=True)
        ]
        return f"input[{', '.join(entries)}]"


def take_plane(
    input: Any, window: Window, channel_axis: int | None, choice: PlaneChoice, say: Words
) -> tuple[NDArray[Any], Source]:
    """A copy of the chosen plane, and where it came from."""
    if _is_instance(input, "dask.array", "Array"):
        corner = f"input[{'0, ' * (input.ndim - 2)}:8, :8]"
        raise TypeError(f"explain takes no Dask array, and computes none; pass a small part, as in {corner}.compute()")
    is_tensor = _is_instance(input, "torch", "Tensor")
    if is_tensor:
        _check_has_numbers(input)
    array = adapter_for(input).accept(input, "input")
    source = Source(tuple(array.shape), channel_axis)
    request = Request(window, channel_axis=channel_axis)
    if not is_tensor:
        warn_if_photo(source.shape, request)
    request.fit(source.shape)
    source = source._replace(place=_place(source, choice))
    _check_size(source, window, say)
    plane = array[source.subscript]
    # float32 holds every bfloat16 exactly, and NumPy knows how to print it.
    is_bfloat16 = str(plane.dtype).endswith("bfloat16")
    if is_tensor:
        plane = (plane.float() if is_bfloat16 else plane).numpy(force=True)
    return np.array(plane, np.float32 if is_bfloat16 else None), source


def _is_instance(value: object, module: str, name: str) -> bool:
    return module in sys.modules and isinstance(value, getattr(sys.modules[module], name))


def _check_has_numbers(tensor: Any) -> None:
    if tensor.is_meta or tensor.is_quantized or tensor.is_nested or tensor.layout != sys.modules["torch"].strided:
        raise TypeError(
            "explain shows a tensor's numbers, so it takes no meta, nested, quantised or sparse tensor; "
            "pass a plain one, as from .dequantize() or .to_dense()"
        )


def _place(source: Source, choice: PlaneChoice) -> Shape:
    stack = source.stack_shape
    count = math.prod(stack)
    if count == 0:
        raise PoolingError(f"input {source.shape} has no plane to explain; pass one with at least one plane")
    indices = _indices(choice)
    if len(indices) == len(stack) and all(-size <= index < size for index, size in zip(indices, stack, strict=True)):
        return tuple(index % size for index, size in zip(indices, stack, strict=True))
    if len(indices) == 1 and -count <= indices[0] < count:
        return tuple(int(index) for index in np.unravel_index(indices[0] % count, stack))
    way_out = f"use a number from 0 to {count - 1}" if count > 1 else "it has only one, so leave plane out"
    if count > 1 and len(stack) > 1:
        way_out += f", or indices from {(0,) * len(stack)} to {tuple(size - 1 for size in stack)}"
    raise PoolingError(f"plane={brief(choice)} is not a plane of input {source.shape}; {way_out}")


def _indices(choice: PlaneChoice) -> Shape:
    entries: Sequence[Any] = choice if isinstance(choice, tuple | list) else [0 if choice is None else choice]
    if not any(isinstance(entry, bool | np.bool_) for entry in entries):
        with suppress(TypeError):
            return tuple(map(operator.index, entries))
    raise TypeError(f"plane must be an integer or a tuple of integers, not {brief(choice)}")


def _check_size(source: Source, window: Window, say: Words) -> None:
    shape, limit = source.plane_shape, by((LONGEST_SIDE, LONGEST_SIDE))
    axes = listed_axes(window, shape)
    span = by(axis.span for axis in axes)
    if max(axis.span for axis in axes) > LONGEST_SIDE:
        raise PoolingError(say("window_too_large", span=span, limit=limit))
    if _can_draw(window, shape):
        return
    side = _side_to_try(window, shape)
    if side and max(shape) > LONGEST_SIDE:
        raise PoolingError(say("plane_too_large", plane=by(shape), limit=limit, slice=source.written(side)))
    count = math.prod(axis.size for axis in axes)
    refusal = say("walk_too_long", count=f"{count:,}", span=span, limit=f"{MOST_WINDOW_CELLS:,}")
    raise PoolingError(say("or_slice", refusal=refusal, slice=source.written(side)) if side else refusal)


def _can_draw(window: Window, shape: Shape) -> bool:
    window_cells = math.prod(axis.size * axis.span for axis in listed_axes(window, shape))
    fits = all(window.size(n, length) > 0 for n, length in enumerate(shape))
    return fits and max(shape) <= LONGEST_SIDE and window_cells <= MOST_WINDOW_CELLS


def _side_to_try(window: Window, shape: Shape) -> int | None:
    """The side of a corner that can be drawn: as near as may be to 8, which is easy to read."""
    sides = sorted(range(1, LONGEST_SIDE + 1), key=lambda side: abs(side - 8))
    return next((side for side in sides if _can_draw(window, tuple(min(side, length) for length in shape))), None)
