"""Filters tensors. Plain CPU tensors go through our kernels, and all others through torch's operators."""

import dataclasses
import math
from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np
import torch
from torch import Tensor
from torch.compiler import is_dynamo_compiling

from .._arrays import numpy
from .._core import tracers
from .._core.errors import PoolingError
from .._core.filters import Filter
from .._core.geometry import Spreading
from .._core.nodata import NoData
from .._torch import eager, router
from .._torch.elements import NAMES, WIDE_UNSIGNED, as_signed, worst
from .._torch.fallback import indexing
from .._torch.internals import hide_from_dynamo, interceptor, is_exporting
from .._torch.memory import check_storage, span_of
from . import arrays
from .arguments import Arguments, WrongType, numeric_array
from .composed import composed
from .evaluation import evaluate
from .jobs import RANGES, Job, Operation, checked, holds, plan
from .native import filter_array

DTYPES = {name: dtype for dtype, name in NAMES.items()}
BACKEND = dataclasses.replace(numpy.THREADED, planner=eager.backend_for(None).planner)
"""Kernels get a NumPy view of the tensor, and run on torch's threads."""


def apply(input: Tensor, operation: Operation, given: Arguments) -> Tensor:
    out, mask = given.output if isinstance(given.output, Tensor) else None, given.mask
    try:
        router.accept(input, "input")
    except TypeError as error:
        raise WrongType(str(error)) from None
    if tracers.is_recorded(input, input.shape):
        raise PoolingError("torch.jit.trace would tie the border to one size of input; use torch.export.export")
    dtype = given.output if out is None else arrays.check_shape("output", out, input).dtype
    output = NAMES[dtype] if isinstance(dtype, torch.dtype) and dtype in NAMES else arrays.type_name(dtype)
    is_plain, problem = _is_plain(input), (tuple(input.shape), NAMES[input.dtype], output)
    job = (arrays.cached_plan if is_plain else plan)(operation, given, *problem)
    if mask is not None:
        mask = mask if isinstance(mask, Tensor) else torch.from_numpy(numeric_array("mask", mask) != 0)
        mask = arrays.check_shape("mask", mask, input).to(input.device, torch.bool)
    if is_plain and "bfloat16" not in problem and (job.is_binary or not _needs_grad(input)):
        result = _as_arrays(input, job, mask)
    else:
        result = evaluate(TorchOps(), input, job, mask)
    if out is None:
        return result
    try:
        return out.copy_(result)
    except RuntimeError as error:
        raise PoolingError(f"output cannot be written: {error}") from None


class TorchOps:
    def filtered(self, cells: Tensor, filter: Filter, out: Any = None) -> Any:
        if filter.has_pooling and _equals_padding(filter) and cells.numel():
            # Pooling has a faster backward pass, and keeps one byte per cell for it where a filter keeps eight.
            padding = tuple([filter.reach[axis] for axis in filter.axes])
            return router.pool(cells, filter.pooling(padding)).to(cells.dtype)
        needs_grad = _needs_grad(cells)
        if is_dynamo_compiling() and not is_exporting() and not interceptor(cells, in_graph=True):
            footprint = None if filter.footprint is None else torch.from_numpy(filter.footprint.copy())
            reach, nodata = [side for sides in filter.reach for side in sides], filter.nodata and filter.nodata.value
            options = " ".join(filter.modes), filter.cval, nodata, filter.is_minimum, needs_grad
            return _operator(cells, footprint, reach, *options)[0]
        if _is_plain(cells):
            return _with_autograd(cells, filter) if needs_grad else _by_kernels(cells, filter, False)[0]
        # Transforms such as `torch.func.jvp` do not show in `requires_grad`.
        values, winners = _by_torch(cells.detach(), filter, cells.is_floating_point())
        if winners is None:
            return values
        taken = indexing.take(cells.reshape(-1), winners.reshape(-1), (0,), 0).reshape(cells.shape)
        return torch.where(winners < 0, values, taken)

    def difference(self, minuend: Tensor, subtrahend: Tensor, job: Job) -> Tensor:
        dtype, (least, most) = DTYPES[job.result_type], RANGES[job.result_type]
        if minuend.is_floating_point() and dtype.is_floating_point:
            wide = torch.promote_types(minuend.dtype, dtype)
            result = (minuend.to(wide) - subtrahend.to(wide)).to(dtype)
        elif minuend.is_floating_point():
            exact = minuend.double() - subtrahend.double()
            truncated = exact.clamp(min=least).to(dtype).long()
            result = torch.where(exact >= most, as_signed(most, dtype), truncated).to(dtype)
        else:
            one, other = _ordered(minuend), _ordered(subtrahend)
            above, below = (torch.maximum(one, other) - each for each in (other, one))
            if dtype.is_floating_point:
                result = above.view(torch.uint64).to(dtype) - below.view(torch.uint64).to(dtype)
            else:
                result = (_at_most(above, most) - _at_most(below, -least)).to(dtype)
        if job.nodata is None:
            return result
        marker = torch.full((), job.nodata.value, dtype=minuend.dtype, device=minuend.device)
        return result.masked_fill((minuend == marker) | (subtrahend == marker), math.nan)

    def cast(self, cells: Tensor, element: str) -> Tensor:
        return cells.to(DTYPES[element])

    def where(self, mask: Tensor, yes: Tensor, no: Tensor) -> Tensor:
        return no ^ ((yes ^ no) & mask)

    def same(self, one: Tensor, other: Tensor) -> bool:
        return torch.equal(one, other)


class _FilterFunction(torch.autograd.Function):
    @staticmethod
    def forward(ctx: Any, cells: Tensor, filter: Filter) -> Tensor:
        values, winners = _by_kernels(cells, filter, True)
        ctx.save_for_backward(winners)
        return values

    @staticmethod
    def backward(ctx: Any, gradient: Tensor) -> tuple[Tensor, None]:
        return _input_gradient(router.spread, gradient, ctx.saved_tensors[0]), None


_with_autograd: Any = _FilterFunction.apply


def _input_gradient(spread: Callable[..., Tensor], gradient: Tensor, winners: Tensor) -> Tensor:
    """The input's gradient: each output's is added to its winner, in row-major order."""
    flat = (gradient.numel(),)
    return spread(gradient.reshape(flat), winners.reshape(flat), Spreading(flat, (0,), flat, True)).view(gradient.shape)


def _equals_padding(filter: Filter) -> bool:
    """Whether the border leaves every window's winner as it is."""
    pairs = zip(filter.modes, filter.reach, strict=True)
    return all(mode == "nearest" or (mode == "reflect" and max(sides) <= 1) for mode, sides in pairs)


def _needs_grad(cells: Tensor) -> bool:
    return cells.requires_grad and torch.is_grad_enabled()


def _array(cells: Tensor) -> Any:
    check_storage(cells, span_of(cells.shape, cells.stride()))
    return cells.numpy(force=True)


def _is_plain(cells: Tensor) -> bool:
    return cells.is_cpu and not is_dynamo_compiling() and not interceptor(cells)


def _as_arrays(cells: Tensor, job: Job, mask: Tensor | None) -> Tensor:
    return torch.from_numpy(arrays.run(_array(cells), job, None if mask is None else mask.numpy(), BACKEND))


def _by_kernels(cells: Tensor, filter: Filter, has_winners: bool) -> tuple[Tensor, Any]:
    wide = _compared_as(cells.detach(), filter, has_winners)
    # NumPy has no bfloat16.
    array = _array(wide.float() if wide.dtype == torch.bfloat16 else wide)
    winners = torch.empty(cells.shape, dtype=torch.int64, device="cpu") if has_winners else None
    if winners is None:
        values = filter_array(array, filter, BACKEND)
    else:
        values = filter_array(np.asarray(array, order="C"), filter, BACKEND, None, winners.numpy())
    return torch.from_numpy(values).to(cells.dtype), winners


hide_from_dynamo(_as_arrays)
hide_from_dynamo(_by_kernels)


def _by_torch(cells: Tensor, filter: Filter, has_winners: bool) -> tuple[Tensor, Any]:
    dtype, nodata = cells.dtype, filter.nodata.value if filter.nodata else None
    border = filter.cval if filter.cval is not None else worst(dtype, filter.is_minimum) if nodata is None else nodata
    if not cells.numel() or not (filter.footprint is None or filter.footprint.any()):
        return torch.full_like(cells, worst(dtype, filter.is_minimum)), None
    cells, shift = _compared_as(cells, filter, has_winners), 2**63 if dtype == torch.uint64 else 0
    if dtype in WIDE_UNSIGNED:
        cells, border = _ordered(cells), border - shift
        filter = filter._replace(nodata=None if nodata is None else NoData(nodata - shift))
    fill = torch.tensor(border, dtype=torch.float64 if cells.is_floating_point() else cells.dtype).to(cells)
    values, winners = composed(torch, cells, filter, fill, partial(torch.as_tensor, device=cells.device), has_winners)
    return (values ^ -shift if shift else values).to(dtype, copy=True), winners


def _compared_as(cells: Tensor, filter: Filter, has_winners: bool) -> Tensor:
    """Rounding `cval` would not change the values, but could make it tie with a cell that it should beat."""
    return cells.double() if has_winners and not holds(NAMES[cells.dtype], filter.cval) else cells


def _ordered(cells: Tensor) -> Tensor:
    """Integers as int64, with their order and their differences preserved."""
    return cells.long() ^ -(2**63) if cells.dtype == torch.uint64 else cells.long()


def _at_most(distance: Tensor, limit: float) -> Tensor:
    """The unsigned minimum of the two, where `distance` holds its bits in int64."""
    return torch.where((distance ^ -(2**63)) > limit - 2**63, as_signed(limit, torch.uint64), distance)


@torch.library.custom_op(
    "maxpool::filter",
    mutates_args=(),
    schema="(Tensor input, Tensor? footprint, SymInt[] reach, str modes, Scalar? cval, Scalar? nodata, "
    "bool is_minimum, bool has_winners) -> (Tensor, Tensor)",
)
def _operator(input: Tensor, footprint: Any, reach: Any, modes: str, cval: Any, nodata: Any, *flags: bool) -> Any:
    """Anybody can call an operator, and the kernels check nothing."""
    is_minimum, has_winners = flags
    sides, marker = tuple(zip(reach[::2], reach[1::2], strict=True)), None if nodata is None else NoData(nodata)
    cells = None if footprint is None else footprint.cpu().numpy() != 0
    sizes = tuple([before + after + 1 for before, after in sides])
    if len(sides) != input.dim() or min(reach, default=0) < 0 or (cells is not None and cells.shape != sizes):
        raise PoolingError(f"reach={reach} describes no window; call maxpool's functions, not its operators")
    filter = checked(Filter(cells, sides, tuple(modes.split()), cval, marker, is_minimum), input.shape)
    values, winners = (_by_kernels if input.is_cpu else _by_torch)(input, filter, has_winners)
    return values.contiguous(), input.new_empty(0, dtype=torch.int64) if winners is None else winners.contiguous()


@_operator.register_fake
def _fake(input: Tensor, *arguments: Any) -> tuple[Tensor, Tensor]:
    return input.new_empty(input.shape), input.new_empty(input.shape if arguments[-1] else 0, dtype=torch.int64)


def _save_winners(ctx: Any, inputs: Any, output: tuple[Tensor, Tensor]) -> None:
    ctx.save_for_backward(output[1])


def _gradient(ctx: Any, gradient: Tensor, _: Any) -> tuple[Any, ...]:
    from .._torch import operators  # It loads Inductor, which takes a second.

    spread: Any = partial(operators.spread, order=(0,)) if gradient.is_cpu else router.spread
    return _input_gradient(spread, gradient, ctx.saved_tensors[0]), *[None] * 7


_operator.register_autograd(_gradient, setup_context=_save_winners)
