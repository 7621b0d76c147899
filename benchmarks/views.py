"""Pooling a strided view where it lies, beside copying it first."""

from __future__ import annotations

from collections.abc import Callable
from functools import partial
from itertools import product
from statistics import geometric_mean
from typing import Any, NamedTuple

import numpy as np

import maxpool
from maxpool._bench.problem import Array
from maxpool._bench.report import figure, markdown, times
from maxpool._bench.timing import race, using_threads
from maxpool._core.errors import by

from .scratch import scratch_bytes
from .section import WORST_SHOWN, Finding, Options, paragraphs

SECONDS_PER_ROW = 0.15
KERNELS_AND_STRIDES = ((2, 2), (3, 1), (15, 1))
HEADER = ("view", "input", "window", "maxpool ms", "copied first ms", "/ copied first", "scratch kB")


class Row(NamedTuple):
    over_copying: float
    scratch_bytes: int
    cells: tuple[str, ...]


def views(options: Options) -> list[Finding]:
    """strided views over the time of copying them first, and their scratch memory"""
    with using_threads(1):
        rows = [
            _measure(name, view, *window, with_indices, SECONDS_PER_ROW * options.effort)
            for (name, view), window, with_indices in product(_views().items(), KERNELS_AND_STRIDES, (False, True))
        ]
    ratios = [row.over_copying for row in rows]
    summary = paragraphs(
        f"Time over that of copying first, the copy included: {times(geometric_mean(ratios))} by geometric mean, "
        f"and {times(max(ratios))} at most. The most scratch memory is "
        f"{figure(max(row.scratch_bytes for row in rows) / 1e3)} kB. The slowest:",
        _table(sorted(rows, reverse=True)[:WORST_SHOWN]),
    )
    return [Finding("Views: 1 thread, NumPy arrays", summary, _table(rows))]


def _views() -> dict[str, Array]:
    random = np.random.default_rng(0)
    photo = random.integers(256, size=(1080, 1920, 3), dtype=np.uint8)
    image = random.standard_normal((1080, 1920), np.float32)
    table = random.standard_normal((500_000, 8))
    return {
        "one colour": photo[..., 1],
        "colours reversed": photo[..., ::-1],
        "mirrored": image[:, ::-1],
        "rotated": np.rot90(image),
        "thinned": image[::2, ::2],
        "a column": table[:, 3],
    }


def _measure(name: str, view: Array, kernel_size: int, stride: int, with_indices: bool, seconds: float) -> Row:
    function: Callable[..., Any] = maxpool.max_pool1d if view.ndim == 1 else maxpool.max_pool2d
    pool = partial(
        function,
        kernel_size=kernel_size,
        stride=stride,
        padding=(kernel_size - 1) // 2,
        return_indices=with_indices,
        channel_axis=-1 if view.ndim == 3 else None,
    )
    calls = {"direct": lambda: pool(view), "copied": lambda: pool(np.ascontiguousarray(view))}
    direct, copied = race(calls, seconds).values()
    scratch = scratch_bytes(calls["direct"])
    described = (name, f"{by(view.shape)} {view.dtype}", f"k{kernel_size} s{stride}" + " with indices" * with_indices)
    figures = (figure(direct * 1e3), figure(copied * 1e3), times(direct / copied), figure(scratch / 1e3))
    return Row(direct / copied, scratch, (*described, *figures))


def _table(rows: list[Row]) -> str:
    return markdown(HEADER, [row.cells for row in rows], text_columns=3)
