"""The schedule of a filter: which axes are its depth, rows and columns, its tiles, and where its rings lie."""

from __future__ import annotations

import math
from collections.abc import Iterable
from dataclasses import dataclass
from functools import cache
from itertools import chain
from typing import Any

import numpy as np

from ..._core.call import ArraySpec
from ..._core.filters import Filter, cells_read
from ..._core.geometry import Shape, ceil_div
from ..._core.nodata import NoData
from ..._core.request import Winners
from ..elements import ELEMENTS
from ..ir import CACHE_LINE, INT64, constant, round_up
from ..kernels.footprint import CURSORS_AT_ONCE, AxisEntry, Footprint, Header, StageEntry
from ..kernels.kernel import lanes_within
from ..runtime.launcher import Launcher
from .costs import evenly
from .planner import CpuPlanner
from .plans import demand_for
from .stages import Stages

SPARE_AXES = 3
"""Axes of length 1 that are put in front of the input's, so that there is always a depth, rows and columns."""


class FilterPlan:
    """The footprint must not be empty, and `cval` must fit the type. `steps` are the result's and winners' strides."""

    def __init__(self, planner: CpuPlanner, filter: Filter, cells: ArraySpec, steps: Shape, has_winners: bool) -> None:
        winners = Winners.INDICES if has_winners else Winners.NONE
        ones, zeros = (1,) * SPARE_AXES, (0,) * SPARE_AXES
        filter = filter._replace(
            footprint=None if filter.footprint is None else filter.footprint.reshape(ones + filter.footprint.shape),
            reach=((0, 0),) * SPARE_AXES + filter.reach,
            modes=("nearest",) * SPARE_AXES + filter.modes,
        )
        problem = filter, ArraySpec(cells.element, ones + cells.shape, zeros + cells.strides), zeros + steps, winners
        self.launcher = cache(lambda exact: _Schedule(planner, *problem, exact).launcher())
        self._starts_exact = has_winners

    def run(self, source: int, target: int, winners: int) -> None:
        if not self.launcher(self._starts_exact).run(source, target, winners):
            self.launcher(True).run(source, target, winners)


@dataclass
class _Ring:
    """A ring buffer of slices: when they are needed, and which of their cells, counted from a tile's first."""

    lag: int = 0
    """How far its newest slice is behind the input's."""
    slices: int = 1
    first_slice: int = 2**62
    last_reader: int = 0
    place: int = 0
    """Its first slice in scratch memory."""
    first_cell: int = 0
    stop_cell: int = 0


class _Schedule:
    def __init__(
        self, planner: CpuPlanner, filter: Filter, cells: ArraySpec, steps: Shape, winners: Winners, exact: bool
    ) -> None:
        self.planner, self.tuning, self.filter, self.cells, self.steps = planner, planner.tuning, filter, cells, steps
        element = ELEMENTS[cells.element]._replace(is_minimum=filter.is_minimum, has_missing=bool(filter.nodata))
        self.size, self.ring_size = element.kind.size, element.kind.size + INT64.size * bool(winners)
        self.order, self.channels = self._arranged(exact)
        footprint, reach = filter.footprint, tuple(filter.reach[axis] for axis in self.order)
        if footprint is not None:
            footprint = np.moveaxis(footprint, self.order, range(len(reach))).reshape([sum(each) + 1 for each in reach])
        self.stages = Stages(filter._replace(footprint=footprint, reach=reach), exact, self.tuning)
        self.rings = _rings(self.stages)
        self.slices = max(ring.place + ring.slices for ring in self.rings)

        columns = self.order[-1]
        self.width = width = cells.shape[columns] * self.channels
        is_strided = width > 1 and not cells.strides[columns] == steps[columns] == self.channels
        lanes = lanes_within(width, planner.search().vector_bits // (INT64 if winners else element.kind).bits)
        lanes = min(lanes, self.tuning.gathered_planes) if is_strided else lanes
        most = max(self.tuning.filter_vectors // (2 if exact or filter.nodata else 1), 1)
        # A tap costs a load for each vector, and about one and a half for its loop.
        choices = range(1, 1 + min(1 if is_strided else most, width // lanes))
        vectors = min(choices, key=lambda count: ceil_div(width, count * lanes) * (count + 1.5))
        self.kernel = Footprint(
            element=element,
            winners=winners,
            exact=exact,
            lanes=lanes,
            vectors=vectors,
            stage_vectors=max(vectors, most // 2),
            is_strided=is_strided,
            prefetches=not is_strided and math.prod(cells.shape) * self.size > self.tuning.l3_bytes,
        )

    def launcher(self) -> Launcher:
        tuning, (table, spans, scratch_bytes) = self.tuning, self._table()
        tasks, cells = math.prod(ceil_div(span.length, span.tile) for span in spans), math.prod(self.cells.shape)
        cost = cells / self.kernel.lanes * (sum(map(len, self.stages.taps)) + 2 * len(self.rings))
        work = int(max(2 * cells * self.size, cost / tuning.interim_byte))
        demand = demand_for(work, tuning)
        return Launcher(self.kernel, table, tasks, scratch_bytes, self.planner.threads, demand, cost > tuning.long_call)

    def _arranged(self, keeps_order: bool) -> tuple[list[int], int]:
        """The axes in the kernel's order, and the channels that each column holds."""
        (_, shape, strides), steps, filtered = self.cells, self.steps, self.filter.axes
        axes = sorted(range(len(shape)), key=lambda axis: (shape[axis] > 1, -abs(strides[axis] or steps[axis]), axis))
        inner, outer, channels = axes[-1], axes[-2], 1
        is_dense = (strides[inner], strides[outer]) == (steps[inner], steps[outer]) == (1, shape[inner])
        is_pixel = is_dense and inner not in filtered and 1 < shape[inner] <= self.tuning.filter_channels
        if is_pixel and not (keeps_order and outer in filtered[:-1]):
            channels = shape[axes.pop()]
        columns = filtered[-1] if keeps_order and axes[-1] in filtered else axes[-1]
        others = [axis for axis in axes if axis not in (*filtered, columns)]
        moving = [axis for axis in (filtered if keeps_order else axes) if axis in filtered and axis != columns]
        if len(moving) < 2 and shape[columns] * channels * self.size >= self.tuning.wide_slice_bytes:
            return [*others[1:], *moving, others[0], columns], channels
        return [*others, *moving, columns], channels

    def _tiles(self) -> tuple[int, int, int]:
        """A tile's depth, rows and columns."""
        tuning, strip = self.tuning, self.kernel.lanes * self.kernel.vectors
        depth, rows, _ = (self.cells.shape[axis] for axis in self.order[-3:])
        deeper, taller, wider = (sum(self.filter.reach[axis]) for axis in self.order[-3:])
        fewest_rows, wider = min(max(2 * taller, 1), rows), wider * self.channels
        fitting = tuning.ring_bytes // (self.slices * (fewest_rows + taller) * self.ring_size) - wider
        widest = max(min(fitting, tuning.filter_tile_bytes // self.size), 2 * wider, strip)
        columns = min(evenly(ceil_div(self.width, strip), ceil_div(widest, strip)) * strip, self.width)
        rows = evenly(rows, max(tuning.slice_bytes // (columns * self.ring_size), fewest_rows))
        deepest = max(tuning.largest_task // (rows * columns * self.size), tuning.halos_in_a_task * deeper)
        return evenly(depth, deepest), rows, columns

    def _table(self) -> tuple[bytes, list[Any], int]:
        """The kernel's table, its entries for the axes, and the bytes of scratch memory that it needs."""
        filter, kernel, rings, layers = self.filter, self.kernel, self.rings, len(self.stages.layers)
        table = [0] * (len(Header._fields) + len(self.order) * len(AxisEntry._fields))

        def listed(numbers: Iterable[Any]) -> int:
            start = len(table)
            table.extend(numbers)
            return start

        def span(axis: int, tile: int, group: int = 1) -> Any:
            (before, after), length = filter.reach[axis], self.cells.shape[axis]
            pixels = cells_read(np.r_[-before:0, length : length + after], length, filter.modes[axis])
            border = listed(np.maximum(pixels[:, None] * group + np.arange(group), -1).ravel().tolist())
            steps = self.cells.strides[axis] // group, self.steps[axis] // group
            return AxisEntry(length * group, tile, *steps, before * group, after * group, border)

        depth, rows, columns = map(span, self.order[-3:], self._tiles(), (1, 1, self.channels))
        spans = [columns, rows, depth, *(span(axis, 1) for axis in self.order[:-3])]
        row_pitch = constant(round_up(columns.before + columns.tile + columns.after, kernel.lanes))
        shifts = [[tap.y * row_pitch + tap.x * self.channels for tap in taps] for taps in self.stages.taps]
        rings[-1].stop_cell = (rows.tile - 1) * row_pitch + columns.tile
        for reader, taps, moves in reversed([*zip(rings[layers:], self.stages.taps, shifts, strict=True)]):
            for ring, shift in zip((rings[tap.ring] for tap in taps), moves, strict=True):
                ring.first_cell = min(ring.first_cell, reader.first_cell + shift)
                ring.stop_cell = max(ring.stop_cell, reader.stop_cell + shift)
        first = min(-rows.before * row_pitch - columns.before, *(ring.first_cell for ring in rings), *chain(*shifts))
        stop = max((rows.tile + rows.after) * row_pitch, *(ring.stop_cell for ring in rings), *chain(*shifts))
        # Vectors run past both ends. With an odd number of cache lines to a slice, a ring spreads over all cache sets.
        line = CACHE_LINE // self.size
        margin = constant(round_up(kernel.lanes - first, line))
        pitch = (ceil_div(margin + stop + kernel.lanes * kernel.stage_vectors, line) | 1) * line

        def cursor(ring: _Ring, age: int = 0, shift: int = 0) -> tuple[int, int, int]:
            start = (ring.place + -age % ring.slices) * pitch + margin + shift
            return start, (ring.place + ring.slices) * pitch, ring.slices * pitch

        cursors, stages = [cursor(ring) for ring in rings[:layers]], []
        for ring, taps, moves in zip(rings[layers:], self.stages.taps, shifts, strict=True):
            own, ages = len(cursors), [ring.lag - rings[tap.ring].lag - tap.z for tap in taps]
            cursors += [cursor(ring), *map(cursor, (rings[tap.ring] for tap in taps), ages, moves)]
            aligned = ring.first_cell // kernel.lanes * kernel.lanes
            stages.append(StageEntry(own, len(cursors), ring.first_slice + ring.lag, aligned, ring.stop_cell))
        cursors += cursors[:1] * (-len(cursors) % CURSORS_AT_ONCE)
        keys = constant(round_up((len(cursors) + 3 * (layers + 1)) * INT64.size, CACHE_LINE))
        header = Header(
            cval=NoData(0 if filter.cval is None else filter.cval).bits(kernel.element.name),
            nodata=filter.nodata.bits(kernel.element.name) if filter.nodata else 0,
            axes=len(spans),
            first_slice=min(ring.first_slice for ring in rings[:layers]),
            lag=rings[-1].lag,
            row_pitch=row_pitch,
            slice_pitch=pitch,
            layers=layers,
            layer_list=listed(chain(*self.stages.layers, [0] * (len(spans) - 3))),
            stages=len(stages),
            stage_list=listed(chain(*stages)),
            cursors=len(cursors),
            cursor_list=listed(chain(*zip(*cursors, strict=True))),
            keys=keys,
            positions=keys + self.slices * pitch * self.size,
        )
        table[: len(header) + len(spans) * len(AxisEntry._fields)] = chain(header, *spans)  # type: ignore[arg-type]
        packed = np.array([number % 2**64 for number in table], np.uint64).tobytes()
        return packed, spans, keys + self.slices * pitch * self.ring_size


def _rings(stages: Stages) -> list[_Ring]:
    layers = len(stages.layers)
    rings = [_Ring() for _ in range(layers)]
    for taps in stages.taps:
        rings.append(_Ring(lag=max(rings[tap.ring].lag + tap.z for tap in taps)))
    rings[-1].first_slice = 0
    for number in reversed(range(layers, len(rings))):
        for tap in stages.taps[number - layers]:
            ring, reader = rings[tap.ring], rings[number]
            ring.slices = max(ring.slices, reader.lag - ring.lag - tap.z + 1)
            ring.first_slice = min(ring.first_slice, reader.first_slice + tap.z)
            ring.last_reader = max(ring.last_reader, number)
    # Stages that feed only the next stage alternate between the first two slices, which therefore stay in L1.
    free = 2
    for number, ring in enumerate(rings):
        if number >= layers and ring.slices == 1 and ring.last_reader <= number + 1:
            ring.place = number % 2
        else:
            ring.place, free = free, free + ring.slices
    return rings
