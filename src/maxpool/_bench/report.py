"""Results as Markdown and as JSON. It is all ASCII, for any console."""

from __future__ import annotations

import math
from collections.abc import Iterable, Sequence
from statistics import geometric_mean
from typing import Any

from .measure import COPY, EARLIER, OURS, WRONG, Result, Settings
from .peers import PEERS
from .workloads import Mode

MODES = {Mode.VALUES: "values", Mode.INDICES: "values with indices", Mode.TRAINING: "forward with backward"}
LEGEND = (
    "Times are medians per call. The lead is the fastest peer's time over maxpool's; `/ copy` is maxpool's time over "
    "that of a copy of as many bytes. `-`: the peer cannot run the row. `wrong`: its answer differs."
)


def markdown(header: Sequence[str], rows: Iterable[Sequence[str]], text_columns: int = 1) -> str:
    """A table that also lines up in a terminal. The columns after the first `text_columns` are right-aligned."""
    lines = [header, *rows]
    widths = [max(3, *map(len, column)) for column in zip(*lines, strict=True)]
    rule = ["-" * width if at < text_columns else "-" * (width - 1) + ":" for at, width in enumerate(widths)]
    lines.insert(1, rule)

    def line(cells: Sequence[str]) -> str:
        padded = (
            cell.ljust(widths[at]) if at < text_columns else cell.rjust(widths[at]) for at, cell in enumerate(cells)
        )
        return f"| {' | '.join(padded)} |"

    return "\n".join(map(line, lines))


def figure(number: float) -> str:
    """Three significant digits, or all the whole ones, and never an exponent."""
    decimals = 2 - math.floor(math.log10(abs(number))) if number else 0
    return f"{number:.{max(decimals, 0)}f}"


def times(ratio: float) -> str:
    return f"{ratio:.2f}x" if ratio < 10 else f"{figure(ratio)}x"


def duration(seconds: float) -> str:
    return f"{figure(seconds * 1e3)} ms" if seconds >= 1e-3 else f"{figure(seconds * 1e6)} us"


def megabytes(count: float) -> str:
    return f"{figure(count / 1e6)} MB"


def lead_cell(lead: float | None) -> str:
    if lead is None:
        return "-"
    return times(lead) if lead > 1 else f"**{times(lead)} (loss)**"


def conditions(settings: Settings) -> str:
    where = "CUDA" if settings.device == "cuda" else f"{settings.threads} thread{'s' * (settings.threads > 1)}"
    return f"{MODES[settings.mode]}, {where}, {'tensors' if settings.tensors else 'NumPy arrays'}"


def leads(results: Iterable[Result], among: Sequence[str] | None = None) -> dict[str, float]:
    """By row, leaving out the rows that no peer ran."""
    return {result.workload.name: lead for result in results if (lead := result.lead(among)) is not None}


def table(results: Sequence[Result]) -> str:
    names = OURS, EARLIER, *(peer.name for peer in PEERS), COPY
    timed = [name for name in names if any(_took_part(result, name) for result in results)]
    weighed = [name for name in timed if any(name in result.peak_bytes for result in results)]
    header = ["row", "input", "window", *(f"{name} ms" for name in timed), "lead", "/ copy"]
    rows = [
        [
            result.workload.name,
            result.workload.describe_input(),
            result.workload.describe_window(),
            *(_time_cell(result, name) for name in timed),
            lead_cell(result.lead()),
            times(result.over_copy),
            *(megabytes(result.peak_bytes[name]) if name in result.peak_bytes else "-" for name in weighed),
        ]
        for result in results
    ]
    return markdown(header + [f"{name} peak" for name in weighed], rows, text_columns=3)


def summary(results: Sequence[Result]) -> str:
    over_copy = f"{times(geometric_mean(result.over_copy for result in results))} the copy's time"
    by_row = leads(results)
    if not by_row:
        return f"Geometric mean: {over_copy}. No peer ran these rows. {gain(results)}".rstrip()
    least = min(by_row, key=by_row.__getitem__)
    return (
        f"Geometric mean: a lead of {times(geometric_mean(by_row.values()))}, and {over_copy}. "
        f"Ahead on {sum(lead > 1 for lead in by_row.values())} of {len(by_row)}; "
        f"the least lead is {times(by_row[least])}, on {least}. {gain(results)}"
    ).rstrip()


def gain(results: Sequence[Result]) -> str:
    """Over another version of maxpool, if one took part."""
    gains = {
        each.workload.name: each.seconds[EARLIER] / each.seconds[OURS] for each in results if EARLIER in each.seconds
    }
    if not gains:
        return ""
    least = min(gains, key=gains.__getitem__)
    mean = times(geometric_mean(gains.values()))
    return (
        f"The gain over the earlier commit is {mean} by geometric mean, and {times(gains[least])} at least, on {least}."
    )


def as_json(results: Iterable[Result], settings: Settings, machine: dict[str, str]) -> dict[str, Any]:
    rows = [
        {
            **result.workload._asdict(),
            "seconds": result.seconds,
            "absent": result.absent,
            "peak_bytes": result.peak_bytes,
            "lead": result.lead(),
            "over_copy": result.over_copy,
        }
        for result in results
    ]
    peers = [peer.name for peer in settings.peers]
    return {"machine": machine, "settings": {**settings._asdict(), "peers": peers}, "rows": rows}


def _took_part(result: Result, name: str) -> bool:
    return name in result.seconds or result.absent.get(name) == WRONG


def _time_cell(result: Result, name: str) -> str:
    if name in result.seconds:
        return figure(result.seconds[name] * 1e3)
    return "wrong" if result.absent.get(name) == WRONG else "-"
