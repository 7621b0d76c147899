"""How the time depends on the data: NaNs, the zeros after a ReLU, ten times the cells, and more than memory holds."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial

import numpy as np

import maxpool
from maxpool._bench import workloads
from maxpool._bench.calls import bind
from maxpool._bench.problem import Array, Problem
from maxpool._bench.report import figure, markdown, megabytes, times
from maxpool._bench.timing import race, using_threads
from maxpool._bench.workloads import Workload

from .scratch import scratch_bytes
from .section import Finding, Options

SECONDS_PER_ROW = 0.4
NAN_SHARE = 0.1
CONTENT_ROWS = (
    *("lenet", "cifar", "resnet-b1", "vgg-first", "vgg-last", "inception", "sppf", "centernet"),
    *("resnet-b1-cl", "lenet-cl", "spp13", "keypoints", "mask49", "resnet-f16", "raster-f64"),
)
# About 200 MB each, so that both sizes are well beyond the cache. Each grows tenfold along the axis given with it.
GROWING = (
    (Workload("more planes", (64, 64, 112, 112), (3,), (2,), (1,)), 0),
    (Workload("more images", (64, 64, 112, 112), (3,), (2,), (1,), channels_last=True), 0),
    (Workload("a taller plane", (1, 1, 8000, 6000), (2,), (2,)), 2),
)


def content(options: Options) -> list[Finding]:
    """input with NaNs, and with half zeros as after a ReLU"""
    with_nan, with_zeros, rows = {}, {}, []
    with using_threads(1):
        for workload in workloads.select(CONTENT_ROWS):
            seconds, name = _race_contents(workload, SECONDS_PER_ROW * options.effort), workload.name
            with_nan[name], with_zeros[name] = seconds["nan"] / seconds["random"], seconds["relu"] / seconds["random"]
            rows.append((name, figure(seconds["random"] * 1e3), times(with_nan[name]), times(with_zeros[name])))
    summary = (
        f"The most time over random input's: {_highest(with_nan)} with NaNs, and {_highest(with_zeros)} with zeros."
    )
    table = markdown(["row", "random ms", "10% NaN", "half zeros"], rows)
    return [Finding("NaNs and zeros: 1 thread, NumPy arrays", summary, table)]


def growth(options: Options) -> list[Finding]:
    """ten times the cells, both sizes beyond the cache (needs 3 GB)"""
    rows = []
    with using_threads(1):
        for workload, axis in GROWING:
            (small,) = Problem(workload).inputs
            pool = bind(maxpool, workload)
            calls = {"small": partial(pool, small), "large": partial(pool, np.concatenate([small] * 10, axis))}
            seconds = race(calls, 3 * options.effort)
            scratch = [megabytes(scratch_bytes(call)) for call in calls.values()]
            described = (workload.name, workload.describe_input(), workload.describe_window())
            milliseconds = [figure(time * 1e3) for time in seconds.values()]
            rows.append((*described, *milliseconds, times(seconds["large"] / seconds["small"]), *scratch))
            del calls
    header = ["growth", "input", "window", "ms", "tenfold ms", "ratio", "scratch", "tenfold scratch"]
    return [Finding("Ten times the cells: 1 thread, NumPy arrays", markdown(header, rows, text_columns=3))]


def zarr(options: Options) -> list[Finding]:
    """a Zarr array larger than the memory of Dask's workers (needs 8 GB of disk)"""
    from .larger_than_memory import compare

    return [Finding("Larger than memory", compare())]


def variants(random: Array) -> dict[str, Array]:
    holes = np.random.default_rng(2).random(random.shape, np.float32) < NAN_SHARE
    with_nan = random.copy(order="K")
    with_nan[holes] = np.nan
    return {"random": random.copy(order="K"), "nan": with_nan, "relu": np.maximum(random, 0)}


def _highest(ratios: dict[str, float]) -> str:
    name = max(ratios, key=ratios.__getitem__)
    return f"{times(ratios[name])} ({name})"


def _race_contents(workload: Workload, seconds: float) -> dict[str, float]:
    """Every content takes its turn in one array, since where an array lies in memory can change its speed by 10%."""
    (cells,) = Problem(workload).inputs
    contents = variants(cells)
    call = partial(bind(maxpool, workload), cells)
    call()  # compiles

    @contextmanager
    def holding(name: str) -> Iterator[None]:
        cells[...] = contents[name]
        yield

    return race(dict.fromkeys(contents, call), seconds, context=holding)
