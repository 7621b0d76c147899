"""Pooling by torch's own operators, for the calls that our kernels must not take.

A call that torch has becomes that one call, so graphs look as they would without us. Any other is composed here.
"""

from __future__ import annotations

import math
import operator
from typing import Any

import torch
from torch import Tensor
from torch.nn import functional

from ..._core.errors import PoolingError
from ..._core.geometry import AnyWindow, Bins, Shape, Sides, Window, span_of
from ..._core.request import Request, Winners
from ..elements import FLOATS, INTEGERS, NAMES, as_signed, check_dense, signed, worst
from ..internals import interceptor, is_exporting
from ..layout import axis_order, is_channels_last, is_channels_last_row, is_channels_last_volume, laid_out, pooled_shape
from .empty_windows import steps_over
from .indexing import along, planes_back, planes_last, take


def pool(input: Tensor, request: Request) -> Any:
    if input.is_mkldnn or input.is_quantized:
        return call_or_refuse(input, request, "an mkldnn or quantised tensor")
    check_dense(input, "input")
    # `torch.jit.trace` gives sizes as tensors, and warns of each one that is compared.
    shape = tuple([operator.index(size) if isinstance(size, Tensor) else size for size in input.shape])
    pooled_shape(shape, request)
    if has_call(input, shape, request):
        return _call(input, request.window, request.winners is Winners.INDICES)
    dims, order = request.dims(shape), axis_order(shape, input.stride(), request.window.rank)
    request = request.for_element(NAMES[input.dtype])
    needs_winners = request.winners is not Winners.NONE or request.nodata is not None
    fits_a_float = input.dtype not in (torch.int64, torch.uint64)
    if is_exporting() and fits_a_float and not needs_winners:
        return laid_out(_values_alone(input, request, dims), order)
    indices = _find_winners(input.detach(), request, dims)
    empty = worst(input.dtype, request.is_minimum) if request.nodata is None else request.nodata.value
    values = laid_out(take(input, indices, dims, empty), order)
    return values if request.winners is Winners.NONE else (values, laid_out(indices, order))


def call_or_refuse(input: Any, request: Request, what: str) -> Any:
    """Torch's own function, for an input from which nothing can be composed."""
    if request.channel_axis is not None:
        raise PoolingError(f"{what} goes to torch, which has no channel_axis; move that axis with movedim first")
    if not _has_only_torch_options(request):
        raise PoolingError(f"{what} goes to torch, which has no minimum, axes or nodata; pass a plain tensor")
    check_padding(request.window, what)
    return _call(input, request.window, request.winners is Winners.INDICES)


def check_padding(window: AnyWindow, what: str) -> None:
    if isinstance(window, Window) and not _has_padding(window):
        raise PoolingError(
            f"{what} goes to torch, which has no padding={window.padding!r}: it pads both sides alike, by at most half "
            f"of kernel_size={window.kernel_size}; pad the input with -inf first, or use torch.export or torch.compile"
        )


def has_call(input: Tensor, shape: Shape, request: Request) -> bool:
    """Whether one call of torch's gives the right answer."""
    return accepts(input, shape, request) and not _has_empty_window(shape, request.window)


def accepts(input: Tensor, shape: Shape, request: Request) -> bool:
    """Whether torch's function of the same name takes this call, provided that the window fits."""
    window, rank = request.window, request.window.rank
    if not _has_only_torch_options(request) or len(shape) not in (rank + 1, rank + 2) or shape[-rank - 1] == 0:
        return False
    if isinstance(window, Bins):
        return input.dtype in FLOATS
    assert isinstance(window, Window)
    if rank == 3 and is_channels_last(shape, input.stride(), 2) and not is_channels_last_volume(input):
        return False  # Torch takes such a volume for a batch of channels-last planes, and refuses that format.
    if input.dtype in FLOATS:
        return _has_padding(window)
    if input.dtype not in INTEGERS or not input.is_cpu or (rank == 1 and request.winners is not Winners.INDICES):
        return False
    # With the channels last, torch counts a plane's cells in a signed integer as wide as an element.
    if _runs_channels_last(input, shape, rank) and math.prod(shape[-rank:]) >= 2 ** (8 * input.element_size() - 1):
        return False
    return _has_padding(window)


def _has_only_torch_options(request: Request) -> bool:
    return request.channel_axis is None and request.axes is None and request.nodata is None and not request.is_minimum


def _runs_channels_last(input: Tensor, shape: Shape, rank: int) -> bool:
    if interceptor(input, in_graph=True) == "torch.func":
        return True  # It may: `vmap` hides the strides that torch will see.
    strides = input.stride()
    if rank == 1:
        return is_channels_last_row(shape, strides)
    if rank == 3 and len(shape) == 4:
        return is_channels_last_volume(input)
    return is_channels_last(shape, strides, rank)


def _has_padding(window: Window) -> bool:
    return not isinstance(window.padding, str) and all(
        before == after and before <= kernel_size // 2
        for (before, after), kernel_size in zip(window.padding, window.kernel_size, strict=True)
    )


def _has_empty_window(shape: Shape, window: AnyWindow) -> bool:
    """Torch would index outside the plane, and write there in backward."""
    return isinstance(window, Window) and any(
        steps_over(length, window.sides(axis, length)[0], window.dilation[axis])
        for axis, length in enumerate(shape[-window.rank :])
    )


def _call(input: Tensor, window: AnyWindow, return_indices: bool) -> Any:
    if isinstance(window, Bins):
        sizes = [input.shape[axis - window.rank] if size is None else size for axis, size in enumerate(window.sizes)]
        return getattr(functional, f"adaptive_max_pool{window.rank}d")(input, sizes, return_indices=return_indices)
    assert isinstance(window, Window)
    padding = tuple([sides[0] for sides in window.padding])
    return getattr(functional, f"max_pool{window.rank}d")(
        input,
        window.kernel_size,
        window.stride,
        padding,
        window.dilation,
        ceil_mode=window.ceil_mode,
        return_indices=return_indices,
    )


def _values_alone(input: Tensor, request: Request, dims: tuple[int, ...]) -> Tensor:
    """A few operators around one pooling, which other runtimes run quickly. Its gradient is not exact by bits."""
    window, planes = request.window, planes_last(input, dims)
    batch = planes.shape[: -window.rank]
    keys = _as_floats(planes if len(batch) == 2 else planes.reshape([math.prod(batch), 1, *planes.shape[len(batch) :]]))
    lowest = worst(input.dtype, request.is_minimum)
    if request.is_minimum:
        keys, lowest = -keys, -lowest
    # Dilation can leave a window empty at some size of the input, and torch would then write out of bounds.
    if isinstance(window, Window) and not (_has_padding(window) and max(window.dilation) == 1):
        keys, window = _padded(keys, window, lowest)
    if isinstance(window, Window) and window.rank == 1:  # An export would fix the length of a row.
        sizes = (1, *window.kernel_size), (1, *window.stride), (0, window.sides(0, 1)[0]), (1, *window.dilation)
        best = functional.max_pool2d(keys.unsqueeze(2), *sizes, window.ceil_mode).squeeze(2)
    else:
        best = _call(keys, window, False)
    best = -best if request.is_minimum else best
    best = best if len(batch) == 2 else best.reshape([*batch, *best.shape[2:]])
    return planes_back(best if input.dtype in FLOATS else best.to(input.dtype), dims)


def _padded(keys: Tensor, window: Window, lowest: float) -> tuple[Tensor, Window]:
    """The planes with their padding, and the window that is left to pool them."""
    sides = [side for axis in reversed(range(window.rank)) for side in _sides(window, axis, keys.shape[2 + axis])]
    unpadded = Window(window.kernel_size, window.stride, ((0, 0),) * window.rank, window.dilation, False)
    return functional.pad(keys, sides, value=lowest), unpadded


def _sides(window: Window, axis: int, length: Any) -> Sides:
    """Padding that gives the same windows without `ceil_mode`. A graph is smaller if it is the same at any length."""
    stride, reach = window.stride[axis], span_of(window.kernel_size[axis], window.dilation[axis]) - 1
    before, after = window.sides(axis, 1)
    if not isinstance(window.padding, str):
        return before, min(after + stride - 1, reach) if window.ceil_mode else after
    if before != window.sides(axis, stride)[0]:
        if isinstance(length, Tensor):  # A trace would freeze the choice between some padding and none.
            length = ((length - 1) % stride).clamp(max=reach) + 1
        before = window.sides(axis, length)[0]
    return before, reach - before


def _find_winners(input: Tensor, request: Request, dims: tuple[int, ...]) -> Tensor:
    """The indices, from a batch of float planes whose largest cells are the winners."""
    window, moved = request.window, planes_last(input, dims)
    batch, plane = moved.shape[: -window.rank], moved.shape[-window.rank :]
    planes = moved.reshape([math.prod(batch), 1, *plane])
    keys = _as_floats(planes).contiguous()
    if request.is_minimum:
        keys = -keys
    if request.nodata is None:
        indices = _largest(keys, window)[1]
    else:
        cells = signed(planes)
        is_missing = (cells == as_signed(request.nodata.value, planes.dtype)) | (cells != cells)
        best, indices = _largest(keys.masked_fill(is_missing, float("-inf")), window)
        # Missing cells tie only with cells that all hold -inf, of which the first wins.
        has_cell, first_cell = _largest((~is_missing).to(keys.dtype).contiguous(), window)
        indices = torch.where(best == float("-inf"), first_cell, indices).masked_fill(has_cell < 1, -1)
    return planes_back(indices.reshape([*batch, *indices.shape[2:]]), dims)


def _largest(keys: Tensor, window: AnyWindow) -> Any:
    """Values and indices. Padded by hand, planes of floats are something that torch can always pool."""
    if isinstance(window, Bins):
        return _call(keys, window, True)
    assert isinstance(window, Window)
    padded, unpadded = _padded(keys, window, float("-inf"))
    best, indices = _call(padded, unpadded, True)
    return best, _unpadded(indices, best == float("-inf"), keys.shape[2:], window)


def _as_floats(planes: Tensor) -> Tensor:
    """Floats in the order of the elements."""
    if planes.dtype in FLOATS:
        return planes
    if planes.element_size() < 8:
        return planes.to(torch.float64 if planes.element_size() == 4 else torch.float32)
    # No float holds every 64-bit integer, but one holds its rank within the plane.
    cells = signed(planes).flatten(1).contiguous()
    if planes.dtype == torch.uint64:
        cells = cells ^ torch.iinfo(torch.int64).min
    return torch.searchsorted(cells.sort().values, cells).double().reshape(planes.shape)


def _unpadded(indices: Tensor, all_lowest: Tensor, plane: Shape, window: Window) -> Tensor:
    """Indices into the padded plane as indices into the input. If padding won, the first real cell replaces it."""
    result, empty = torch.zeros_like(indices), torch.zeros_like(all_lowest)
    for axis in reversed(range(window.rank)):
        before, after = _sides(window, axis, plane[axis])
        windows = along(torch.arange(indices.shape[2 + axis], device=indices.device), axis, window.rank)
        starts = windows * window.stride[axis] - before
        first_real = torch.where(starts < 0, starts % window.dilation[axis], starts)
        # ONNX cannot take a remainder by a dynamic size.
        outer = indices // (before + plane[axis] + after)
        winner, indices = indices - outer * (before + plane[axis] + after) - before, outer
        result = result + torch.where(all_lowest, first_real, winner) * math.prod(plane[axis + 1 :])
        empty = empty | (first_real >= plane[axis])
    return result.masked_fill(empty, -1)
