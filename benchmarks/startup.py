"""The costs that a steady loop hides: importing, compiling for new sizes, the call itself, and scratch memory."""

from __future__ import annotations

import random
import statistics
import subprocess
import sys
import tracemalloc
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from functools import partial

import maxpool
from maxpool._bench.calls import bind
from maxpool._bench.problem import Array, Problem
from maxpool._bench.report import figure, markdown
from maxpool._bench.timing import race, time_calls, using_threads
from maxpool._bench.workloads import Workload

from .section import Options, Target, in_fresh_process, show, target

FRESH_RUNS = 3
NEW_SIZES = 150
FIRST_CALL = """
import sys, time, numpy
input = numpy.ones((1, 64, 112, 112), numpy.float32)
start = time.perf_counter()
import maxpool
maxpool.max_pool2d(input, 3, 2, 1)
print(time.perf_counter() - start, "torch" in sys.modules)
"""


def startup(options: Options) -> list[Target]:
    """import and first call, 150 new sizes, and a tiny call"""
    runs = range(max(round(FRESH_RUNS * options.effort), 1))
    first_calls, imported_torch = zip(*(first_call() for _ in runs), strict=True)
    first = statistics.median(first_calls)
    new_sizes = [in_fresh_process(_time_new_sizes) for _ in runs]
    ours, theirs = (statistics.median(sum(run[side]) for run in new_sizes) for side in (0, 1))
    our_slowest, their_slowest = (statistics.median(max(run[side]) for run in new_sizes) for side in (0, 1))
    our_tiny, their_tiny = _time_tiny_call(options.effort)
    rows = [
        ("`import maxpool` and the first call, NumPy already loaded", _duration(first), "-"),
        (f"{NEW_SIZES} tensors 1x16xHxW, each size new, k2, compiling included", _duration(ours), _duration(theirs)),
        ("the slowest of those calls", _duration(our_slowest), _duration(their_slowest)),
        ("a 5x5 tensor, k3 ceil, repeated", _duration(our_tiny), _duration(their_tiny)),
    ]
    show(
        "Start-up and small calls: 1 thread",
        markdown(["what", "maxpool", "torch"], rows),
        f"The first three are medians over fresh processes ({len(runs)} of them).",
    )
    return [
        target("import and first call", first, "at most", 0.5, _duration),
        Target(
            "import and first call: imports torch",
            "no",
            "yes" if any(imported_torch) else "no",
            not any(imported_torch),
        ),
        target(f"{NEW_SIZES} new sizes: lead over torch", theirs / ours, "at least", 3),
        target(f"{NEW_SIZES} new sizes: slowest call", our_slowest, "at most", 0.15, _duration),
        target("5x5 tensor: time over torch's", our_tiny / their_tiny, "at most", 3),
    ]


def scratch(options: Options) -> list[Target]:
    """memory beyond the result, as the window and the plane grow"""
    rows, growth = [], []
    with using_threads(1):
        for channels_last in (False, True):
            for kernel, stride in ((2, 2), (3, 1), (9, 1), (49, 1)):
                low = Workload(
                    "", (1, 16, 200, 1000), (kernel,), (stride,), ((kernel - 1) // 2,), channels_last=channels_last
                )
                high = low._replace(shape=(1, 16, 2000, 1000))
                less, more = (
                    scratch_bytes(partial(bind(maxpool, each), *Problem(each).inputs)) for each in (low, high)
                )
                row_bytes = 1000 * low.element_bytes * (16 if channels_last else 1)
                kilobytes = (figure(count / 1e3) for count in (less, more))
                rows.append((low.describe_input(), low.describe_window(), *kilobytes, f"{more / row_bytes:.1f}"))
                growth.append(max(more - less, 0) / row_bytes)
    header = ["input", "window", "kB", "kB at ten times the height", "in input rows"]
    show("Memory beyond the result: 1 thread, NumPy arrays", markdown(header, rows, text_columns=2))
    return [target("scratch memory added by ten times the height", max(growth), "at most", 1, "{:.1f} rows".format)]


def first_call() -> tuple[float, bool]:
    """The seconds that it took in a fresh process, and whether it imported torch."""
    seconds, imported_torch = subprocess.check_output([sys.executable, "-c", FIRST_CALL], text=True).split()
    return float(seconds), imported_torch == "True"


def scratch_bytes(call: Callable[[], Array]) -> int:
    """The most that a call allocates beyond its result. It runs on a new thread, which has no scratch to reuse."""

    def trace() -> int:
        tracemalloc.start()
        try:
            result = call()
            return tracemalloc.get_traced_memory()[1] - result.nbytes
        finally:
            tracemalloc.stop()

    call()  # compiles
    with ThreadPoolExecutor(1) as executor:
        return executor.submit(trace).result()


def _time_new_sizes() -> tuple[list[float], list[float]]:
    """Each call's seconds, for maxpool and for torch."""
    import torch

    generator = random.Random(0)
    heights, widths = (generator.sample(range(100, 401), NEW_SIZES) for _ in range(2))
    ours: list[float] = []
    theirs: list[float] = []
    sides: list[tuple[Callable[..., object], list[float]]] = [
        (maxpool.max_pool2d, ours),
        (torch.nn.functional.max_pool2d, theirs),
    ]
    with using_threads(1):
        for height, width in zip(heights, widths, strict=True):
            input = torch.rand(1, 16, height, width)
            for pool, seconds in sides:
                seconds.append(time_calls(partial(pool, input, 2)))
            sides.reverse()  # each goes first as often as the other
    return ours, theirs


def _time_tiny_call(seconds: float) -> tuple[float, float]:
    import torch

    input = torch.rand(1, 1, 5, 5)
    calls: dict[str, Callable[[], object]] = {
        "ours": partial(maxpool.max_pool2d, input, 3, ceil_mode=True),
        "theirs": partial(torch.nn.functional.max_pool2d, input, 3, ceil_mode=True),
    }
    with using_threads(1):
        timings = race(calls, seconds)
    return timings["ours"], timings["theirs"]


def _duration(seconds: float) -> str:
    return f"{figure(seconds * 1e3)} ms" if seconds >= 1e-3 else f"{figure(seconds * 1e6)} us"
