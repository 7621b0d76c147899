"""Unusual problems, where a general kernel could fall behind torch's."""

from __future__ import annotations

from typing import Any

from maxpool._bench import report
from maxpool._bench.command import measure_all
from maxpool._bench.peers import TORCH
from maxpool._bench.workloads import Mode, Operation, Workload

from .section import Finding, Options, paragraphs
from .worst import least_leads

SECONDS_PER_ROW = 0.2
K2_S1: dict[str, Any] = {"kernel_size": (2,), "stride": (1,)}
K2_S2: dict[str, Any] = {"kernel_size": (2,), "stride": (2,)}
K3_S1: dict[str, Any] = {"kernel_size": (3,), "stride": (1,), "padding": (1,)}
K3_S2: dict[str, Any] = {"kernel_size": (3,), "stride": (2,), "padding": (1,)}
GLOBAL: dict[str, Any] = {"kernel_size": (1,), "stride": (1,), "operation": Operation.ADAPTIVE}
# Each kind has a row of about 100 kB, where the call's own cost still counts.
ROWS = [
    *(Workload(f"signal-d{step}", (1, 1, 1_000_000), dilation=(step,), **K2_S1) for step in (2, 19, 20, 64, 4096)),
    Workload("dilated-sequences", (8, 64, 2000), dilation=(128,), **K3_S2),
    Workload("dilated-small", (1, 16, 40, 40), dilation=(2,), **K3_S1),
    *(Workload(f"dilated-d{step}", (1, 16, 160, 160), dilation=(step,), **K3_S1) for step in (6, 36)),
    Workload("dilated-strided", (4, 32, 75, 75), dilation=(3,), **K3_S2),
    Workload("dilated-cl", (2, 64, 65, 65), dilation=(12,), channels_last=True, **K3_S1),
    Workload("dilated-volume", (1, 4, 40, 40, 40), dilation=(4,), **K2_S1),
    Workload("transposed-sequences", (32, 64, 1000), channels_last=True, **K3_S1),
    Workload("transposed-small-sequences", (2, 64, 200), channels_last=True, **K2_S2),
    Workload("transposed-small", (1, 16, 40, 40), transposed=True, **K2_S2),
    Workload("transposed-planes", (8, 32, 56, 72), transposed=True, **K3_S2),
    Workload("transposed-image", (1, 1, 1000, 1500), transposed=True, **K3_S1),
    *(
        row._replace(name=f"{dtype}-{row.name}", dtype=dtype)
        for dtype in ("float16", "bfloat16")
        for row in (
            Workload("planar", (1, 64, 112, 112), **K3_S2),
            Workload("cl", (8, 64, 56, 56), channels_last=True, **K3_S2),
            Workload("small-cl", (1, 64, 28, 28), channels_last=True, **K2_S2),
            Workload("global-cl", (8, 512, 7, 7), channels_last=True, **GLOBAL),
        )
    ),
    Workload("global", (8, 512, 7, 7), **GLOBAL),
    Workload("global-cl", (8, 512, 7, 7), channels_last=True, **GLOBAL),
    Workload("global-small-cl", (1, 512, 7, 7), channels_last=True, **GLOBAL),
    Workload("global-large-cl", (8, 64, 56, 56), channels_last=True, **GLOBAL),
    Workload("global-points", (16, 256, 1024), **GLOBAL),
    Workload("global-tokens", (16, 256, 128), channels_last=True, **GLOBAL),
]


def unusual(options: Options) -> list[Finding]:
    """dilation, transposed input, 16-bit floats and global pooling, against torch"""
    peers, findings = [TORCH] * (TORCH in options.peers), []
    for mode in (Mode.VALUES, Mode.TRAINING):
        settings = options.settings(peers=peers, mode=mode, seconds=SECONDS_PER_ROW * options.effort)
        results = measure_all(ROWS, settings)
        summary = paragraphs(report.summary(results), least_leads(results))
        findings.append(Finding(f"Unusual problems: {report.conditions(settings)}", summary, report.table(results)))
    return findings
