"""Pools across one row for a few windows at once, in registers, with the window compiled in."""

from __future__ import annotations

import functools
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import NamedTuple

from ..._core.geometry import Axis, ceil_div
from ..machine import Pointer, Vector
from ..params import KernelParams
from ..problem import Problem
from .kernel import lanes_around
from .order import Best, Order
from .shuffles import Cells, store_first

SEGMENT_BITS = 128
# Beyond these, the code grows long and compiles slowly.
MOST_CHANNELS, LONGEST_KERNEL, MOST_LOADS = 4, 32, 12


class Costs(NamedTuple):
    shuffles: float
    picks: float
    stores: float


class Stage(NamedTuple):
    """Replaces each cell by the best of `taps` cells, `gap` taps of the window apart."""

    taps: int
    gap: int


@dataclass(frozen=True)
class Across:
    """The cells of `pixels` windows are loaded once, and each tap is a constant shuffle of them.

    Where ties need not meet in turn, stages first shorten the window. Here one turns a kernel of 9 into one of 3:

        cells   0 1 2 3 4 5 6 7 8
        stage   a b c                a = best of 0, 3, 6;  b = best of 1, 4, 7;  c = best of 2, 5, 8
        window  best of a, b, c
    """

    kernel: int
    stride: int
    dilation: int
    channels: int
    pixels: int
    lanes: int
    """Of a load."""
    width: int
    """The lanes within which cells are shuffled. 0 if each tap is a load of its own."""
    is_ordered: bool

    @staticmethod
    def variants(problem: Problem, columns: Axis, is_ordered: bool) -> tuple[Across, ...]:
        """Those that fill a segment, a vector or two with windows, as far as a row has them."""
        if columns.kernel > LONGEST_KERNEL or problem.layout.channels >= problem.lanes:
            return ()
        segment = SEGMENT_BITS // problem.element.kind.bits
        # Only AVX-512 shuffles a whole vector as quickly as a part of it.
        width = problem.lanes if problem.vector_bits == 512 else min(segment, problem.lanes)
        window = columns.kernel, columns.stride, columns.dilation, problem.layout.channels
        return _variants(*window, min(columns.size, 2 * problem.lanes), problem.lanes, segment, width, is_ordered)

    def specialise(self, params: KernelParams) -> KernelParams:
        columns = params.columns._replace(kernel=self.kernel, stride=self.stride, dilation=self.dilation)
        return params._replace(columns=columns, channels=self.channels)

    @property
    def reach(self) -> int:
        """The cells that the windows span."""
        return ((self.pixels - 1) * self.stride + (self.kernel - 1) * self.dilation + 1) * self.channels

    @functools.cached_property
    def loads(self) -> list[int]:
        """Where each vector is loaded. The last may reach beyond the windows."""
        if not self.width:
            return [tap * self._tap_step for tap in range(self.kernel)]
        chunks = self._needed(self.kernel)
        if self._loads_chunks:
            return list(chunks)
        starts = {chunk + first for chunk in chunks for first in self._segment_starts}
        return sorted({start - start % self.lanes for start in starts if start < self.reach})

    @functools.cached_property
    def lane_pixels(self) -> list[list[int]]:
        """For each vector that `pool` gives, the window of each lane."""
        if not self.width:
            return [[lane // self.channels for lane in range(self.lanes)]]
        firsts = (firsts + firsts[-1:] * (self.width - len(firsts)) for firsts in self._firsts)
        pixels = ([first // self.channels // self.stride for first in each] for each in firsts)
        return [[x + segment * self.width for segment in range(self._segments) for x in each] for each in pixels]

    def pool(self, order: Order, keys: Sequence[Vector], labels: Sequence[Sequence[Vector | None]] = ()) -> list[Best]:
        """From the loaded keys to the windows' results. `labels` has one for each tap of each result."""
        labels = labels or [[None] * self.kernel] * len(self.lane_pixels)
        if not self.width:
            return [order.best_of(map(Best, keys, labels[0]))]
        cells, kernel = self._chunks(keys), self.kernel
        for taps, gap in self._plan(kernel)[1]:
            kernel -= (taps - 1) * gap
            shifts, needed = [tap * gap * self._tap_step for tap in range(taps)], self._needed(kernel)
            vectors = [
                order.best_of(Best(self._pick(cells, chunk, shift)) for shift in shifts).key
                for chunk in needed.values()
            ]
            cells = Cells(vectors, list(needed), self._segments)
        return [
            order.best_of(map(Best, self._taps(cells, firsts, kernel), own))
            for firsts, own in zip(self._firsts, labels, strict=True)
        ]

    def _taps(self, cells: Cells, firsts: list[int], kernel: int) -> Iterator[Vector]:
        taps: list[Vector] = []
        for tap in range(kernel):
            if tap >= self.stride and self._shifts_taps(firsts):
                # It is an earlier tap of the next window.
                last = self._pick(cells, firsts[-1:], tap)
                both = Cells.end_to_end([taps[tap - self.stride].sealed(), last.sealed()], self._segments)
                taps.append(both.pick(range(1, self.width + 1)))
            else:
                taps.append(self._pick(cells, firsts, tap * self._tap_step))
            yield taps[-1]

    def _shifts_taps(self, firsts: list[int]) -> bool:
        return self.stride > 1 and self._tap_step == 1 and len(firsts) == self.width and self._segments > 1

    def store(self, vectors: Sequence[Vector], place: Pointer) -> None:
        """Store what `pool` gave, in the order of the windows."""
        cells, width = self.pixels * self.channels, self.width or self.lanes
        for number, vector in enumerate(vectors):
            start = (number // self.channels * self.channels * self._segments + number % self.channels) * width
            parts = [vector] if self.channels == 1 else [vector.part(at, width) for at in range(0, vector.lanes, width)]
            for part, at in zip(parts, range(start, cells, self.channels * width), strict=False):
                store_first(min(cells - at, part.lanes), part, place + at)

    @functools.cached_property
    def costs(self) -> Costs:
        stores = len(self.lane_pixels) * (1 if self.channels == 1 else self._segments)
        stores += 3 * bool(self.pixels * self.channels % (self.width * self._segments or self.lanes))
        if not self.width:
            return Costs(0, self.kernel - 1, stores)
        shuffles, picks = self._plan(self.kernel)[0]
        swaps = 0 if self._loads_chunks or self.lanes == self.width else len(self._needed(self.kernel))
        return Costs(shuffles + swaps * self._segments / 2, picks, stores)

    @property
    def _tap_step(self) -> int:
        return self.dilation * self.channels

    @property
    def _segments(self) -> int:
        return self.lanes // self.width if 0 < self.width < self.pixels else 1

    @property
    def _loads_chunks(self) -> bool:
        """Whether the cells of one segment follow those of the other, so that no halves need be swapped."""
        return self._segments > 1 and self.stride == self.channels == 1

    @functools.cached_property
    def _firsts(self) -> list[list[int]]:
        """For each result, the first cell of each window in its first segment."""
        firsts = []
        for first in range(0, self.pixels, self.width * self._segments):
            pixels = range(first, min(first + self.width, self.pixels))
            cells = [x * self.stride * self.channels + channel for x in pixels for channel in range(self.channels)]
            firsts += [cells[at : at + self.width] for at in range(0, len(cells), self.width)]
        return firsts

    def _needed(self, kernel: int) -> dict[int, list[int | None]]:
        """The cells that windows of this kernel read in their first segments, by the chunk that they lie in."""
        chunks: dict[int, list[int | None]] = {}
        for cell in sorted(
            {first + tap * self._tap_step for firsts in self._firsts for first in firsts for tap in range(kernel)}
        ):
            chunks.setdefault(cell - cell % self.width, [None] * self.width)[cell % self.width] = cell
        return chunks

    @property
    def _segment_starts(self) -> range:
        step = self.width * self.stride * self.channels
        return range(0, self._segments * step, step)

    def _chunks(self, keys: Sequence[Vector]) -> Cells:
        """The loaded cells, so arranged that each segment of a vector has those of its own windows."""
        if self._loads_chunks:
            return Cells(keys, self.loads, self._segments)
        loaded, starts, chunks = Cells(keys, self.loads), list(self._needed(self.kernel)), []
        for start in starts:
            firsts = [start + first for first in self._segment_starts]
            lanes = [first + lane if first < self.reach else None for first in firsts for lane in range(self.width)]
            chunks.append(loaded.pick(lanes))
        return Cells(chunks, starts, self._segments)

    def _pick(self, cells: Cells, firsts: Sequence[int | None], shift: int) -> Vector:
        picks = [None if first is None else first + shift for first in firsts]
        return cells.pick(picks + [None] * (self.width - len(picks)))

    @functools.lru_cache(1024)  # noqa: B019
    def _plan(self, kernel: int) -> tuple[tuple[float, float], tuple[Stage, ...]]:
        """The shuffles and comparisons that windows of this kernel take at best, and the stages that achieve it."""
        results = len(self._firsts)
        sources = min(ceil_div(self._firsts[0][-1] + 1, self.width), self.stride)
        # Blending lanes of four bytes or more comes nearly free with their shuffle.
        pick = max(sources - 0.5 if self.width <= 4 else 2 * sources - 1, 1)
        plans: list[tuple[tuple[float, float], tuple[Stage, ...]]]
        picked = min(kernel, self.stride) if self._shifts_taps(self._firsts[0]) else kernel
        plans = [
            ((results * (picked * pick + (kernel - picked) * 1.5 - (self.stride == 1)), results * (kernel - 1)), ())
        ]
        for gap in range(1, 1 if self.is_ordered else kernel // 2 + 1):
            for taps in range(2, min(kernel // gap, 8) + 1):
                # What is left of the window must bridge the gaps.
                if gap <= (left := kernel - (taps - 1) * gap) <= 2 * gap:
                    (shuffles, picks), stages = self._plan(left)
                    chunks = len(self._needed(left))
                    shuffles += chunks * sum(tap * gap * self._tap_step % self.width > 0 for tap in range(taps))
                    plans.append(((shuffles, picks + chunks * (taps - 1)), (Stage(taps, gap), *stages)))
        return min(plans, key=lambda plan: sum(plan[0]))


@functools.lru_cache(1024)
def _variants(
    kernel: int,
    stride: int,
    dilation: int,
    channels: int,
    size: int,
    lanes: int,
    segment: int,
    width: int,
    is_ordered: bool,
) -> tuple[Across, ...]:
    window, found = (kernel, stride, dilation, channels), []
    if channels * dilation > 1 or kernel * stride == 1:
        pixels = min(lanes // channels, size) if stride == 1 else 1
        found.append(Across(*window, pixels, lanes_around(pixels * channels), 0, is_ordered))
    if channels <= MOST_CHANNELS and kernel * stride > 1 and stride * channels <= 2 * MOST_LOADS:
        for pixels in sorted({size, min(lanes, size), min(width, size) if size < 2 * lanes else size}):
            reach = ((pixels - 1) * stride + (kernel - 1) * dilation + 1) * channels
            load = min(max(lanes_around(reach), segment), lanes)
            found.append(Across(*window, pixels, load, min(width, load), is_ordered))
    return tuple(each for each in found if len(each.loads) <= MOST_LOADS)
