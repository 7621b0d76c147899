"""Pools across one row for a few windows at once, in registers, with the window compiled in."""

from __future__ import annotations

import functools
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import NamedTuple

from ..ir import Pointer, Vector
from .compare import Best, Comparator
from .params import KernelParams
from .shuffles import LoadedCells, store_first


class Stage(NamedTuple):
    """Replaces each cell by the best of `taps` cells, `gap` taps of the window apart."""

    taps: int
    gap: int


@dataclass(frozen=True, kw_only=True)
class HorizontalTile:
    """The cells of `pixels` windows are loaded once, and each tap is a constant shuffle of them.

    Where row-major order is not needed, stages first shorten the window. Here one turns 9 taps into 3:

        cells   0 1 2 3 4 5 6 7 8
        stage   a b c                a = best of 0, 3, 6;  b = best of 1, 4, 7;  c = best of 2, 5, 8
        window  best of a, b, c
    """

    kernel_size: int
    stride: int
    dilation: int
    channels: int
    pixels: int
    lanes: int
    """The lanes of a load."""
    width: int
    """The lanes within which cells are shuffled. 0 if each tap is a load of its own."""
    stages: tuple[Stage, ...] = ()

    def specialise(self, params: KernelParams) -> KernelParams:
        columns = params.columns._replace(kernel_size=self.kernel_size, stride=self.stride, dilation=self.dilation)
        return params._replace(columns=columns, channels=self.channels)

    @property
    def reach(self) -> int:
        """The cells that the windows span."""
        return ((self.pixels - 1) * self.stride + (self.kernel_size - 1) * self.dilation + 1) * self.channels

    @functools.cached_property
    def loads(self) -> list[int]:
        """Where each vector is loaded. The last may reach beyond the windows."""
        if not self.width:
            return [tap * self.tap_step for tap in range(self.kernel_size)]
        chunks = self.needed(self.kernel_size)
        if self.loads_chunks:
            return list(chunks)
        starts = {chunk + first for chunk in chunks for first in self._segment_starts}
        return sorted({start - start % self.lanes for start in starts if start < self.reach})

    @property
    def cells_read(self) -> int:
        return self.loads[-1] + self.lanes

    @functools.cached_property
    def lane_pixels(self) -> list[list[int]]:
        """For each vector that `pool` gives, the window of each lane."""
        if not self.width:
            return [[lane // self.channels for lane in range(self.lanes)]]
        firsts = (firsts + firsts[-1:] * (self.width - len(firsts)) for firsts in self.firsts)
        pixels = ([first // self.channels // self.stride for first in each] for each in firsts)
        return [[x + segment * self.width for segment in range(self.segments) for x in each] for each in pixels]

    def pool(
        self, compare: Comparator, keys: Sequence[Vector], positions: Sequence[Sequence[Vector | None]] = ()
    ) -> list[Best]:
        """Pool the loaded keys into the windows' results. `positions` has one for each tap of each result."""
        positions = positions or [[None] * self.kernel_size] * len(self.lane_pixels)
        if not self.width:
            return [compare.best_of(map(Best, keys, positions[0]))]
        cells, kernel_size = self._chunks(keys), self.kernel_size
        for taps, gap in self.stages:
            kernel_size -= (taps - 1) * gap
            shifts, needed = [tap * gap * self.tap_step for tap in range(taps)], self.needed(kernel_size)
            vectors = [
                compare.best_of(Best(self._pick(cells, chunk, shift)) for shift in shifts).key
                for chunk in needed.values()
            ]
            cells = LoadedCells(vectors, list(needed), self.segments)
        return [
            compare.best_of(map(Best, self._taps(cells, firsts, kernel_size), own))
            for firsts, own in zip(self.firsts, positions, strict=True)
        ]

    def _taps(self, cells: LoadedCells, firsts: list[int], kernel_size: int) -> Iterator[Vector]:
        taps: list[Vector] = []
        for tap in range(kernel_size):
            if tap >= self.stride and self.shifts_taps(firsts):
                # It is an earlier tap of the next window.
                last = self._pick(cells, firsts[-1:], tap)
                both = LoadedCells.end_to_end([taps[tap - self.stride].opaque(), last.opaque()], self.segments)
                taps.append(both.pick(range(1, self.width + 1)))
            else:
                taps.append(self._pick(cells, firsts, tap * self.tap_step))
            yield taps[-1]

    def shifts_taps(self, firsts: list[int]) -> bool:
        return self.stride > 1 and self.tap_step == 1 and len(firsts) == self.width and self.segments > 1

    def store(self, vectors: Sequence[Vector], place: Pointer) -> None:
        """Store what `pool` gave, in the order of the windows."""
        cells, width = self.pixels * self.channels, self.width or self.lanes
        for number, vector in enumerate(vectors):
            start = (number // self.channels * self.channels * self.segments + number % self.channels) * width
            parts = [vector] if self.channels == 1 else [vector.part(at, width) for at in range(0, vector.lanes, width)]
            for part, at in zip(parts, range(start, cells, self.channels * width), strict=False):
                store_first(min(cells - at, part.lanes), part, place + at)

    @property
    def tap_step(self) -> int:
        return self.dilation * self.channels

    @property
    def segments(self) -> int:
        return self.lanes // self.width if 0 < self.width < self.pixels else 1

    @property
    def loads_chunks(self) -> bool:
        """Whether the cells of one segment follow those of the other, so that no halves need be swapped."""
        return self.segments > 1 and self.stride == self.channels == 1

    @functools.cached_property
    def firsts(self) -> list[list[int]]:
        """For each result, the first cell of each window in its first segment."""
        firsts = []
        for first in range(0, self.pixels, self.width * self.segments):
            pixels = range(first, min(first + self.width, self.pixels))
            cells = [x * self.stride * self.channels + channel for x in pixels for channel in range(self.channels)]
            firsts += [cells[at : at + self.width] for at in range(0, len(cells), self.width)]
        return firsts

    def needed(self, kernel_size: int) -> dict[int, list[int | None]]:
        """The cells that windows of this size read in their first segments, by the chunk that they lie in."""
        chunks: dict[int, list[int | None]] = {}
        for cell in sorted(
            {first + tap * self.tap_step for firsts in self.firsts for first in firsts for tap in range(kernel_size)}
        ):
            chunks.setdefault(cell - cell % self.width, [None] * self.width)[cell % self.width] = cell
        return chunks

    @property
    def _segment_starts(self) -> range:
        step = self.width * self.stride * self.channels
        return range(0, self.segments * step, step)

    def _chunks(self, keys: Sequence[Vector]) -> LoadedCells:
        """The loaded cells, so arranged that each segment of a vector has those of its own windows."""
        if self.loads_chunks:
            return LoadedCells(keys, self.loads, self.segments)
        loaded, starts, chunks = LoadedCells(keys, self.loads), list(self.needed(self.kernel_size)), []
        for start in starts:
            firsts = [start + first for first in self._segment_starts]
            lanes = [first + lane if first < self.reach else None for first in firsts for lane in range(self.width)]
            chunks.append(loaded.pick(lanes))
        return LoadedCells(chunks, starts, self.segments)

    def _pick(self, cells: LoadedCells, firsts: Sequence[int | None], shift: int) -> Vector:
        picks = [None if first is None else first + shift for first in firsts]
        return cells.pick(picks + [None] * (self.width - len(picks)))
