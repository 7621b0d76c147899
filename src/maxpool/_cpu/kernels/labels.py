"""How winners are tracked: as labels that add up, axis by axis, to a tap's number or to a cell's index."""

from __future__ import annotations

from collections.abc import Sequence
from typing import NamedTuple

from ..elements import Element
from ..job import Job
from ..machine import CACHE_LINE, Index, Kind, Pointer, ceil_div
from ..winners import Winners
from .order import Best


def tap_weights(job: Job, winners: Winners) -> tuple[Index, Index, Index]:
    """What one tap further adds to a label: in depth, down and across."""
    depth, rows, columns = job.lines
    if winners is Winners.TAPS:
        return rows.kernel * columns.kernel, columns.kernel, 1
    return depth.dilation * rows.length * columns.length, rows.dilation * columns.length, columns.dilation


def first_label(job: Job, winners: Winners, starts: Sequence[Index]) -> Index:
    """The label of the first tap, real or not, of a window that starts at these cells."""
    z, y, x = starts
    return 0 if winners is Winners.TAPS else (z * job.rows.length + y) * job.columns.length + x


def label_kind(element: Element, winners: Winners, plane_cells: int) -> Kind | None:
    """Labels as wide as the cells share their masks. Their sums may wrap on the way, since the last one fits."""
    if winners is Winners.NONE:
        return None
    needed = 8 if winners is Winners.TAPS else 32 if plane_cells < 2**32 else 64
    return Kind("uint", max(needed, element.kind.bits))


class Shelf(NamedTuple):
    """Keys and their labels, kept in scratch memory."""

    keys: Pointer
    labels: Pointer | None

    @staticmethod
    def size(element: Element, label: Kind | None, cells: Index) -> Index:
        return _whole_lines(cells * element.kind.size) + (0 if label is None else _whole_lines(cells * label.size))

    @staticmethod
    def at(scratch: Pointer, element: Element, label: Kind | None, cells: Index) -> Shelf:
        labels = None if label is None else (scratch + Shelf.size(element, None, cells)).view(label)
        return Shelf(scratch.view(element.kind), labels)

    def moved(self, cells: Index) -> Shelf:
        return Shelf(self.keys + cells, None if self.labels is None else self.labels + cells)

    def load(self, at: Index, lanes: int) -> Best:
        return Best((self.keys + at).load(lanes), None if self.labels is None else (self.labels + at).load(lanes))

    def store(self, at: Index, best: Best) -> None:
        (self.keys + at).store(best.key)
        if self.labels is not None and best.label is not None:
            (self.labels + at).store(best.label)


def _whole_lines(size: Index) -> Index:
    return ceil_div(size, CACHE_LINE) * CACHE_LINE
