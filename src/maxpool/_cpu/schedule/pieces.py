"""Pools a view piece by piece: each is copied into dense rows that fit the cache, which the faster kernels need."""

from __future__ import annotations

import ctypes
import functools
import itertools
import math
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from ..._core.call import ArraySpec
from ..._core.geometry import AnyAxis, Axis, Placed, Shape, ceil_div, dense_strides
from ..._core.request import Request, Winners
from ..elements import ELEMENTS
from ..layout import WindowRange, lay_out, memory_order
from ..runtime.cores import MOST_THREADS
from ..runtime.scratch import Scratch
from ..runtime.threads import Demand
from .copies import copy
from .plans import CostedPlan, cheapest
from .search import Search, fitted


class PiecePlans(NamedTuple):
    """The plans for pieces of one shape. Results that cannot be written where they belong are copied there."""

    copy_in: CostedPlan
    pool: CostedPlan
    copies_out: tuple[CostedPlan, ...]
    cells: int
    windows: int


def in_pieces(search: Search, request: Request, cells: ArraySpec, pooled_strides: Shape) -> Iterator[CostedPlan]:
    pooling = fitted(request, cells.shape)
    request = request._replace(window=Placed(pooling.axes), axes=pooling.dims)
    if not (lay_out(*pooling, cells.strides, pooled_strides).has_dense_rows or pooling.has_empty_window):
        plan = InPieces(search, request, cells, pooled_strides)
        if plan.piece_bytes <= search.tuning.largest_piece:
            yield plan


class InPieces:
    def __init__(self, search: Search, request: Request, cells: ArraySpec, pooled_strides: Shape) -> None:
        self._search, self._request, self._cells, self._pooled_strides = search, request, cells, pooled_strides
        shape, self._dims, axes = request.fit(cells.shape)
        self._size = ELEMENTS[cells.element].kind.size
        self._winner_size = {Winners.NONE: 0, Winners.TAPS: 1, Winners.INDICES: 8}[request.winners]
        # The copy has the result's memory order, but the pooled axes keep their own, and only channels follow them.
        others = [dim for dim in memory_order(pooled_strides) if dim not in self._dims]
        channels = [dim for dim in others if pooled_strides[dim] == 1 and shape[dim] > 1]
        self._order = (*(dim for dim in others if dim not in channels), *self._dims, *channels)
        every_axis: dict[int, AnyAxis] = {dim: Axis(size, size) for dim, size in enumerate(shape)}
        every_axis.update(zip(self._dims, axes, strict=True))
        windows_per_cell = math.prod(axis.size / axis.length for axis in axes)
        cell_bytes = self._size + windows_per_cell * (self._size + self._winner_size)
        threads = search.threads.count_for(Demand(MOST_THREADS, MOST_THREADS))
        self._ranges = self._cut(every_axis, int(search.tuning.piece_bytes * threads / cell_bytes))
        self._plans = functools.cache(self._plan_piece)
        # Only the pieces at the ends differ from the others.
        sample = self._plans(tuple(ranges[len(ranges) // 2].axis for ranges in self._ranges))
        steps = sample.copy_in, sample.pool, *sample.copies_out
        self.piece_bytes = sample.cells * self._size
        self.kernels = tuple(kernel for step in steps for kernel in step.kernels)
        pieces = math.prod(axis.size for axis in every_axis.values()) / sample.windows
        self.cost = pieces * (sum(step.cost for step in steps) + search.tuning.piece_cost)

    def _cut(self, axes: dict[int, AnyAxis], most_cells: int) -> list[list[WindowRange]]:
        """For each dimension, its ranges. The outermost are cut first, and a range is much longer than its overlap."""
        ranges = {dim: [WindowRange(0, 0, axis)] for dim, axis in axes.items()}
        cells = math.prod(axis.length for axis in axes.values())
        for dim in self._order[: self._order.index(self._dims[-1]) + 1]:
            if cells > 2 * most_cells and isinstance(axis := axes[dim], Axis):
                windows = max(axis.size * most_cells // cells, ceil_div(8 * (axis.span - 1), axis.stride), 1)
                ranges[dim] = [WindowRange.of(axis, first, windows) for first in range(0, axis.size, windows)]
                cells = cells * min(windows, axis.size) // axis.size
        return list(ranges.values())

    def _plan_piece(self, axes: tuple[AnyAxis, ...]) -> PiecePlans:
        shape, pooled_shape = tuple(axis.length for axis in axes), tuple(axis.size for axis in axes)
        piece = ArraySpec(self._cells.element, shape, dense_strides(shape, self._order))
        request = self._request._replace(window=Placed(tuple(axes[dim] for dim in self._dims)))
        dense = dense_strides(pooled_shape, self._order)
        is_in_place = all(
            size == 1 or a == b for size, a, b in zip(pooled_shape, dense, self._pooled_strides, strict=True)
        )
        sizes = [] if is_in_place else [size for size in (self._size, self._winner_size) if size]
        return PiecePlans(
            self._copy(self._size, shape, self._cells.strides, piece.strides),
            cheapest(self._search.in_place(request, piece, dense), self._search.tuning),
            tuple(self._copy(size, pooled_shape, dense, self._pooled_strides) for size in sizes),
            math.prod(shape),
            math.prod(pooled_shape),
        )

    def _copy(self, size: int, shape: Shape, source: Shape, target: Shape) -> CostedPlan:
        return self._search.plan(copy(size, shape, source, target, self._search.vector_bits, self._search.tuning))

    def run(self, source: int, target: int, winners: int) -> bool:
        piece = results = Scratch(0)
        for ranges in itertools.product(*self._ranges):
            plans = self._plans(tuple(each.axis for each in ranges))
            cell = sum(each.cell * stride for each, stride in zip(ranges, self._cells.strides, strict=True))
            window = sum(each.window * stride for each, stride in zip(ranges, self._pooled_strides, strict=True))
            places = targets = target + window * self._size, winners + window * self._winner_size
            piece = piece.at_least(plans.cells * self._size)
            if plans.copies_out:
                results = results.at_least(plans.windows * (self._size + self._winner_size))
                places = results.address + plans.windows * self._winner_size, results.address
            plans.copy_in.run(source + cell * self._size, piece.address, 0)
            plans.pool.run(piece.address, *places)
            if self._request.winners is Winners.INDICES:
                self._count_in_whole_plane(places[1], plans.windows, ranges)
            for copy_out, place, where in zip(plans.copies_out, places, targets, strict=False):
                copy_out.run(place, where, 0)
        return True

    def _count_in_whole_plane(self, address: int, count: int, ranges: tuple[WindowRange, ...]) -> None:
        """Rewrite the indices at this address, which count the cells of a piece."""
        indices = np.ctypeslib.as_array((ctypes.c_int64 * count).from_address(address))
        has_winner, step = indices >= 0 if self._request.nodata else True, 1
        for dim in reversed(self._dims):
            _, first, axis = ranges[dim]
            if dim != self._dims[0] and (left_out := self._cells.shape[dim] - axis.length):
                np.add(indices, indices // (step * axis.length) * (step * left_out), out=indices, where=has_winner)
            if first:
                np.add(indices, first * step, out=indices, where=has_winner)
            step *= self._cells.shape[dim]
