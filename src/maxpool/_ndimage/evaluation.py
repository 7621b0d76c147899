"""Runs a `Job` on NumPy arrays or on tensors, and repeats its filters for `iterations`."""

from __future__ import annotations

import math
from collections.abc import Iterator
from typing import Any, Protocol

import numpy as np

from .._core.errors import PoolingError
from .._core.filters import Filter
from .._core.geometry import Shape
from .._core.tracers import is_compiling
from .jobs import Job

LARGEST_CROSS = 1 << 16
"""The most cells in the bounding box of a cross that replaces several iterations."""
UNCHECKED_ITERATIONS = 64
"""Up to this many iterations run with no test for convergence, since a test takes as long as an iteration."""
CELLS_PER_NEIGHBOUR, CELLS_PER_CALL = 32, 1 << 16
"""The cost of looking up one neighbour in NumPy, and that of calling a filter, both in cells filtered."""


class ArrayOps(Protocol):
    """What the adapters for arrays and for tensors provide. Types are given by their NumPy names."""

    def filtered(self, cells: Any, filter: Filter, out: Any = None) -> Any:
        """The result goes into `out` if the kernels can write to it, and otherwise into a new array."""

    def difference(self, minuend: Any, subtrahend: Any, job: Job) -> Any: ...

    def cast(self, cells: Any, element: str) -> Any: ...

    def where(self, mask: Any, yes: Any, no: Any) -> Any: ...

    def same(self, one: Any, other: Any) -> bool: ...


def evaluate(ops: ArrayOps, cells: Any, job: Job, mask: Any = None, out: Any = None) -> Any:
    cells = ops.cast(cells, job.working_type)
    if job.minus is not None:
        return ops.difference(_chain(ops, cells, job.steps), _chain(ops, cells, job.minus), job)
    if not job.is_binary or (job.iterations == 1 and mask is None):
        return ops.cast(_chain(ops, cells, job.steps, out), job.result_type)
    for step in job.steps:
        cells = _repeated(ops, cells, step, job.iterations, mask)
    return ops.cast(cells, job.result_type)


def _chain(ops: ArrayOps, cells: Any, steps: tuple[Filter, ...], out: Any = None) -> Any:
    for number, step in enumerate(steps, 1):
        cells = ops.filtered(cells, step, out if number == len(steps) else None)
    return cells


def _repeated(ops: ArrayOps, cells: Any, step: Filter, iterations: int, mask: Any) -> Any:
    def once(cells: Any) -> Any:
        return ops.filtered(cells, step) if mask is None else ops.where(mask, ops.filtered(cells, step), cells)

    can_merge = mask is None and not hasattr(cells, "filled") and 0 not in cells.shape
    if can_merge and (step.footprint is None or (not is_compiling() and _is_cross(step))):
        return _chain(ops, cells, tuple(_merged_iterations(step, iterations, tuple(cells.shape))))
    if 0 < iterations <= UNCHECKED_ITERATIONS:
        for _ in range(iterations):
            cells = once(cells)
        return cells
    # Brent's method detects a cycle by comparing each state with the one saved at the last power of two.
    saved, saved_number, number = cells, 0, 0
    while True:
        before, cells, number = cells, once(cells), number + 1
        if number != iterations and step.has_centre and type(cells) is np.ndarray and cells.ndim:
            cells, steps = _propagate(cells, before ^ cells, step, mask, (iterations or math.inf) - number)
            number += steps
        if number == iterations or ops.same(before, cells):
            return cells
        if not step.has_centre and ops.same(saved, cells):
            period = number - saved_number
            if not iterations:
                raise PoolingError(
                    f"iterations below 1 repeats until nothing changes, but the same {period} states go round in a "
                    "circle; give a number of iterations, or set the structure's centre"
                )
            for _ in range((iterations - number) % period):
                cells = once(cells)
            return cells
        if number.bit_count() == 1:
            saved, saved_number = cells, number


def _propagate(cells: Any, changed: Any, step: Filter, mask: Any, most_steps: float) -> tuple[Any, int]:
    """Breadth-first search: only neighbours of the cells that just changed can change. It stops if those are many."""
    footprint = np.ones([sum(sides) + 1 for sides in step.reach], bool) if step.footprint is None else step.footprint
    limit = max(cells.size, CELLS_PER_CALL) // (CELLS_PER_NEIGHBOUR * np.count_nonzero(footprint))
    if not 0 < np.count_nonzero(changed) <= limit:
        return cells, 0
    sides = [(after, before) for before, after in step.reach]
    could_change = (cells == step.is_minimum) & (True if mask is None else mask)
    pending, changed = (np.pad(np.ascontiguousarray(each), sides) for each in (could_change, changed))
    shifts = ([before for before, _ in step.reach] - np.argwhere(footprint)) @ pending.strides
    flat, frontier, steps = pending.reshape(-1), np.flatnonzero(changed), 0
    while 0 < len(frontier) <= limit and steps < most_steps:
        neighbours = (shifts[:, None] + frontier).ravel()
        reached = np.sort(neighbours[flat[neighbours]])
        frontier, steps = reached[np.diff(reached, prepend=-1) > 0], steps + 1
        flat[frontier] = False
    inside = tuple([slice(start, start + length) for (start, _), length in zip(sides, cells.shape, strict=True)])
    return cells ^ could_change ^ pending[inside], steps


def _merged_iterations(step: Filter, iterations: int, shape: Shape) -> Iterator[Filter]:
    """A few filters that equal many iterations of a box or a cross, provided that no cell is masked."""
    iterations, done, rank = min(iterations or sum(shape), sum(shape)), 0, len(step.axes)
    if step.footprint is None:
        pairs = zip(step.reach, shape, strict=True)
        yield step._replace(reach=tuple([(min(b * iterations, n), min(a * iterations, n)) for (b, a), n in pairs]))
        return
    while done < iterations:
        # A cell beyond `done` is at least this far away along some axis, so the path to it stays inside the array.
        arm = min(done // rank + 1, iterations - done, max(int(LARGEST_CROSS ** (1 / rank)) // 2, 1))
        yield _cross(step, arm)
        done += arm


def _cross(step: Filter, arm: int) -> Filter:
    """The centre, and the cells at the distance `arm` from it along each of the filter's axes."""
    reach = tuple((arm, arm) if axis in step.axes else (0, 0) for axis in range(len(step.reach)))
    footprint, centre = np.zeros([2 * side + 1 for side, _ in reach], bool), [side for side, _ in reach]
    for axis in step.axes:
        line: Any = (*centre[:axis], slice(None, None, arm), *centre[axis + 1 :])
        footprint[line] = True
    return step._replace(footprint=footprint, reach=reach)


def _is_cross(step: Filter) -> bool:
    cross = _cross(step, 1)
    return bool(step.axes) and step.reach == cross.reach and np.array_equal(step.footprint, cross.footprint)
