"""Long windows over very many channels, such as a stack of planes pooled along its first axis.

    for each window, and each part of the channels that fits L1:
        for each few taps:
            for each vector of the part:  best[vector] = best of it and those taps

It is chosen where the General kernel, which reads a little of every tap in turn, would have too many streams.
"""

from __future__ import annotations

from dataclasses import dataclass

from ..ir import Index, LaneType, Vector, ceil_div, loop, minimum, vector_starts
from ..layout import Spacing
from .compare import Best
from .kernel import Arrays, Kernel
from .params import KernelParams, Partition
from .positions import ScratchRows
from .tasks import Task
from .windows import windows_of_row


@dataclass(frozen=True, kw_only=True)
class Streaming(Kernel):
    spacings: tuple[Spacing, ...]
    position: LaneType | None
    lanes: int
    taps: int
    """The taps that are read together."""

    def specialise(self, params: KernelParams) -> KernelParams:
        return params.spaced(self.spacings)

    def partition(self, params: KernelParams) -> Partition:
        """Its "rows" are the parts of each row of windows."""
        return Partition(params.depth.size, params.rows.size * params.block.parts, band=1, group=1)

    def width(self, params: KernelParams) -> Index:
        return ceil_div(params.channels, params.block.parts)

    def scratch_bytes(self, params: KernelParams) -> Index:
        return ScratchRows.size(self.element, self.position, self.width(params))

    def write(self, params: KernelParams, task: Task, arrays: Arrays) -> None:
        compare, width, lanes, columns = (
            self.compare(params, self.lanes),
            self.width(params),
            self.lanes,
            params.columns,
        )
        bests = ScratchRows.at(arrays.scratch, self.element, self.position, width)

        def placed(key: Vector, position: Index) -> Best:
            return Best(key, self.position and Vector.filled(self.position, lanes, position))

        for input_plane, pooled_plane in task.planes():
            for number in task.rows():
                # The last part overlaps the one before it.
                row, first = (
                    number // params.block.parts,
                    minimum(number % params.block.parts * width, params.channels - width),
                )
                for window in windows_of_row(params, self.winners, task.slice, row, loop(0, columns.size)):
                    for at in vector_starts(width, lanes):
                        bests.store(at, placed(compare.worst_key(lanes), window.position))
                    for cells, position in window.rows(arrays.source + (input_plane + window.input_offset + first)):
                        for start in loop(0, window.width, self.taps):
                            task.check_cancelled()
                            taps = [minimum(start + tap, window.width - 1) for tap in range(self.taps)]
                            for at in vector_starts(width, lanes):
                                places = [cells + tap * (columns.dilation * columns.input_step) + at for tap in taps]
                                compare.watch(loaded := [place.load(lanes) for place in places])
                                positions = (position + tap * window.weights[2] for tap in taps)
                                later = map(placed, map(compare.key, loaded), positions)
                                bests.store(at, compare.best_of([bests.load(at, lanes, to_rewrite=True), *later]))
                    for at in vector_starts(width, lanes):
                        self.store(
                            compare, arrays, pooled_plane + window.pooled_offset + first + at, bests.load(at, lanes)
                        )
        task.exit_if(compare.needs_exact())
