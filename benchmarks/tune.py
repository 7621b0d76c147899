"""Times each candidate plan beside its predicted cost, and compares the planner's choice with the fastest."""

from __future__ import annotations

import argparse
import dataclasses
import sys
from collections.abc import Sequence
from functools import partial
from statistics import geometric_mean
from typing import Any, NamedTuple

import llvmlite.binding as llvm

from maxpool._bench import workloads
from maxpool._bench.problem import Array, Problem
from maxpool._bench.report import figure, markdown, times
from maxpool._bench.timing import race
from maxpool._bench.workloads import Mode, Operation, Workload
from maxpool._core.call import ArraySpec
from maxpool._core.geometry import MOST_TAPS_IN_A_BYTE, Placed
from maxpool._core.request import Request, Winners
from maxpool._cpu import THIS_THREAD, CpuPlanner, limit_vector_bits
from maxpool._cpu.ir import host
from maxpool._cpu.schedule.plans import CostedPlan
from maxpool._cpu.schedule.tuning import Tuning

from .draws import CLASSES, draw

SECONDS_PER_PLAN = 0.05
HOPELESS = 8
"""Plans that are predicted to take this many times the cheapest are not timed."""


class Timed(NamedTuple):
    plan: CostedPlan
    seconds: float


class Contest(NamedTuple):
    """The plans for one problem, forward or backward, in order of predicted cost. The first is the choice."""

    title: str
    entries: list[Timed]

    @property
    def loss(self) -> float:
        return self.entries[0].seconds / min(entry.seconds for entry in self.entries)

    def table(self) -> str:
        rows = [
            (f"{at}. {names(plan)}", figure(plan.cost / 1e3), figure(seconds * 1e6), f"{plan.cost / seconds / 1e9:.1f}")
            for at, (plan, seconds) in enumerate(self.entries, 1)
        ]
        header = ["plan", "predicted, 1000 instructions", "measured, µs", "instructions / ns"]
        heading = f"### {self.title}: the choice (plan 1) takes {times(self.loss)} the best"
        records = "".join(f"{at}. {describe(plan)}\n" for at, (plan, _) in enumerate(self.entries, 1))
        return f"{heading}\n\n{markdown(header, rows)}\n\n{records}"


def names(plan: CostedPlan) -> str:
    return " then ".join(type(kernel).__name__ for kernel in plan.kernels)


def describe(plan: CostedPlan) -> str:
    return " then ".join(map(str, plan.kernels))


def contests(workload: Workload, mode: Mode, planner: CpuPlanner, effort: float) -> list[Contest]:
    problem, pooling = Problem(workload), workload.pooling
    winners = {Mode.VALUES: Winners.NONE, Mode.INDICES: Winners.INDICES, Mode.TRAINING: Winners.TAPS}[mode]
    if winners is Winners.TAPS and pooling.taps > MOST_TAPS_IN_A_BYTE:
        winners = Winners.INDICES
    request, (input,), values = (
        Request(Placed(pooling.axes), winners),
        problem.inputs,
        problem.empty(pooling.output_shape),
    )
    won = Problem(workload._replace(dtype="int64")).empty(pooling.output_shape)
    title = f"{workload.name} {workload.describe_input()} {workload.describe_window()}".strip()

    def contest(title: str, plans: Sequence[CostedPlan], *arrays: Array) -> Contest:
        plans = sorted(plans, key=lambda plan: plan.cost)
        plans = [plan for plan in plans if plan.cost <= HOPELESS * plans[0].cost]
        calls = dict(enumerate(partial(plan.run, *(array.ctypes.data for array in arrays)) for plan in plans))
        seconds = race(calls, SECONDS_PER_PLAN * effort * len(calls))
        return Contest(title, [*map(Timed, plans, seconds.values())])

    cells = ArraySpec(workload.dtype, workload.shape, _steps(input))
    found = [contest(title, planner.forward_plans(request, cells, _steps(values)), input, values, won)]
    if winners is Winners.TAPS:
        result = problem.empty(workload.shape)
        plans = planner.backward_plans(request, cells._replace(strides=_steps(result)), _steps(values))
        found.append(contest(f"{title}, backward", plans, problem.gradient, result, won))
    return found


def main(words: Sequence[str]) -> None:
    parser = _parser()
    arguments = parser.parse_args(words)
    limit_vector_bits(arguments.vector_bits)
    try:
        planner = CpuPlanner(THIS_THREAD, dataclasses.replace(Tuning(), **dict(map(_setting, arguments.set))))
        rows, mode = _rows(arguments)
    except (ValueError, TypeError) as error:
        parser.error(str(error))
    found = [each for row in rows for each in contests(row, arguments.mode or mode, planner, arguments.effort)]
    found.sort(key=lambda each: -each.loss)
    for contest in found[: arguments.worst]:
        print(contest.table())
        for kernel in contest.entries[0].plan.kernels if arguments.assembly else ():
            print(host().machine().emit_assembly(llvm.parse_assembly(kernel.source(host()))))
    losses, chosen = [each.loss for each in found], [each.entries[0].seconds for each in found]
    print(
        f"Of {len(found)}, the choice takes {times(geometric_mean(losses))} the best plan's time by geometric mean, "
        f"and {times(max(losses))} at most. Its own mean time is {figure(geometric_mean(chosen) * 1e6)} µs."
    )


def _rows(arguments: argparse.Namespace) -> tuple[list[Workload], Mode]:
    name = arguments.problem
    if name in CLASSES:
        return draw(name, arguments.seed, arguments.draws), CLASSES[name].mode
    if not name[0].isdigit():
        return [row for row in workloads.select([name]) if row.operation is not Operation.UNPOOL], Mode.VALUES
    row = Workload(
        "",
        _sizes(name),
        arguments.adaptive or arguments.kernel_size,
        arguments.stride or arguments.kernel_size,
        arguments.padding,
        arguments.dilation,
        channels_last=arguments.channels_last,
        dtype=arguments.dtype,
        operation=Operation.ADAPTIVE if arguments.adaptive else Operation.POOL,
    )
    row.pooling  # noqa: B018  It refuses a window that does not fit.
    return [row], Mode.VALUES


def _parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(prog="python -m benchmarks.tune", description=__doc__)
    parser.epilog = "The options from --kernel-size to --channels-last apply only to a shape."
    add = parser.add_argument
    add(
        "problem", help=f"a shape such as 8x64x56x56, a row or group of `maxpool bench --list`, or {', '.join(CLASSES)}"
    )
    add("-k", "--kernel-size", type=_sizes, default=(2,), help="such as 3 or 3x5 (default: 2)")
    add("-s", "--stride", type=_sizes, help="default: the kernel size")
    add("-p", "--padding", type=_sizes, default=(0,))
    add("-d", "--dilation", type=_sizes, default=(1,))
    add("--adaptive", type=_sizes, metavar="OUTPUT_SIZE")
    add("--dtype", default="float32")
    add("--channels-last", action="store_true")
    add("--mode", type=Mode, choices=list(Mode), help="default: values, but training for backward*")
    add("--seed", type=int, default=0, help="of the random problems (default: 0)")
    add("--draws", type=int, default=30, help="the number of random problems (default: 30)")
    add("--vector-bits", type=int, choices=(128, 256, 512), default=512, help="the widest vectors to use")
    add("--set", action="append", default=[], metavar="NAME=VALUE", help="override a constant of schedule/tuning.py")
    add("--assembly", action="store_true", help="print the assembly of the chosen plan after each table")
    add("--worst", type=int, default=5, metavar="N", help="show the tables of the N largest losses (default: 5)")
    add("--effort", type=float, default=1.0, help="scales the time spent on each timing (default: 1)")
    return parser


def _setting(word: str) -> tuple[str, Any]:
    name, _, value = word.partition("=")
    return name, int(value) if value.isdecimal() else float(value)


def _sizes(word: str) -> tuple[int, ...]:
    return tuple(int(size) for size in word.split("x"))


def _steps(array: Array) -> tuple[int, ...]:
    return tuple(stride // array.itemsize for stride in array.strides)


if __name__ == "__main__":
    main(sys.argv[1:])
