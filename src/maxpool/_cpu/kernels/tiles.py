"""Cuts a row into tiles of one vector each, and finds the cells that each tile reads.

A kernel writes a row of pixels, each made of a few terms that it reads from another row: taps on the way forward,
windows on the way back. A `Reads` says which. A pixel has as many cells as the layout has channels.
"""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass
from typing import NamedTuple, Protocol, Self

from ..machine import Index, LaneType, Pointer, Variable, Vector, ceil_div, known, least, loop, vector_starts
from ..params import AxisParams, KernelParams
from .kernel import lanes_around, lanes_within


class Reads(Protocol):
    def __init__(self, line: AxisParams) -> None: ...

    @property
    def line(self) -> AxisParams: ...

    @property
    def written(self) -> Index:
        """The pixels in the row that is written."""

    @property
    def terms(self) -> int: ...

    @property
    def period(self) -> int:
        """After this many written pixels, the pattern of reads repeats."""

    @property
    def edges(self) -> tuple[int, int]:
        """How many pixels at the row's start and end break the pattern."""

    def source(self, pixel: Index, term: int) -> tuple[Index, Index]:
        """The pixel that a term reads, and the number of the tap that joins the two."""

    def shift(self, pixels: Index) -> Index:
        """How far the reads move when the writing moves by whole periods."""

    def shortened(self, pixels: int) -> Self:
        """The same edges, with whole periods taken out between them."""


class Tile(Protocol):
    lanes: int
    slot: Index
    """The tile's own place in a row of scratch memory."""

    def load(self, row: Pointer) -> list[Vector]: ...

    def covering(self, loaded: list[Vector]) -> list[Vector]:
        """A few of the loaded vectors that between them hold every cell."""

    def arrange(self, loaded: list[Vector]) -> list[Vector]:
        """From the loaded vectors, or any lane-by-lane function of them, one vector for each term."""

    def taps(self, term: int, kind: LaneType) -> Vector: ...

    def pixels(self, kind: LaneType) -> Vector: ...

    def store(self, row: Pointer, vector: Vector, ahead: Index) -> None:
        """Also prefetches that many cells further on."""

    def prefetch(self, row: Pointer) -> None:
        """Ask for the cells that this tile is the first to read."""


@dataclass(frozen=True)
class ChannelTiler:
    """A tile is the same few channels of one pixel, or of several that share their reads. A term is plain loads."""

    channels: int
    pixels: int
    """More than one only where the stride and the dilation are 1."""
    kernel: int
    stride: int
    dilation: int

    def specialise(self, params: KernelParams) -> KernelParams:
        return params._replace(
            columns=params.columns._replace(kernel=self.kernel, stride=self.stride, dilation=self.dilation)
        )

    def slots(self, pixels: Index, channels: Index) -> Index:
        return ceil_div(pixels, self.pixels) * ceil_div(channels, self.channels) * (self.pixels * self.channels)

    def tiles(self, reads: Reads, channels: Index, read_step: Index, write_step: Index) -> Iterator[Tile]:
        slot = Variable(0)
        for first in vector_starts(reads.written, self.pixels):
            pixels = [first + ahead for ahead in range(self.pixels)]
            sources = [[reads.source(pixel, term) for pixel in pixels] for term in range(reads.terms)]
            for channel in vector_starts(channels, self.channels):
                yield ChannelTile(self, pixels, sources, channel, read_step, write_step, slot.value)
                slot.value += self.pixels * self.channels


@dataclass
class ChannelTile:
    tiler: ChannelTiler
    written: list[Index]
    sources: list[list[tuple[Index, Index]]]
    """What `Reads.source` gives for each term and pixel."""
    channel: Index
    read_step: Index
    write_step: Index
    slot: Index

    def __post_init__(self) -> None:
        self.lanes = self.tiler.pixels * self.tiler.channels
        # A later pixel's terms are the next terms of the one before it, so only its last is new.
        sources = [term[0] for term in self.sources] + self.sources[-1][1:]
        self._reads = [pixel * self.read_step for pixel, _ in sources]

    def load(self, row: Pointer) -> list[Vector]:
        return [(row + self.channel + read).load(self.tiler.channels) for read in self._reads]

    def covering(self, loaded: list[Vector]) -> list[Vector]:
        return loaded

    def arrange(self, loaded: list[Vector]) -> list[Vector]:
        return [Vector.joined(loaded[term : term + self.tiler.pixels]) for term in range(len(self.sources))]

    def taps(self, term: int, kind: LaneType) -> Vector:
        return self._for_each_pixel([tap for _, tap in self.sources[term]], kind)

    def pixels(self, kind: LaneType) -> Vector:
        return self._for_each_pixel(self.written, kind)

    def store(self, row: Pointer, vector: Vector, ahead: Index) -> None:
        channels = self.tiler.channels
        for number, pixel in enumerate(self.written):
            place = row + self.channel + pixel * self.write_step
            (place + ahead).prefetch(channels)
            place.store(vector.part(number * channels, channels))

    def prefetch(self, row: Pointer) -> None:
        for read in self._reads[-self.tiler.pixels * self.tiler.stride :]:
            (row + self.channel + read).prefetch(self.tiler.channels)

    def _for_each_pixel(self, numbers: list[Index], kind: LaneType) -> Vector:
        return Vector.joined([Vector.filled(kind, self.tiler.channels, number) for number in numbers])


@dataclass(frozen=True)
class FlatTiler:
    """A tile is several whole pixels of a dense row, so a term is a constant shuffle of one or two loads.

    The shuffles are worked out on a model: the shortest row with the same edges. A longer row repeats its middle.
    """

    model: AxisParams
    channels: int
    pixels: int
    stretches: bool

    @staticmethod
    def of(reads: Reads, channels: int, pixels: int) -> FlatTiler:
        written = known(reads.written)
        spare = written - _Ends.of(reads, channels, pixels).shortest_row
        if spare < 0:
            return FlatTiler(reads.line, channels, min(pixels, written), stretches=False)
        return FlatTiler(reads.shortened(spare - spare % reads.period).line, channels, pixels, stretches=True)

    @property
    def lanes(self) -> int:
        return lanes_around(self.pixels * self.channels)

    def specialise(self, params: KernelParams) -> KernelParams:
        length, size = (params.columns if self.stretches else self.model)[:2]
        columns = self.model._replace(length=length, size=size, input_step=self.channels, pooled_step=self.channels)
        return params._replace(columns=columns, channels=self.channels)

    def slots(self, pixels: Index, channels: Index) -> Index:
        return ceil_div(pixels, self.pixels) * self.lanes

    def tiles(self, reads: Reads, channels: Index, read_step: Index, write_step: Index) -> Iterator[Tile]:
        model = type(reads)(self.model)
        written, slot = known(model.written), Variable(0)

        def tile(first: int, stop: int, moved: Index = 0) -> Iterator[Tile]:
            yield FlatTile(self, model, range(first, min(first + self.pixels, stop)), moved, slot.value)
            slot.value += self.lanes

        if not self.stretches:
            for first in range(0, written, self.pixels):
                yield from tile(first, written)
            return
        ends, stretch = _Ends.of(model, self.channels, self.pixels), reads.written - written
        for first in range(0, ends.left, self.pixels):
            yield from tile(first, written)
        # The last tile of the middle steps back over the one before it.
        last = (written - ends.irregular - self.pixels) // model.period * model.period
        for start in loop(ends.left, reads.written - ends.right, self.pixels):
            yield from tile(last, written, least(start - last, stretch))
        for first in range(written - ends.right, written, self.pixels):
            yield from tile(first, written, stretch)


class _Ends(NamedTuple):
    """The pixels that tiles of their own write at the ends of a row."""

    left: int
    right: int
    irregular: int
    """The last pixels, which the middle may not write."""
    shortest_row: int

    @staticmethod
    def of(reads: Reads, channels: int, pixels: int) -> _Ends:
        before, after = reads.edges
        spill = known(ceil_div(lanes_around(pixels * channels), channels)) - pixels
        irregular, slack = max(after, spill), reads.period - 1
        left, right = (known(ceil_div(edge, pixels)) * pixels for edge in (before, irregular + slack))
        return _Ends(left, right, irregular, max(left + irregular, before + right, before + pixels + irregular + slack))


class FlatTile:
    """The model's tile of these pixels, moved along the row. It reads no cell outside the span of its terms."""

    def __init__(self, tiler: FlatTiler, model: Reads, pixels: range, moved: Index, slot: Index) -> None:
        channels = tiler.channels
        self.lanes, self.slot, self._moved = tiler.lanes, slot, moved
        self._read, self._write = model.shift(moved) * channels, (pixels.start + moved) * channels
        # A whole vector is stored if it ends inside the row: later tiles overwrite what spills.
        fits = pixels.start * channels + self.lanes <= known(model.written) * channels
        self._stored = self.lanes if fits else len(pixels) * channels
        cells = [(pixel, channel) for pixel in pixels for channel in range(channels)]
        cells += cells[-1:] * (self.lanes - len(cells))
        self._pixels = [pixel for pixel, _ in cells]
        sources = [[model.source(pixel, term) for pixel in self._pixels] for term in range(model.terms)]
        self._taps = [[known(tap) for _, tap in term] for term in sources]
        self._offsets = [
            [known(pixel) * channels + channel for (pixel, _), (_, channel) in zip(term, cells, strict=True)]
            for term in sources
        ]
        self._used, self._advance = len(pixels) * channels, known(model.shift(len(pixels))) * channels
        self._first, stop = min(map(min, self._offsets)), max(map(max, self._offsets)) + 1
        widest = max(max(term) - min(term) + 1 for term in self._offsets)
        self._width = lanes_within(stop - self._first, max(self.lanes, lanes_around(widest) // 2))
        self._starts: list[int] = []
        self._term_loads = [self._place_loads(min(term), max(term), stop) for term in self._offsets]

    def _place_loads(self, low: int, high: int, stop: int) -> list[int]:
        """The one or two loads that hold the cells from `low` to `high`: old ones if they do."""
        width = self._width

        def holding(cell: int) -> list[int]:
            return [start for start in self._starts if start <= cell < start + width]

        if high - low < width:
            is_plain_load = high - low == width - 1
            old = [] if is_plain_load else [start for start in holding(low) if start in holding(high)]
            starts = old[:1] or [min(low, stop - width)]
        else:
            old_pairs = [[one, other] for one in holding(low) for other in holding(high) if other <= one + width]
            first = max(min(low, stop - 2 * width), self._first)
            starts = old_pairs[0] if old_pairs else [first, min(first + width, stop - width)]
        self._starts += [start for start in starts if start not in self._starts]
        return starts

    def load(self, row: Pointer) -> list[Vector]:
        return [(row + self._read + start).load(self._width) for start in self._starts]

    def covering(self, loaded: list[Vector]) -> list[Vector]:
        cover, reached = [], self._first
        for cell in sorted({cell for term in self._offsets for cell in term}):
            if cell >= reached:
                start = max(start for start in self._starts if start <= cell)
                cover.append(loaded[self._starts.index(start)])
                reached = start + self._width
        return cover

    def arrange(self, loaded: list[Vector]) -> list[Vector]:
        terms = []
        for offsets, starts in zip(self._offsets, self._term_loads, strict=True):
            first, second = starts[0], starts[-1] - self._width
            picks = [cell - (first if cell < first + self._width else second) for cell in offsets[: self._used]]
            vectors = [loaded[self._starts.index(start)] for start in starts]
            terms.append(vectors[0].shuffle([*picks, *[None] * (self.lanes - self._used)], *vectors[1:]))
        return terms

    def taps(self, term: int, kind: LaneType) -> Vector:
        return Vector.of(kind, self._taps[term])

    def pixels(self, kind: LaneType) -> Vector:
        return Vector.of(kind, self._pixels) + self._moved

    def store(self, row: Pointer, vector: Vector, ahead: Index) -> None:
        (row + ahead + self._write).prefetch(self._stored)
        width = lanes_within(self._stored, self.lanes)
        for at in sorted({0, self._stored - width}):
            (row + self._write + at).store(vector.part(at, width))

    def prefetch(self, row: Pointer) -> None:
        (row + self._read + self._first).prefetch(self._advance)


RowTiler = ChannelTiler | FlatTiler
