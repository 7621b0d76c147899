"""The horizontal tiles that can take a row, each with its cheapest stages."""

from __future__ import annotations

from dataclasses import replace
from functools import lru_cache, partial
from typing import NamedTuple

from ..._core.call import KEPT_CALLS
from ..._core.geometry import ceil_div
from ..kernels.horizontal import HorizontalTile, Stage
from ..kernels.kernel import lanes_around, lanes_within
from ..kernels.shuffles import SEGMENT_BITS
from ..problem import Problem
from .tuning import Tuning


class CostedTile(NamedTuple):
    """A tile, and its instructions for one row."""

    tile: HorizontalTile
    shuffles: float
    picks: float
    stores: float


def horizontal_tiles(problem: Problem, tuning: Tuning, is_ordered: bool) -> list[CostedTile]:
    """The tiles whose windows fill a segment, one vector or two, if a row has that many windows."""
    (_, size, taps, stride, dilation, _), channels, lanes = problem.axes[2], problem.layout.channels, problem.lanes
    if taps > tuning.tile_taps or channels >= lanes:
        return []
    size, segment = min(size, 2 * lanes), SEGMENT_BITS // problem.element.kind.bits
    # Only AVX-512 shuffles a whole vector as quickly as a part of it.
    width = lanes if problem.vector_bits == 512 else min(segment, lanes)
    tile = partial(HorizontalTile, kernel_size=taps, stride=stride, dilation=dilation, channels=channels)
    tiles = []
    if channels * dilation > 1 or taps * stride == 1:
        pixels = min(lanes // channels, size) if stride == 1 else 1
        tiles.append(tile(pixels=pixels, lanes=lanes_around(pixels * channels), width=0))
    if channels <= tuning.tile_channels and taps * stride > 1 and stride * channels <= 2 * tuning.tile_loads:
        for pixels in sorted({size, lanes_within(size, lanes), min(width, size) if size < 2 * lanes else size}):
            reach = ((pixels - 1) * stride + (taps - 1) * dilation + 1) * channels
            load = min(max(lanes_around(reach), segment), lanes)
            tiles.append(tile(pixels=pixels, lanes=load, width=min(width, load)))
    return [costed for each in tiles if (costed := _costed(each, is_ordered, tuning.tile_loads))]


@lru_cache(KEPT_CALLS)
def _costed(tile: HorizontalTile, is_ordered: bool, most_loads: int) -> CostedTile | None:
    if len(tile.loads) > most_loads:
        return None
    stores = len(tile.lane_pixels) * (1 if tile.channels == 1 else tile.segments)
    stores += 3 * bool(tile.pixels * tile.channels % (tile.width * tile.segments or tile.lanes))
    if not tile.width:
        return CostedTile(tile, 0, tile.kernel_size - 1, stores)
    shuffles, picks, stages = _cheapest_stages(tile, tile.kernel_size, is_ordered)
    swaps = 0 if tile.loads_chunks or tile.lanes == tile.width else len(tile.needed(tile.kernel_size))
    return CostedTile(replace(tile, stages=stages), shuffles + swaps * tile.segments / 2, picks, stores)


@lru_cache(KEPT_CALLS)
def _cheapest_stages(tile: HorizontalTile, taps: int, is_ordered: bool) -> tuple[float, float, tuple[Stage, ...]]:
    """The fewest shuffles and comparisons for windows of so many taps, and the stages that achieve them."""
    results, sources = len(tile.firsts), min(ceil_div(tile.firsts[0][-1] + 1, tile.width), tile.stride)
    # Blending lanes of four bytes or more comes nearly free with their shuffle.
    shuffle = max(sources - 0.5 if tile.width <= 4 else 2 * sources - 1, 1)
    shuffled = min(taps, tile.stride) if tile.shifts_taps(tile.firsts[0]) else taps
    plain = shuffled * shuffle + (taps - shuffled) * 1.5 - (tile.stride == 1)
    ways: list[tuple[float, float, tuple[Stage, ...]]] = [(results * plain, results * (taps - 1), ())]
    for gap in range(1, 1 if is_ordered else taps // 2 + 1):
        for merged in range(2, min(taps // gap, 8) + 1):
            # What is left of the window must bridge the gaps.
            if gap <= (left := taps - (merged - 1) * gap) <= 2 * gap:
                shuffles, picks, stages = _cheapest_stages(tile, left, is_ordered)
                chunks = len(tile.needed(left))
                shuffles += chunks * sum(tap * gap * tile.tap_step % tile.width > 0 for tap in range(merged))
                ways.append((shuffles, picks + chunks * (merged - 1), (Stage(merged, gap), *stages)))
    return min(ways, key=lambda way: way[0] + way[1])
