"""Times several calls in turns, so that whatever slows the machine slows them all."""

from __future__ import annotations

import statistics
import sys
from collections.abc import Callable, Hashable, Iterator, Mapping
from contextlib import AbstractContextManager, contextmanager, nullcontext
from time import perf_counter, process_time, sleep
from typing import Any, TypeVar

from .._collector import collector_paused
from .._cpu import get_num_threads, set_num_threads

Name = TypeVar("Name", bound=Hashable)

ROUNDS = 7
LEAST_ROUNDS = 3
# torch's allocator gives each of the first several results memory that was never touched, which is slow.
WARM_UP_CALLS = 12
# The part of a turn that brings the contender's own data into the cache and wakes its threads.
WARM_UP_SHARE = 0.2
# In seconds: a call that is too long for its first moments to matter, and so gets no warm-up.
LONG_CALL = 0.1
# Short calls are repeated until a sample is this long, so that reading the clock does not count.
SHORTEST_SAMPLE = 1e-4
# A device needs a longer queue of calls to hide the wait for its last one.
SHORTEST_DEVICE_SAMPLE = 2e-3
IDLE_CHECK = 0.01
LONGEST_IDLE_WAIT = 1.0


def race(
    calls: Mapping[Name, Callable[[], object]],
    seconds: float,
    threads: int = 1,
    synchronize: Callable[[], object] | None = None,
    context: Callable[[Name], AbstractContextManager[object]] = nullcontext,
) -> dict[Name, float]:
    """The median seconds per call of each, from about `seconds` in all.

    Each gets an equal share of the time. One whose calls are long stops after `LEAST_ROUNDS` turns.
    `synchronize` waits for a device. A contender runs inside `context(name)`, which is entered outside the timing.
    """
    share = seconds / len(calls)
    turns: dict[Name, list[float]] = {name: [] for name in calls}
    with collector_paused():
        estimates = {}
        for name, call in calls.items():
            with context(name):
                estimates[name] = _warm_up(call, share, synchronize)
        for round in range(ROUNDS):
            for name, call in calls.items():
                if round >= LEAST_ROUNDS and estimates[name] >= LONG_CALL:
                    continue
                if threads > 1:
                    wait_for_idle_workers()
                with context(name):
                    estimates[name] = _turn(call, estimates[name], share / ROUNDS, synchronize)
                turns[name].append(estimates[name])
    return {name: statistics.median(times) for name, times in turns.items()}


def time_calls(call: Callable[[], object], count: int = 1, synchronize: Callable[[], object] | None = None) -> float:
    """Seconds per call, over `count` calls in a row."""
    start = perf_counter()
    for _ in range(count):
        call()
    if synchronize:
        synchronize()
    return (perf_counter() - start) / count


def wait_for_idle_workers() -> None:
    """Thread pools spin for a while after their last task, and would take a core from the next contender."""
    deadline = perf_counter() + LONGEST_IDLE_WAIT
    while perf_counter() < deadline:
        before = process_time()
        sleep(IDLE_CHECK)
        if process_time() - before < IDLE_CHECK / 10:
            return


@contextmanager
def using_threads(count: int) -> Iterator[None]:
    """Sets maxpool's threads, and torch's if it is loaded."""
    torch: Any = sys.modules.get("torch")
    settings = [(get_num_threads(), set_num_threads)]
    if torch:
        settings.append((torch.get_num_threads(), torch.set_num_threads))
    try:
        for _, set_threads in settings:
            set_threads(count)
        yield
    finally:
        for before, set_threads in settings:
            set_threads(before)


def _warm_up(call: Callable[[], object], share: float, synchronize: Callable[[], object] | None) -> float:
    """The time of the last of a few calls that do not count."""
    deadline = perf_counter() + 2 * share
    for _ in range(WARM_UP_CALLS):
        seconds = time_calls(call, 1, synchronize)
        if perf_counter() > deadline:
            break
    return seconds


def _turn(
    call: Callable[[], object], estimate: float, seconds: float, synchronize: Callable[[], object] | None
) -> float:
    shortest = SHORTEST_DEVICE_SAMPLE if synchronize else SHORTEST_SAMPLE
    count = max(int(shortest / max(estimate, 1e-7)), 1)

    def samples(duration: float) -> list[float]:
        end = perf_counter() + duration
        times = [time_calls(call, count, synchronize)]
        while perf_counter() + times[-1] * count < end:
            times.append(time_calls(call, count, synchronize))
        return times

    if estimate < LONG_CALL:
        samples(seconds * WARM_UP_SHARE)
    return statistics.median(samples(seconds * (1 - WARM_UP_SHARE)))
