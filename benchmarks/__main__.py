"""Measures every figure in docs/performance.md, prints them as Markdown, and draws the charts."""

from __future__ import annotations

import argparse
import math
import os
import sys
from pathlib import Path
from time import perf_counter

from maxpool._bench import machine, peers, report

from . import inputs, models, rows, startup, sweep
from .section import Options, in_fresh_process, scorecard, show

SECTIONS = {
    section.__name__: section
    for section in (
        rows.table,
        rows.threads,
        rows.shapes,
        rows.indices,
        rows.training,
        rows.family,
        models.models,
        startup.startup,
        startup.scratch,
        inputs.content,
        inputs.growth,
        sweep.sweep,
        inputs.zarr,
    )
}


def main() -> None:
    parser = argparse.ArgumentParser(
        prog="python -m benchmarks",
        description=__doc__,
        epilog="sections:\n" + "\n".join(f"  {name:10}{section.__doc__}" for name, section in SECTIONS.items()),
        formatter_class=argparse.RawDescriptionHelpFormatter,
    )
    add = parser.add_argument
    add("sections", nargs="*", metavar="SECTION", help="the sections to run (default: all)")
    add("--effort", type=float, default=1.0, help="scales the time spent on each timing (default: 1)")
    add("--compile", action="store_true", help="add torch.compile to the peers; it takes many minutes")
    add("--images", type=Path, default=Path(__file__).parents[1] / "docs" / "images", help="where the charts go")
    arguments = parser.parse_args()
    for name in arguments.sections:
        if name not in SECTIONS:
            parser.error(f"no section is called {name!r}; use some of {', '.join(SECTIONS)}")
    if not 0 < arguments.effort < math.inf:
        parser.error(f"--effort is {arguments.effort}; use a number above 0")
    options = Options(arguments.effort, arguments.compile, arguments.images)
    os.environ.setdefault("KINETO_LOG_LEVEL", "6")  # or torch's profiler, which weighs the networks, logs each use

    show("The machine", machine.sentence(machine.describe(peers.installed())), report.LEGEND)
    targets = []
    for name in arguments.sections or SECTIONS:
        start = perf_counter()
        targets += in_fresh_process(SECTIONS[name], options)
        print(f"({name} took {perf_counter() - start:.0f} s)\n", file=sys.stderr)
    if targets:
        show("Targets", scorecard(targets), f"{sum(target.met for target in targets)} of {len(targets)} are met.")


if __name__ == "__main__":
    main()
