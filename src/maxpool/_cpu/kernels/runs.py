"""Pools across rows in scratch memory with plain loads, for a window of any size."""

from __future__ import annotations

import functools
import math
from dataclasses import dataclass
from typing import NamedTuple

from ..._core.geometry import Axis, ceil_div
from ..machine import Index, Pointer, Variable, least, loop, repeat, vector_starts
from ..params import KernelParams
from ..problem import Problem
from .kernel import UNALIGNED, lanes_within
from .order import Order

RADIX = 4
MOST_PLAIN_TAPS = 5


class Rows(NamedTuple):
    """Rows of keys, each from its first window's first tap, and where their results go."""

    keys: Pointer
    pitch: Index
    target: Pointer
    target_step: Index
    height: Index
    windows: Index


@dataclass(frozen=True)
class Runs:
    """Passes replace each cell by the best of the run of 4, 16, 64... taps that starts there, until four cover
    a window. Each is then a load: of a row's cells if the stride is 1, and else of one pixel's channels.
    """

    runs: int
    """How many cover a window. Without passes, each is one tap."""
    is_strided: bool
    lanes: int
    pass_lanes: int
    """0 without passes."""

    @staticmethod
    def of(problem: Problem, columns: Axis, cells: int, pass_lanes: int) -> Runs:
        """For rows of at least so many cells of results."""
        is_strided = columns.stride > 1
        lanes = lanes_within(problem.layout.channels if is_strided else cells, problem.lanes)
        if columns.kernel > MOST_PLAIN_TAPS:
            return Runs(RADIX, is_strided, lanes, pass_lanes)
        return Runs(columns.kernel, is_strided, lanes, 0)

    def instructions(self, problem: Problem, columns: Axis) -> float:
        """For one row."""
        channels = problem.layout.channels
        tap = problem.pick_cost + (1 if channels % self.lanes == 0 else UNALIGNED)
        pixels, cells = (columns.size, channels) if self.is_strided else (1, columns.size * channels)
        last = pixels * (ceil_div(cells, self.lanes) * (self.runs * tap + problem.read_cost + 4) + 3)
        if not self.pass_lanes:
            return last
        vectors = ((columns.size - 1) * columns.stride + columns.span) * channels / self.pass_lanes + 2
        return last + (math.ceil(math.log(columns.kernel, RADIX)) - 1) * vectors * (RADIX * tap + 2)

    def specialise(self, params: KernelParams) -> KernelParams:
        columns = params.columns if self.pass_lanes else params.columns._replace(kernel=self.runs)
        return params._replace(columns=columns if self.is_strided else columns._replace(stride=1))

    def pool(self, order: Order, params: KernelParams, rows: Rows) -> None:
        columns, channels = params.columns, params.channels
        run = self._make_passes(order, params, rows) if self.pass_lanes else 1
        starts = [0, *(least(part * run, columns.kernel - run) for part in range(1, self.runs))]
        for row in loop(0, rows.height):
            keys, target = rows.keys + row * rows.pitch, rows.target + row * rows.target_step
            for pixel in loop(0, rows.windows) if self.is_strided else [0]:
                firsts = [keys + (pixel * columns.stride + start * columns.dilation) * channels for start in starts]
                cells = channels if self.is_strided else rows.windows * channels
                for at in [0] if self.lanes == 1 and self.is_strided else vector_starts(cells, self.lanes):
                    best = functools.reduce(order.better, [(first + at).load(self.lanes) for first in firsts])
                    (target + pixel * channels + at).store(order.cells(best))

    def _make_passes(self, order: Order, params: KernelParams, rows: Rows) -> Index:
        """Over all rows as one. Returns the taps in the longest run."""
        columns, run = params.columns, Variable(1)
        tap_step = columns.dilation * params.channels
        cells = (rows.height - 1) * rows.pitch + ((rows.windows - 1) * columns.stride + columns.span) * params.channels
        for _ in repeat(lambda: run.value * RADIX < columns.kernel):
            firsts = [rows.keys + part * run.value * tap_step for part in range(RADIX)]
            for at in loop(0, cells - (run.value * RADIX - 1) * tap_step, self.pass_lanes):
                parts = [(first + at).load(self.pass_lanes, to_rewrite=first is firsts[0]) for first in firsts]
                (rows.keys + at).store(functools.reduce(order.better, parts))
            run.value *= RADIX
        return run.value
