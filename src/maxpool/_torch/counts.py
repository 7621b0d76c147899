"""The patches that are in force, and their counts of calls."""

from __future__ import annotations

import threading
from collections import Counter

# It also guards the start and the end of every patch.
lock = threading.RLock()


class Counts:
    def __init__(self, compiles: bool) -> None:
        self.taken = 0
        self.left: Counter[str] = Counter()
        self._compiles = compiles


in_force: list[Counts] = []


def count_taken(is_compiled: bool = False) -> None:
    with lock:
        for patch in in_force:
            patch.taken += not is_compiled or patch._compiles


def count_left(reason: str) -> None:
    with lock:
        for patch in in_force:
            patch.left[reason] += 1
