"""`maxpool bench`. It imports little until it runs, so that the other commands start quickly."""

from __future__ import annotations

import argparse
import json
import math
import sys
from contextlib import nullcontext
from itertools import groupby
from typing import TYPE_CHECKING

from .._core.errors import PoolingError, missing_extra
from . import peers, workloads
from .workloads import TABLE_GROUPS, Mode, Workload

if TYPE_CHECKING:
    from .measure import Result, Settings


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("rows", nargs="*", metavar="ROW", help="rows or groups to time, or all (default: the network group)")
    add("--list", action="store_true", help="show the rows and their groups, and time nothing")
    add("--mode", choices=[mode.value for mode in Mode], default="values", help="training is forward with backward")
    add("--threads", type=int, default=1, metavar="N", help="threads for every contender (default: 1)")
    add("--seconds", type=float, default=0.5, metavar="S", help="time to spend on each row (default: 0.5)")
    add("--peers", metavar="A,B", help=f"some of {','.join(peers.KEYS)}, or none (default: those installed)")
    add("--compile", action="store_true", help="add torch.compile to the peers; it takes minutes")
    add("--arrays", choices=["torch", "numpy"], help="what maxpool is given (default: torch if it is installed)")
    add("--device", choices=["cpu", "cuda"], default="cpu", help="cuda times the GPU kernels on larger batches")
    add("--json", action="store_true", help="print JSON, which also says why a peer is missing from a row")


def run(arguments: argparse.Namespace) -> None:
    from . import cuda, machine, report

    on_cuda = arguments.device == "cuda"
    rows = workloads.select(arguments.rows or (["all"] if arguments.list else TABLE_GROUPS if on_cuda else ["network"]))
    if on_cuda:
        rows = cuda.at_training_size(rows)
    if arguments.list:
        cells = [(row.name, row.group, row.describe_input(), row.describe_window()) for row in rows]
        print(report.markdown(["row", "group", "input", "window"], cells, text_columns=4))
        return
    settings = _settings(arguments)
    facts = ({"device": cuda.device_name()} if on_cuda else {}) | machine.describe(settings.peers)
    rows = _runnable(rows, settings)
    with cuda.using_our_kernels() if on_cuda else nullcontext():
        if arguments.json:
            print(json.dumps(report.as_json(measure_all(rows, settings), settings, facts), indent=2))
            return
        print(f"{machine.sentence(facts)}\n\n{report.LEGEND}", flush=True)
        for group, members in groupby(rows, key=lambda row: row.group):
            results = measure_all(list(members), settings)
            title = f"### {group}: {report.conditions(settings)}"
            print("", title, "", report.table(results), "", report.summary(results), sep="\n", flush=True)


def measure_all(rows: list[Workload], settings: Settings) -> list[Result]:
    """Shows on a terminal which row it has reached."""
    from rich.console import Console
    from rich.progress import Progress

    from .measure import measure

    results = []
    console = Console(stderr=True)
    # A bar that redrew itself would do so on a thread, in the middle of a timing.
    with Progress(console=console, auto_refresh=False, transient=True, disable=not console.is_terminal) as progress:
        task = progress.add_task("", total=len(rows))
        for done, row in enumerate(rows):
            progress.update(task, description=row.name, completed=done, refresh=True)
            results.append(measure(row, settings))
    return results


def _settings(arguments: argparse.Namespace) -> Settings:
    from .measure import Settings

    if arguments.threads < 1:
        raise PoolingError(f"--threads is {arguments.threads}; use 1 or more")
    if not 0 < arguments.seconds < math.inf:
        raise PoolingError(f"--seconds is {arguments.seconds}; use a number above 0, such as 0.5")
    on_cuda = arguments.device == "cuda"
    if on_cuda and arguments.arrays == "numpy":
        raise PoolingError("NumPy arrays cannot be on a GPU; leave out --arrays numpy or --device cuda")
    if not peers.TORCH.is_installed and (on_cuda or arguments.arrays == "torch"):
        raise missing_extra("timing tensors", "torch", "torch")
    if arguments.peers is not None:
        keys = [] if arguments.peers == "none" else arguments.peers.split(",")
    else:
        keys = [peer.key for peer in ([peers.TORCH, peers.TORCH_COMPILE] if on_cuda else peers.installed())]
    return Settings(
        peers=peers.choose(keys + [peers.TORCH_COMPILE.key] * arguments.compile),
        mode=Mode(arguments.mode),
        threads=arguments.threads,
        seconds=arguments.seconds,
        tensors=arguments.arrays != "numpy" and peers.TORCH.is_installed,
        device=arguments.device,
    )


def _runnable(rows: list[Workload], settings: Settings) -> list[Workload]:
    rule = (
        "training needs floats, unpooling is timed for values alone, bfloat16 needs tensors, "
        "and the GPU takes 1-D and 2-D pooling of 16-bit and 32-bit floats"
    )
    runnable = [row for row in rows if settings.can_run(row)]
    if not runnable:
        raise PoolingError(f"none of these rows can be timed this way: {rule}; choose other rows")
    if skipped := [row.name for row in rows if row not in runnable]:
        print(f"Skipping {', '.join(skipped)}: {rule}.", file=sys.stderr)
    return runnable
