"""The one exception that maxpool defines, and the helpers that word its messages."""

from __future__ import annotations

import reprlib
from collections.abc import Iterable


class PoolingError(ValueError, RuntimeError):
    """A call that maxpool refuses. Handlers written for NumPy (`ValueError`) or torch (`RuntimeError`) catch it.

    >>> try:
    ...     maxpool.max_pool1d([1, 2], 3)
    ... except ValueError as error:
    ...     print(type(error).__name__)
    PoolingError
    """

    __module__ = "maxpool"


class Message(str):
    """An error's text, which keeps the key and the values that it was made from, so that it can be translated.

    Any exception can hold one. The translations are in `_teaching/locales`, under the same keys.
    """

    key: str
    template: str
    values: dict[str, str]

    def __new__(cls, key: str, template: str, /, **values: object) -> Message:
        texts = {name: str(value) for name, value in values.items()}
        message = super().__new__(cls, template.format(**texts))
        message.key, message.template, message.values = key, template, texts
        return message

    def __str__(self) -> str:
        return self  # This lets `str(error)` keep the key, and one message be a value of another.

    def __getnewargs_ex__(self) -> tuple[tuple[str, str], dict[str, str]]:
        return (self.key, self.template), self.values


class _Brief(reprlib.Repr):
    def __init__(self) -> None:
        super().__init__()
        self.maxlevel, self.maxother = 2, 40

    def repr_int(self, number: int, level: int) -> str:
        # Python refuses to print thousands of digits.
        return repr(number) if number.bit_length() < 128 else f"<an integer of {number.bit_length()} bits>"


def brief(argument: object) -> str:
    """An argument as a message quotes it: on one short line, however absurd it is."""
    return " ".join(_Brief().repr(argument).split())


def by(sizes: Iterable[object]) -> str:
    """Sizes as people write them: 3x3."""
    return "x".join(str(size) for size in sizes)


def missing_extra(purpose: str, package: str, extra: str) -> ImportError:
    text = '{purpose} needs {package}: run `pip install {package}`, or `pip install ".[{extra}]"` in a clone of maxpool'
    return ImportError(Message("missing_extra", text, purpose=purpose, package=package, extra=extra))


def index_outside(index: int, position: tuple[int, ...], plane: tuple[int, ...], cells: int) -> PoolingError:
    return PoolingError(
        f"index {index} at indices{list(position)} lies outside the result's {by(plane)} planes; use indices from 0 to "
        f"{cells - 1}, or -1 for none, and give the size of the input that was pooled"
    )
