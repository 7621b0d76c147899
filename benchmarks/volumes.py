"""How the time of 3-D pooling with indices grows with the window."""

from __future__ import annotations

from maxpool._bench.calls import maxpool_on_numpy
from maxpool._bench.problem import Problem
from maxpool._bench.report import figure, markdown, times
from maxpool._bench.timing import race, using_threads
from maxpool._bench.workloads import Mode, Workload

from .section import Finding, Options

SECONDS_PER_ROW = 0.5
KERNEL_SIZES = (3, 5, 13)
VOLUMES = (
    Workload("", (1, 1, 128, 128, 128), (1,), (1,)),
    Workload("", (1, 1, 60, 150, 170), (1,), (1,), dtype="uint8"),
    Workload("", (1, 8, 48, 48, 48), (1,), (1,), channels_last=True),
)


def volumes(options: Options) -> list[Finding]:
    """3-D windows with indices: k13 over k3"""
    rows = []
    with using_threads(1):
        for volume in VOLUMES:
            workloads = {
                kernel_size: volume._replace(kernel_size=(kernel_size,), padding=(kernel_size // 2,))
                for kernel_size in KERNEL_SIZES
            }
            calls = {
                kernel_size: maxpool_on_numpy(Problem(each, Mode.INDICES)).call
                for kernel_size, each in workloads.items()
            }
            seconds = race(calls, SECONDS_PER_ROW * options.effort)
            milliseconds = [figure(seconds[kernel_size] * 1e3) for kernel_size in KERNEL_SIZES]
            rows.append((volume.describe_input(), *milliseconds, times(seconds[13] / seconds[3])))
    header = ["input", *(f"k{kernel_size} ms" for kernel_size in KERNEL_SIZES), "k13 / k3"]
    return [Finding("3-D windows with indices: stride 1, same size, 1 thread, NumPy arrays", markdown(header, rows))]
