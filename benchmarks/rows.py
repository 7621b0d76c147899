"""The sections that time rows of the workloads beside the peers, as `maxpool bench` does."""

from __future__ import annotations

from collections.abc import Sequence
from statistics import geometric_mean

from maxpool._bench import peers, report, workloads
from maxpool._bench.command import measure_all
from maxpool._bench.measure import Result, Settings
from maxpool._bench.report import leads
from maxpool._bench.workloads import TABLE_GROUPS, Mode, Operation

from . import charts
from .section import Options, Target, on_average, on_every_row, show

SECONDS_PER_ROW = 2.0
FIRST_PEERS = ("torch", "onnxruntime", "OpenVINO")


def table(options: Options) -> list[Target]:
    """the main table on one thread, and the README's chart"""
    results = [result for group in TABLE_GROUPS for result in _run(group, [group], options)]
    charts.draw_speed(results, options.images / "speed.svg")
    network = leads(_of(results, "network"), FIRST_PEERS)
    small_windows = _of(results, "network", "channels_last", "dtype")
    over_copy = {result.workload.name: result.over_copy for result in small_windows}
    wide = leads(_of(results, "wide"))
    return [
        on_every_row("network: lead over torch, onnxruntime and OpenVINO", network),
        on_average("network: lead over torch, onnxruntime and OpenVINO", network, "at least", 2),
        on_every_row("network, channels_last, dtype: lead", leads(small_windows)),
        on_average("network, channels_last, dtype: lead", leads(small_windows), "at least", 3),
        on_average("network, channels_last, dtype: time over a copy's", over_copy, "at most", 2),
        on_every_row("network, channels_last, dtype: time over a copy's (an aim)", over_copy, "at most", 1.5),
        on_every_row("wide: lead", wide, "at least", 1.5),
        on_average("wide: lead", wide, "at least", 3),
    ]


def threads(options: Options) -> list[Target]:
    """the network rows on two threads"""
    by_row = leads(_run("network", ["network"], options, threads=2))
    return [
        on_every_row("network, two threads: lead", by_row),
        on_average("network, two threads: lead", by_row, "at least", 2.5),
    ]


def shapes(options: Options) -> list[Target]:
    """shapes from other models"""
    results = _run("Other models' shapes", ["models", "models_wide"], options)
    return [
        on_every_row("other models' shapes: lead", leads(results)),
        on_every_row("other models' wide windows: lead", leads(_of(results, "models_wide")), "at least", 1.5),
        on_average("other models' shapes: lead", leads(results), "at least", 2.5),
    ]


def indices(options: Options) -> list[Target]:
    """the main table with indices"""
    results = _run("With indices", TABLE_GROUPS, options, Mode.INDICES)
    return [on_every_row("with indices: lead over torch", leads(results, ["torch"]))]


def training(options: Options) -> list[Target]:
    """forward with backward"""
    results = _run("Training", ["network", "channels_last"], options, Mode.TRAINING)
    network, channels_last = (leads(_of(results, group), ["torch"]) for group in ("network", "channels_last"))
    return [
        on_every_row("forward with backward, network: lead over torch", network, "at least", 4),
        on_average("forward with backward, network: lead over torch", network, "at least", 10),
        on_every_row("forward with backward, channels_last: lead over torch", channels_last),
    ]


def family(options: Options) -> list[Target]:
    """1-D, 3-D and adaptive pooling, and unpooling"""
    results = _run("The family", ["family"], options)
    pooling = [result for result in results if result.workload.operation is not Operation.UNPOOL]
    targets = [
        on_every_row("family: lead over torch", leads(results, ["torch"])),
        on_average("family, pooling rows: lead over torch", leads(pooling, ["torch"]), "at least", 5),
    ]
    if over_onnxruntime := leads(results, ["onnxruntime"]):
        targets.append(on_every_row("family: lead over onnxruntime", over_onnxruntime))
    return targets


def _run(
    title: str, names: Sequence[str], options: Options, mode: Mode = Mode.VALUES, threads: int = 1
) -> list[Result]:
    chosen = peers.installed() + [peers.TORCH_COMPILE] * options.compile
    # Only torch takes part in the other modes, so they need less time.
    seconds = SECONDS_PER_ROW * options.effort * (1 if mode is Mode.VALUES else 0.5)
    settings = Settings(chosen, mode, threads, seconds, tensors=True)
    results = measure_all(workloads.select(names), settings)
    over_torch = f"The lead over torch alone is {report.times(geometric_mean(leads(results, ['torch']).values()))}."
    summary = report.summary(results)
    if any(result.fastest_peer() != "torch" for result in results):
        summary += f" {over_torch}"
    show(f"{title}: {report.conditions(settings)}", report.table(results), summary)
    return results


def _of(results: Sequence[Result], *groups: str) -> list[Result]:
    return [result for result in results if result.workload.group in groups]
