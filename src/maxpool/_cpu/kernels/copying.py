"""Copies a view's cells into dense rows, so that the kernels for those can take it."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass

from ..machine import Index, Pointer, Vector, known, least, loop, vector_starts
from ..params import BlockShape, KernelParams, Partition, Task
from ..problem import Problem
from .across import SEGMENT_BITS
from .blocks import Block, BlockKernel
from .kernel import Arrays, Offer, lanes_within
from .shuffles import Cells, stepping_back

MOST_CHANNELS, LONGEST_SHUFFLED_STEP = 4, 8
GATHERED_LANES, TURNED_ROWS, PART_CELLS = 16, 64, 1 << 14


@dataclass(frozen=True)
class Copying(BlockKernel):
    """Its windows are single cells, and its depth is a pixel's channels: at most a few, in any order."""

    channels: int
    pixels: int
    """Of a vector."""
    steps: tuple[int, int] | None
    """Between channels and between pixels, where these are so short that cells are loaded together and shuffled."""
    row_step: int
    """1 or -1 if the source's rows lie side by side, so that squares of cells are loaded and turned; else 0."""

    @classmethod
    def offers(cls, problem: Problem) -> Iterator[Offer]:
        (channels, channel_step, _), rows, (columns, step, _) = (
            problem.layout.depth,
            problem.layout.rows,
            problem.layout.columns,
        )
        steps, segment = (channel_step if channels.size > 1 else 0, step), SEGMENT_BITS // problem.element.kind.bits
        if max(map(abs, steps)) <= LONGEST_SHUFFLED_STEP * (1 + (channels.size > 1)):
            pixels = lanes_within(columns.size, problem.lanes if steps == (0, 1) else segment)
            kernel, each = (
                cls(problem.element, problem.winners, channels.size, pixels, steps, 0, exact=True),
                4 * (1 + abs(step) / channels.size) / pixels,
            )
        elif channels.size == abs(rows.input_step) == 1:
            pixels = lanes_within(min(columns.size, rows.axis.size), segment)
            kernel, each = (
                cls(problem.element, problem.winners, 1, pixels, None, rows.input_step, exact=True),
                (5 + pixels.bit_length()) / pixels,
            )
        else:
            kernel, each = (
                cls(
                    problem.element,
                    problem.winners,
                    channels.size,
                    lanes_within(columns.size, min(problem.lanes, GATHERED_LANES)),
                    None,
                    0,
                    exact=True,
                ),
                3,
            )
        yield Offer(kernel, each * problem.layout.plane_cells * problem.layout.planes)

    def cut(self, params: KernelParams) -> Partition:
        return super().cut(params)._replace(slices=1)

    def block_shape(self, problem: Problem) -> BlockShape:
        width = problem.layout.columns.axis.size
        return BlockShape(1, TURNED_ROWS if self.row_step else max(PART_CELLS // width, 1), max(width // PART_CELLS, 1))

    def write(self, params: KernelParams, task: Task, arrays: Arrays) -> None:
        _, rows, columns = params.lines
        for block in self.blocks(params, task):
            for input_plane, pooled_plane in block.planes.planes():
                for y, x in self._corners(params, block):
                    source = arrays.source + input_plane + x * columns.input_step + y * rows.input_step
                    target = arrays.target + pooled_plane + x * self.channels + y * rows.pooled_step
                    vectors, step = (
                        (self._square(params, source), rows.pooled_step)
                        if self.row_step
                        else (self._run(params, source), self.pixels)
                    )
                    for number, vector in enumerate(vectors):
                        (target + number * step).store(vector)

    def _corners(self, params: KernelParams, block: Block) -> Iterator[tuple[Index, Index]]:
        """The inner loop follows the source, whose cache lines would otherwise be dropped half read."""
        if self.row_step:
            for x in vector_starts(block.columns, self.pixels):
                for y in loop(block.first_row, block.first_row + block.rows, self.pixels):
                    yield least(y, params.rows.size - self.pixels), block.first_column + x
        else:
            for y in loop(block.first_row, block.first_row + block.rows):
                for x in vector_starts(block.columns, self.pixels):
                    yield y, block.first_column + x

    def _square(self, params: KernelParams, source: Pointer) -> list[Vector]:
        """Interleaving the first half of the vectors with the second, again and again, turns them."""
        size, first = self.pixels, source + min(self.row_step, 0) * (self.pixels - 1)
        vectors = [(first + x * params.columns.input_step).load(size) for x in range(size)]
        halves = [[half + lane // 2 + lane % 2 * size for lane in range(size)] for half in (0, size // 2)]
        for _ in range(size.bit_length() - 1):
            pairs = zip(vectors[: size // 2], vectors[size // 2 :], strict=True)
            vectors = [one.shuffle(picks, other).sealed() for one, other in pairs for picks in halves]
        return vectors[:: self.row_step]

    def _run(self, params: KernelParams, source: Pointer) -> list[Vector]:
        channel_step, step = self.steps or (params.depth.input_step, params.columns.input_step)
        offsets = [x * step + channel * channel_step for x in range(self.pixels) for channel in range(self.channels)]
        vectors = [offsets[at : at + self.pixels] for at in range(0, len(offsets), self.pixels)]
        if self.steps is None:
            return [*map(source.gather, vectors)]
        first, last = min(map(known, offsets)), max(map(known, offsets))
        lanes = lanes_within(last + 1 - first, self.pixels)
        starts = [first + start for start in stepping_back(last + 1 - first, lanes)]
        cells = Cells([(source + start).load(lanes) for start in starts], starts)
        return [cells.pick([*map(known, vector)]) for vector in vectors]
