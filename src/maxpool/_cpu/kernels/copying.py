"""Copies a view's cells into dense rows, so that the kernels for those can take it."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass

from ..machine import Pointer, Vector, known, loop, vector_starts
from ..params import BlockShape, KernelParams, Partition, Task
from ..problem import Problem
from .blocks import BlockKernel
from .kernel import Arrays, Offer, lanes_within
from .shuffles import Cells, stepping_back

MOST_CHANNELS, LONGEST_SHUFFLED_STEP = 4, 8
GATHERED_LANES, TRANSPOSED_ROWS, PART_CELLS = 16, 64, 1 << 14


@dataclass(frozen=True)
class Copying(BlockKernel):
    """Its windows are single cells, and its depth is a pixel's channels: at most a few, in any order."""

    channels: int
    steps: tuple[int, int] | None
    """Between channels and between pixels, where these are so short that cells are loaded together and shuffled."""
    pixels: int
    is_transposing: bool

    @classmethod
    def offers(cls, problem: Problem) -> Iterator[Offer]:
        layout = problem.layout
        (channels, channel_step, _), rows, (columns, step, _) = layout.depth, layout.rows, layout.columns
        steps = channel_step if channels.size > 1 else 0, step
        shuffles = max(map(abs, steps)) <= LONGEST_SHUFFLED_STEP * (1 + (channels.size > 1))
        most = (
            problem.lanes
            if steps == (0, 1)
            else 128 // problem.element.kind.bits
            if shuffles
            else min(problem.lanes, GATHERED_LANES)
        )
        is_transposing = not shuffles and abs(rows.input_step) < abs(step)
        fields = channels.size, steps if shuffles else None, lanes_within(columns.size, most), is_transposing
        kernel = cls(problem.element, problem.winners, *fields, exact=True)
        cells = layout.plane_cells * layout.planes
        yield Offer(kernel, cells * (4 * (1 + abs(step) / channels.size) / kernel.pixels if shuffles else 3))

    def cut(self, params: KernelParams) -> Partition:
        return super().cut(params)._replace(slices=1)

    def block_shape(self, problem: Problem) -> BlockShape:
        width = problem.layout.columns.axis.size
        rows = TRANSPOSED_ROWS if self.is_transposing else max(PART_CELLS // width, 1)
        return BlockShape(1, rows, max(width // PART_CELLS, 1))

    def write(self, params: KernelParams, task: Task, arrays: Arrays) -> None:
        _, rows, columns = params.lines
        for block in self.blocks(params, task):
            for input_plane, pooled_plane in block.planes.planes():
                ys, xs = loop(block.first_row, block.first_row + block.rows), vector_starts(block.columns, self.pixels)
                # The inner loop follows the source, whose lines would otherwise leave the cache half read.
                for outer in xs if self.is_transposing else ys:
                    for inner in ys if self.is_transposing else xs:
                        y, x = (inner, outer) if self.is_transposing else (outer, inner)
                        x += block.first_column
                        source = arrays.source + input_plane + x * columns.input_step + y * rows.input_step
                        target = arrays.target + pooled_plane + x * self.channels + y * rows.pooled_step
                        for number, vector in enumerate(self._read(params, source)):
                            (target + number * self.pixels).store(vector)

    def _read(self, params: KernelParams, source: Pointer) -> Iterator[Vector]:
        channel_step, step = self.steps or (params.depth.input_step, params.columns.input_step)
        offsets = [x * step + channel * channel_step for x in range(self.pixels) for channel in range(self.channels)]
        vectors = [offsets[at : at + self.pixels] for at in range(0, len(offsets), self.pixels)]
        if self.steps is None:
            return map(source.gather, vectors)
        first, span = min(map(known, offsets)), max(map(known, offsets)) - min(map(known, offsets)) + 1
        lanes = lanes_within(span, self.pixels)
        starts = [first + start for start in stepping_back(span, lanes)]
        cells = Cells([(source + start).load(lanes) for start in starts], starts)
        return (cells.pick([*map(known, vector)]) for vector in vectors)
