"""Makes plans: lays a call's arrays out as a `Problem`, and decides which kernel runs it, and when that is compiled."""

from __future__ import annotations

import dataclasses
import math
from collections.abc import Callable, Iterable
from functools import lru_cache

from .._core.call import KEPT_CALLS, ArraySpec, Plan
from .._core.geometry import AnyAxis, Axis, Placed, Shape, Spreading, dense_strides
from .._core.request import Request, Winners
from . import choice
from .elements import ELEMENTS
from .kernels.kernel import Kernel
from .layout import lay_out
from .machine import host
from .problem import Problem
from .run import Launcher, Scratch, compiled_kernels
from .threads import Threads

LARGEST_INTERIM = 1 << 30
CALLS_ON_TRIAL = 2
LARGE_BYTES = 1 << 20
COMPILE_CYCLES = 1 << 25
MOST_KERNELS = 2048
"""Machine code is never freed. Past this many kernels, new problems get those that are not tied to a size."""


@dataclasses.dataclass(frozen=True)
class CpuPlanner:
    threads: Threads

    def forward(self, request: Request, cells: ArraySpec, pooled_strides: Shape) -> Plan:
        pooling, winners = request.fit(cells.shape), request.winners
        if 0 in pooling.output_shape:
            return Nothing()
        # Trimming changes the taps' numbers.
        axes = pooling.axes if winners is Winners.TAPS else tuple(map(_trimmed, pooling.axes))
        problem = _problem(cells, pooling.dims, axes, pooled_strides, winners)
        if winners is Winners.NONE and choice.needs_two_passes(problem) and problem.bytes_moved <= LARGEST_INTERIM:
            return self._two_passes(request, cells, pooled_strides)
        return KernelPlan(problem, choice.forward_kernels, choice.forward_stand_in, self.threads)

    def backward(self, request: Request, cells: ArraySpec, pooled_strides: Shape) -> Plan:
        pooling = request.fit(cells.shape)
        if request.winners is Winners.INDICES:
            return self.spread(pooling.gradient, cells, pooled_strides)
        if 0 in cells.shape:
            return Nothing()
        problem = _problem(cells, pooling.dims, pooling.axes, pooled_strides, Winners.TAPS)
        return KernelPlan(problem, choice.backward_kernels, lambda p: choice.scatter_stand_in(p, True), self.threads)

    def spread(self, spreading: Spreading, cells: ArraySpec, pooled_strides: Shape) -> Plan:
        shape, dims, plane, adds = spreading
        axes = tuple(Axis(length, shape[dim]) for dim, length in zip(dims, plane, strict=True))
        problem = _problem(cells, dims, axes, pooled_strides, Winners.INDICES)
        if problem.layout.planes * problem.layout.channels == 0:
            return Nothing()
        return KernelPlan(
            problem, lambda p: [choice.scatter(p, adds)], lambda p: choice.scatter_stand_in(p, adds), self.threads
        )

    def _two_passes(self, request: Request, cells: ArraySpec, pooled_strides: Shape) -> Plan:
        """Pool the later axes and then the first, which keeps the order of ties and NaNs."""
        shape, dims, axes = request.fit(cells.shape)
        first = request._replace(window=Placed(axes[1:]), axes=dims[1:])
        # In a volume the depth takes the place of the rows, over columns that stay as they are.
        kept = [Axis(axis.size, axis.size) for axis in axes[2:]]
        second = request._replace(window=Placed((axes[0], *kept)), axes=(dims[0], *dims[2:]))
        shape = first.fit(shape).output_shape
        strides = dense_strides(shape, sorted(range(len(shape)), key=lambda dim: -abs(pooled_strides[dim])))
        return TwoPasses(
            self.forward(first, cells, strides),
            self.forward(second, ArraySpec(cells.element, shape, strides), pooled_strides),
            math.prod(shape) * ELEMENTS[cells.element].kind.size,
        )


class Nothing:
    """The plan for an empty batch."""

    def run(self, source: int, target: int, winners: int) -> bool:
        return True


class KernelPlan:
    """A compile takes as long as many small calls. So a small problem is on trial first, on a kernel that takes any."""

    def __init__(
        self,
        problem: Problem,
        candidates: Callable[[Problem], Iterable[Kernel]],
        stand_in: Callable[[Problem], Kernel],
        threads: Threads,
    ) -> None:
        self._problem, self._candidates, self._stand_in, self._threads = problem, candidates, stand_in, threads
        self._calls = 0
        self._launcher: Launcher | None = None
        self._exact: Launcher | None = None

    @property
    def kernel(self) -> Kernel:
        has_room = len(compiled_kernels) < MOST_KERNELS
        kernels = self._candidates(self._problem)
        return next(kernel for kernel in kernels if has_room or kernel in compiled_kernels or not kernel.is_unrolled)

    def run(self, source: int, target: int, winners: int) -> bool:
        launcher = self._launcher or self._first_launchers()
        if launcher.run(source, target, winners):
            return True
        if launcher.kernel.exact:
            return False
        # The quick kernel met a NaN or a -0.
        self._exact = self._exact or self._launch(dataclasses.replace(launcher.kernel, exact=True))
        return self._exact.run(source, target, winners)

    def _first_launchers(self) -> Launcher:
        self._calls += 1
        kernel, problem = self.kernel, self._problem
        if kernel not in compiled_kernels and self._calls <= CALLS_ON_TRIAL and problem.bytes_moved < LARGE_BYTES:
            lost = _cycles_lost_without(kernel)
            lost[0] += 4 * problem.taps_read
            if lost[0] < COMPILE_CYCLES:
                return self._launch(self._stand_in(problem))
        self._launcher = self._launch(kernel)
        return self._launcher

    def _launch(self, kernel: Kernel) -> Launcher:
        return Launcher(kernel, self._problem, self._problem.taps_read, self._threads)


@lru_cache(KEPT_CALLS)
def _cycles_lost_without(kernel: Kernel) -> list[float]:
    """A running total, so that ever new sizes that all want one kernel get it once that has paid."""
    return [0]


class TwoPasses:
    """Values alone, through an array that holds the first pass's result."""

    def __init__(self, first: Plan, second: Plan, interim_bytes: int) -> None:
        self.passes, self._interim_bytes = (first, second), interim_bytes

    def run(self, source: int, target: int, winners: int) -> bool:
        (first, second), interim = self.passes, Scratch(self._interim_bytes)
        return first.run(source, interim.address, 0) and second.run(interim.address, target, 0)


def _trimmed(axis: AnyAxis) -> AnyAxis:
    """Without the taps that never land inside the input, where those are most of the window."""
    return axis.trimmed() if isinstance(axis, Axis) and axis.span > 2 * axis.length else axis


def _problem(
    cells: ArraySpec, dims: tuple[int, ...], axes: tuple[AnyAxis, ...], pooled_strides: Shape, winners: Winners
) -> Problem:
    layout = lay_out(cells.shape, dims, axes, cells.strides, pooled_strides)
    return Problem(layout, ELEMENTS[cells.element], winners, host().vector_bits)
