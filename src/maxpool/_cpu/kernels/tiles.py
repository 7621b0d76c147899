"""Cuts a block's columns into tiles: a few vectors of results, and the loads that a row gives them."""

from __future__ import annotations

import functools
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import ClassVar, NamedTuple, Protocol, TypeAlias

from ..._core.geometry import Axis
from ..machine import (
    Index,
    LaneType,
    Pointer,
    Vector,
    as_int,
    ceil_div,
    choose,
    clamp,
    known,
    least,
    loop,
    strips,
)
from ..params import KernelParams
from ..problem import Problem
from .across import Across
from .blocks import Block, Lookahead
from .kernel import UNALIGNED, lanes_within
from .order import Best, Order

MOST_TAPS_ACROSS, MOST_ADDRESSES = 9, 6
FIRST_CACHE, ROUND_ROW, WIDE_ROW = 1 << 15, 1 << 11, 256
LARGE_ROW, LARGE_PIXEL = 1 << 16, 512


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

    def prefetch(self, row: Pointer, ahead: Lookahead) -> None: ...


class Context(NamedTuple):
    params: KernelParams
    order: Order
    label: LaneType | None
    tap_weight: Index
    ramp: Pointer
    """A vector of the worst key, one of the unbeaten, and the worst again. A load from between them is a mask."""


@dataclass(frozen=True)
class FlatTiler:
    """For dense rows of one channel or a few. Loads run over a row's ends, and what they find there is masked."""

    across: Across
    masked_first: int
    masked_last: int
    """How many of a tile's loads can fall in the padding."""

    @staticmethod
    def variants(problem: Problem, columns: Axis, is_ordered: bool) -> Iterator[FlatTiler]:
        channels, overhang = problem.layout.channels, columns.overhang
        for across in Across.variants(problem, columns, is_ordered) if problem.layout.has_dense_rows else ():
            real = across.reach - overhang * channels
            first = sum(start < columns.before * channels for start in across.loads)
            last = sum(start + across.lanes > real for start in across.loads) if overhang > 0 else 0
            yield FlatTiler(across, first, last)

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

    def load_cost(self, problem: Problem) -> float:
        return UNALIGNED

    def is_wide(self, problem: Problem) -> bool:
        """Whether going down a strip reads memory far out of its order."""
        return problem.row_bytes > WIDE_ROW

    def has_middle(self, columns: Axis) -> bool:
        return columns.size >= 4 * self.across.pixels

    def count(self, problem: Problem, columns: Axis) -> float:
        """The tiles in a row. A wide one is taken as a fraction, so that new widths keep their kernel."""
        exact = columns.size / self.across.pixels
        return exact + 0.5 if exact > 6 else ceil_div(columns.size, self.across.pixels)

    def instructions(self, problem: Problem) -> tuple[float, float, float]:
        """To begin a tile, to pool across one row of it, and to store one."""
        masks = self.masked_first + self.masked_last
        shuffles, picks, stores = self.across.costs
        return 20 + 5 * masks, shuffles + picks * problem.pick_cost + masks, stores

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
            yield _FlatTile(FlatTiler(self.across, 0, 0), context, as_int(first).sealed())

    def tiles(self, context: Context, block: Block, middle: tuple[Index, Index]) -> Iterator[Tile]:
        """All but those in the middle."""
        pixels, (first, stop) = self.across.pixels, middle
        for turn in loop(0, ceil_div(block.columns, pixels) - (stop - first)):
            number = choose(turn < first, turn, turn + (stop - first))
            yield _FlatTile(self, context, block.first_column + least(number * pixels, block.columns - pixels))


class _FlatTile:
    def __init__(self, tiler: FlatTiler, context: Context, first: Index) -> None:
        (params, order, label, weight, ramp), across, lanes = context, tiler.across, tiler.lanes
        self._across, self._order, self._first = across, order, first
        self.start = params.columns.start(first) * across.channels
        self._masks: list[list[Vector]] = [[] for _ in across.loads]
        for number, start in enumerate(across.loads):
            place = self.start + start
            if number < tiler.masked_first:
                self._masks[number].append((ramp + lanes + clamp(place, -lanes, 0)).load(lanes))
            if number >= len(across.loads) - tiler.masked_last:
                beyond = place + lanes - params.columns.length * across.channels
                self._masks[number].append((ramp + lanes + clamp(beyond, 0, lanes)).load(lanes))
        self._labels: list[list[Vector]] = []
        for pixels in across.lane_pixels if label else ():
            assert label is not None
            taps = [Vector.filled(label, len(pixels), tap * weight) for tap in range(across.kernel)]
            if tiler.masked_first:
                taps[0] = self._first_real_taps(params, pixels, label) * weight
            self._labels.append(taps)

    def _first_real_taps(self, params: KernelParams, pixels: list[int], label: LaneType) -> Vector:
        """Padding wins only a window that holds nothing better, so it bears the label of the first real tap."""
        across, taps = self._across, Vector.filled(label, len(pixels), 0)
        for tap in range(across.kernel - 1):
            # So many of the tile's windows have this tap in the padding.
            padded = ceil_div(-params.columns.start(self._first) - tap * across.dilation, across.stride)
            taps -= (Vector.of(label, pixels) < clamp(padded, 0, len(pixels) * 2)).to(label)
        return taps

    def load(self, row: Pointer) -> list[Vector]:
        return [(row + start).load(self._across.lanes) for start in self._across.loads]

    def prefetch(self, row: Pointer, ahead: Lookahead) -> None:
        ahead.advance(self._across.pixels * self._across.stride * self._across.channels)

    def pool(self, keys: list[Vector]) -> list[Best]:
        masked = [
            functools.reduce(self._order.masked, masks, key) for key, masks in zip(keys, self._masks, strict=True)
        ]
        return self._across.pool(self._order, masked, self._labels)

    def pixels(self, kind: LaneType) -> list[Vector]:
        return [Vector.of(kind, pixels) + self._first for pixels in self._across.lane_pixels]

    def store(self, vectors: Sequence[Vector], row: Pointer) -> None:
        self._across.store(vectors, row + self._first * self._across.channels)


@dataclass(frozen=True)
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

    @staticmethod
    def variants(problem: Problem, columns: Axis) -> Iterator[ChannelTiler]:
        channels = problem.layout.channels
        lanes = lanes_within(channels, problem.lanes)
        is_large = problem.row_bytes >= LARGE_ROW
        if channels > 1 and columns.kernel <= MOST_TAPS_ACROSS:
            # The addresses of more loads than this would not fit the registers.
            for vectors in [1, 2] if channels > lanes and 2 * columns.kernel <= MOST_ADDRESSES else [1]:
                yield ChannelTiler(columns.kernel, columns.stride, columns.dilation, lanes, vectors, is_large)

    @property
    def loads(self) -> int:
        return self.kernel * self.results

    def load_cost(self, problem: Problem) -> float:
        """A pixel that windows share has left the first cache when the next one comes, unless the pixels are small.

        So it has if rows are of a round length, since all of a strip then falls in the same few sets.
        """
        channels, (_, rows, _) = problem.layout.channels, problem.axes
        strip_bytes = 5 * rows.kernel * self.kernel * channels * problem.element.kind.size
        is_far = self.kernel > 2 * self.stride and strip_bytes > FIRST_CACHE
        if self.kernel > self.stride + 2 and problem.row_bytes % ROUND_ROW == 0:
            return UNALIGNED + 1
        return UNALIGNED if is_far or channels % self.lanes else 1

    def is_wide(self, problem: Problem) -> bool:
        return problem.layout.channels * problem.element.kind.size >= LARGE_PIXEL

    def has_middle(self, columns: Axis) -> bool:
        return False

    def count(self, problem: Problem, columns: Axis) -> float:
        return columns.size * ceil_div(problem.layout.channels, self.lanes * self.results)

    def instructions(self, problem: Problem) -> tuple[float, float, float]:
        in_a_pixel = ceil_div(problem.layout.channels, self.lanes * self.results)
        begin = 12 + self.kernel * (self.results + 6 / in_a_pixel)
        return begin, self.results * (self.kernel - 1) * problem.pick_cost, self.results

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

    def prefetch(self, row: Pointer, ahead: Lookahead) -> None:
        params = self.context.params
        if not self.prefetched:
            ahead.advance(self.lanes * len(self.channels) * known(params.columns.stride))
        for x, _ in self.prefetched:
            (row + (x * params.columns.input_step + self.channels[0]) + params.ahead // 4).prefetch(
                self.lanes * len(self.channels)
            )

    def pool(self, keys: list[Vector]) -> list[Best]:
        _, order, label, weight, _ = self.context
        labels = [label and Vector.filled(label, self.lanes, tap * weight) for _, tap in self.taps]
        return [order.best_of(map(Best, keys[at:], labels)) for at in range(0, len(keys), len(labels))]

    def pixels(self, kind: LaneType) -> list[Vector]:
        return [Vector.filled(kind, self.lanes, self.pixel)] * len(self.channels)

    def store(self, vectors: Sequence[Vector], row: Pointer) -> None:
        for channel, vector in zip(self.channels, vectors, strict=True):
            (row + (self.pixel * self.context.params.columns.pooled_step + channel)).store(vector)


Tiler: TypeAlias = FlatTiler | ChannelTiler
