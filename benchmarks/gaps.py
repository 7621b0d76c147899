"""What the minimum and missing cells cost, beside the plain maximum and the calls that people use for them."""

from __future__ import annotations

from collections.abc import Callable
from functools import partial
from statistics import geometric_mean
from typing import NamedTuple

import numpy as np
import xarray
from scipy import ndimage

import maxpool
from maxpool._bench.problem import Array, Problem
from maxpool._bench.report import figure, markdown, times
from maxpool._bench.timing import race, using_threads
from maxpool._bench.workloads import Workload

from .draws import draw
from .scratch import scratch_bytes
from .section import WORST_SHOWN, Finding, Options, paragraphs

SECONDS_PER_ROW, MISSING_SHARE = 0.3, 0.1
MARKERS = {"float32": -9999, "int16": -9999, "uint8": 255}
HEADER = ("input", "window", "maximum ms", "minimum", "nodata", "lead, minimum", "lead, nodata", "more scratch kB")


class Row(NamedTuple):
    """Our times are over the plain maximum's."""

    gappy: float
    minimum: float
    lead: float
    cells: tuple[str, ...]


def gaps(options: Options) -> list[Finding]:
    """the minimum and nodata= over the plain maximum, against xarray's coarsen and SciPy's minimum_filter"""
    findings = []
    for name, peer in (("blocks", "xarray's coarsen"), ("filters", "SciPy's minimum_filter")):
        with using_threads(1):
            drawn = draw(name, options.seed, (options.draws + 1) // 2)
            rows = [_measure(each._replace(ceil_mode=False), SECONDS_PER_ROW * options.effort) for each in drawn]
        gappy, minima, leads, _ = zip(*rows, strict=True)
        summary = paragraphs(
            f"Over the maximum's time, by geometric mean and at most: the minimum {times(geometric_mean(minima))} "
            f"and {times(max(minima))}; with {MISSING_SHARE:.0%} missing, {times(geometric_mean(gappy))} and "
            f"{times(max(gappy))}. The minimum leads {peer} by {times(geometric_mean(leads))}, and by "
            f"{times(min(leads))} at least. The slowest:",
            _table(sorted(rows, reverse=True)[:WORST_SHOWN]),
        )
        findings.append(Finding(f"Minima and missing cells, {name}: 1 thread, NumPy arrays", summary, _table(rows)))
    return findings


def _measure(workload: Workload, seconds: float) -> Row:
    cells, marker = Problem(workload).inputs[0][0, 0], MARKERS[workload.dtype]
    gappy = np.where(np.random.default_rng(0).random(cells.shape) < MISSING_SHARE, cells.dtype.type(marker), cells)
    window = workload.kernel_size[0], workload.stride[0], workload.padding_argument
    ours = {
        "maximum": partial(maxpool.max_pool2d, cells, *window),
        "minimum": partial(maxpool.min_pool2d, cells, *window),
        "nodata": partial(maxpool.max_pool2d, gappy, *window, nodata=marker),
    }
    peers = _peers(workload, cells, gappy, marker)
    for name, call in peers.items():
        if not np.array_equal(call(), ours[name]()):
            raise RuntimeError(f"the peer's {name} differs from ours on {workload}")
    taken, theirs = race(ours, seconds), race(peers, seconds / 3)
    ratios = [taken[name] / taken["maximum"] for name in ("minimum", "nodata")]
    leads = [theirs[name] / taken[name] for name in ("minimum", "nodata")]
    more_scratch = max(scratch_bytes(ours["nodata"]) - scratch_bytes(ours["maximum"]), 0)
    figures = figure(taken["maximum"] * 1e3), *map(times, ratios + leads), f"{more_scratch / 1e3:.0f}"
    return Row(ratios[1], ratios[0], leads[0], (workload.describe_input(), workload.describe_window(), *figures))


def _peers(workload: Workload, cells: Array, gappy: Array, marker: int) -> dict[str, Callable[[], Array]]:
    """Neither knows a no-data value, so their users mask or fill it first."""
    size, lowest = workload.kernel_size[0], -np.inf if cells.dtype.kind == "f" else np.iinfo(cells.dtype).min

    def blocks(array: xarray.DataArray, name: str) -> xarray.DataArray:
        pooled: xarray.DataArray = getattr(array.coarsen(dim_0=size, dim_1=size, boundary="trim"), name)()
        return pooled

    if workload.stride[0] > 1:
        return {
            "minimum": lambda: blocks(xarray.DataArray(cells), "min").values,
            "nodata": lambda: blocks(xarray.DataArray(gappy).where(gappy != marker), "max").fillna(marker).values,
        }
    return {
        "minimum": partial(ndimage.minimum_filter, cells, size, mode="nearest"),
        "nodata": lambda: ndimage.maximum_filter(np.where(gappy == marker, lowest, gappy), size, mode="nearest"),
    }


def _table(rows: list[Row]) -> str:
    return markdown(HEADER, [row.cells for row in rows], text_columns=2)
