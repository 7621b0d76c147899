"""The few rows that most need work, for a summary."""

from __future__ import annotations

from collections.abc import Sequence

from maxpool._bench.measure import OURS, Result
from maxpool._bench.report import figure, lead_cell, markdown, times

from .section import WORST_SHOWN, paragraphs


def least_leads(results: Sequence[Result]) -> str:
    raced = [result for result in results if result.fastest_peer()]
    return _table("The least leads:", sorted(raced, key=lambda result: result.lead() or 0))


def most_copies(results: Sequence[Result]) -> str:
    return _table("The most copies:", sorted(results, key=lambda result: -result.over_copy))


def _table(caption: str, worst_first: Sequence[Result]) -> str:
    header = ["row", "input", "window", "fastest peer", "maxpool ms", "lead", "/ copy"]
    rows = [
        (
            result.workload.name,
            result.workload.describe_input(),
            result.workload.describe_window(),
            result.fastest_peer() or "-",
            figure(result.seconds[OURS] * 1e3),
            lead_cell(result.lead()),
            times(result.over_copy),
        )
        for result in worst_first[:WORST_SHOWN]
    ]
    return paragraphs(caption, markdown(header, rows, text_columns=4)) if rows else ""
