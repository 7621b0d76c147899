"""A filter with any footprint and any border. The footprint is a table, so a new one compiles nothing.

    for each tile, and each slice of the input in its reach:
        copy the slice, with its border, into a ring (buffer) of slices
        for each stage:
            the newest slice of the stage's ring = best of its taps, each a slice of an earlier ring, shifted

The last stage writes the result. A slice is one row of a wide image, or else some rows laid end to end. All rings move
on by a slice at a time, so a tap is a cursor that goes round its ring. A footprint of more than three axes has several
layers, each with a ring of the input to itself.
"""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

from ..ir import (
    INT64,
    Index,
    InstructionSet,
    Pointer,
    Variable,
    Vector,
    as_int,
    ceil_div,
    clamp,
    leave,
    loop,
    maximum,
    minimum,
    select,
    vector_starts,
    when,
    write_function,
)
from .compare import Best, Running
from .kernel import Kernel
from .missing import Skipping
from .params import KernelArgs

CURSORS_AT_ONCE = 4


class Header(NamedTuple):
    """The start of the kernel's table. An `AxisEntry` follows for columns, rows, depth, and then any other axes."""

    cval: Index
    nodata: Index
    axes: Index
    first_slice: Index
    """The first slice that a tile reads, relative to the tile's start."""
    lag: Index
    """A slice of the result is complete once the input has been read this many slices further."""
    row_pitch: Index
    slice_pitch: Index
    layers: Index
    layer_list: Index
    """Where in the table each layer's offsets along the other axes are."""
    stages: Index
    stage_list: Index
    cursors: Index
    cursor_list: Index
    """Where the cursors' first cells are, then their rings' ends, and then their rings' sizes."""
    keys: Index
    """The byte of scratch memory at which the rings start. The cursors and the layers' places come before it."""
    positions: Index
    """The same for a second set of rings, which hold where each key came from."""


class AxisEntry(NamedTuple):
    length: Index
    tile: Index
    source_step: Index
    target_step: Index
    before: Index
    after: Index
    border: Index
    """Where the table lists the cell that each border position reads: those before the axis, then those after."""


class StageEntry(NamedTuple):
    first_cursor: Index
    """The cursor of the slice that the stage writes. The cursors of its taps follow."""
    stop_cursor: Index
    first_slice: Index
    """The first slice of the input for which the stage runs."""
    first_cell: Index
    stop_cell: Index


class _Place(NamedTuple):
    source: Index
    target: Index
    lowest: Index
    """Below zero if it lies in a constant border."""

    def moved(self, span: AxisEntry, cell: Index) -> _Place:
        source, target = self.source + cell * span.source_step, self.target + cell * span.target_step
        return _Place(source, target, minimum(self.lowest, cell))


@dataclass(frozen=True, kw_only=True)
class Footprint(Kernel):
    """A winner is given as the offset that its cell has in the result, or -1 for `cval` and missing cells."""

    lanes: int
    vectors: int
    """The vectors that are read or written side by side. A tile is no narrower than these."""
    stage_vectors: int
    """The same between rings, which have room to spare."""
    is_strided: bool
    prefetches: bool

    def source(self, isa: InstructionSet) -> str:
        def function(table: Pointer) -> Index:
            args = KernelArgs.read(table)
            for number in loop(args.first_task, args.stop_task):
                _Tile(self, args, number).write()
            return 0

        return write_function(function, [Pointer], isa)


class _Tile:
    def __init__(self, kernel: Footprint, args: KernelArgs, number: Index) -> None:
        self.kernel, self.args, self.table = kernel, args, Pointer.at(args.params, INT64)
        self.header = header = _record(Header, self.table)
        self.compare, self.strip = kernel.compare(header, kernel.lanes), kernel.lanes * kernel.vectors
        self.columns, self.rows, self.depth = map(self._span, range(3))
        if not kernel.is_strided:
            self.columns = self.columns._replace(source_step=1, target_step=1)
        self.source, self.target, self.keys = (
            Pointer.at(address, kernel.element.kind)
            for address in (args.source, args.target, args.scratch + header.keys)
        )
        self.cursors: Pointer = Pointer.at(args.scratch, INT64)
        self.positions = Pointer.at(args.scratch + header.positions, INT64)
        rest = Variable(number)
        self.left, self.top, self.front = (_tile_start(rest, span) for span in (self.columns, self.rows, self.depth))
        # The result's own layer is listed last.
        for layer in loop(0, header.layers + 1):
            self._place_layer(layer, Variable(rest.value))

    def write(self) -> None:
        header, strip = self.header, self.kernel.lanes * self.kernel.stage_vectors
        firsts, ends, sizes = (self.table + header.cursor_list + header.cursors * part for part in range(3))
        for at in loop(0, header.cursors, CURSORS_AT_ONCE):
            (self.cursors + at).store((firsts + at).load(CURSORS_AT_ONCE))
        for z in loop(header.first_slice, self.depth.tile + header.lag):
            for layer in loop(0, header.layers):
                place = _record(_Place, self._layer(layer)).moved(self.depth, self._cell(self.depth, self.front + z))
                for y in loop(-self.rows.before, self.rows.tile + self.rows.after):
                    row = place.moved(self.rows, self._cell(self.rows, self.top + y))
                    self._read_row(row, self.cursors[layer] + y * header.row_pitch)
            for number in loop(0, header.stages - 1):
                stage = self._stage(number)
                with when(z >= stage.first_slice):
                    ring = self.cursors[stage.first_cursor]
                    for at in loop(stage.first_cell, stage.stop_cell, strip):
                        self._keep(ring + at, self._best_of_taps(stage, at, strip))
            with when(z >= header.lag):
                place = _record(_Place, self._layer(header.layers)).moved(self.depth, self.front + z - header.lag)
                stage = self._stage(header.stages - 1)
                for y in loop(0, self.rows.tile):
                    self._write_row(stage, y * header.row_pitch, place.moved(self.rows, self.top + y))
            with when((Pointer.at(self.args.cancelled, INT64).atomic_load() > 0) | self.compare.needs_exact()):
                leave(1)
            for at in loop(0, header.cursors, CURSORS_AT_ONCE):
                cursor, end, size = ((each + at).load(CURSORS_AT_ONCE) for each in (self.cursors, ends, sizes))
                moved = cursor + header.slice_pitch
                (self.cursors + at).store((moved < end).select(moved, moved - size))

    def _place_layer(self, layer: Index, rest: Variable[Index]) -> None:
        entries, offsets = self._layer(layer), self.table + self.header.layer_list + layer * (self.header.axes - 3)
        entries.store(Vector.of(INT64, [0] * len(_Place._fields)))
        for axis in loop(3, self.header.axes):
            span = self._span(axis)
            cell = self._cell(span, _tile_start(rest, span) + offsets[axis - 3])
            for at, entry in enumerate(_record(_Place, entries).moved(span, cell)):
                entries[at] = entry

    def _read_row(self, row: _Place, ring: Index) -> None:
        columns, lanes, kind = self.columns, self.kernel.lanes, self.source.kind
        first, stop = -columns.before, columns.tile + columns.after
        with when(row.lowest < 0):
            for x in loop(first, stop, lanes):
                self._take(ring + x, [Vector.filled(kind, lanes, self.header.cval)], [Vector.of(INT64, [-1] * lanes)])
        with when(row.lowest >= 0):
            first_inside, stop_inside = maximum(first, -self.left), minimum(stop, columns.length - self.left)
            listed = self.table + columns.border + columns.before + self.left
            for outside, cells in (((first, first_inside), listed), ((stop_inside, stop), listed + -columns.length)):
                for x in loop(*outside):
                    cell = cells[x]
                    loaded = (self.source + row.source + maximum(cell, 0) * columns.source_step).load(1)
                    value = select(cell < 0, Vector.filled(kind, 1, self.header.cval), loaded)
                    position = select(cell < 0, -1, row.target + cell * columns.target_step)
                    self._take(ring + x, [value], [Vector.filled(INT64, 1, position)])
            for start in loop(first_inside // lanes * lanes, stop_inside, self.strip):
                x = as_int(clamp(start, first_inside, stop_inside - self.strip)).opaque()
                at = row.moved(columns, self.left + x)
                numbers = (Vector.of(INT64, range(lane, lane + lanes)) for lane in range(0, self.strip, lanes))
                positions = [each * columns.target_step + at.target for each in numbers if self.kernel.winners]
                self._take(ring + x, self._load(at), positions)
                self._prefetch(self.target + at.target + (1 - self.header.lag) * self.depth.target_step)

    def _write_row(self, stage: StageEntry, start: Index, row: _Place) -> None:
        kernel, winners = self.kernel, Pointer.at(self.args.winners, INT64)
        for x in vector_starts(self.columns.tile, self.strip):
            at = row.moved(self.columns, as_int(self.left + x).opaque())
            self._prefetch(self.source + at.source + (self.header.lag + 1) * self.depth.source_step)
            bests = self._best_of_taps(stage, start + x, self.strip)
            if isinstance(self.compare, Skipping):
                bests = list(map(self.compare.keep_missing, bests, self._load(at)))
            for number, (key, position) in enumerate(bests):
                lane = number * kernel.lanes * self.columns.target_step
                self._store(self.target + at.target + lane, self.compare.cells(key))
                if position is not None:
                    self._store(winners + at.target + lane, self.compare.winners(key, position))

    def _best_of_taps(self, stage: StageEntry, cell: Index, strip: int) -> list[Best]:
        def tap(cursor: Index) -> list[Best]:
            at, lanes = as_int(self.cursors[cursor] + cell).opaque(), self.kernel.lanes
            keys, positions = self.keys + at, self.positions + at
            return [
                Best((keys + lane).load(lanes), (positions + lane).load(lanes) if self.kernel.winners else None)
                for lane in range(0, strip, lanes)
            ]

        running = [Running(best) for best in tap(stage.first_cursor + 1)]
        for cursor in loop(stage.first_cursor + 2, stage.stop_cursor):
            for each, later in zip(running, tap(cursor), strict=True):
                # Where the order is free, this way round lets x86 load and compare in one instruction.
                pair = (each.best, later) if self.kernel.exact else (later, each.best)
                each.best = self.compare.pick(*pair)
        return [each.best for each in running]

    def _take(self, at: Index, cells: Sequence[Vector], positions: Sequence[Vector]) -> None:
        """Put cells of the input into a ring."""
        keys = [self.compare.key(each) for each in cells]
        self.compare.watch(cells)
        self.compare.watch_ties(keys)
        self._keep(at, list(map(Best, keys, positions) if self.kernel.winners else map(Best, keys)))

    def _keep(self, at: Index, bests: Sequence[Best]) -> None:
        keys, positions = self.keys + at, self.positions + at
        for number, (key, position) in enumerate(bests):
            (keys + number * key.lanes).store(key)
            if position is not None:
                (positions + number * key.lanes).store(position)

    def _load(self, at: _Place) -> list[Vector]:
        lanes, step = self.kernel.lanes, self.columns.source_step
        starts = [self.source + at.source + lane * step for lane in range(0, self.strip, lanes)]
        return [each.load(lanes) if step == 1 else each.gather([n * step for n in range(lanes)]) for each in starts]

    def _store(self, at: Pointer, vector: Vector) -> None:
        if self.kernel.is_strided:
            at.scatter([lane * self.columns.target_step for lane in range(vector.lanes)], vector)
        else:
            at.store(vector)

    def _prefetch(self, at: Pointer) -> None:
        """Reading and writing alternate, so each prefetches the other's next slice."""
        if self.kernel.prefetches:
            at.prefetch(self.strip)

    def _cell(self, span: AxisEntry, position: Index) -> Index:
        """The cell that a position stands for, or -1 for `cval`."""
        entry = span.before + minimum(position, 0) + maximum(position - span.length, 0)
        return select(as_int(position).is_within(span.length), position, self.table[span.border + entry])

    def _layer(self, number: Index) -> Pointer:
        cursors: Index = self.header.cursors
        return self.cursors + cursors + number * len(_Place._fields)

    def _span(self, axis: Index) -> Any:
        return _record(AxisEntry, self.table + len(Header._fields) + axis * len(AxisEntry._fields))

    def _stage(self, number: Index) -> Any:
        return _record(StageEntry, self.table + self.header.stage_list + number * len(StageEntry._fields))


def _record(kind: Any, table: Pointer) -> Any:
    return kind(*(table[at] for at in range(len(kind._fields))))


def _tile_start(number: Variable[Index], span: AxisEntry) -> Index:
    """Take an axis's digit off a task's number. The last tile overlaps the one before it."""
    whole, tiles = number.value, ceil_div(span.length, span.tile)
    number.value = whole // tiles
    return minimum((whole - number.value * tiles) * span.tile, span.length - span.tile)
