"""Rolling maxima, which are Bottleneck's speciality."""

from __future__ import annotations

from maxpool._bench import report
from maxpool._bench.command import measure_all
from maxpool._bench.measure import Settings
from maxpool._bench.peers import BOTTLENECK
from maxpool._bench.workloads import Workload

from .section import Finding, Options, paragraphs
from .worst import least_leads

SECONDS_PER_ROW = 0.2
WINDOWS = (7, 30, 100, 1000, 50_000)
# A table has its columns innermost, as channels-last data has its channels.
INPUTS = (
    ("signal", (1, 1, 5_000_000), "float64"),
    ("signal-f32", (1, 1, 1_000_000), "float32"),
    ("table", (1, 50, 100_000), "float64"),
    ("narrow-table-f32", (1, 5, 500_000), "float32"),
)
ROWS = [
    Workload(f"{name}-k{size}", shape, (size,), (1,), (size - 1,), channels_last=shape[1] > 1, dtype=dtype, causal=True)
    for name, shape, dtype in INPUTS
    for size in WINDOWS
]


def rolling(options: Options) -> list[Finding]:
    """rolling maxima of long signals and down a table's columns, against Bottleneck"""
    settings = Settings([BOTTLENECK] * (BOTTLENECK in options.peers), seconds=SECONDS_PER_ROW * options.effort)
    results = measure_all(ROWS, settings)
    summary = paragraphs(report.summary(results), least_leads(results))
    return [Finding(f"Rolling maxima: {report.conditions(settings)}", summary, report.table(results))]
