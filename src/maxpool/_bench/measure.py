"""Measures one row: set each contender up, check its answer, and race those that are right."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from importlib import import_module
from time import perf_counter
from types import ModuleType
from typing import NamedTuple

import numpy as np

from . import cuda
from .calls import maxpool_on_numpy, maxpool_on_tensors
from .copying import copies
from .peers import Peer
from .problem import Array, Problem, Setup
from .timing import race, time_calls, using_threads
from .workloads import Mode, Workload

OURS, EARLIER, COPY = "maxpool", "earlier", "copy"
WRONG = "its answer differs"
# In seconds. Some peers take that long on a wide window, and the best of one or two calls then stands for them.
TOO_SLOW_TO_RACE, TOO_SLOW_TO_REPEAT = 0.5, 4.0
# A laggard's first call takes over this many seconds, and over this many times the quickest peer's.
LAGGARD_SECONDS, LAGGARD_RATIO = 0.02, 8


class Settings(NamedTuple):
    """Without `race_laggards`, one call stands for a peer that is too far behind to decide the lead."""

    peers: Sequence[Peer] = ()
    mode: Mode = Mode.VALUES
    threads: int = 1
    seconds: float = 0.5
    tensors: bool = False
    device: str = "cpu"
    race_laggards: bool = True
    earlier: ModuleType | None = None
    """Another version of maxpool, which races on tensors but is no peer."""

    def can_run(self, workload: Workload) -> bool:
        return workload.has(self.mode) and (self.tensors or workload.dtype != "bfloat16")


@dataclass
class Result:
    """`seconds` per call, for maxpool, the copy and each peer that is right. `absent` says why the others are not."""

    workload: Workload
    seconds: dict[str, float] = field(default_factory=dict)
    absent: dict[str, str] = field(default_factory=dict)
    peak_bytes: dict[str, int] = field(default_factory=dict)

    def fastest_peer(self, among: Sequence[str] | None = None) -> str | None:
        peers = [
            name for name in self.seconds if name not in (OURS, EARLIER, COPY) and (among is None or name in among)
        ]
        return min(peers, key=self.seconds.__getitem__, default=None)

    def lead(self, among: Sequence[str] | None = None) -> float | None:
        """The fastest peer's time over ours."""
        peer = self.fastest_peer(among)
        return None if peer is None else self.seconds[peer] / self.seconds[OURS]

    @property
    def over_copy(self) -> float:
        return self.seconds[OURS] / self.seconds[COPY]

    def record(self, name: str, seconds: float) -> None:
        """Of a contender's set-ups, the fastest counts."""
        self.seconds[name] = min(seconds, self.seconds.get(name, seconds))


class Trial(NamedTuple):
    """A peer's call that gave the right answer, and how long it took the first time."""

    peer: str
    call: Callable[[], object]
    seconds: float


def measure(workload: Workload, settings: Settings) -> Result:
    with_torch = settings.tensors or any(peer.package == "torch" for peer in settings.peers)
    if with_torch:
        import_module("torch")  # before the threads are set
    with using_threads(settings.threads):
        problem = Problem(workload, settings.mode, settings.threads, settings.device)
        result = Result(workload)
        ours = maxpool_on_tensors(problem) if settings.tensors else maxpool_on_numpy(problem)
        expected = ours.read(ours.call())
        trials = [trial for peer in settings.peers for trial in _correct_trials(peer, problem, expected, result)]
        del expected
        entries = [(OURS, ours.call), *_worth_racing(trials, settings, result)]
        if settings.earlier:
            entries.append((EARLIER, maxpool_on_tensors(problem, settings.earlier).call))
        if settings.device == "cuda":
            result.peak_bytes = {name: cuda.peak_bytes(call) for name, call in entries}
        entries += [(COPY, call) for call in copies(problem, with_torch)]
        synchronize = cuda.synchronize if settings.device == "cuda" else None
        calls = {number: call for number, (_, call) in enumerate(entries)}
        for number, seconds in race(calls, settings.seconds, settings.threads, synchronize).items():
            result.record(entries[number][0], seconds)
    return result


def _correct_trials(peer: Peer, problem: Problem, expected: Sequence[Array], result: Result) -> list[Trial]:
    """The peer's calls that give the right answer. If there is none, `result` says why."""
    try:
        trials = [trial for setup in peer.set_up(problem) if (trial := _try(peer, setup, expected))]
    except Exception as error:  # each peer refuses with exceptions of its own
        result.absent[peer.name] = (str(error).strip() or type(error).__name__).splitlines()[0]
        return []
    if not trials:
        if peer.name == "torch":
            raise RuntimeError(f"maxpool and torch disagree on {problem.workload}; please report this as a bug")
        result.absent[peer.name] = WRONG
    return trials


def _try(peer: Peer, setup: Setup, expected: Sequence[Array]) -> Trial | None:
    start = perf_counter()
    returned = setup.call()
    seconds = perf_counter() - start
    pairs = zip(setup.read(returned), expected, strict=True)
    is_right = all(theirs.dtype == ours.dtype and np.array_equal(theirs, ours) for theirs, ours in pairs)
    return Trial(peer.name, setup.call, seconds) if is_right else None


def _worth_racing(
    trials: Sequence[Trial], settings: Settings, result: Result
) -> list[tuple[str, Callable[[], object]]]:
    """The calls that are fast enough to time repeatedly. The times of the others go straight into `result`."""
    quickest = min((trial.seconds for trial in trials), default=0.0)
    entries = []
    for peer, call, seconds in trials:
        lags = not settings.race_laggards and seconds > max(LAGGARD_SECONDS, LAGGARD_RATIO * quickest)
        if not lags and TOO_SLOW_TO_RACE < seconds < TOO_SLOW_TO_REPEAT:
            seconds = min(seconds, time_calls(call))  # the first call may have spent its time on imports
        if lags or seconds > TOO_SLOW_TO_RACE:
            result.record(peer, seconds)
        else:
            entries.append((peer, call))
    return entries
