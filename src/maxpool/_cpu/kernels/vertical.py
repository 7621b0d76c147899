"""Two ways to pool down a strip of a few vectors, whose rows are numbered from the first window's first tap."""

from __future__ import annotations

import functools
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from typing import ClassVar, NamedTuple, TypeAlias

from ..._core.geometry import Axis
from ..ir import Index, ceil_div, loop, minimum, when
from .compare import Best, Comparator, Running
from .params import AxisParams

Row: TypeAlias = list[Best]


class Strip(NamedTuple):
    compare: Comparator
    read: Callable[[Index], Row]
    write: Callable[[Index, Row], None]
    """Takes a window's number, and its result."""

    def merged(self, rows: Iterable[Row]) -> Row:
        """Each row is merged as soon as it comes, which spares registers."""
        return functools.reduce(lambda earlier, later: list(map(self.compare.pick, earlier, later)), rows)


class Spill(NamedTuple):
    """Stores a window's partial result in memory, and loads it again."""

    put: Callable[[Index, Row], None]
    get: Callable[[Index], Row]


@dataclass(frozen=True, kw_only=True)
class Unrolled:
    """Each row is read once, and joins every window that holds it. Unfinished windows wait in registers.

    With a kernel size of 3 and a stride of 1, as row 2 is read:

        row     0  1  2
        window  a  a  a   is written
                   b  b   waits
                      c   waits
    """

    kernel_size: int
    stride: int
    is_dilated: bool

    @staticmethod
    def of(axis: Axis) -> Unrolled:
        return Unrolled(kernel_size=axis.kernel_size, stride=axis.stride, is_dilated=axis.dilation > 1)

    @property
    def waiting(self) -> int:
        return (self.kernel_size - 1) // self.stride

    def pool_together(self, strip: Strip, windows: int) -> None:
        """Pool a few windows in straight-line code, by the algorithm of `VanHerk`."""
        kernel_size, stride, read = self.kernel_size, self.stride, functools.cache(strip.read)
        for first in range(0, windows, self.waiting + 1):
            last = min(first + self.waiting + 1, windows) - 1
            starts = [strip.merged(map(read, range(last * stride, first * stride + kernel_size)))]
            for window in range(last, first, -1):
                starts.append(strip.merged([*map(read, range((window - 1) * stride, window * stride)), starts[-1]]))
            strip.write(first, starts.pop())
            rest: list[Row] = []
            for window in range(first + 1, last + 1):
                new = range((window - 1) * stride + kernel_size, window * stride + kernel_size)
                rest = [strip.merged([*rest, *map(read, new)])]
                strip.write(window, strip.merged([starts.pop(), *rest]))

    def fixed(self, rows: AxisParams) -> AxisParams:
        return rows._replace(
            kernel_size=self.kernel_size, stride=self.stride, dilation=rows.dilation if self.is_dilated else 1
        )

    def pool(self, strip: Strip, rows: AxisParams, windows: Index, spill: Spill | None = None) -> None:
        shared = max(self.kernel_size - self.stride, 0)
        first = [strip.read(row) for row in range(shared)]
        waiting = [_RunningRow(strip.merged(first[ahead * self.stride :])) for ahead in range(self.waiting)]
        # Only the last window to wait can start among the new rows.
        last_start = self.waiting * self.stride
        for window in loop(0, windows):
            early = (
                [strip.merged(strip.read(window * self.stride + row) for row in range(shared, last_start))]
                if shared < last_start
                else []
            )
            late = strip.merged(strip.read(window * self.stride + row) for row in range(last_start, self.kernel_size))
            new = strip.merged([*early, late])
            result, *later = [*(strip.merged([running.row, new]) for running in waiting), late]
            strip.write(window, result)
            for running, row in zip(waiting, later, strict=True):
                running.row = row


@dataclass(frozen=True, kw_only=True)
class VanHerk:
    """The van Herk/Gil-Werman algorithm, for any window. It takes together the windows that share a row.

    A scan up from the first window's end gives the start of each, and a scan down from there gives the rest:

        row     0  1  2  3  4  5  6
                <---------  ------>
        window  a  a  a  a
                   b  b  b  b
                         d  d  d  d
    """

    overlaps: bool
    is_strided: bool

    waiting: ClassVar[int] = 0

    def fixed(self, rows: AxisParams) -> AxisParams:
        return rows if self.is_strided else rows._replace(stride=1)

    def pool(self, strip: Strip, rows: AxisParams, windows: Index, spill: Spill) -> None:
        kernel_size, stride = rows.kernel_size, rows.stride
        together = ceil_div(kernel_size, stride) if self.overlaps else 1
        for first in loop(0, windows, together):
            last = minimum(first + together, windows) - 1 if self.overlaps else first
            start = _RunningRow(strip.read(last * stride))
            for row in loop(last * stride + 1, first * stride + kernel_size):
                start.row = strip.merged([start.row, strip.read(row)])
            if self.overlaps:
                for back in loop(0, last - first):
                    spill.put(last - back, start.row)
                    for row in loop(0, stride):
                        start.row = strip.merged([strip.read((last - back) * stride - 1 - row), start.row])
            strip.write(first, start.row)
            if self.overlaps:
                with when(last > first):
                    self._scan_down(strip, rows, first, last, spill)

    def _scan_down(self, strip: Strip, rows: AxisParams, first: Index, last: Index, spill: Spill) -> None:
        rest = _RunningRow(strip.read(first * rows.stride + rows.kernel_size))
        for window in loop(first + 1, last + 1):
            for row in loop(0, rows.stride):
                rest.row = strip.merged([rest.row, strip.read((window - 1) * rows.stride + rows.kernel_size + row)])
            strip.write(window, strip.merged([spill.get(window), rest.row]))


Down: TypeAlias = Unrolled | VanHerk


class _RunningRow:
    """A row that lives across native loops."""

    def __init__(self, first: Row) -> None:
        self._parts = [Running(best) for best in first]

    @property
    def row(self) -> Row:
        return [part.best for part in self._parts]

    @row.setter
    def row(self, row: Row) -> None:
        for part, best in zip(self._parts, row, strict=True):
            part.best = best
