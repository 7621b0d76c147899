"""Whole networks, unedited, with and without `maxpool.patch()`."""

from __future__ import annotations

import ctypes
import platform
from collections.abc import Callable
from itertools import accumulate, product
from typing import Any

import torch

from maxpool._bench.report import figure, lead_cell, markdown, megabytes
from maxpool._bench.timing import race, time_calls, using_threads
from maxpool._core.errors import by

from .networks import NETWORKS
from .section import PATCHED, Finding, Options, paragraphs, patched_if_named

STOCK = "stock"
THREADS = 2
M_TRIM_THRESHOLD, M_MMAP_MAX = -1, -4
LAYOUTS = {"planar": torch.contiguous_format, "channels-last": torch.channels_last}
# The gains are small beside the noise, so each contender gets this many calls' worth of time, within these seconds.
CALLS, LEAST_SECONDS, MOST_SECONDS = 40, 0.7, 2.0


def inference(model: torch.nn.Module, batch: torch.Tensor) -> Callable[[], object]:
    model.eval()
    return torch.inference_mode()(lambda: model(batch))


def training_step(model: torch.nn.Module, batch: torch.Tensor) -> Callable[[], object]:
    optimiser = torch.optim.SGD(model.parameters(), lr=1e-4)

    def step() -> None:
        model(batch).square().mean().backward()
        optimiser.step()
        optimiser.zero_grad()

    return step


TASKS = {"inference": inference, "training": training_step}


def models(options: Options) -> list[Finding]:
    """whole networks under patch(), planar and channels-last: the gain, and peak memory"""
    keep_the_heap()
    gains, timings, memory = [], [], []
    with using_threads(THREADS):
        for network in NETWORKS:
            described, cells = (network.name, by(network.input_shape)), []
            for (task, make), layout in product(TASKS.items(), LAYOUTS):
                calls = {name: make(*network.with_batch(LAYOUTS[layout])) for name in (STOCK, PATCHED)}
                seconds = race_networks(calls, options.effort)
                cells.append(lead_cell(seconds[STOCK] / seconds[PATCHED]))
                timings.append(
                    (*described, task, layout, *(figure(each * 1e3) for each in seconds.values()), cells[-1])
                )
                if make is training_step and layout == "planar":
                    memory.append((*described, *(megabytes(peak_bytes(*each)) for each in calls.items())))
            gains.append((network.name, *cells))
    summary = paragraphs(
        "Stock torch's time over that under `patch()`:",
        markdown(["network", *(", ".join(column) for column in product(TASKS, LAYOUTS))], gains, text_columns=1),
        "The most tensor memory that a planar training step holds at once, beyond the weights and the batch:",
        markdown(["network", "input", STOCK, PATCHED], memory, text_columns=2),
    )
    rows = markdown(["network", "input", "task", "layout", "stock ms", "patch() ms", "gain"], timings, text_columns=4)
    return [Finding(f"Whole networks: {THREADS} threads", summary, rows)]


def peak_bytes(name: str, call: Callable[[], object]) -> int:
    """From the record that torch's profiler keeps of every allocation and release."""
    with patched_if_named(name), torch.profiler.profile(profile_memory=True, acc_events=True) as profile:
        call()
    recorder: Any = profile.profiler
    events = [event for event in recorder.kineto_results.events() if event.name() == "[memory]"]
    changes: list[int] = [event.nbytes() for event in sorted(events, key=lambda event: event.start_ns())]
    return max(accumulate(changes))


def keep_the_heap() -> None:
    """Stop glibc from handing freed memory back. Whose calls then pay for new pages is luck, and can halve a ratio."""
    if platform.libc_ver()[0] == "glibc":
        mallopt = ctypes.CDLL(None).mallopt
        mallopt(M_TRIM_THRESHOLD, 2**31 - 1)
        mallopt(M_MMAP_MAX, 0)


def race_networks(calls: dict[str, Callable[[], object]], effort: float) -> dict[str, float]:
    for name, call in calls.items():
        with patched_if_named(name):
            call()  # compiles
    each = min(max(CALLS * time_calls(calls[STOCK]), LEAST_SECONDS), MOST_SECONDS)
    return race(calls, each * effort * len(calls), context=patched_if_named)
