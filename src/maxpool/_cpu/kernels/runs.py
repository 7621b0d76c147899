"""Pools across rows in scratch memory with plain loads, for a window of any size."""

from __future__ import annotations

import functools
from dataclasses import dataclass
from typing import NamedTuple

from ..ir import Index, Pointer, Variable, loop, minimum, repeat, vector_starts
from .compare import Comparator
from .params import KernelParams

RADIX = 4


class Rows(NamedTuple):
    """Rows of keys, each from its first window's first tap, and where their results go."""

    keys: Pointer
    pitch: Index
    target: Pointer
    target_step: Index
    height: Index
    windows: Index


@dataclass(frozen=True, kw_only=True)
class RunMaxima:
    """Passes replace each cell by the best of the run of 4, 16, 64... taps that starts there, until four cover
    a window. Each is then a load: of a row's cells if the stride is 1, and else of one pixel's channels.
    """

    runs: int
    """How many runs cover a window. Without passes, each is one tap."""
    is_strided: bool
    lanes: int
    pass_lanes: int
    """0 without passes."""

    def specialise(self, params: KernelParams) -> KernelParams:
        columns = params.columns if self.pass_lanes else params.columns._replace(kernel_size=self.runs)
        return params._replace(columns=columns if self.is_strided else columns._replace(stride=1))

    def pool(self, compare: Comparator, params: KernelParams, rows: Rows) -> None:
        columns, channels = params.columns, params.channels
        run = self._make_passes(compare, params, rows) if self.pass_lanes else 1
        starts = [0, *(minimum(part * run, columns.kernel_size - run) for part in range(1, self.runs))]
        for row in loop(0, rows.height):
            keys, target = rows.keys + row * rows.pitch, rows.target + row * rows.target_step
            for pixel in loop(0, rows.windows) if self.is_strided else [0]:
                firsts = [keys + (pixel * columns.stride + start * columns.dilation) * channels for start in starts]
                cells = channels if self.is_strided else rows.windows * channels
                for at in [0] if self.lanes == 1 and self.is_strided else vector_starts(cells, self.lanes):
                    best = functools.reduce(compare.better, [(first + at).load(self.lanes) for first in firsts])
                    (target + pixel * channels + at).store(compare.cells(best))

    def _make_passes(self, compare: Comparator, params: KernelParams, rows: Rows) -> Index:
        """Make the passes over all rows as if they were one. Return the taps in the longest run."""
        columns, run = params.columns, Variable(1)
        tap_step = columns.dilation * params.channels
        cells = (rows.height - 1) * rows.pitch + ((rows.windows - 1) * columns.stride + columns.span) * params.channels
        for _ in repeat(lambda: run.value * RADIX < columns.kernel_size):
            firsts = [rows.keys + part * run.value * tap_step for part in range(RADIX)]
            for at in loop(0, cells - (run.value * RADIX - 1) * tap_step, self.pass_lanes):
                parts = [(first + at).load(self.pass_lanes, to_rewrite=first is firsts[0]) for first in firsts]
                (rows.keys + at).store(functools.reduce(compare.better, parts))
            run.value *= RADIX
        return run.value
