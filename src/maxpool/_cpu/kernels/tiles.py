"""Cuts a block's columns into the tiles of the Sliding kernel: a few vectors of results, and the loads for them.

Loads run over a row's ends, and what they find there is masked.
"""

from __future__ import annotations

import functools
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import NamedTuple

from ..ir import Index, LaneType, Pointer, Vector, as_int, ceil_div, clamp, loop, minimum, select
from .blocks import Block
from .compare import Best, Comparator
from .horizontal import HorizontalTile
from .params import KernelParams


class Context(NamedTuple):
    params: KernelParams
    compare: Comparator
    position: LaneType | None
    tap_weight: Index
    ramp: Pointer
    """A vector of the worst key, one of the best, and one of the worst again. A load from between them is a mask."""


@dataclass(frozen=True, kw_only=True)
class Tiler:
    across: HorizontalTile
    masked_first: int = 0
    masked_last: int = 0
    """How many of a tile's first and last loads can fall in the padding."""

    def middle(self, params: KernelParams, block: Block) -> tuple[Index, Index]:
        """The block's tiles that load only from within the row, as a range of their numbers."""
        columns, pixels = params.columns, self.across.pixels
        start, step = columns.start(block.first_column), pixels * columns.stride
        room = (columns.length - start) * params.channels - self.across.cells_read
        stop = clamp(room // (step * params.channels) + 1, 0, block.columns // pixels)
        return clamp(ceil_div(-start, step), 0, stop), stop

    def middle_tiles(self, context: Context, block: Block, middle: tuple[Index, Index]) -> Iterator[Tile]:
        start, stop = (block.first_column + number * self.across.pixels for number in middle)
        for first in loop(start, stop, self.across.pixels):
            yield Tile(Tiler(across=self.across), context, as_int(first).opaque())

    def tiles(self, context: Context, block: Block, middle: tuple[Index, Index]) -> Iterator[Tile]:
        """The block's tiles, except those in the middle."""
        pixels, (first, stop) = self.across.pixels, middle
        for turn in loop(0, ceil_div(block.columns, pixels) - (stop - first)):
            number = select(turn < first, turn, turn + (stop - first))
            yield Tile(self, context, block.first_column + minimum(number * pixels, block.columns - pixels))


class Tile:
    def __init__(self, tiler: Tiler, context: Context, first: Index) -> None:
        (params, compare, position, weight, ramp), across, lanes = context, tiler.across, tiler.across.lanes
        self._across, self._compare, self._first = across, compare, first
        self.start = params.columns.start(first) * across.channels
        """Where in a row the cells of its first window begin, which may be in the padding."""
        self._masks: list[list[Vector]] = [[] for _ in across.loads]
        for number, start in enumerate(across.loads):
            place = self.start + start
            if number < tiler.masked_first:
                self._masks[number].append((ramp + lanes + clamp(place, -lanes, 0)).load(lanes))
            if number >= len(across.loads) - tiler.masked_last:
                beyond = place + lanes - params.columns.length * across.channels
                self._masks[number].append((ramp + lanes + clamp(beyond, 0, lanes)).load(lanes))
        self._positions: list[list[Vector]] = []
        for pixels in across.lane_pixels if position else ():
            assert position is not None
            taps = [Vector.filled(position, len(pixels), tap * weight) for tap in range(across.kernel_size)]
            if tiler.masked_first:
                taps[0] = self._first_real_taps(params, pixels, position) * weight
            self._positions.append(taps)

    def _first_real_taps(self, params: KernelParams, pixels: list[int], position: LaneType) -> Vector:
        """Padding wins only a window that holds nothing better, so it bears the position of the first real tap."""
        across, taps = self._across, Vector.filled(position, len(pixels), 0)
        for tap in range(across.kernel_size - 1):
            # So many of the tile's windows have this tap in the padding.
            padded = ceil_div(-params.columns.start(self._first) - tap * across.dilation, across.stride)
            taps -= (Vector.of(position, pixels) < clamp(padded, 0, len(pixels) * 2)).to(position)
        return taps

    def load(self, row: Pointer) -> list[Vector]:
        return [(row + start).load(self._across.lanes) for start in self._across.loads]

    def pool(self, keys: list[Vector]) -> list[Best]:
        """Positions count from each window's first tap."""
        masked = [
            functools.reduce(self._compare.masked, masks, key) for key, masks in zip(keys, self._masks, strict=True)
        ]
        return self._across.pool(self._compare, masked, self._positions)

    def pixels(self, kind: LaneType) -> list[Vector]:
        return [Vector.of(kind, pixels) + self._first for pixels in self._across.lane_pixels]

    def store(self, vectors: Sequence[Vector], row: Pointer) -> None:
        self._across.store(vectors, row + self._first * self._across.channels)
