"""The README's chart. Its background is clear and its colours are mid-tones, so it reads on light and dark pages."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from itertools import groupby
from pathlib import Path
from typing import Any

import matplotlib
from matplotlib.axis import Axis
from matplotlib.figure import Figure
from matplotlib.ticker import FuncFormatter, LogLocator, NullLocator

from maxpool._atomic import replacing
from maxpool._bench import machine
from maxpool._bench.measure import Result

INK, BLUE, RED = "#737d88", "#2f81f7", "#e5534b"
STYLE: dict[Any, Any] = {
    **dict.fromkeys(("text.color", "axes.labelcolor", "axes.edgecolor", "xtick.color", "ytick.color"), INK),
    "axes.spines.right": False,
    "axes.spines.top": False,
    "axes.axisbelow": True,
    "font.size": 10,
    "svg.hashsalt": "maxpool",  # the same figures then give the same file
}
GROUP_TITLES = {
    "network": "Network layers",
    "channels_last": "Channels-last",
    "wide": "Wide windows",
    "dtype": "Other element types",
}


def draw_speed(results: Sequence[Result], path: Path) -> None:
    """A bar per row for the lead. Bars start at 1x, so a loss points to the left."""
    groups = [(group, list(members)) for group, members in groupby(results, key=lambda result: result.workload.group)]
    with _figure(path, width=8.6, height=1.3 + 0.23 * (len(results) + len(groups))) as figure:
        axes = figure.subplots()
        labels: list[str] = []
        headings, leads = [], [1.0]
        for group, members in groups:
            headings.append(len(labels))
            labels.append(GROUP_TITLES.get(group, group))
            for result in members:
                if (lead := result.lead()) is None:
                    continue
                axes.barh(len(labels), lead - 1, left=1, height=0.68, color=BLUE if lead > 1 else RED)
                place = (max(lead, 1), len(labels))
                axes.annotate(_caption(result, lead), place, (5, 0), textcoords="offset points", va="center", size=9)
                labels.append(result.workload.name)
                leads.append(lead)
        axes.set_yticks(range(len(labels)), labels)
        for heading in headings:
            axes.get_yticklabels()[heading].set_fontweight("bold")
        axes.set_xscale("log")
        # The room on the right is for the longest bar's caption.
        axes.set_xlim(min(leads) / 1.08, max(leads) * max(max(leads) / min(leads), 2) ** 0.6)
        axes.set_ylim(len(labels) - 0.4, -0.6)
        axes.axvline(1, color=INK, linewidth=1)
        axes.spines["left"].set_visible(False)
        axes.tick_params(axis="y", length=0)
        _ratio_ticks(axes.xaxis)
        axes.set_xlabel(f"the fastest peer's time over maxpool's, log scale\none thread of {machine.processor()}")
        figure.suptitle("maxpool's speed against the fastest other library on each row", weight="bold")


def _caption(result: Result, lead: float) -> str:
    peer, over_torch = result.fastest_peer(), result.lead(["torch"])
    caption = f"{_times(lead)} {peer}" + ", a loss" * (lead <= 1)
    return caption if over_torch is None or peer == "torch" else f"{caption}  ({_times(over_torch)} torch)"


def _times(ratio: float) -> str:
    return f"{ratio:.{2 if ratio < 1.1 else 1 if ratio < 10 else 0}f}×"


def _ratio_ticks(axis: Axis) -> None:
    axis.set_major_locator(LogLocator(subs=(1, 2, 5)))
    axis.set_major_formatter(FuncFormatter(lambda ratio, _: f"{ratio:g}×"))
    axis.set_minor_locator(NullLocator())


@contextmanager
def _figure(path: Path, width: float, height: float) -> Iterator[Figure]:
    with matplotlib.rc_context(STYLE):
        figure = Figure(figsize=(width, height), layout="constrained")
        yield figure
        path.parent.mkdir(parents=True, exist_ok=True)
        with replacing(path) as draft:
            figure.savefig(draft, transparent=True, metadata={"Date": None, "Creator": None})
