"""Copies a piece of a view into dense rows. It is chosen when the faster kernels for dense rows repay the copy.

for each vector of the copy:
    if the view's cells lie close together:  load them all, and shuffle
    else if its rows lie side by side:       load a square of cells, and transpose it
    else:                                    load the cells one by one
"""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass

from ..ir import Index, Pointer, Vector, constant, loop, minimum, vector_starts
from .blocks import Block, BlockKernel
from .kernel import Arrays, lanes_within
from .params import KernelParams, Partition
from .shuffles import LoadedCells, overlapping_starts
from .tasks import Task


@dataclass(frozen=True, kw_only=True)
class Copying(BlockKernel):
    """Its windows are single cells, and its depth is a pixel's channels: at most a few, in any order."""

    channels: int
    pixels: int
    """The pixels in a vector."""
    steps: tuple[int, int] | None
    """The strides of channels and of pixels, if they are so short that cells are loaded together and shuffled."""
    row_step: int
    """1 or -1 if the source's rows lie side by side, so that squares of cells are loaded and transposed; else 0."""

    def partition(self, params: KernelParams) -> Partition:
        return super().partition(params)._replace(slices=1)

    def write(self, params: KernelParams, task: Task, arrays: Arrays) -> None:
        _, rows, columns = params.axes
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
                    yield minimum(y, params.rows.size - self.pixels), block.first_column + x
        else:
            for y in loop(block.first_row, block.first_row + block.rows):
                for x in vector_starts(block.columns, self.pixels):
                    yield y, block.first_column + x

    def _square(self, params: KernelParams, source: Pointer) -> list[Vector]:
        """Transpose a square of cells, by interleaving the first half of its vectors with the second, repeatedly."""
        size, first = self.pixels, source + min(self.row_step, 0) * (self.pixels - 1)
        vectors = [(first + x * params.columns.input_step).load(size) for x in range(size)]
        halves = [[half + lane // 2 + lane % 2 * size for lane in range(size)] for half in (0, size // 2)]
        for _ in range(size.bit_length() - 1):
            pairs = zip(vectors[: size // 2], vectors[size // 2 :], strict=True)
            vectors = [one.shuffle(picks, other).opaque() for one, other in pairs for picks in halves]
        return vectors[:: self.row_step]

    def _run(self, params: KernelParams, source: Pointer) -> list[Vector]:
        channel_step, step = self.steps or (params.depth.input_step, params.columns.input_step)
        offsets = [x * step + channel * channel_step for x in range(self.pixels) for channel in range(self.channels)]
        vectors = [offsets[at : at + self.pixels] for at in range(0, len(offsets), self.pixels)]
        if self.steps is None:
            return [*map(source.gather, vectors)]
        first, last = min(map(constant, offsets)), max(map(constant, offsets))
        lanes = lanes_within(last + 1 - first, self.pixels)
        starts = [first + start for start in overlapping_starts(last + 1 - first, lanes)]
        cells = LoadedCells([(source + start).load(lanes) for start in starts], starts)
        return [cells.pick([*map(constant, vector)]) for vector in vectors]
