"""The one exception that maxpool defines, and the wording that several refusals share."""

from __future__ import annotations

import reprlib
from collections.abc import Iterable


class PoolingError(ValueError, RuntimeError):
    """A call that maxpool refuses. Handlers written for NumPy (`ValueError`) or torch (`RuntimeError`) catch it."""

    __module__ = "maxpool"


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
    return ImportError(
        f'{purpose} needs {package}: run `pip install {package}`, or `pip install ".[{extra}]"` in a clone of maxpool'
    )


def index_outside(index: int, position: tuple[int, ...], plane: tuple[int, ...], cells: int) -> PoolingError:
    return PoolingError(
        f"index {index} at indices{list(position)} lies outside the result's {by(plane)} planes; use indices from 0 to "
        f"{cells - 1}, or -1 for none, and give the size of the input that was pooled"
    )
