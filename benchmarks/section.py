"""What the sections share: their options, their output, and the targets that they report on."""

from __future__ import annotations

import operator
from collections.abc import Callable, Mapping, Sequence
from concurrent.futures import ProcessPoolExecutor
from multiprocessing import get_context
from pathlib import Path
from statistics import geometric_mean
from typing import Any, Literal, NamedTuple, TypeAlias, TypeVar

from maxpool._bench.report import markdown, times

Answer = TypeVar("Answer")
Relation: TypeAlias = Literal["above", "at least", "at most"]

RELATIONS = {"above": operator.gt, "at least": operator.ge, "at most": operator.le}
MOST_MISSES_NAMED = 4


class Options(NamedTuple):
    """`effort` scales the time spent on each timing."""

    effort: float
    compile: bool
    images: Path


class Target(NamedTuple):
    what: str
    goal: str
    measured: str
    met: bool


def target(
    what: str, measured: float, relation: Relation, limit: float, show: Callable[[float], str] = times
) -> Target:
    return Target(what, f"{relation} {show(limit)}", show(measured), RELATIONS[relation](measured, limit))


def on_average(what: str, by_row: Mapping[str, float], relation: Relation, limit: float) -> Target:
    return target(f"{what}, geometric mean", geometric_mean(by_row.values()), relation, limit)


def on_every_row(what: str, by_row: Mapping[str, float], relation: Relation = "above", limit: float = 1) -> Target:
    """Names the worst row, or the worst of those that miss."""
    worst_first = sorted(by_row, key=by_row.__getitem__, reverse=relation == "at most")
    misses = [name for name in worst_first if not RELATIONS[relation](by_row[name], limit)]
    measured = ", ".join(f"{name} {times(by_row[name])}" for name in misses[:MOST_MISSES_NAMED] or worst_first[:1])
    if len(misses) > MOST_MISSES_NAMED:
        measured += f" and {len(misses) - MOST_MISSES_NAMED} more"
    return Target(f"{what}, every row", f"{relation} {times(limit)}", measured, not misses)


def scorecard(targets: Sequence[Target]) -> str:
    rows = [(each.what, each.goal, each.measured, "yes" if each.met else "**no**") for each in targets]
    return markdown(["what", "target", "measured", "met"], rows, text_columns=4)


def show(title: str, *paragraphs: str) -> None:
    print(f"### {title}", *paragraphs, sep="\n\n", end="\n\n", flush=True)


def in_fresh_process(function: Callable[..., Answer], *arguments: Any) -> Answer:
    """So that the kernels compiled, the threads started and the heap left by one measurement do not colour the next."""
    with ProcessPoolExecutor(1, mp_context=get_context("spawn")) as executor:
        return executor.submit(function, *arguments).result()
