"""Streams of calls in which nearly every size is new, as with sentences, sounds, boxes and crops."""

from __future__ import annotations

import gc
from collections.abc import Callable
from pathlib import Path
from random import Random
from statistics import median
from typing import Any, NamedTuple

import maxpool
from maxpool._bench.calls import bind, on_tensors
from maxpool._bench.problem import Problem
from maxpool._bench.report import duration, markdown, times
from maxpool._bench.timing import time_calls, using_threads
from maxpool._bench.workloads import Mode, Operation, Workload

from . import earlier
from .section import Finding, Options, in_fresh_process

CALLS = 300
FRESH_RUNS = 3


class Stream(NamedTuple):
    title: str
    draw_one: Callable[[Random], Workload]
    mode: Mode = Mode.VALUES


def _sentences(random: Random) -> Workload:
    words = random.randint(10, 400)
    return Workload("", (32, 100, words), (words,), (words,))


def _images(
    channels: int, least: int, most: int, kernel_size: int, stride: int, **more: Any
) -> Callable[[Random], Workload]:
    return lambda random: Workload(
        "", (1, channels, random.randint(least, most), random.randint(least, most)), (kernel_size,), (stride,), **more
    )


STREAMS = (
    Stream("sentences 32x100xN, N from 10 to 400, pooled whole, with backward", _sentences, Mode.TRAINING),
    Stream("planar crops 1x64, sides of 8 to 60, k2", _images(64, 8, 60, 2, 2)),
    Stream("channels-last maps 1x64, sides of 20 to 100, k3 s2", _images(64, 20, 100, 3, 2, channels_last=True)),
    Stream(
        "channels-last boxes 1x256, sides of 7 to 50, adaptive 7",
        _images(256, 7, 50, 7, 1, channels_last=True, operation=Operation.ADAPTIVE),
    ),
    Stream(
        "sounds 1x64xN, N from 100 to 3000, k2",
        lambda random: Workload("", (1, 64, random.randint(100, 3000)), (2,), (2,)),
    ),
    Stream("planar images 1x16, sides of 100 to 400, k2", _images(16, 100, 400, 2, 2)),
)


def new_sizes(options: Options) -> list[Finding]:
    """streams in which nearly every call has a new size, each in a fresh process and beside torch"""
    calls, runs = max(round(CALLS * min(options.effort, 1)), 2), max(round(FRESH_RUNS * options.effort), 1)
    header = ["stream", "torch, median", "all calls / torch", "later calls / torch"]
    header += [f"earlier: {name}" for name in header[2:] if options.earlier]
    rows = []
    for number, stream in enumerate(STREAMS):
        cells = []
        for source in [None, options.earlier][: 1 + bool(options.earlier)]:
            timings = [in_fresh_process(_time_stream, number, options.seed, calls, source) for _ in range(runs)]
            whole = median(sum(ours) / sum(theirs) for ours, theirs in timings)
            later = median(median(ours[calls // 2 :]) / median(theirs[calls // 2 :]) for ours, theirs in timings)
            cells += [times(whole), times(later)]
        rows.append((stream.title, duration(median(timings[0][1])), *cells))
    note = (
        f"Our time over torch's: for all {calls} calls with their compiles, and by the median of the second half. "
        f"Each figure is the median of {runs} fresh processes."
    )
    return [Finding(f"New sizes, seed {options.seed}: 1 thread, tensors", f"{markdown(header, rows)}\n\n{note}")]


def _time_stream(number: int, seed: int, calls: int, source: Path | None) -> tuple[list[float], list[float]]:
    """Each call's seconds, for maxpool and for torch. The inputs are made beforehand, so none starts in the cache."""
    import torch

    stream, random = STREAMS[number], Random(seed)
    ours: list[float] = []
    theirs: list[float] = []
    problems = [Problem(stream.draw_one(random), stream.mode) for _ in range(calls)]
    sides = [
        ([on_tensors(bind(library, problem.workload), problem).call for problem in problems], seconds)
        for library, seconds in ((earlier.load(source) or maxpool, ours), (torch.nn.functional, theirs))
    ]
    with using_threads(1):
        sides[1][0][-1]()  # Torch's own start-up counts for neither.
        gc.collect()  # Its imports leave a full collection due, which would fall on either side by luck.
        for call in range(calls):
            for functions, seconds in sides:
                seconds.append(time_calls(functions[call]))
            sides.reverse()  # Each goes first as often as the other.
    return ours, theirs
