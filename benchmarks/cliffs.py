"""Pairs of problems that should take about as long, since they differ only a little."""

from __future__ import annotations

import math
from collections.abc import Callable
from functools import partial
from types import ModuleType
from typing import Any, NamedTuple

import numpy as np

import maxpool
from maxpool._bench.problem import Array
from maxpool._bench.report import duration, markdown, times
from maxpool._bench.timing import race, using_threads

from . import earlier
from .section import Finding, Options

SECONDS_PER_ROW = 0.3


class Call(NamedTuple):
    function: str
    shape: tuple[int, ...]
    sizes: tuple[Any, ...]
    dtype: str = "float32"
    axes: tuple[int, ...] | None = None
    order: tuple[int, ...] | None = None
    """Of the axes in memory."""
    has_nan: bool = False

    def cells(self) -> Array:
        order = self.order or range(len(self.shape))
        cells = np.random.default_rng(0).uniform(0, 100, [self.shape[dim] for dim in order]).astype(self.dtype)
        if self.has_nan:
            cells.flat[cells.size * 3 // 5] = math.nan
        return cells.transpose(np.argsort(order))

    def on(self, library: ModuleType) -> Callable[[], object]:
        if library is np:
            return partial(self.cells().max, self.axes)
        axes = self.axes or tuple(range(-int(self.function[-2]), 0))
        return partial(getattr(library, self.function), self.cells(), *self.sizes, axes=axes)


class Pair(NamedTuple):
    title: str
    call: Call
    neighbour: Call | None
    """None for NumPy's `max` over the same axes."""


def _beside(title: str, call: Call, **change: Any) -> Pair:
    return Pair(title, call, call._replace(**change))


def _stack(planes: int, side: int, dtype: str = "float32") -> Pair:
    call = Call("max_pool1d", (planes, side, side), (planes,), dtype, axes=(0,))
    return Pair(f"{planes}x{side}x{side} {dtype}, the first axis pooled whole; NumPy's max", call, None)


PAIRS = (
    _beside(
        "one NaN in 1x16x60101, k16 s11; none",
        Call("max_pool1d", (1, 16, 60101), (16, 11), has_nan=True),
        has_nan=False,
    ),
    _beside("one NaN in 1000x1000, k10; none", Call("max_pool2d", (1000, 1000), (10,), has_nan=True), has_nan=False),
    _beside(
        "one NaN in 8x64x112x112, k3 s2; none",
        Call("max_pool2d", (8, 64, 112, 112), (3, 2, 1), has_nan=True),
        has_nan=False,
    ),
    _stack(30, 500),
    _stack(365, 180),
    _stack(100, 512, "uint16"),
    Pair(
        "2000x3000, the last axis pooled whole; NumPy's max", Call("max_pool1d", (2000, 3000), (3000,), axes=(1,)), None
    ),
    _beside("stereo int16, k512; mono", Call("max_pool1d", (2_000_000, 2), (512,), "int16", (0,)), shape=(4_000_000,)),
    _beside("1000x1000, adaptive 499; 500", Call("adaptive_max_pool2d", (1000, 1000), (499,)), sizes=(500,)),
    _beside(
        "float64 710x1x13x8x3, k2 s1x3x1; a last axis of 24",
        Call("max_pool3d", (710, 1, 13, 8, 3), (2, (1, 3, 1)), "float64"),
        shape=(90, 1, 13, 8, 24),
    ),
    _beside(
        "channels-last float16 90x3x48x30, k16x30; planar",
        Call("max_pool2d", (90, 3, 48, 30), ((16, 30),), "float16", order=(0, 2, 3, 1)),
        order=None,
    ),
    _beside(
        "transposed uint8 10x64x17x17, k17; planar",
        Call("max_pool2d", (10, 64, 17, 17), (17,), "uint8", order=(0, 1, 3, 2)),
        order=None,
    ),
)


def cliffs(options: Options) -> list[Finding]:
    """one NaN, a whole axis, and problems beside a neighbouring size, layout or number of channels"""
    libraries, rows = [maxpool, *filter(None, [earlier.load(options.earlier)])], []
    for title, call, neighbour in PAIRS:
        calls = {}
        for library in libraries:
            calls[library, True] = call.on(library)
            calls[library, False] = neighbour.on(library) if neighbour else call.on(np)
        with using_threads(1):
            seconds = race(calls, SECONDS_PER_ROW * options.effort * len(libraries))
        bytes_ratio = math.prod(call.shape) / math.prod((neighbour or call).shape)
        ratios = (seconds[library, True] / seconds[library, False] / bytes_ratio for library in libraries)
        rows.append((title, duration(seconds[maxpool, True]), *map(times, ratios)))
    header = ["problem; its neighbour", "time", "/ neighbour, for each byte", "earlier"][: 2 + len(libraries)]
    return [Finding("Neighbouring problems: 1 thread, NumPy arrays", markdown(header, rows))]
