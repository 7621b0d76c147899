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


def count(reason: str | None = None, is_compiled: bool = False) -> None:
    """Count a call that was left to torch for this reason, or one that was taken."""
    with lock:
        for patch in in_force:
            if reason:
                patch.left[reason] += 1
            elif patch._compiles or not is_compiled:
                patch.taken += 1
