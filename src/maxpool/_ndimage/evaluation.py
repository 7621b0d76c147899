"""Works a job out, on NumPy's arrays or on tensors."""

from __future__ import annotations

from collections.abc import Iterator
from itertools import count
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
    landmark, landmark_number = cells, 0
    for number in count(1):
        before, cells = cells, once(cells)
        if number == iterations or kind.same(before, cells):
            break
        if not step.has_centre and kind.same(landmark, cells):
            period = number - landmark_number
            if not iterations:
                raise PoolingError(
                    f"iterations below 1 repeats until nothing changes, but the same {period} states go round in a "
                    "circle; give a number of iterations, or set the structure's centre"
                )
            for _ in range((iterations - number) % period):
                cells = once(cells)
            break
        if number.bit_count() == 1:
            landmark, landmark_number = cells, number
    return cells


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
