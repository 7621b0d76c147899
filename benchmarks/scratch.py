"""The memory that a call takes beyond its result."""

from __future__ import annotations

import tracemalloc
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from functools import partial

import maxpool
from maxpool._bench.calls import as_tuple, bind
from maxpool._bench.problem import Problem
from maxpool._bench.report import figure, markdown
from maxpool._bench.timing import using_threads
from maxpool._bench.workloads import Workload

from .section import Finding, Options

# A problem may get its own kernel only once it has been repeated, and compiling allocates too.
COMPILING_CALLS = 3


def scratch(options: Options) -> list[Finding]:
    """memory beyond the result, as the window and the plane grow"""
    rows = []
    with using_threads(1):
        for channels_last in (False, True):
            for kernel_size, stride in ((2, 2), (3, 1), (9, 1), (49, 1)):
                low = Workload(
                    "",
                    (1, 16, 200, 1000),
                    (kernel_size,),
                    (stride,),
                    ((kernel_size - 1) // 2,),
                    channels_last=channels_last,
                )
                high = low._replace(shape=(1, 16, 2000, 1000))
                less, more = (
                    scratch_bytes(partial(bind(maxpool, each), *Problem(each).inputs)) for each in (low, high)
                )
                row_bytes = 1000 * low.element_bytes * (16 if channels_last else 1)
                kilobytes = (figure(count / 1e3) for count in (less, more))
                rows.append((low.describe_input(), low.describe_window(), *kilobytes, f"{more / row_bytes:.1f}"))
    header = ["input", "window", "kB", "kB at ten times the height", "in input rows"]
    return [Finding("Memory beyond the result: 1 thread, NumPy arrays", markdown(header, rows, text_columns=2))]


def scratch_bytes(call: Callable[[], object]) -> int:
    """The most that a call allocates beyond its results. It runs on a new thread, which has no scratch to reuse."""

    def trace() -> int:
        tracemalloc.start()
        try:
            result_bytes: int = sum(array.nbytes for array in as_tuple(call()))
            return tracemalloc.get_traced_memory()[1] - result_bytes
        finally:
            tracemalloc.stop()

    for _ in range(COMPILING_CALLS):
        call()
    with ThreadPoolExecutor(1) as executor:
        return executor.submit(trace).result()
