"""Cuts a block's columns into tiles: a few vectors of results, and the loads that a row gives them."""

from __future__ import annotations

import functools
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import ClassVar, NamedTuple, Protocol, TypeAlias

from ..ir import (
    Index,
    LaneType,
    Pointer,
    Vector,
    as_int,
    ceil_div,
    clamp,
    constant,
    loop,
    minimum,
    select,
    strips,
)
from .blocks import Block, Prefetcher
from .compare import Best, Comparator
from .horizontal import HorizontalTile
from .params import KernelParams


class Tile(Protocol):
    start: Index
    """Where in a row the cells of its first window begin, be that in the padding."""

    def load(self, row: Pointer) -> list[Vector]:
        """`row` points at `start`."""

    def pool(self, keys: list[Vector]) -> list[Best]:
        """Across. Labels count from each window's first tap."""

    def pixels(self, kind: LaneType) -> list[Vector]:
        """The window of each lane."""

    def store(self, vectors: Sequence[Vector], row: Pointer) -> None: ...

    def prefetch(self, row: Pointer, ahead: Prefetcher) -> None: ...


class Context(NamedTuple):
    params: KernelParams
    compare: Comparator
    position: LaneType | None
    tap_weight: Index
    ramp: Pointer
    """A vector of the worst key, one of the unbeaten, and the worst again. A load from between them is a mask."""


@dataclass(frozen=True, kw_only=True)
class FlatTiler:
    """For dense rows of one channel or a few. Loads run over a row's ends, and what they find there is masked."""

    across: HorizontalTile
    masked_first: int = 0
    masked_last: int = 0
    """How many of a tile's loads can fall in the padding."""

    @property
    def lanes(self) -> int:
        return self.across.lanes

    @property
    def loads(self) -> int:
        return len(self.across.loads)

    @property
    def results(self) -> int:
        return len(self.across.lane_pixels)

    @property
    def cells_read(self) -> int:
        return self.across.loads[-1] + self.lanes

    @property
    def runs_read(self) -> range:
        """Where each run of a tile's loads starts, if they lie far apart. Each is as long as the last."""
        across = self.across
        step, near = across.dilation * across.channels, across.pixels * across.stride * across.channels + 2 * self.lanes
        return range(-self.lanes, across.kernel * step - self.lanes, step) if step > 2 * near else range(1)

    def specialise(self, params: KernelParams) -> KernelParams:
        return self.across.specialise(params)

    def middle(self, params: KernelParams, block: Block) -> tuple[Index, Index]:
        """The block's tiles that load only from within the row, as a range of their numbers."""
        columns, pixels = params.columns, self.across.pixels
        start, step = columns.start(block.first_column), pixels * columns.stride
        room = (columns.length - start) * params.channels - self.cells_read
        stop = clamp(room // (step * params.channels) + 1, 0, block.columns // pixels)
        return clamp(ceil_div(-start, step), 0, stop), stop

    def middle_tiles(self, context: Context, block: Block, middle: tuple[Index, Index]) -> Iterator[Tile]:
        start, stop = (block.first_column + number * self.across.pixels for number in middle)
        for first in loop(start, stop, self.across.pixels):
            yield _FlatTile(FlatTiler(across=self.across), context, as_int(first).opaque())

    def tiles(self, context: Context, block: Block, middle: tuple[Index, Index]) -> Iterator[Tile]:
        """All but those in the middle."""
        pixels, (first, stop) = self.across.pixels, middle
        for turn in loop(0, ceil_div(block.columns, pixels) - (stop - first)):
            number = select(turn < first, turn, turn + (stop - first))
            yield _FlatTile(self, context, block.first_column + minimum(number * pixels, block.columns - pixels))


class _FlatTile:
    def __init__(self, tiler: FlatTiler, context: Context, first: Index) -> None:
        (params, compare, position, weight, ramp), across, lanes = context, tiler.across, tiler.lanes
        self._across, self._compare, self._first = across, compare, first
        self.start = params.columns.start(first) * across.channels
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
            taps = [Vector.filled(position, len(pixels), tap * weight) for tap in range(across.kernel)]
            if tiler.masked_first:
                taps[0] = self._first_real_taps(params, pixels, position) * weight
            self._positions.append(taps)

    def _first_real_taps(self, params: KernelParams, pixels: list[int], position: LaneType) -> Vector:
        """Padding wins only a window that holds nothing better, so it bears the label of the first real tap."""
        across, taps = self._across, Vector.filled(position, len(pixels), 0)
        for tap in range(across.kernel - 1):
            # So many of the tile's windows have this tap in the padding.
            padded = ceil_div(-params.columns.start(self._first) - tap * across.dilation, across.stride)
            taps -= (Vector.of(position, pixels) < clamp(padded, 0, len(pixels) * 2)).to(position)
        return taps

    def load(self, row: Pointer) -> list[Vector]:
        return [(row + start).load(self._across.lanes) for start in self._across.loads]

    def prefetch(self, row: Pointer, ahead: Prefetcher) -> None:
        ahead.advance(self._across.pixels * self._across.stride * self._across.channels)

    def pool(self, keys: list[Vector]) -> list[Best]:
        masked = [
            functools.reduce(self._compare.masked, masks, key) for key, masks in zip(keys, self._masks, strict=True)
        ]
        return self._across.pool(self._compare, masked, self._positions)

    def pixels(self, kind: LaneType) -> list[Vector]:
        return [Vector.of(kind, pixels) + self._first for pixels in self._across.lane_pixels]

    def store(self, vectors: Sequence[Vector], row: Pointer) -> None:
        self._across.store(vectors, row + self._first * self._across.channels)


@dataclass(frozen=True, kw_only=True)
class ChannelTiler:
    """For many channels: some vectors of one pixel. A tap is plain loads, of the nearest real pixel."""

    kernel: int
    stride: int
    dilation: int
    lanes: int
    results: int
    is_large: bool
    """Whether the next strip would crowd the cache. Pixels are then prefetched only a little further along the row."""
    cells_read: ClassVar[int] = 0
    """Beyond the real ones."""
    runs_read: ClassVar[range] = range(1)

    @property
    def loads(self) -> int:
        return self.kernel * self.results

    def specialise(self, params: KernelParams) -> KernelParams:
        columns = params.columns._replace(kernel=self.kernel, stride=self.stride, dilation=self.dilation)
        return params._replace(columns=columns)

    def tiles(self, context: Context, block: Block, middle: tuple[Index, Index]) -> Iterator[Tile]:
        columns = context.params.columns
        for pixel in loop(block.first_column, block.first_column + block.columns):
            taps = [columns.nearest(pixel, tap) for tap in range(self.kernel)]
            for channels in strips(context.params.channels, self.lanes, self.results):
                yield _ChannelTile(context, self.lanes, pixel, taps, taps[-self.stride :] * self.is_large, channels)


@dataclass
class _ChannelTile:
    context: Context
    lanes: int
    pixel: Index
    taps: list[tuple[Index, Index]]
    """The pixel and the number of each tap."""
    prefetched: list[tuple[Index, Index]]
    channels: list[Index]
    start: Index = 0

    def load(self, row: Pointer) -> list[Vector]:
        step = self.context.params.columns.input_step
        return [(row + (x * step + channel)).load(self.lanes) for channel in self.channels for x, _ in self.taps]

    def prefetch(self, row: Pointer, ahead: Prefetcher) -> None:
        params = self.context.params
        if not self.prefetched:
            ahead.advance(self.lanes * len(self.channels) * constant(params.columns.stride))
        for x, _ in self.prefetched:
            (row + (x * params.columns.input_step + self.channels[0]) + params.ahead // 4).prefetch(
                self.lanes * len(self.channels)
            )

    def pool(self, keys: list[Vector]) -> list[Best]:
        _, compare, position, weight, _ = self.context
        positions = [position and Vector.filled(position, self.lanes, tap * weight) for _, tap in self.taps]
        return [compare.best_of(map(Best, keys[at:], positions)) for at in range(0, len(keys), len(positions))]

    def pixels(self, kind: LaneType) -> list[Vector]:
        return [Vector.filled(kind, self.lanes, self.pixel)] * len(self.channels)

    def store(self, vectors: Sequence[Vector], row: Pointer) -> None:
        for channel, vector in zip(self.channels, vectors, strict=True):
            (row + (self.pixel * self.context.params.columns.pooled_step + channel)).store(vector)


Tiler: TypeAlias = FlatTiler | ChannelTiler
