"""Whole networks, unedited, with and without `maxpool.patch()`."""

from __future__ import annotations

from collections.abc import Callable
from itertools import accumulate
from typing import Any

import torch

from maxpool._bench.peers import TORCH_COMPILE
from maxpool._bench.report import figure, lead_cell, markdown, megabytes
from maxpool._bench.timing import race, time_calls, using_threads
from maxpool._core.errors import by

from .networks import CLASSES, NETWORKS, Network
from .section import PATCHED, Finding, Options, paragraphs, patched_if_named

STOCK, COMPILED = "stock", "torch.compile"
THREADS = 2
# The gains are small beside the noise, so each contender gets this many calls' worth of time, within these seconds.
CALLS, LEAST_SECONDS, MOST_SECONDS = 40, 1.0, 5.0


def inference(network: Network, compiled: bool) -> Callable[[], object]:
    model, batch = _build(network, compiled)
    model.eval()
    return torch.inference_mode()(lambda: model(batch))


def training_step(network: Network, compiled: bool) -> Callable[[], object]:
    model, batch = _build(network, compiled)
    labels = torch.randint(CLASSES, (len(batch),))
    optimiser = torch.optim.SGD(model.parameters(), lr=1e-4)

    def step() -> None:
        loss: Any = torch.nn.functional.cross_entropy(model(batch), labels)
        loss.backward()
        optimiser.step()
        optimiser.zero_grad()

    return step


def models(options: Options) -> list[Finding]:
    """whole networks under patch(): inference, a training step and its peak memory"""
    names = [STOCK, PATCHED] + [COMPILED] * (TORCH_COMPILE in options.peers)
    timings, memory = [], []
    with using_threads(THREADS):
        for network in NETWORKS:
            described = (network.name, by(network.input_shape))
            for task, make in (("inference", inference), ("training step", training_step)):
                calls = {name: make(network, name == COMPILED) for name in names}
                seconds = _race(calls, options.effort)
                gain = seconds[STOCK] / seconds[PATCHED]
                timings.append((*described, task, *(figure(seconds[name] * 1e3) for name in names), lead_cell(gain)))
                if make is training_step:
                    memory.append((*described, *(megabytes(peak_bytes(name, calls[name])) for name in names)))
    summary = paragraphs(
        markdown(["network", "input", "task", *(f"{name} ms" for name in names), "gain"], timings, text_columns=3),
        "The most tensor memory that a training step holds at once, beyond the weights and the batch:",
        markdown(["network", "input", *names], memory, text_columns=2),
    )
    return [Finding(f"Whole networks: {THREADS} threads", summary)]


def peak_bytes(name: str, call: Callable[[], object]) -> int:
    """From the record that torch's profiler keeps of every allocation and release."""
    with patched_if_named(name), torch.profiler.profile(profile_memory=True, acc_events=True) as profile:
        call()
    recorder: Any = profile.profiler
    events = [event for event in recorder.kineto_results.events() if event.name() == "[memory]"]
    changes: list[int] = [event.nbytes() for event in sorted(events, key=lambda event: event.start_ns())]
    return max(accumulate(changes))


def _build(network: Network, compiled: bool) -> tuple[torch.nn.Module, torch.Tensor]:
    torch.manual_seed(0)
    model: Any = network.build()
    if compiled:
        torch.compiler.reset()
        model = torch.compile(model, dynamic=False)
    return model, torch.randn(network.input_shape)


def _race(calls: dict[str, Callable[[], object]], effort: float) -> dict[str, float]:
    for name, call in calls.items():
        with patched_if_named(name):
            call()  # compiles
    each = min(max(CALLS * time_calls(calls[STOCK]), LEAST_SECONDS), MOST_SECONDS)
    return race(calls, each * effort * len(calls), context=patched_if_named)
