"""Takes a footprint apart into stages that share their comparisons, so that its cost follows its height, not its area.

It starts from the footprint's horizontal runs, as Urbach and Wilkinson (2008) do.
"""

from __future__ import annotations

from collections import Counter, defaultdict
from collections.abc import Sequence
from itertools import combinations, pairwise, product
from typing import NamedTuple

from ..._core.filters import Filter, runs_of
from ..._core.geometry import ceil_div
from .tuning import Tuning


class Tap(NamedTuple):
    """A cell of a ring, as seen from the cell that a stage works out."""

    ring: int
    z: int = 0
    y: int = 0
    x: int = 0

    def moved(self, z: int = 0, y: int = 0, x: int = 0) -> Tap:
        return Tap(self.ring, self.z + z, self.y + y, self.x + x)


class Stages:
    """The filter's last axes are depth, rows and columns. Rings are numbered: the input's layers, then the stages."""

    def __init__(self, filter: Filter, keeps_order: bool, tuning: Tuning) -> None:
        self._tuning, self._rings = tuning, dict[tuple[Tap, ...], int]()
        sizes = [before + after + 1 for before, after in filter.reach]
        if filter.footprint is None:
            runs = [([*layer, 0, 0, 0], sizes[-1]) for layer in product(*map(range, sizes[:-3]))]
        else:
            runs = runs_of(filter.footprint)
        self.layers: dict[tuple[int, ...], int] = {}
        """Each layer's offsets along the other axes, and its ring."""
        starts = []
        for start, length in runs:
            *layer, z, y, x = (at - before for at, (before, _) in zip(start, filter.reach, strict=True))
            starts.append((Tap(self.layers.setdefault(tuple(layer), len(self.layers)), z, y, x), length))
        if filter.footprint is None:
            last = [tap for start, _ in starts for tap in self._box(start, *sizes[-3:])]
        elif keeps_order:
            last = [tap for start, length in starts for tap in self._in_order(start, "x", length)]
        else:
            last = self._shared(self._nested(starts))
        self.taps: list[Sequence[Tap]] = [*self._rings, last]
        """The taps of each stage."""

    def _stage_for(self, taps: Sequence[Tap]) -> Tap:
        """One tap that gives the best of these taps. It reads a stage, which is added unless it exists already."""
        if len(taps) == 1:
            return taps[0]
        return Tap(self._rings.setdefault(tuple(taps), len(self.layers) + len(self._rings)))

    def _box(self, start: Tap, depth: int, height: int, width: int) -> list[Tap]:
        taps = [start]
        for axis, length in (("x", width), ("y", height), ("z", depth)):
            taps = self._in_order(self._stage_for(taps), axis, length) if length > 1 else taps
        return taps

    def _in_order(self, start: Tap, axis: str, length: int) -> list[Tap]:
        """Split a run into two that overlap. Their length is a power of two, so that all runs share a few stages."""
        if length <= self._tuning.widening_taps:
            return [start.moved(**{axis: at}) for at in range(length)]
        part = 1 << (length - 1).bit_length() - 1
        first = self._stage_for(self._in_order(Tap(start.ring), axis, part)).moved(*start[1:])
        return [first, first.moved(**{axis: length - part})]

    def _nested(self, runs: Sequence[tuple[Tap, int]]) -> list[Tap]:
        """Horner's rule: merge the longest runs' middles, widen them to the next length, add those runs', and so on.

        Only the input is kept for long, and a symmetrical footprint reads it where it is aligned.
        """
        middles: dict[int, list[Tap]] = defaultdict(list, {1: []})
        for start, length in runs:
            middles[length].append(start.moved(x=(length - 1) // 2))
        taps = middles[max(middles)]
        for length, next_length in pairwise(sorted(middles, reverse=True)):
            while length > next_length:
                shorter = max(next_length, ceil_div(length, self._tuning.widening_taps))
                # Later stages widen each tap to the shorter length, which fills the spaces between these.
                first, last = (shorter - 1) // 2 - (length - 1) // 2, length // 2 - shorter // 2
                shifts = [*range(first, last, shorter), last]
                if len(taps) * len(shifts) > len(taps) + len(shifts) + self._tuning.stage_taps:
                    taps = [self._stage_for(self._shared(taps))]
                taps, length = [tap.moved(x=shift) for tap in taps for shift in shifts], shorter
            taps += middles[next_length]
        return taps

    def _shared(self, taps: list[Tap]) -> list[Tap]:
        """Where columns have the same taps, as an annulus's two sides do, one stage compares those by aligned loads."""
        columns, places, fewer = defaultdict(list), defaultdict(list), []
        for tap in sorted(self._paired(taps)):
            columns[tap.x].append(tap._replace(x=0))
        for x, column in columns.items():
            places[tuple(column)].append(x)
        for same, xs in places.items():
            is_repaid = (len(same) - 1) * (len(xs) - 1) > 1 + self._tuning.stage_taps
            fewer += [tap.moved(x=x) for tap in ([self._stage_for(same)] if is_repaid else same) for x in xs]
        return fewer

    def _paired(self, taps: list[Tap]) -> list[Tap]:
        """Where many pairs of taps have the same offset, as on a slanted line, one stage compares them all."""
        pairs = combinations(sorted(taps), 2) if len(taps) <= self._tuning.paired_taps else ()
        ways = Counter(other.moved(-one.z, -one.y, -one.x) for one, other in pairs if one.ring == other.ring)
        for way, _ in ways.most_common(1):
            firsts, left = [], set(taps)
            for tap in sorted(taps):
                if tap.ring == way.ring and (pair := {tap, tap.moved(*way[1:])}) <= left:
                    firsts.append(tap)
                    left -= pair
            if len(firsts) > 2 + self._tuning.stage_taps:
                pair_ring = self._stage_for([Tap(way.ring), way])
                return self._paired([*sorted(left), *(pair_ring.moved(*tap[1:]) for tap in firsts)])
        return taps
