"""The wait for kernels when a process first trains on a problem."""

from __future__ import annotations

import math

from maxpool._bench.calls import maxpool_on_tensors
from maxpool._bench.peers import TORCH
from maxpool._bench.problem import Problem
from maxpool._bench.report import duration, figure, markdown
from maxpool._bench.timing import time_calls, using_threads
from maxpool._bench.workloads import Mode, Operation, Workload

from .section import Finding, Options, in_fresh_process

# Compiling may be put off until a problem is repeated.
CALLS = 5
UNEVEN_BINS = Workload("", (8, 256, 27, 27), (7,), (1,), dtype="bfloat16", operation=Operation.ADAPTIVE)
RESNET = Workload("", (8, 64, 56, 56), (3,), (2,), (1,))
WITHOUT_NAN = (
    RESNET,
    RESNET._replace(channels_last=True, dtype="float16"),
    Workload("", (1, 256, 20, 20), (13,), (1,), (6,)),
    Workload("", (4, 20, 75, 91), (5,), (3,), (2,), (2,), ceil_mode=True, dtype="float64"),
    Workload("", (32, 64, 1000), (3,), (1,), (1,), channels_last=True),
    Workload("", (1, 8, 32, 48, 48), (3,), (2,), (1,), dtype="bfloat16"),
    UNEVEN_BINS,
)
WITH_NAN = (RESNET, UNEVEN_BINS)


def first_calls(options: Options) -> list[Finding]:
    """the first call of a problem with backward, each in a fresh process"""
    cases = [(workload, False) for workload in WITHOUT_NAN] + [(workload, True) for workload in WITH_NAN]
    rows, firsts, laters = [], [], []
    for workload, with_nan in cases:
        first, *later = in_fresh_process(_time_calls, workload, with_nan)
        firsts.append(first)
        laters += later
        milliseconds = (figure(seconds * 1e3) for seconds in (first, max(later), min(later)))
        rows.append((workload.describe_input() + " with NaN" * with_nan, workload.describe_window(), *milliseconds))
    header = ["input", "window", "first ms", "slowest later ms", "fastest later ms"]
    summary = (
        f"The slowest first call takes {duration(max(firsts))}, "
        f"and the slowest of the next {CALLS - 1} takes {duration(max(laters))}."
    )
    title = "First calls: forward with backward, 1 thread, tensors"
    return [Finding(title, summary, markdown(header, rows, text_columns=2))]


def _time_calls(workload: Workload, with_nan: bool) -> list[float]:
    problem = Problem(workload, Mode.TRAINING)
    if with_nan:
        problem.tensor(problem.inputs[0])[..., ::5, ::5] = math.nan
    (stock,) = TORCH.set_up(problem)
    with using_threads(1):
        stock.call()  # so that torch's own start-up does not count
        call = maxpool_on_tensors(problem).call
        return [time_calls(call) for _ in range(CALLS)]
