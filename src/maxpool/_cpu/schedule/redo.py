"""Runs a problem whose input has a NaN or -0.0, which the quick kernels may get wrong."""

from __future__ import annotations

from collections.abc import Callable
from functools import lru_cache

from ..._core.call import Plan
from ..._core.geometry import AnyAxis
from ..._core.request import Winners
from ..ir import constant
from ..kernels.params import Box
from ..layout import Batch, Layout, WindowRange
from ..problem import Problem
from ..runtime.launcher import Launcher, RedoList
from .tuning import Tuning


class Redo:
    """The quick kernel lists the blocks in which it met such a cell, and an exact one does those again.

    If they are many, or the input is small, the exact kernel does it all. It also does for uneven bins, which cannot
    be split, and for indices, which would otherwise be relative to the block.
    """

    def __init__(
        self, problem: Problem, quick: Launcher, plan_exact: Callable[[Problem], Plan], tuning: Tuning
    ) -> None:
        self._problem, self._quick, self._plan_exact = problem, quick, plan_exact
        self._whole, self._plan_box = plan_exact(problem), lru_cache(tuning.most_redone)(self._plan_box_uncached)
        shares = problem.bytes_moved // tuning.bytes_per_redone
        is_cut = shares and problem.winners is not Winners.INDICES and problem.is_evenly_spaced
        # One cell can lie in the windows of four blocks.
        self._room = min(shares + 3, tuning.most_redone) if is_cut else 0
        self.were_few = False
        """Whether the last call had a few such blocks. The next then lists them from the start."""

    def run(self, source: int, target: int, winners: int) -> bool:
        redo = RedoList(self._room)
        if not (self._room and self._quick.run(source, target, winners, redo)):
            self.were_few = False
            return self._whole.run(source, target, winners)
        boxes, size = redo.boxes(), self._problem.element.kind.size
        self.were_few = bool(boxes)
        for cell, window, plan in map(self._locate, boxes):
            plan.run(source + cell * size, target + window * size, winners + window)
        return True

    def _locate(self, box: Box) -> tuple[int, int, Plan]:
        """A box's first cell and first result, and the plan that pools it from there."""
        layout, (cell, window, planes, slice, top, height, left, width) = self._problem.layout, map(constant, box)
        axes = []
        for pooled, first, count in (layout.depth, slice, 1), (layout.rows, top, height), (layout.columns, left, width):
            part = WindowRange.of(pooled.axis, first, count)
            cell, window = cell + part.cell * pooled.input_step, window + part.window * pooled.pooled_step
            axes.append(part.axis)
        return cell, window, self._plan_box(planes, *axes)

    def _plan_box_uncached(self, planes: int, *axes: AnyAxis) -> Plan:
        whole, layout = self._problem, self._problem.layout
        every = zip((layout.depth, layout.rows, layout.columns), axes, strict=True)
        depth, rows, columns = (pooled._replace(axis=axis) for pooled, axis in every)
        box = Layout([Batch(planes, *layout.batch[-1][1:])], depth, rows, columns, layout.channels)
        return self._plan_exact(Problem(box, whole.element, whole.winners, whole.vector_bits, nodata=whole.nodata))
