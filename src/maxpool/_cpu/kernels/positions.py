"""How winners are tracked: as positions that add up, axis by axis, to a tap's number or to a cell's index."""

from __future__ import annotations

from collections.abc import Sequence
from typing import NamedTuple

from ..._core.request import Winners
from ..elements import Element
from ..ir import CACHE_LINE, Index, LaneType, Pointer, ceil_div
from .compare import Best
from .params import KernelParams


def tap_weights(params: KernelParams, winners: Winners) -> tuple[Index, Index, Index]:
    """What one tap further adds to a position: in depth, down and across."""
    depth, rows, columns = params.axes
    if winners is Winners.TAPS:
        return rows.kernel_size * columns.kernel_size, columns.kernel_size, 1
    return depth.dilation * rows.length * columns.length, rows.dilation * columns.length, columns.dilation


def first_position(params: KernelParams, winners: Winners, starts: Sequence[Index]) -> Index:
    """The position of the first tap, real or not, of a window that starts at these cells."""
    z, y, x = starts
    return 0 if winners is Winners.TAPS else (z * params.rows.length + y) * params.columns.length + x


class ScratchRows(NamedTuple):
    """Keys and their positions, kept in scratch memory."""

    keys: Pointer
    positions: Pointer | None

    @staticmethod
    def size(element: Element, position: LaneType | None, cells: Index) -> Index:
        return _whole_lines(cells * element.kind.size) + (
            0 if position is None else _whole_lines(cells * position.size)
        )

    @staticmethod
    def at(scratch: Pointer, element: Element, position: LaneType | None, cells: Index) -> ScratchRows:
        positions = None if position is None else (scratch + ScratchRows.size(element, None, cells)).view(position)
        return ScratchRows(scratch.view(element.kind), positions)

    def moved(self, cells: Index) -> ScratchRows:
        return ScratchRows(self.keys + cells, None if self.positions is None else self.positions + cells)

    def load(self, at: Index, lanes: int, to_rewrite: bool = False) -> Best:
        return Best(
            (self.keys + at).load(lanes, to_rewrite=to_rewrite),
            None if self.positions is None else (self.positions + at).load(lanes, to_rewrite=to_rewrite),
        )

    def store(self, at: Index, best: Best) -> None:
        (self.keys + at).store(best.key)
        if self.positions is not None and best.position is not None:
            (self.positions + at).store(best.position)


def _whole_lines(size: Index) -> Index:
    return ceil_div(size, CACHE_LINE) * CACHE_LINE
