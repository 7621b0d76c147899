"""Lists the plans that can take a problem without copying its input."""

from __future__ import annotations

import math
from collections.abc import Callable, Iterator, Mapping
from typing import NamedTuple

from ..._core.call import ArraySpec, Plan, fit
from ..._core.geometry import AdaptiveAxis, AnyAxis, Axis, Placed, Pooling, Shape, dense_strides
from ..._core.request import Request, Winners
from ..elements import ELEMENTS
from ..ir import compile_lock, wrapped
from ..kernels.channels_last import ChannelsLast
from ..kernels.channels_last_backward import ChannelsLastBackward
from ..kernels.general import General
from ..kernels.kernel import Kernel
from ..kernels.lookup import Lookup
from ..kernels.ordered_separable import OrderedSeparable
from ..kernels.packed import Packed
from ..kernels.planar_backward import PlanarBackward
from ..kernels.reducing import Reducing
from ..kernels.scatter import Scatter
from ..kernels.separable import Separable
from ..kernels.sliding import Sliding
from ..kernels.streaming import Streaming
from ..layout import RowSource, lay_out, memory_order
from ..problem import Problem
from ..runtime.threads import Threads
from .any_windows import general, generic, reducing, streaming
from .backward import channels_last_backward, planar_backward, scatter
from .costs import Family, Schedule
from .large_windows import ordered, separable
from .plans import CostedPlan, OneKernel, TwoPasses, cheapest
from .small_windows import channels_last, packed, sliding
from .tuning import Tuning

FORWARD: Mapping[type[Kernel], Family] = {
    Sliding: sliding,
    ChannelsLast: channels_last,
    Packed: packed,
    Separable: separable,
    OrderedSeparable: ordered,
    Reducing: reducing,
    Streaming: streaming,
    General: general,
}
BACKWARD: Mapping[type[Kernel], Family] = {
    ChannelsLastBackward: channels_last_backward,
    PlanarBackward: planar_backward,
    Scatter: scatter,
}


def fitted(request: Request, shape: Shape) -> Pooling:
    """Fit the windows to the shape. If most taps never land inside the input, drop those taps."""
    pooling = fit(request, shape)
    if request.winners is Winners.TAPS or not any(map(_is_mostly_outside, pooling.axes)):
        return pooling  # Trimming would change the taps' numbers.
    axes = [each.trimmed() if type(each) is Axis and _is_mostly_outside(each) else each for each in pooling.axes]
    return Pooling(shape, pooling.dims, tuple(axes))


def _is_mostly_outside(axis: AnyAxis) -> bool:
    return type(axis) is Axis and axis.dilation * (axis.kernel_size - 1) >= 2 * axis.length


class Search(NamedTuple):
    threads: Threads
    tuning: Tuning
    vector_bits: int
    is_backward: bool
    exact: Callable[[Problem], Plan]
    """Plans a problem again, for input with a NaN or -0.0."""

    @property
    def families(self) -> Mapping[type[Kernel], Family]:
        return BACKWARD if self.is_backward else FORWARD

    def problem(self, request: Request, cells: ArraySpec, pooled_strides: Shape) -> Problem:
        _, dims, axes = fitted(request, cells.shape)
        element = ELEMENTS[cells.element]
        if not (element.is_float or request.winners) and len(dims) > 1:
            # Equal integers cannot be told apart, so their axes may go in the order of memory.
            dims, axes = zip(
                *sorted(zip(dims, axes, strict=True), key=lambda each: -abs(cells.strides[each[0]])), strict=True
            )
        layout = lay_out(cells.shape, dims, axes, cells.strides, pooled_strides)
        if (request.is_minimum or request.nodata) and not self.is_backward:
            element = element._replace(is_minimum=request.is_minimum, has_missing=bool(request.nodata))
        nodata = wrapped(request.nodata.bits(element.name), 64) if request.nodata else 0
        return Problem(layout, element, request.winners, self.vector_bits, nodata=nodata)

    def plan(self, schedule: Schedule) -> OneKernel:
        return OneKernel(schedule, self.tuning, self.threads, self.exact)

    def generic(self, problem: Problem) -> OneKernel:
        """The plan on a generic kernel, which serves so many problems that it is usually compiled already."""
        return self.plan(next(scatter(problem, self.tuning)) if self.is_backward else generic(problem, self.tuning))

    def one_kernel(self, problem: Problem) -> list[OneKernel]:
        forms = [problem] if self.is_backward else [problem, *filter(None, map(problem.with_rows, RowSource))]
        with compile_lock:  # Python 3.11's `cached_property` has a lock, which a forked child must not find held.
            return [
                self.plan(each) for form in forms for ask in self.families.values() for each in ask(form, self.tuning)
            ]

    def in_place(self, request: Request, cells: ArraySpec, pooled_strides: Shape) -> list[CostedPlan]:
        """The plans that do not copy the input."""
        plans: list[CostedPlan] = [*self.one_kernel(self.problem(request, cells, pooled_strides))]
        if min(plan.cost for plan in plans) >= self.tuning.several_steps:
            plans += self._two_passes(request, cells, pooled_strides)
        return plans

    def _two_passes(self, request: Request, cells: ArraySpec, pooled_strides: Shape) -> Iterator[TwoPasses]:
        """Pool deep windows and uneven bins along the inner axes, then the outermost. That keeps row-major order."""
        pooling = fitted(request, cells.shape)
        request = request._replace(axes=pooling.dims)
        depth, *inner = pooling.axes
        has_bins = any(type(axis) is AdaptiveAxis for axis in inner)
        if (len(inner) < 2 and not has_bins) or depth.kernel_size == 1 or all(axis.kernel_size == 1 for axis in inner):
            return
        if request.winners is Winners.TAPS or (request.winners and pooling.has_empty_window):
            return
        first = request._replace(window=Placed((Axis(depth.length, depth.length), *inner)))
        if has_bins and not request.winners:
            # The outermost axis is then a batch, which gives the General kernel its lanes.
            first = request._replace(window=Placed(tuple(inner)), axes=pooling.dims[1:])
        shape = first.fit(cells.shape).output_shape
        interim = ArraySpec(cells.element, shape, dense_strides(shape, memory_order(pooled_strides)))
        second = request._replace(window=Placed((depth, *(Axis(axis.size, axis.size) for axis in inner))))
        passes = (first, cells, interim.strides), (second, interim, pooled_strides)
        steps = [cheapest(self.one_kernel(self.problem(*each)), self.tuning) for each in passes]
        index_bytes = 8 * math.prod(shape) * bool(request.winners)
        if index_bytes:
            indices = self.problem(
                Request(second.window, Winners.INDICES, axes=pooling.dims),
                interim._replace(element="int64"),
                pooled_strides,
            )
            lookup = Lookup(element=indices.element, winners=Winners.INDICES, exact=True)
            steps.append(self.plan(Schedule(problem=indices, kernel=lookup, cost=6 * indices.layout.windows)))
        size = index_bytes + math.prod(shape) * ELEMENTS[cells.element].kind.size
        if size <= self.tuning.largest_interim and steps[-1].schedule.problem.layout.has_dense_planes:
            yield TwoPasses(
                steps, size, index_bytes, sum(step.cost for step in steps) + size * self.tuning.interim_byte
            )
