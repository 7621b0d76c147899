"""`compare()`: times a function in turns with and without the patch, and checks that its results keep their bits."""

from __future__ import annotations

import dataclasses
import math
import os
import re
import sys
import threading
import warnings
from collections import Counter
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager, nullcontext
from statistics import median
from time import perf_counter
from typing import Any

import numpy as np
import torch
from torch import Tensor
from torch.autograd import profiler
from torch.nn import Module
from torch.nn.modules.module import register_module_forward_pre_hook as before_forward
from torch.optim.optimizer import register_optimizer_step_pre_hook as before_step
from torch.utils._pytree import tree_leaves

from .._core.errors import PoolingError
from .internals import as_plain
from .patch import Patch, is_installed, suspend_patches
from .snapshot import Snapshot, global_generators, moved_by_this_thread

SECONDS = 3.0
MOST_ROUNDS = 40
# Short calls are repeated for this many seconds in a turn, as beginning and ending a patch leaves the caches cold.
SHORTEST_TURN = 0.01
PROFILED_CALLS = 10
# A gain stands out from the noise if tossing a coin for each round would give so clear a winner less often than this.
CHANCE = 0.05

_LOG_LEVEL = "KINETO_LOG_LEVEL"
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
    _mode: str
    _unseen: str
    _not_stock: str

    def __repr__(self) -> str:
        reasons = ", ".join(f"{reason} {count}" for reason, count in self.left.most_common())
        untold = "cannot tell: it returns no tensor, or others at each call"
        share = f"{self.pooling_share:.0%} of it pooling"
        rows = {
            "mode": self._mode,
            "stock torch": f"{_duration(self._seconds)}, {self._unseen or share}",
            "patched": _duration(self._seconds / self.gain),
            "gain": f"{self.gain:.2f}x{self._noise()}",
            "identical": {True: "yes, by bits", False: "NO", None: untold}[self.identical],
            "calls taken": self.taken,
            "calls left": f"{self.left.total()}: {reasons}" if reasons else 0,
            "not stock": self._not_stock,
        }
        return "\n".join(f"{name:13}{text}" for name, text in rows.items() if text != "")

    def _noise(self) -> str:
        rounds, wins = len(self._ratios), sum(ratio > 1 for ratio in self._ratios)
        chance = 2 * sum(math.comb(rounds, count) for count in range(min(wins, rounds - wins) + 1)) / 2**rounds
        if not self.taken:
            return ", within the noise: no call was taken"
        if 2 / 2**rounds > CHANCE:
            return f", perhaps within the noise: faster in {wins} of only {rounds} turns; try a smaller batch"
        return f", within the noise: faster in {wins} of {rounds} turns" if chance > CHANCE else ""


def measure(function: Callable[..., object], args: tuple[Any, ...], kwargs: dict[str, Any]) -> Comparison:
    if profiler._is_profiler_enabled:
        raise PoolingError("compare() uses torch's profiler, which is already running; call it outside that block")
    model = getattr(function, "__self__", function)
    is_inference = isinstance(model, Module) and not getattr(model, "training", False)
    snapshot, generators = Snapshot(), list(global_generators())
    snapshot.save_reachable(function, *args, *kwargs.values())
    snapshot.save(tuple(each for each in tree_leaves((args, kwargs)) if isinstance(each, Tensor)))

    def timed() -> tuple[float, object]:
        start = perf_counter()
        result = function(*args, **kwargs)
        return perf_counter() - start, result

    def put_back() -> None:
        snapshot.restore()
        for generator in generators:
            generator.rewind()

    with ExitStack() as stack:
        stack.callback(put_back)
        stack.enter_context(suspend_patches())
        stack.enter_context(torch.no_grad() if is_inference else nullcontext())
        if _LOG_LEVEL not in os.environ:
            os.environ[_LOG_LEVEL] = "6"  # Otherwise the profiler logs that it starts and stops.
            stack.callback(os.environ.pop, _LOG_LEVEL, None)
        try:
            with _saving_what_runs(snapshot) as modes:
                first = list(_bits(timed()[1]))
        finally:
            generators = moved_by_this_thread(generators)
        mode = _mode_of(model) if isinstance(model, Module) else next(iter(modes), "")
        return _compare(timed, put_back, first, mode)


@contextmanager
def _saving_what_runs(snapshot: Snapshot) -> Iterator[list[str]]:
    """Saves each module and optimiser as it starts, and gives the modes of the modules that have parameters."""
    modes, others = [], set(threading.enumerate()) - {threading.current_thread()}

    def save(starting: object, *_: object) -> None:
        if threading.current_thread() not in others:
            snapshot.save(starting)
            if isinstance(starting, Module) and next(starting.parameters(), None) is not None:
                modes.append(_mode_of(starting))

    # Compiled code would skip the hooks, or be compiled with them.
    eagerly = torch.compiler.set_stance("force_eager") if "torch._dynamo" in sys.modules else nullcontext()
    with eagerly, before_forward(save), before_step(save), warnings.catch_warnings():
        warnings.filterwarnings("ignore", ".*global hooks on modules")
        yield modes


def _mode_of(module: Module) -> str:
    gradients = "recording gradients" if torch.is_grad_enabled() else "without gradients"
    return f"{'train' if getattr(module, 'training', False) else 'eval'}, {gradients}"


def _compare(timed: Callable[[], Any], put_back: Callable[[], None], first: object, mode: str) -> Comparison:
    put_back()
    with Patch() as patch:
        patched, result = timed()
    ours = list(_bits(result))
    del result
    put_back()
    with profiler.profile() as profile:
        stock, result = timed()
        theirs = list(_bits(result))
        del result
        # One short call with cold caches would give a false share.
        more = [timed()[0] for _ in range(PROFILED_CALLS if stock < SHORTEST_TURN else 0)]
    identical = True if theirs and ours == theirs else False if theirs and first == theirs else None

    turns = _take_turns(lambda: timed()[0], stock, SECONDS - sum(more)) or [(stock, patched)]
    ratios = [stock / patched for stock, patched in turns]
    seconds = median(stock for stock, _ in turns)
    share = _pooling_seconds(profile.function_events) / (stock + sum(more))
    caveats = _caveats({event.name for event in profile.function_events}, patch)
    return Comparison(median(ratios), share, identical, patch.taken, patch.left, seconds, ratios, mode, *caveats)


def _caveats(events: set[str], patch: Patch) -> tuple[str, str]:
    """Why the pooling's share cannot be told, and why the stock turn is not stock torch. Either may be empty."""
    unseen = not_stock = ""
    if any(name.startswith("Torch-Compiled Region") for name in events):
        unseen = "cannot see the pooling inside compiled code; compare the model before torch.compile"
    elif not any(map(_POOLING.match, events)):
        unseen = "cannot see any of torch's pooling in this thread"
    elif not (patch.taken or patch.left):
        unseen = "cannot see the pooling from patch(), which takes only dense tensors on the CPU"
    if any(name.startswith("maxpool::") for name in events):
        not_stock = "both turns run maxpool's kernels; compare a model that has only torch's layers and no patch"
    elif is_installed():
        not_stock = "the stock turn is slowed by a patch that a live thread keeps in place, so the gain is too high"
    return unseen, not_stock


def _take_turns(timed: Callable[[], float], estimate: float, budget: float) -> list[tuple[float, float]]:
    """The seconds of a call without and with the patch, for as many rounds as there is time for."""
    deadline, turns = perf_counter() + budget, list[tuple[float, float]]()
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


def _bits(result: object) -> Iterator[tuple[object, ...]]:
    """A copy of each tensor, array and float in a result, at any depth. The next call may overwrite them."""
    if isinstance(result, Tensor) and result.is_nested:
        yield from _bits(result.unbind())
    elif isinstance(result, Tensor):
        tensor = as_plain(result).detach().to_dense().cpu()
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
