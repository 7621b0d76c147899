"""The sections that time rows of the workloads beside the peers, as `maxpool bench` does."""

from __future__ import annotations

from collections.abc import Sequence
from statistics import geometric_mean

from maxpool._bench import report, workloads
from maxpool._bench.command import measure_all
from maxpool._bench.measure import Result, Settings
from maxpool._bench.report import leads
from maxpool._bench.workloads import TABLE_GROUPS, Mode

from . import charts
from .section import Finding, Options

SECONDS_PER_ROW = 1.0


def table(options: Options) -> list[Finding]:
    """the main table on one thread, and its chart"""
    settings = _settings(options)
    by_group = {group: measure_all(workloads.select([group]), settings) for group in TABLE_GROUPS}
    results = [result for members in by_group.values() for result in members]
    if options.chart and leads(results):
        charts.draw_speed(results, options.chart)
    findings = [_finding(charts.GROUP_TITLES[group], members, settings) for group, members in by_group.items()]
    return [*findings, _finding("The whole table", results, settings)._replace(rows="")]


def threads(options: Options) -> list[Finding]:
    """the network rows on two threads"""
    return _run("Network layers", ["network"], _settings(options, threads=2))


def shapes(options: Options) -> list[Finding]:
    """shapes from other models"""
    return _run("Other models' shapes", ["models", "models_wide"], _settings(options))


def indices(options: Options) -> list[Finding]:
    """the main table with indices"""
    return _run("With indices", TABLE_GROUPS, _settings(options, Mode.INDICES))


def training(options: Options) -> list[Finding]:
    """forward with backward"""
    return _run("Training", ["network", "channels_last"], _settings(options, Mode.TRAINING))


def family(options: Options) -> list[Finding]:
    """1-D, 3-D and adaptive pooling, and unpooling"""
    return _run("The family", ["family"], _settings(options))


def _settings(options: Options, mode: Mode = Mode.VALUES, threads: int = 1) -> Settings:
    # Only torch takes part in the other modes, so they need less time.
    seconds = SECONDS_PER_ROW * options.effort * (1 if mode is Mode.VALUES else 0.5)
    return options.settings(mode=mode, threads=threads, seconds=seconds)


def _run(title: str, names: Sequence[str], settings: Settings) -> list[Finding]:
    return [_finding(title, measure_all(workloads.select(names), settings), settings)]


def _finding(title: str, results: Sequence[Result], settings: Settings) -> Finding:
    summary, over_torch = report.summary(results), leads(results, ["torch"])
    if over_torch and over_torch != leads(results):
        summary += f" The lead over torch alone is {report.times(geometric_mean(over_torch.values()))}."
    return Finding(f"{title}: {report.conditions(settings)}", summary, report.table(results))
