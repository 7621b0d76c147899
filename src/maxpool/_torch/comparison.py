"""`compare()`: times a function in turns with and without the patch, and checks that its results keep their bits."""

from __future__ import annotations

import dataclasses
import math
import os
import random
import re
from collections import Counter
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import nullcontext
from statistics import median
from time import perf_counter
from typing import Any

import numpy as np
import torch
from torch import Tensor
from torch.autograd import profiler

from .._core.errors import PoolingError
from .internals import unlabelled
from .patch import Patch, set_aside

SECONDS = 3.0
MOST_ROUNDS = 40
# Short calls are repeated for this many seconds in a turn, as beginning and ending a patch leaves the caches cold.
SHORTEST_TURN = 0.01
# A gain stands out from the noise if tossing a coin for each round would give so clear a winner less often than this.
CHANCE = 0.05

_POOLING = re.compile(r"aten::\w*max_(un)?pool")


@dataclasses.dataclass(frozen=True, repr=False)
class Comparison:
    """What `compare()` returns.

    Attributes:
        gain: The time with stock torch over that under `patch()`.
        pooling_share: The part of the stock time that torch's max pooling takes, from 0 to 1.
        identical: Whether every tensor returned has the same bits. None if that cannot be told: there is no tensor, or
            the result changes from call to call without the patch too.
        taken: The pooling calls that ran our kernels, in one call of the function.
        left: Those that were left to torch, by reason.
    """

    gain: float
    pooling_share: float
    identical: bool | None
    taken: int
    left: Counter[str]
    _seconds: float
    _ratios: Sequence[float]

    def __repr__(self) -> str:
        reasons = ", ".join(f"{reason} {count}" for reason, count in self.left.most_common())
        untold = "cannot tell: it returns no tensor, or others at each call"
        rows = {
            "stock torch": f"{_duration(self._seconds)}, {self.pooling_share:.0%} of it pooling",
            "patched": _duration(self._seconds / self.gain),
            "gain": f"{self.gain:.2f}x{self._doubt()}",
            "identical": {True: "yes, by bits", False: "NO", None: untold}[self.identical],
            "calls taken": self.taken,
            "calls left": f"{self.left.total()}: {reasons}" if reasons else 0,
        }
        return "\n".join(f"{name:13}{text}" for name, text in rows.items())

    def _doubt(self) -> str:
        rounds, wins = len(self._ratios), sum(ratio > 1 for ratio in self._ratios)
        chance = 2 * sum(math.comb(rounds, count) for count in range(min(wins, rounds - wins) + 1)) / 2**rounds
        if not self.taken:
            return ", within the noise: no call was taken"
        if 2 / 2**rounds > CHANCE:
            return f", perhaps within the noise: faster in {wins} of only {rounds} turns; try a smaller batch"
        return f", within the noise: faster in {wins} of {rounds} turns" if chance > CHANCE else ""


def measure(function: Callable[[], object]) -> Comparison:
    if profiler._is_profiler_enabled:
        raise PoolingError("compare() uses torch's profiler, which is already running; call it outside that block")
    rewind = _random_state()

    def timed() -> tuple[float, object]:
        rewind()
        start = perf_counter()
        result = function()
        return perf_counter() - start, result

    try:
        with set_aside():
            return _compare(timed)
    finally:
        rewind()


def _compare(timed: Callable[[], tuple[float, object]]) -> Comparison:
    first = list(_bits(timed()[1]))
    with Patch() as patch:
        patched, result = timed()
    ours = list(_bits(result))
    del result
    os.environ.setdefault("KINETO_LOG_LEVEL", "6")  # or the profiler logs that it starts and stops
    with profiler.profile() as profile:
        stock, result = timed()
    theirs = list(_bits(result))
    del result
    identical = True if theirs and ours == theirs else False if theirs and first == theirs else None

    turns = _take_turns(lambda: timed()[0], stock) or [(stock, patched)]
    ratios = [stock / patched for stock, patched in turns]
    seconds = median(stock for stock, _ in turns)
    share = _pooling_seconds(profile.function_events) / stock
    return Comparison(median(ratios), share, identical, patch.taken, patch.left, seconds, ratios)


def _take_turns(timed: Callable[[], float], estimate: float) -> list[tuple[float, float]]:
    """The seconds of a call without and with the patch, for as many rounds as there is time for."""
    deadline, turns = perf_counter() + SECONDS, list[tuple[float, float]]()
    while len(turns) < MOST_ROUNDS and perf_counter() + 2 * estimate < deadline:
        seconds = {}
        # Whichever goes second inherits the other's heap, so the order alternates.
        for is_patched in (True, False) if len(turns) % 2 else (False, True):
            with Patch() if is_patched else nullcontext():
                end, times = perf_counter() + SHORTEST_TURN, [timed()]
                while perf_counter() < end:
                    times.append(timed())
            seconds[is_patched] = median(times)
        turns.append((seconds[False], seconds[True]))
        estimate = max(seconds.values())
    return turns


def _pooling_seconds(events: Any) -> float:
    def is_pooling(event: Any) -> bool:
        return event is not None and _POOLING.match(event.name) is not None

    return float(
        sum(event.cpu_time_total for event in events if is_pooling(event) and not is_pooling(event.cpu_parent)) / 1e6
    )


def _random_state() -> Callable[[], None]:
    """A function that puts the global generators back to where they are now."""
    states: list[tuple[Callable[[Any], object], Any]] = [
        (torch.set_rng_state, torch.get_rng_state()),
        (np.random.set_state, np.random.get_state()),
        (random.setstate, random.getstate()),
    ]
    if torch.cuda.is_initialized():  # type: ignore[no-untyped-call]
        states.append((torch.cuda.set_rng_state_all, torch.cuda.get_rng_state_all()))

    def rewind() -> None:
        for set_state, state in states:
            set_state(state)

    return rewind


def _bits(result: object) -> Iterator[tuple[object, ...]]:
    """A copy of each tensor, array and float in a result, at any depth. The next call may overwrite them."""
    if isinstance(result, Tensor) and result.is_nested:
        yield from _bits(result.unbind())
    elif isinstance(result, Tensor):
        tensor = unlabelled(result).detach().to_dense().cpu()
        tensor = tensor.int_repr() if tensor.is_quantized else tensor.resolve_conj().resolve_neg()
        cells = torch.empty(tensor.numel(), dtype=tensor.dtype, device="cpu").copy_(tensor.flatten())
        yield tensor.dtype, tensor.shape, cells.view(torch.uint8).numpy().tobytes()
    elif isinstance(result, (np.ndarray, np.number, float)):
        array = np.asarray(result)
        yield array.dtype, array.shape, array.tobytes()
    elif isinstance(result, (list, tuple, Mapping)):
        for part in result.values() if isinstance(result, Mapping) else result:
            yield from _bits(part)
    elif dataclasses.is_dataclass(result):
        yield from _bits([getattr(result, field.name) for field in dataclasses.fields(result)])


def _duration(seconds: float) -> str:
    return f"{seconds:.2f} s" if seconds >= 0.9995 else f"{seconds * 1e3:.3g} ms"
