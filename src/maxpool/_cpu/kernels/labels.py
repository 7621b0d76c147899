"""How winners are tracked: as labels that add up, axis by axis, to a tap's number or to a cell's index."""

from __future__ import annotations

from collections.abc import Sequence
from typing import NamedTuple

from ..._core.request import Winners
from ..elements import Element
from ..machine import CACHE_LINE, Index, LaneType, Pointer, ceil_div
from ..params import KernelParams
from .order import Best


def tap_weights(params: KernelParams, winners: Winners) -> tuple[Index, Index, Index]:
    """What one tap further adds to a label: in depth, down and across."""
    depth, rows, columns = params.lines
    if winners is Winners.TAPS:
        return rows.kernel * columns.kernel, columns.kernel, 1
    return depth.dilation * rows.length * columns.length, rows.dilation * columns.length, columns.dilation


def first_label(params: KernelParams, winners: Winners, starts: Sequence[Index]) -> Index:
    """The label of the first tap, real or not, of a window that starts at these cells."""
    z, y, x = starts
    return 0 if winners is Winners.TAPS else (z * params.rows.length + y) * params.columns.length + x


def label_type(element: Element, winners: Winners, plane_cells: int) -> LaneType | None:
    """Labels as wide as the cells share their masks. Their sums may wrap on the way, since the last one fits."""
    if winners is Winners.NONE:
        return None
    needed = 8 if winners is Winners.TAPS else 32 if plane_cells < 2**32 else 64
    return LaneType("uint", max(needed, element.kind.bits))


class ScratchRows(NamedTuple):
    """Keys and their labels, kept in scratch memory."""

    keys: Pointer
    labels: Pointer | None

    @staticmethod
    def size(element: Element, label: LaneType | None, cells: Index) -> Index:
        return _whole_lines(cells * element.kind.size) + (0 if label is None else _whole_lines(cells * label.size))

    @staticmethod
    def at(scratch: Pointer, element: Element, label: LaneType | None, cells: Index) -> ScratchRows:
        labels = None if label is None else (scratch + ScratchRows.size(element, None, cells)).view(label)
        return ScratchRows(scratch.view(element.kind), labels)

    def moved(self, cells: Index) -> ScratchRows:
        return ScratchRows(self.keys + cells, None if self.labels is None else self.labels + cells)

    def load(self, at: Index, lanes: int) -> Best:
        return Best((self.keys + at).load(lanes), None if self.labels is None else (self.labels + at).load(lanes))

    def store(self, at: Index, best: Best) -> None:
        (self.keys + at).store(best.key)
        if self.labels is not None and best.label is not None:
            (self.labels + at).store(best.label)


def _whole_lines(size: Index) -> Index:
    return ceil_div(size, CACHE_LINE) * CACHE_LINE
