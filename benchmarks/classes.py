"""The sections that time a class of drawn problems beside the peers."""

from __future__ import annotations

from collections import Counter
from collections.abc import Sequence
from statistics import geometric_mean

from maxpool._bench import report
from maxpool._bench.command import measure_all
from maxpool._bench.measure import Result
from maxpool._bench.peers import PEERS
from maxpool._bench.report import leads, times

from .draws import CLASSES, draw
from .section import Finding, Options, paragraphs
from .worst import least_leads, most_copies

SECONDS_PER_CONTENDER = 0.06
# No library can be much faster than a row that is this near the copy's time, so no lead is asked of it.
NEAR_A_COPY = 1.2


def time_class(name: str, options: Options) -> list[Finding]:
    seconds = SECONDS_PER_CONTENDER * (2 + len(options.peers) + bool(options.earlier)) * options.effort
    settings = options.settings(mode=CLASSES[name].mode, seconds=seconds, race_laggards=False)
    results = measure_all(draw(name, options.seed, options.draws), settings)
    title = f"{CLASSES[name].title}, seed {options.seed}: {report.conditions(settings)}"
    return [Finding(title, summary(results), report.table(results))]


def summary(results: Sequence[Result]) -> str:
    copies = [result.over_copy for result in results]
    lines = [f"Copies: {times(geometric_mean(copies))} by geometric mean, and {times(max(copies))} at most."]
    far_from_a_copy = [result for result in results if result.over_copy > NEAR_A_COPY]
    if by_row := leads(results):
        lines.append(f"Lead: {times(geometric_mean(by_row.values()))} by geometric mean.")
        if asked := leads(far_from_a_copy):
            left_out = f"leaving out {len(results) - len(far_from_a_copy)} within {NEAR_A_COPY} copies"
            lines.append(f"The least lead is {times(min(asked.values()))}, {left_out}.")
        lines.append(_rows_run_by_peer(results))
    return paragraphs("\n".join(lines), report.gain(results), least_leads(far_from_a_copy), most_copies(results))


def _rows_run_by_peer(results: Sequence[Result]) -> str:
    """A lead says less where the strongest peer could not run."""
    rows_run = Counter(name for result in results for name in result.seconds)
    counts = ", ".join(f"{peer.name} {rows_run[peer.name]}" for peer in PEERS if peer.name in rows_run)
    return f"Rows run, of {len(results)}: {counts}."
