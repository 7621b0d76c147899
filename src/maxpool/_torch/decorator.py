"""Runs a function's body in a context. A generator or a coroutine is inside it only while its own code runs."""

from __future__ import annotations

import functools
import inspect
import types
from collections.abc import Callable, Generator
from contextlib import AbstractContextManager
from typing import Any

Context = Callable[[], AbstractContextManager[object]]


def decorate(function: Any, context: Context) -> Any:
    if not callable(function) or inspect.isclass(function) or inspect.isasyncgenfunction(function):
        raise TypeError(
            f"patch() decorates functions, generators and coroutines, not {function!r}; decorate a method such as "
            "forward, or write `with maxpool.patch():` inside it"
        )

    def call(*args: Any, **kwargs: Any) -> Any:
        with context():
            return function(*args, **kwargs)

    def generator(*args: Any, **kwargs: Any) -> Any:
        return (yield from _step_by_step(function(*args, **kwargs), context))

    async def coroutine(*args: Any, **kwargs: Any) -> Any:
        return await _step_by_step(function(*args, **kwargs), context)

    if inspect.iscoroutinefunction(function):
        return functools.wraps(function)(coroutine)
    return functools.wraps(function)(generator if inspect.isgeneratorfunction(function) else call)


@types.coroutine
def _step_by_step(steps: Any, context: Context) -> Generator[Any, Any, Any]:
    resume, message = steps.send, None
    while True:
        try:
            with context():
                yielded = resume(message)
        except StopIteration as stop:
            return stop.value
        try:
            resume, message = steps.send, (yield yielded)
        except BaseException as error:
            resume, message = steps.throw, error
