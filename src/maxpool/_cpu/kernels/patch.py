"""Tiles load beyond a row's ends. Where that would leave the array, they load from a copy of their real cells."""

from __future__ import annotations

from typing import NamedTuple

from ..elements import Element
from ..machine import INT64, Index, Pointer, Variable, as_int, clamp, largest, least, loop, when
from ..params import KernelParams


class Patch(NamedTuple):
    params: KernelParams
    source: Pointer
    scratch: Pointer
    cells: int
    """How many a tile loads of each row, or 0 if it loads only real ones."""
    runs: range

    @staticmethod
    def size(params: KernelParams, slices: int, cells: int, element: Element) -> Index:
        return params.rows.covered(params.block.strip) * (INT64.size + slices * cells * element.kind.size)

    def safe_starts(self, slices: list[Index], offsets: Pointer, rows: Index) -> tuple[Index, Index]:
        """The first place in these rows at which a tile needs no copy, and how many such places there are."""
        (first, stop), ends = self.params.extent, (offsets[0], offsets[rows - 1])
        lowest = first - least(*ends) - least(slices[0], slices[-1])
        highest = stop - self.cells - largest(*ends) - largest(slices[0], slices[-1])
        return lowest, largest(highest + 1 - lowest, 0)

    def sources(
        self, slices: list[Index], offsets: Pointer, rows: Index, start: Index, safe: tuple[Index, Index]
    ) -> tuple[list[Pointer], Pointer]:
        """Where a tile starts in each slice, and the table of its rows' offsets from there."""
        sources, table = [Variable(self.source + slice + start) for slice in slices], Variable(offsets)
        if self.cells:
            with when(as_int(start - safe[0]).is_outside(safe[1])):
                table.value = self.scratch.view(INT64)
                copies = (table.value + rows).view(self.source.kind)
                for number, source in enumerate(sources):
                    copy = copies + number * rows * self.cells
                    for row in loop(0, rows):
                        table.value[row] = row * self.cells
                        self._copy_row(source.value + offsets[row], copy + row * self.cells, start)
                    source.value = copy
        return [source.value for source in sources], table.value

    def _copy_row(self, source: Pointer, copy: Pointer, start: Index) -> None:
        """The nearest real cell stands in for the others, which are masked or never picked."""
        last = self.params.columns.length * self.params.channels - 1 - start
        for first in loop(self.runs.start, self.runs.stop, self.runs.step):
            for cell in loop(
                largest(first, 0), least(first + self.cells - self.runs[-1] - self.runs.start, self.cells)
            ):
                (copy + cell).store((source + clamp(cell, -start, last)).load(1))
