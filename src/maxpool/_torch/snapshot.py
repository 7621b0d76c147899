"""What `compare()` puts back: the state of modules and optimisers, and that of the random generators."""

from __future__ import annotations

import gc
import pickle
import random
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import ExitStack
from functools import partial
from types import FunctionType, ModuleType
from typing import Any

import numpy as np
import torch
from torch import Tensor
from torch.nn import Module
from torch.nn.modules.lazy import LazyModuleMixin
from torch.nn.parameter import is_lazy

from .internals import as_plain

_STATEFUL = (Module, torch.optim.Optimizer, torch.optim.lr_scheduler.LRScheduler, torch.amp.GradScaler)
# Enough to get from a compiled step, by way of a trainer, to a list of optimisers. Many more would reach everything.
MOST_REFERENCES = 6
# A container with so many entries holds data, and would take long to search.
DATA_SET = 10_000
# Seconds for which a generator is watched, to see whether another thread draws from it.
WATCH = 0.1


class Snapshot:
    """Copies of state, which goes back into the very objects and memory that held it."""

    def __init__(self) -> None:
        self._saved: dict[int, object] = {}
        self._undo: list[Callable[[], object]] = []

    def restore(self) -> None:
        with ExitStack() as stack:  # If one step fails, the others are still done.
            for undo in reversed(self._undo):
                stack.callback(undo)

    def save_reachable(self, *roots: Any) -> None:
        """Hooks come too late for `zero_grad`, and miss schedulers and compiled code. So references are followed."""
        level = {id(root): root for root in roots}
        for _ in range(MOST_REFERENCES):
            for value in level.values():
                # `isinstance` would run the code of proxies and lazy objects.
                if issubclass(type(value), _STATEFUL) or (issubclass(type(value), Tensor) and value.requires_grad):
                    self.save(value)
            level = {id(part): part for value in level.values() for part in _referents(value) if gc.is_tracked(part)}

    def save(self, value: Any) -> None:
        """Save a module, an optimiser or a tensor, unless it is saved already."""
        if id(value) in self._saved or is_lazy(value):
            return
        self._saved[id(value)] = value
        parts: Any = ()
        if isinstance(value, Tensor):
            parts = self._save_tensor(value)
        elif isinstance(value, LazyModuleMixin) and value.has_uninitialized_params():  # type: ignore[misc]
            self._save_once_initialised(value)
        elif isinstance(value, torch.jit.ScriptModule):
            parts = [*value.parameters(), *value.buffers()]
        elif isinstance(value, _STATEFUL):
            parts = [vars(value)]
        elif isinstance(value, dict):
            self._undo.append(partial(_restore_dict, value, dict(value)))
            parts = value.values()
        elif isinstance(value, list):
            self._undo.append(partial(list.__setitem__, value, slice(None), list(value)))
            parts = value
        elif isinstance(value, tuple):
            parts = value
        for part in list(parts):
            self.save(part)

    def _save_tensor(self, tensor: Tensor) -> list[Tensor | None]:
        if tensor.is_sparse or (tensor.layout == torch.strided and not (tensor.is_meta or tensor.is_nested)):
            memory = as_plain(tensor).data
            self._undo.append(partial(_restore_tensor, tensor, memory, memory.clone()))
        if not tensor.is_leaf:
            return []
        self._undo.append(partial(setattr, tensor, "grad", tensor.grad))
        return [tensor.grad]

    def _save_once_initialised(self, module: Any) -> None:
        def save(*_: object) -> None:
            hook.remove()
            self.save(self._saved.pop(id(module)))

        hook = module.register_forward_pre_hook(save)
        self._undo.append(hook.remove)


def _referents(value: object) -> list[Any]:
    if type(value) is FunctionType:
        named = [value.__globals__.get(name) for name in value.__code__.co_names]
        return [*named, *gc.get_referents(*value.__closure__ or ()), value.__defaults__]
    parts = [] if issubclass(type(value), (type, ModuleType, threading.Thread)) else gc.get_referents(value)
    return parts if len(parts) < DATA_SET else []


def _restore_dict(entries: dict[Any, Any], saved: dict[Any, Any]) -> None:
    """It is never emptied, as another thread may be running the same model."""
    for key in entries.keys() - saved.keys():
        del entries[key]
    for key, value in saved.items():
        if key not in entries or entries[key] is not value:
            entries[key] = value


def _restore_tensor(tensor: Tensor, memory: Tensor, saved: Tensor) -> None:
    """Only what has changed is written: weights may be read-only."""
    now = as_plain(tensor).data
    is_comparable = type(now) is Tensor and not now.is_sparse and now.dtype == saved.dtype
    if not (is_comparable and torch.equal(_bits(now), _bits(saved))):
        with torch.inference_mode(tensor.is_inference()):
            tensor.data = memory.copy_(saved)


def _bits(tensor: Tensor) -> Tensor:
    if not tensor.is_floating_point():
        return tensor
    return tensor.resolve_neg().view(getattr(torch, f"int{8 * tensor.itemsize}"))


class Generator:
    """One of the global random generators, and the state that it had at first."""

    def __init__(self, get_state: Callable[[], Any], set_state: Callable[[Any], object]) -> None:
        self._get_state, self.rewind = get_state, partial(set_state, get_state())
        self._last = self._state()

    def has_moved(self) -> bool:
        """Whether the state has changed since the last call."""
        before, self._last = self._last, self._state()
        return before != self._last

    def _state(self) -> bytes:
        state = self._get_state()
        return pickle.dumps(state.tolist() if isinstance(state, Tensor) else state)


def global_generators() -> Iterator[Generator]:
    yield Generator(np.random.get_state, np.random.set_state)
    yield Generator(random.getstate, random.setstate)
    for generator in (torch.default_generator, *torch.cuda.default_generators):
        yield Generator(generator.get_state, generator.set_state)


def moved_by_this_thread(generators: list[Generator]) -> list[Generator]:
    """A generator that keeps advancing serves another thread too, and rewinding it would repeat that one's numbers."""
    moved = [generator for generator in generators if generator.has_moved()]
    if moved and threading.active_count() > 1:
        time.sleep(WATCH)
    return [generator for generator in moved if not generator.has_moved()]
