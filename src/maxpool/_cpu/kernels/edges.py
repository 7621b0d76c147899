"""Tiles load beyond a row's ends. Where that would leave the array, they load from a copy of their real cells."""

from __future__ import annotations

from typing import NamedTuple

from ..elements import Element
from ..ir import INT64, Index, Pointer, Variable, as_int, clamp, loop, maximum, minimum, select, when
from .horizontal import HorizontalTile
from .params import KernelParams

CHUNK_BYTES = 16


class EdgeBuffer(NamedTuple):
    params: KernelParams
    source: Pointer
    scratch: Pointer
    tile: HorizontalTile

    @property
    def cells(self) -> int:
        return self.tile.cells_read

    @property
    def runs(self) -> range:
        """Where each run of a tile's loads starts, if they lie far apart. Each is as long as the last."""
        tile, step = self.tile, self.tile.tap_step
        near = tile.pixels * tile.stride * tile.channels + 2 * tile.lanes
        return range(-tile.lanes, tile.kernel_size * step - tile.lanes, step) if step > 2 * near else range(1)

    @staticmethod
    def size(params: KernelParams, slices: int, cells: int, element: Element) -> Index:
        return params.rows.covered(params.block.strip) * (INT64.size + slices * cells * element.kind.size) + CHUNK_BYTES

    def safe_starts(self, slices: list[Index], offsets: Pointer, rows: Index) -> tuple[Index, Index]:
        """The first place in these rows at which a tile needs no copy, and how many such places there are."""
        (first, stop), ends = self.params.extent, (offsets[0], offsets[rows - 1])
        lowest = first - minimum(*ends) - minimum(slices[0], slices[-1])
        highest = stop - self.cells - maximum(*ends) - maximum(slices[0], slices[-1])
        return lowest, maximum(highest + 1 - lowest, 0)

    def sources(
        self, slices: list[Index], offsets: Pointer, rows: Index, start: Index, safe: tuple[Index, Index]
    ) -> tuple[list[Pointer], Pointer]:
        """Where a tile starts in each slice, and the table of its rows' offsets from there."""
        sources, table = [Variable(self.source + slice + start) for slice in slices], Variable(offsets)
        with when(as_int(start - safe[0]).is_outside(safe[1])):
            table.value = self.scratch.view(INT64)
            copies = (table.value + rows).view(self.source.kind)
            for number, (source, slice) in enumerate(zip(sources, slices, strict=True)):
                copy = copies + number * rows * self.cells
                for row in loop(0, rows):
                    table.value[row] = row * self.cells
                    self._copy_row(slice + offsets[row], copy + row * self.cells, start)
                source.value = copy
        return [source.value for source in sources], table.value

    def _copy_row(self, row: Index, copy: Pointer, start: Index) -> None:
        """Copy in chunks. A chunk that would leave the array is copied cell by cell, clamped to the row."""
        (lowest, highest), lanes = self.params.extent, CHUNK_BYTES // self.source.kind.size
        last, run = self.params.columns.length * self.params.channels - 1, self.cells - self.runs[-1] - self.runs.start
        for first in loop(self.runs.start, self.runs.stop, self.runs.step):
            for at in loop(maximum(first, 0), minimum(first + run, self.cells), lanes):
                is_inside = as_int(row + start + at - lowest).is_within(maximum(highest - lowest - lanes + 1, 0))
                with when(is_inside):
                    (copy + at).store((self.source + (row + start + at)).load(lanes))
                for cell in loop(at, select(is_inside, at, at + lanes)):
                    (copy + cell).store((self.source + (row + clamp(start + cell, 0, last))).load(1))
