"""The shapes between the rows, each against a copy, to show where speed falls off a cliff."""

from __future__ import annotations

import math
from collections.abc import Callable, Iterable
from contextlib import suppress
from functools import partial
from statistics import geometric_mean
from typing import Any, NamedTuple

from maxpool import PoolingError
from maxpool._bench.measure import OURS, Result, Settings, measure
from maxpool._bench.report import figure, markdown, times
from maxpool._bench.workloads import Mode, Workload

from .section import Options, Target, in_fresh_process, show

SECONDS_PER_POINT = 0.02
# Large enough that the call's fixed cost does not count, and small enough to stay in the last cache.
INPUT_BYTES = 2_000_000
WORST_SHOWN, WORST_OF_A_LINE = 15, 3

WIDTHS = (*range(1, 11), *range(12, 18), 19, 20, 24, 28, 31, 32, 33, 40, 48, 56, 63, 64, 65, 75, 96, 112, 127, 128, 129)
WIDTHS += (160, 224, 255, 257, 333, 448, 512, 600)
FEWER_WIDTHS = (4, 7, 8, 13, 14, 20, 28, 33, 56, 65, 112, 129, 224, 333, 600)
CHANNELS = (*range(1, 10), 12, 15, 16, 17, 24, 31, 32, 33, 48, 64, 100, 128, 256, 480, 728, 1024, 2048)
WINDOW_SIZES = (3, 5, 7, 9, 11, 13, 15, 17, 21, 31, 33, 49, 65, 101, 151, 201)

K2: dict[str, Any] = {"kernel": (2,), "stride": (2,)}
K3_S2: dict[str, Any] = {"kernel": (3,), "stride": (2,), "padding": (1,)}
K3_S1: dict[str, Any] = {"kernel": (3,), "stride": (1,), "padding": (1,)}


class Line(NamedTuple):
    """Workloads that differ in one size, by that size."""

    name: str
    points: dict[int, Workload]
    mode: Mode = Mode.VALUES


def sweep(options: Options) -> list[Target]:
    """widths, windows, channel counts and types against a copy, and their plot"""
    from . import charts  # not at the top, since every line's process imports this module

    panels: dict[tuple[str, str], dict[str, list[tuple[int, float]]]] = {}
    summaries, worst = [], []
    for (title, x_label), lines in plan().items():
        for line in lines:
            # A process stops specialising after many kernels, which no real program would reach.
            results = in_fresh_process(_measure, line, SECONDS_PER_POINT * options.effort)
            points = [(size, result.over_copy) for size, result in zip(line.points, results, strict=True)]
            panels.setdefault((title, x_label), {})[line.name] = points
            size, highest = max(points, key=lambda point: point[1])
            mean = geometric_mean(ratio for _, ratio in points)
            summaries.append((title, line.name, times(mean), times(highest), f"{x_label} {size}"))
            worst += [(result, line.mode) for result in _highest(results)]
    charts.draw_sweep(panels, options.images / "sweep.svg")
    worst.sort(key=lambda entry: -entry[0].over_copy)
    show(
        "Sweep: time over a copy's, 1 thread, NumPy arrays",
        markdown(["panel", "line", "geometric mean", "worst", "at"], summaries, text_columns=2),
        f"The worst points, at most {WORST_OF_A_LINE} from each line:",
        markdown(
            ["input", "window", "result", "maxpool ms", "/ copy"],
            [_worst_row(*entry) for entry in worst[:WORST_SHOWN]],
            text_columns=3,
        ),
    )
    return []


def plan() -> dict[tuple[str, str], list[Line]]:
    """The lines of each panel, by its title and x label."""
    return {
        ("Common windows", "width"): [
            _by_width("k2 s2", **K2),
            _by_width("k3 s2 p1", **K3_S2),
            _by_width("k3 s1 p1", **K3_S1),
            _by_width("k2 s1", kernel=(2,), stride=(1,)),
            _by_width("k3 s3 ceil", kernel=(3,), stride=(3,), ceil_mode=True),
            _by_width("k4 s4", kernel=(4,), stride=(4,)),
        ],
        ("Other windows", "width"): [
            _by_width("k3x1 s1 p1x0", kernel=(3, 1), stride=(1,), padding=(1, 0)),
            _by_width("k2x4 s2x4", kernel=(2, 4), stride=(2, 4)),
            _line("whole column", WIDTHS, _whole_column),
            _by_width("k3 s1 p2 d2", kernel=(3,), stride=(1,), padding=(2,), dilation=(2,)),
            _by_width("k2 s2 d3", kernel=(2,), stride=(2,), dilation=(3,)),
        ],
        ("Element types, k3 s2 p1", "width"): [
            _by_width(dtype, FEWER_WIDTHS, dtype=dtype, **K3_S2)
            for dtype in ("bool", "uint8", "int16", "float16", "int32", "float64")
        ],
        ("With indices", "width"): [
            _by_width(name, FEWER_WIDTHS, **window)._replace(mode=Mode.INDICES)
            for name, window in (("k2 s2", K2), ("k3 s2 p1", K3_S2), ("k3 s1 p1", K3_S1))
        ],
        ("Channels-last", "channels"): [
            _line("k2 s2", CHANNELS, partial(_channels_last, **K2)),
            _line("k3 s2 p1", CHANNELS, partial(_channels_last, **K3_S2)),
            _line("k3 s1 p1", CHANNELS, partial(_channels_last, **K3_S1)),
            _line("k2 s2 uint8", CHANNELS, partial(_channels_last, dtype="uint8", **K2)),
        ],
        ("Wide windows, stride 1", "window size"): [
            _line("float32", WINDOW_SIZES, _wide),
            _line("uint8", WINDOW_SIZES, partial(_wide, dtype="uint8")),
            _line("float32 with indices", WINDOW_SIZES, _wide)._replace(mode=Mode.INDICES),
        ],
    }


def _line(name: str, sizes: Iterable[int], workload_for: Callable[[int], Workload]) -> Line:
    points = {}
    for size in sizes:
        workload = workload_for(size)
        with suppress(PoolingError):  # the window does not fit
            if not workload.pooling.has_empty_window:
                batch = math.ceil(INPUT_BYTES / workload.input_bytes)
                points[size] = workload._replace(name=name, shape=(batch, *workload.shape[1:]))
    return Line(name, points)


def _by_width(name: str, widths: Iterable[int] = WIDTHS, **window: Any) -> Line:
    return _line(name, widths, lambda width: Workload(name, _planes(width), **window))


def _planes(width: int) -> tuple[int, int, int, int]:
    """Square, as most are, but neither too low for a window nor so high that only a few fit the input."""
    return 1, 1, min(max(width, 7), 64), width


def _whole_column(width: int) -> Workload:
    shape = _planes(width)
    return Workload("", shape, kernel=(shape[2], 1), stride=(shape[2], 1))


def _channels_last(channels: int, **window: Any) -> Workload:
    side = 56 if channels <= 128 else 14
    return Workload("", (1, channels, side, side), channels_last=True, **window)


def _wide(size: int, dtype: str = "float32") -> Workload:
    return Workload("", (1, 1, 720, 720), kernel=(size,), stride=(1,), padding=(size // 2,), dtype=dtype)


def _measure(line: Line, seconds: float) -> list[Result]:
    """The highest points are then measured again, for longer, so that a hiccup does not pass for a cliff."""
    settings = Settings(mode=line.mode, seconds=seconds)
    results = {workload: measure(workload, settings) for workload in line.points.values()}
    for result in _highest(results.values()):
        results[result.workload] = measure(result.workload, settings._replace(seconds=4 * seconds))
    return list(results.values())


def _highest(results: Iterable[Result]) -> list[Result]:
    return sorted(results, key=lambda result: -result.over_copy)[:WORST_OF_A_LINE]


def _worst_row(result: Result, mode: Mode) -> tuple[str, ...]:
    workload, milliseconds = result.workload, figure(result.seconds[OURS] * 1e3)
    return workload.describe_input(), workload.describe_window(), mode, milliseconds, times(result.over_copy)
