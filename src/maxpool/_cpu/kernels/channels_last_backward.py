"""The gradient of small windows over channels: each input cell sums the windows that it won, in their order.

The pixels of one stride, down and across, look at the same few windows, and are summed together. Every cell is written
once, so nothing is zeroed first.
"""

from __future__ import annotations

import itertools
from dataclasses import dataclass
from typing import NamedTuple

from ..ir import Flag, Index, LaneType, Pointer, Vector, clamp, loop, select, vector_starts
from .kernel import Arrays, Kernel
from .params import AxisParams, KernelParams, Partition
from .sums import first_term, rounded, sum_type
from .tasks import Task
from .vertical import Unrolled

NO_TAP = -1


def count_groups(axis: AxisParams) -> Index:
    """Input cells go in groups of one stride, each of which begins where a window does, or would."""
    return (axis.length + axis.before % axis.stride - 1) // axis.stride + 1


class Place(NamedTuple):
    offset: Index
    exists: Flag | bool


class Group(NamedTuple):
    """Along one axis: a group's cells, and the windows that may hold them, from the last to the first."""

    cells: list[Place]
    windows: list[Place]

    @staticmethod
    def of(axis: AxisParams, window: Unrolled, number: Index) -> Group:
        own = number + axis.before // axis.stride
        cells = [axis.start(own) + phase for phase in range(window.stride)]
        windows = [own - back * axis.dilation for back in range(window.waiting + 1)]
        return Group(
            [Place(cell * axis.input_step, (cell >= 0) & (cell < axis.length)) for cell in cells],
            [
                Place(clamp(each, 0, axis.size - 1) * axis.pooled_step, (each >= 0) & (each < axis.size))
                for each in windows
            ],
        )


@dataclass(frozen=True, kw_only=True)
class ChannelsLastBackward(Kernel):
    is_unrolled = True

    rows: Unrolled
    columns: Unrolled
    lanes: int

    def specialise(self, params: KernelParams) -> KernelParams:
        return params._replace(rows=self.rows.fixed(params.rows), columns=self.columns.fixed(params.columns))

    def partition(self, params: KernelParams) -> Partition:
        return Partition(params.depth.length, count_groups(params.rows), band=1, group=1)

    def scratch_bytes(self, params: KernelParams) -> Index:
        """A group's pixels outside the input are written there."""
        return params.channels * self.element.kind.size

    def write(self, params: KernelParams, task: Task, arrays: Arrays) -> None:
        depth, rows, columns = params.axes
        spare, tap_kind = arrays.scratch.view(self.element.kind), LaneType("int", sum_type(self.element).bits)
        for input_plane, pooled_plane in task.planes():
            target, pooled = (
                arrays.target + input_plane + task.slice * depth.input_step,
                pooled_plane + task.slice * depth.pooled_step,
            )
            for row in task.rows():
                down = Group.of(rows, self.rows, row)
                for column in loop(0, count_groups(columns)):
                    across = Group.of(columns, self.columns, column)
                    targets = [
                        select(y.exists & x.exists, target + y.offset + x.offset, spare)
                        for y, x in itertools.product(down.cells, across.cells)
                    ]
                    windows = {
                        (up, left): (
                            pooled + y.offset + x.offset,
                            Vector.filled(tap_kind, self.lanes, select(y.exists & x.exists, 0, NO_TAP)),
                        )
                        for (up, y), (left, x) in itertools.product(enumerate(down.windows), enumerate(across.windows))
                    }
                    for channel in vector_starts(params.channels, self.lanes):
                        self._add_up(arrays, windows, targets, channel)

    def _add_up(
        self,
        arrays: Arrays,
        windows: dict[tuple[int, int], tuple[Index, Vector]],
        targets: list[Pointer],
        channel: Index,
    ) -> None:
        """`windows` has, by how many strides each lies up and left, its place and a mask that spoils an absent one."""
        rows, columns = self.rows, self.columns
        loaded = {}
        for (y, x), target in zip(itertools.product(range(rows.stride), range(columns.stride)), targets, strict=True):
            terms: list[Vector] = []
            taps = itertools.product(
                range(y, rows.kernel, rows.stride)[::-1], range(x, columns.kernel, columns.stride)[::-1]
            )
            for down, across in taps:
                if (window := (down // rows.stride, across // columns.stride)) not in loaded:
                    place, absent = windows[window]
                    tap = (arrays.winners + place + channel).load(self.lanes).to(absent.kind)
                    loaded[window] = (
                        first_term(self.element, (arrays.source + place + channel).load(self.lanes)),
                        tap | absent,
                    )
                gradient, tap = loaded[window]
                term = tap.equals(down * columns.kernel + across).only(gradient)
                terms = [terms[0] + term if terms else term]
            (target + channel).store(
                rounded(self.element, terms[0] if terms else Vector.filled(sum_type(self.element), self.lanes, 0))
            )
