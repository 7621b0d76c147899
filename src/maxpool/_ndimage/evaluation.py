"""Works a job out, on NumPy's arrays or on tensors."""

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
"""The cells of the box around a cross that stands for several iterations."""
UNWATCHED_ITERATIONS = 64
"""Up to so many are done without looking whether anything still changes, which takes as long as doing them."""
CELLS_PER_NEIGHBOUR, CELLS_PER_CALL = 32, 1 << 16
"""The cells that a filter does in the time that NumPy looks one up, and in the time that it takes to call one."""


class Kind(Protocol):
    """What the adapters for arrays and for tensors provide. Types go by their NumPy names."""

    def filtered(self, cells: Any, filter: Filter, out: Any = None) -> Any:
        """The result goes into `out` if that suits, and else into a new array."""

    def difference(self, minuend: Any, subtrahend: Any, job: Job) -> Any: ...

    def cast(self, cells: Any, element: str) -> Any: ...

    def where(self, mask: Any, yes: Any, no: Any) -> Any: ...

    def same(self, one: Any, other: Any) -> bool: ...


def evaluate(kind: Kind, cells: Any, job: Job, mask: Any = None, out: Any = None) -> Any:
    cells = kind.cast(cells, job.working_type)
    if job.less is not None:
        return kind.difference(_chain(kind, cells, job.steps), _chain(kind, cells, job.less), job)
    if not job.is_binary or (job.iterations == 1 and mask is None):
        return kind.cast(_chain(kind, cells, job.steps, out), job.result_type)
    for step in job.steps:
        cells = _repeated(kind, cells, step, job.iterations, mask)
    return kind.cast(cells, job.result_type)


def _chain(kind: Kind, cells: Any, steps: tuple[Filter, ...], out: Any = None) -> Any:
    for number, step in enumerate(steps, 1):
        cells = kind.filtered(cells, step, out if number == len(steps) else None)
    return cells


def _repeated(kind: Kind, cells: Any, step: Filter, iterations: int, mask: Any) -> Any:
    def once(cells: Any) -> Any:
        return kind.filtered(cells, step) if mask is None else kind.where(mask, kind.filtered(cells, step), cells)

    has_free_way = mask is None and not hasattr(cells, "filled") and 0 not in cells.shape
    if has_free_way and (step.footprint is None or (not is_compiling() and _is_cross(step))):
        return _chain(kind, cells, tuple(_leaps(step, iterations, tuple(cells.shape))))
    if 0 < iterations <= UNWATCHED_ITERATIONS:
        for _ in range(iterations):
            cells = once(cells)
        return cells
    # Brent's method finds a circle by comparing each state with the last whose number was a power of two.
    landmark, landmark_number, number = cells, 0, 0
    while True:
        before, cells, number = cells, once(cells), number + 1
        if number != iterations and step.has_centre and type(cells) is np.ndarray and cells.ndim:
            cells, steps = _follow_front(cells, before ^ cells, step, mask, (iterations or math.inf) - number)
            number += steps
        if number == iterations or kind.same(before, cells):
            return cells
        if not step.has_centre and kind.same(landmark, cells):
            period = number - landmark_number
            if not iterations:
                raise PoolingError(
                    f"iterations below 1 repeats until nothing changes, but the same {period} states go round in a "
                    "circle; give a number of iterations, or set the structure's centre"
                )
            for _ in range((iterations - number) % period):
                cells = once(cells)
            return cells
        if number.bit_count() == 1:
            landmark, landmark_number = cells, number


def _follow_front(cells: Any, changed: Any, step: Filter, mask: Any, most_steps: float) -> tuple[Any, int]:
    """Only the neighbours of cells that have just changed can change. While those are few, look at nothing else."""
    footprint = np.ones([sum(sides) + 1 for sides in step.reach], bool) if step.footprint is None else step.footprint
    longest = max(cells.size, CELLS_PER_CALL) // (CELLS_PER_NEIGHBOUR * np.count_nonzero(footprint))
    if not 0 < np.count_nonzero(changed) <= longest:
        return cells, 0
    sides = [(after, before) for before, after in step.reach]
    could_change = (cells == step.is_minimum) & (True if mask is None else mask)
    is_open, changed = (np.pad(np.ascontiguousarray(each), sides) for each in (could_change, changed))
    shifts = ([before for before, _ in step.reach] - np.argwhere(footprint)) @ is_open.strides
    flat, front, steps = is_open.reshape(-1), np.flatnonzero(changed), 0
    while 0 < len(front) <= longest and steps < most_steps:
        neighbours = (shifts[:, None] + front).ravel()
        reached = np.sort(neighbours[flat[neighbours]])
        front, steps = reached[np.diff(reached, prepend=-1) > 0], steps + 1
        flat[front] = False
    inside = tuple([slice(start, start + length) for (start, _), length in zip(sides, cells.shape, strict=True)])
    return cells ^ could_change ^ is_open[inside], steps


def _leaps(step: Filter, iterations: int, shape: Shape) -> Iterator[Filter]:
    """Fewer filters that do the same as many of a box or a cross, where no mask or gap stands in the way."""
    iterations, done, rank = min(iterations or sum(shape), sum(shape)), 0, len(step.axes)
    if step.footprint is None:
        pairs = zip(step.reach, shape, strict=True)
        yield step._replace(reach=tuple([(min(b * iterations, n), min(a * iterations, n)) for (b, a), n in pairs]))
        return
    while done < iterations:
        # Whatever is farther off than `done` is this far off along some axis, so the way there stays in the array.
        arm = min(done // rank + 1, iterations - done, max(int(LARGEST_CROSS ** (1 / rank)) // 2, 1))
        yield _cross(step, arm)
        done += arm


def _cross(step: Filter, arm: int) -> Filter:
    """The centre, and the cells that lie so far from it along one of the filter's axes."""
    reach = tuple((arm, arm) if axis in step.axes else (0, 0) for axis in range(len(step.reach)))
    footprint, centre = np.zeros([2 * side + 1 for side, _ in reach], bool), [side for side, _ in reach]
    for axis in step.axes:
        line: Any = (*centre[:axis], slice(None, None, arm), *centre[axis + 1 :])
        footprint[line] = True
    return step._replace(footprint=footprint, reach=reach)


def _is_cross(step: Filter) -> bool:
    cross = _cross(step, 1)
    return bool(step.axes) and step.reach == cross.reach and np.array_equal(step.footprint, cross.footprint)
