"""The copy limit: a copy that reads and writes as many bytes as the pooling must."""

from __future__ import annotations

from collections.abc import Callable

import numpy as np

from .problem import Problem, aligned_bytes


def copies(problem: Problem, with_torch: bool) -> list[Callable[[], object]]:
    """The faster of these is the limit. NumPy's copy can bypass the cache but has one thread; torch's has them all."""
    count = problem.workload.bytes_moved(problem.mode) // 2
    source, target = aligned_bytes(count), aligned_bytes(count)
    # Pages that were never written all map to one page of zeros, which is always in the cache.
    source.fill(1)
    ways: list[Callable[[], object]] = []
    if problem.device == "cpu":
        ways.append(lambda: np.copyto(target, source))
    if with_torch:
        source_tensor, target_tensor = problem.tensor(source), problem.tensor(target)
        ways.append(lambda: target_tensor.copy_(source_tensor))
    return ways
