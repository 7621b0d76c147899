"""What the kernels for evenly spaced windows share: their work goes in blocks of rows and columns."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass
from typing import NamedTuple

from ..ir import CACHE_LINE, INT64, Index, Pointer, Variable, ceil_div, clamp, loop, minimum, round_up, select, when
from .compare import Comparator
from .kernel import Kernel
from .params import KernelParams, Partition
from .tasks import Task


class Block(NamedTuple):
    """Some columns of some output rows. The rows lie `dilation` apart, so that to them the window is not dilated."""

    planes: Task
    first_row: Index
    rows: Index
    first_column: Index
    columns: Index

    def redo_if_inexact(self, compare: Comparator, params: KernelParams) -> None:
        rows = self.first_row, (self.rows - 1) * params.rows.dilation + 1
        self.planes.redo_if_inexact(compare, rows, (self.first_column, self.columns))

    def entries(self, params: KernelParams) -> Iterator[tuple[Index, Index, Index]]:
        """For each row from the first window's first tap on, yield its number, and the nearest real row's number and y.

        The nearest real row replaces padding, since a repeated cell never wins.
        """
        rows = params.rows
        top = rows.start(self.first_row)
        first, last = ceil_div(-top, rows.dilation), (rows.length - 1 - top) // rows.dilation
        for entry in loop(0, rows.covered(self.rows)):
            real = clamp(entry, first, last)
            yield entry, real, top + real * rows.dilation


class Prefetcher:
    """Prefetches the next band of rows, in the order of memory and at the pace of the work on this one.

    A block is worked in strips, down its rows, which the hardware prefetcher does not predict.
    """

    def __init__(self, start: Pointer, into_l1: bool = False) -> None:
        self._place, self._into_l1 = Variable(start), into_l1

    def move_to(self, start: Pointer) -> None:
        self._place.value = start

    def advance(self, cells: int) -> None:
        self._place.value.prefetch(cells, self._into_l1)
        self._place.value += cells


@dataclass(frozen=True, kw_only=True)
class BlockKernel(Kernel):
    is_unrolled = True

    def divided(self, params: KernelParams) -> tuple[Index, Index]:
        """The rows and columns that blocks divide up."""
        return params.rows.size, params.columns.size

    def partition(self, params: KernelParams) -> Partition:
        """Its "rows" are the blocks of a plane."""
        height, dilation, shape = self.divided(params)[0], params.rows.dilation, params.block
        bands = minimum(dilation, height) * ceil_div(ceil_div(height, dilation), shape.rows)
        return Partition(params.depth.size, bands * shape.parts, band=1, group=shape.planes)

    def blocks(self, params: KernelParams, task: Task) -> Iterator[Block]:
        """In the order of memory. Planes of one block each are yielded together, to share its setup."""
        (height, width), dilation, shape = self.divided(params), params.rows.dilation, params.block
        lattices, at_once = (
            1 if dilation == 1 else minimum(dilation, height),
            select(task.partition.rows > 1, shape.planes, task.plane_count),
        )
        for first_plane in loop(0, task.plane_count, at_once):
            planes = task.part(first_plane, at_once)
            for number in task.rows():
                part, band = number % shape.parts, number // shape.parts
                first_row = band // lattices * shape.rows * dilation + band % lattices
                first, stop = part * width // shape.parts, (part + 1) * width // shape.parts
                with when(first_row < height):
                    yield Block(
                        planes,
                        first_row,
                        minimum(ceil_div(height - first_row, dilation), shape.rows),
                        first,
                        stop - first,
                    )


def table_bytes(params: KernelParams) -> Index:
    """The size of a table with an integer for each row that a block reads."""
    return round_up(params.rows.covered(params.block.rows) * INT64.size, CACHE_LINE)
