"""Parts of networks under `torch.compile`: with torch's pooling, with our modules, and under the patch."""

from __future__ import annotations

from collections.abc import Callable
from contextlib import nullcontext
from typing import Any

import torch

import maxpool
from maxpool._bench.report import figure, lead_cell, markdown
from maxpool._bench.timing import using_threads
from maxpool._core.errors import by

from .models import STOCK, TASKS, THREADS, keep_the_heap, race_networks
from .networks import PARTS, Network
from .section import Finding, Options, paragraphs

MODULES, PATCHED = "maxpool.nn", "patch(compile=True)"


def compiled(options: Options) -> list[Finding]:
    """parts of networks under torch.compile, with maxpool.nn and with patch(compile=True)"""
    keep_the_heap()
    rows = []
    with using_threads(THREADS):
        for part in PARTS:
            has_weights = any(True for _ in part.build().parameters())
            for task in TASKS if has_weights else ["inference"]:
                seconds = race_networks(
                    {way: _compile(part, task, way) for way in (STOCK, MODULES, PATCHED)}, options.effort
                )
                gains = (lead_cell(seconds[STOCK] / seconds[way]) for way in (MODULES, PATCHED))
                rows.append((part.name, by(part.input_shape), task, figure(seconds[STOCK] * 1e3), *gains))
    summary = paragraphs(
        "The time with torch's own pooling, also compiled, and that time over ours:",
        markdown(["network", "input", "task", "stock ms", MODULES, PATCHED], rows, text_columns=3),
    )
    return [Finding(f"Under torch.compile: {THREADS} threads", summary)]


def _compile(part: Network, task: str, way: str) -> Callable[[], object]:
    model, batch = part.with_batch()
    for module in model.modules():
        if way == MODULES and type(module) is torch.nn.MaxPool2d:
            module.__class__ = maxpool.nn.MaxPool2d

    eager = model.forward

    def forward(input: torch.Tensor) -> Any:
        return eager(input)

    # Dynamo keeps its graphs by code, and would hand the patched contender that of the stock one.
    forward.__code__ = forward.__code__.replace()
    vars(model)["forward"] = torch.compile(forward, fullgraph=True, dynamic=False)
    call = TASKS[task](model, batch)
    with maxpool.patch(compile=True) if way == PATCHED else nullcontext():
        call()
    return call
