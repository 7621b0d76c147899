"""The costs that a steady loop hides: importing, compiling for new problems, and the call itself."""

from __future__ import annotations

import statistics
import subprocess
import sys
from collections.abc import Callable
from random import Random

import psutil

import maxpool
from maxpool._bench.calls import maxpool_on_numpy
from maxpool._bench.problem import Problem
from maxpool._bench.report import duration, markdown, megabytes, times
from maxpool._bench.timing import race, time_calls, using_threads
from maxpool._bench.workloads import Workload
from maxpool._cpu import vector_bits

from .draws import small_problem
from .section import PATCHED, Finding, Options, in_fresh_process, patched_if_named

FRESH_RUNS = 3
SMALL_PROBLEMS = 3000
# In seconds: longer than a small problem can take unless it compiles.
SLOW_CALL = 0.015
EARLY_CALLS = 5
REPEATED = (
    Workload("small", (2, 16, 32, 32), (3,), (2,), (1,)),
    Workload("large", (32, 64, 112, 112), (3,), (2,), (1,)),
)
FIRST_CALL = """
import sys, time, numpy
input = numpy.ones((1, 64, 112, 112), numpy.float32)
start = time.perf_counter()
import maxpool
maxpool._cpu.limit_vector_bits(int(sys.argv[1]))
maxpool.max_pool2d(input, 3, 2, 1)
print(time.perf_counter() - start, "torch" in sys.modules)
"""


def first_use(options: Options) -> list[Finding]:
    """import and first call"""
    runs = range(max(round(FRESH_RUNS * options.effort), 1))
    first_calls, imported_torch = zip(*(_import_and_call() for _ in runs), strict=True)
    summary = (
        f"With NumPy loaded, `import maxpool` and the first call take {duration(statistics.median(first_calls))}, "
        f"by the median of {len(runs)} fresh processes. "
        f"The first call {'imports' if any(imported_torch) else 'does not import'} torch."
    )
    return [Finding("Start-up: 1 thread", summary)]


def warm_call(options: Options) -> list[Finding]:
    """a tiny call over stock torch's: on a NumPy array, on a tensor, and under patch()"""
    import torch

    tensor, functional = torch.rand(2, 3, 6, 6), torch.nn.functional
    array = tensor.numpy()
    calls: dict[str, Callable[[], object]] = {
        "stock torch": lambda: functional.max_pool2d(tensor, 2),
        "NumPy array": lambda: maxpool.max_pool2d(array, 2),
        "tensor": lambda: maxpool.max_pool2d(tensor, 2),
        PATCHED: lambda: functional.max_pool2d(tensor, 2),
    }
    with using_threads(1):
        timings = race(calls, options.effort, context=patched_if_named)
    rows = [(name, duration(seconds), times(seconds / timings["stock torch"])) for name, seconds in timings.items()]
    return [Finding("A warm call on 2x3x6x6, k2: 1 thread", markdown(["call", "time", "/ stock torch"], rows))]


def variety(options: Options) -> list[Finding]:
    """3,000 small problems, each with a random shape, type, layout and window"""
    random, process = Random(options.seed), psutil.Process()
    workloads = [small_problem(random) for _ in range(max(round(SMALL_PROBLEMS * min(options.effort, 1)), 1))]
    before = process.memory_info().rss
    with using_threads(1):
        seconds = [time_calls(maxpool_on_numpy(Problem(workload)).call) for workload in workloads]
    rows = [
        (f"calls over {SLOW_CALL * 1e3:.0f} ms", f"{statistics.fmean(call > SLOW_CALL for call in seconds):.1%}"),
        ("the median call", duration(statistics.median(seconds))),
        ("all calls", duration(sum(seconds))),
        ("growth of the process's resident memory", megabytes(process.memory_info().rss - before)),
    ]
    title = f"{len(workloads):,} small problems, seed {options.seed}: 1 thread, NumPy arrays"
    return [Finding(title, markdown(["what", "maxpool"], rows))]


def repeated(options: Options) -> list[Finding]:
    """the first five calls of a small and a large problem, and their steady time"""
    rows = [
        (each.describe_input(), each.describe_window(), *map(duration, in_fresh_process(_repeat, each, options.effort)))
        for each in REPEATED
    ]
    header = ["input", "window", *(f"call {number + 1}" for number in range(EARLY_CALLS)), "steady"]
    return [Finding("A repeated problem: 1 thread, NumPy arrays", markdown(header, rows, text_columns=2))]


def _import_and_call() -> tuple[float, bool]:
    """The seconds that it took in a fresh process, and whether it imported torch."""
    command = [sys.executable, "-c", FIRST_CALL, str(vector_bits())]
    seconds, imported_torch = subprocess.check_output(command, text=True).split()
    return float(seconds), imported_torch == "True"


def _repeat(workload: Workload, effort: float) -> list[float]:
    """The seconds of each early call, and then of a steady one."""
    call = maxpool_on_numpy(Problem(workload)).call
    with using_threads(1):
        maxpool.max_pool1d([1, 2], 2)  # so that the library's own start-up does not count
        return [*(time_calls(call) for _ in range(EARLY_CALLS)), *race({"steady": call}, effort / 2).values()]
