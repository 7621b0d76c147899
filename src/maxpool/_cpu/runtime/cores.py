"""How many threads a call may use: the user's setting, and what the system allows."""

from __future__ import annotations

import functools
import math
import operator
import os
from pathlib import Path
from typing import SupportsIndex

from ..._core.errors import PoolingError, brief

MOST_THREADS = 1024

_cap: int | None = None


def set_num_threads(n: SupportsIndex) -> None:
    """Let maxpool's kernels use at most `n` threads, for every kind of array. Results do not depend on it.

    >>> before = maxpool.get_num_threads()
    >>> maxpool.set_num_threads(1)
    >>> maxpool.get_num_threads()
    1
    >>> maxpool.set_num_threads(before)
    """
    global _cap
    if isinstance(n, bool) or not hasattr(n, "__index__"):
        raise TypeError(f"the number of threads must be an integer, not {brief(n)}")
    if not 1 <= operator.index(n) <= MOST_THREADS:
        raise PoolingError(f"set_num_threads({brief(n)}) is out of range; use from 1 to {MOST_THREADS} threads")
    _cap = operator.index(n)


def get_num_threads() -> int:
    """The most threads that a call on a NumPy array uses. A tensor uses torch's setting, up to `set_num_threads`.

    >>> maxpool.get_num_threads() >= 1
    True
    """
    return _cap or default_threads()


def capped(threads: int) -> int:
    """The threads of another library's pool that we may use."""
    return min(threads, _cap or threads)


@functools.cache
def default_threads() -> int:
    cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
    asked = os.environ.get("OMP_NUM_THREADS", "").partition(",")[0].strip()
    wanted = int(asked) if asked.isdecimal() and int(asked) > 0 else MOST_THREADS
    return min(cores, wanted, cpu_quota(Path("/proc/self/cgroup"), Path("/sys/fs/cgroup")))


def cpu_quota(membership: Path, groups: Path) -> int:
    """How many cores' worth of time the process's cgroups allow."""
    cores = MOST_THREADS
    for line in text_of(membership).splitlines() or [""]:
        own = Path(line.rpartition(":")[2].lstrip("/"))
        for group in (own, *own.parents):
            version_1 = [text_of(groups / "cpu" / group / f"cpu.cfs_{name}_us").strip() for name in ("quota", "period")]
            for limit in (text_of(groups / group / "cpu.max").split(), version_1):
                if len(limit) == 2 and all(number.isdecimal() and int(number) > 0 for number in limit):
                    cores = min(cores, math.ceil(int(limit[0]) / int(limit[1])))
    return cores


def text_of(path: Path) -> str:
    try:
        return path.read_text(errors="replace")
    except OSError:
        return ""
