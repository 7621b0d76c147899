"""Pools a view piece by piece: each is copied into dense rows that fit the cache, which the quick kernels take."""

from __future__ import annotations

import ctypes
import functools
import itertools
import math
from collections.abc import Iterator
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from .._core.call import ArraySpec
from .._core.geometry import AnyAxis, Axis, Placed, Shape, ceil_div, dense_strides
from .._core.request import Request, Winners
from .choice import KernelPlan
from .elements import ELEMENTS
from .kernels.copying import MOST_CHANNELS, Copying
from .layout import Batch, Layout, Pooled, lay_out, memory_order, merged
from .machine import host
from .problem import Problem
from .run import Scratch

if TYPE_CHECKING:
    from .plan import CostedPlan, CpuPlanner

PIECE_BYTES = 1 << 20
"""With its results, for each thread."""
LARGEST_PIECE = 1 << 28
"""A piece holds whole windows, and all of a plane's uneven bins. If that is more than this, nothing is copied."""
PIECE_INSTRUCTIONS = 1 << 15
"""What Python spends on a piece."""


class Run(NamedTuple):
    """Some windows along one dimension: the first of them, their first cell, and their places from that cell on."""

    window: int
    cell: int
    axis: AnyAxis


class Piece(NamedTuple):
    """The plans for pieces of one shape. Results that cannot be written where they belong are copied there."""

    copy_in: CostedPlan
    pool: CostedPlan
    copies_out: tuple[CostedPlan, ...]
    cells: int
    windows: int


def in_pieces(planner: CpuPlanner, request: Request, cells: ArraySpec, pooled_strides: Shape) -> Iterator[CostedPlan]:
    pooling = request.fit(cells.shape)
    if not (lay_out(*pooling, cells.strides, pooled_strides).has_dense_rows or pooling.has_empty_window):
        plan = InPieces(planner, request, cells, pooled_strides)
        if plan.piece_bytes <= LARGEST_PIECE:
            yield plan


class InPieces:
    def __init__(self, planner: CpuPlanner, request: Request, cells: ArraySpec, pooled_strides: Shape) -> None:
        self._planner, self._request, self._cells, self._pooled_strides = planner, request, cells, pooled_strides
        shape, self._dims, axes = request.fit(cells.shape)
        self._size = ELEMENTS[cells.element].kind.size
        self._winner_size = {Winners.NONE: 0, Winners.TAPS: 1, Winners.INDICES: 8}[request.winners]
        # The copy lies like the result, except that the pooled axes come in their own order, with only channels after.
        others = [dim for dim in memory_order(pooled_strides) if dim not in self._dims]
        channels = [dim for dim in others if pooled_strides[dim] == 1 and shape[dim] > 1]
        self._order = (*(dim for dim in others if dim not in channels), *self._dims, *channels)
        self._index_step = math.prod(axis.length for axis in axes[1:])
        every_axis = {dim: Axis(size, size) for dim, size in enumerate(shape)} | dict(
            zip(self._dims, axes, strict=True)
        )
        windows_per_cell = math.prod(axis.size / axis.length for axis in axes)
        cell_bytes = self._size + windows_per_cell * (self._size + self._winner_size)
        self._runs = self._cut(every_axis, int(PIECE_BYTES * max(planner.threads.count_for(2**62), 1) / cell_bytes))
        self._piece = functools.cache(self._plan_piece)
        # Only the pieces at the ends differ from the others.
        sample = self._piece(tuple(runs[len(runs) // 2].axis for runs in self._runs))
        steps = sample.copy_in, sample.pool, *sample.copies_out
        self.piece_bytes = sample.cells * self._size
        share = math.prod(axis.size for axis in every_axis.values()) / sample.windows
        self.instructions = share * (sum(step.instructions for step in steps) + PIECE_INSTRUCTIONS)

    def _cut(self, axes: dict[int, AnyAxis], most_cells: int) -> list[list[Run]]:
        """For each dimension, its runs. The outermost are cut first, and of the pooled ones only the first."""
        runs = {dim: [Run(0, 0, axis)] for dim, axis in axes.items()}
        cells = math.prod(axis.length for axis in axes.values())
        for dim in self._order[: self._order.index(self._dims[0]) + 1]:
            if cells > most_cells and isinstance(axis := axes[dim], Axis):
                windows = max(axis.size * most_cells // cells, ceil_div(8 * (axis.span - 1), axis.stride), 1)
                runs[dim] = [_run(axis, first, windows) for first in range(0, axis.size, windows)]
                cells = cells * windows // axis.size
        return list(runs.values())

    def _plan_piece(self, axes: tuple[AnyAxis, ...]) -> Piece:
        shape, pooled_shape = tuple(axis.length for axis in axes), tuple(axis.size for axis in axes)
        copy = ArraySpec(self._cells.element, shape, dense_strides(shape, self._order))
        request = self._request._replace(window=Placed(tuple(axes[dim] for dim in self._dims)))
        dense = dense_strides(pooled_shape, self._order)
        is_in_place = all(
            size == 1 or a == b for size, a, b in zip(pooled_shape, dense, self._pooled_strides, strict=True)
        )
        sizes = [] if is_in_place else [size for size in (self._size, self._winner_size) if size]
        return Piece(
            self._copy(self._size, shape, self._cells.strides, copy.strides),
            self._planner.forward(request, copy, dense, may_copy=False),
            tuple(self._copy(size, pooled_shape, dense, self._pooled_strides) for size in sizes),
            math.prod(shape),
            math.prod(pooled_shape),
        )

    def _copy(self, size: int, shape: Shape, source: Shape, target: Shape) -> CostedPlan:
        problem = Problem(
            _copy_layout(shape, source, target), ELEMENTS[f"uint{8 * size}"], Winners.NONE, host().vector_bits
        )
        return KernelPlan(problem, [Copying], self._planner.threads)

    def run(self, source: int, target: int, winners: int) -> bool:
        copy = results = Scratch(0)
        for runs in itertools.product(*self._runs):
            piece = self._piece(tuple(run.axis for run in runs))
            cell = sum(run.cell * stride for run, stride in zip(runs, self._cells.strides, strict=True))
            window = sum(run.window * stride for run, stride in zip(runs, self._pooled_strides, strict=True))
            places = targets = target + window * self._size, winners + window * self._winner_size
            copy = copy.at_least(piece.cells * self._size)
            if piece.copies_out:
                results = results.at_least(piece.windows * (self._size + self._winner_size))
                places = results.address + piece.windows * self._winner_size, results.address
            piece.copy_in.run(source + cell * self._size, copy.address, 0)
            piece.pool.run(copy.address, *places)
            if self._request.winners is Winners.INDICES and (above := runs[self._dims[0]].cell):
                indices = np.ctypeslib.as_array((ctypes.c_int64 * piece.windows).from_address(places[1]))
                has_winner = indices >= 0 if self._request.nodata else True
                np.add(indices, above * self._index_step, out=indices, where=has_winner)
            for copy_out, place, where in zip(piece.copies_out, places, targets, strict=False):
                copy_out.run(place, where, 0)
        return True


def _run(axis: Axis, first: int, windows: int) -> Run:
    size = min(windows, axis.size - first)
    start, stop = max(axis.start(first), 0), min(axis.start(first + size - 1) + axis.span, axis.length)
    return Run(first, start, axis._replace(length=stop - start, size=size, before=start - axis.start(first)))


def _copy_layout(shape: Shape, source: Shape, target: Shape) -> Layout:
    """With the target's innermost axes as `Copying` wants them: rows, columns and a few channels in place of depth."""
    dims = merged([Batch(shape[dim], source[dim], target[dim]) for dim in memory_order(target) if shape[dim] > 1])
    one = Batch(1, 0, 1)
    has_channels = len(dims) > 1 and dims[-1].size <= MOST_CHANNELS and dims[-2].pooled_step == dims[-1].size
    channels = dims.pop() if has_channels and dims[-1].pooled_step == 1 else one
    # A target with gaps is written cell by cell.
    columns = dims.pop() if dims and dims[-1].pooled_step == channels.size else one
    rows = dims.pop(min(range(len(dims)), key=lambda at: abs(dims[at].input_step))) if dims else one
    depth, down, across = (Pooled(Axis(each.size, each.size), *each[1:]) for each in (channels, rows, columns))
    return Layout(tuple(dims) or (Batch(1, 0, 0),), depth, down, across, channels=1)
