"""Arrays as text. Each number has the fewest digits that tell it from its neighbours in its type."""

from __future__ import annotations

from collections.abc import Iterator
from typing import Any

import numpy as np
from numpy.typing import NDArray

SEPARATORS = {".csv": ",", ".tsv": "\t", ".txt": None}


def lines_of(array: NDArray[Any], separator: str | None = None) -> Iterator[str]:
    """One line a row. With no separator the columns are aligned, and further axes show as NumPy's brackets."""
    if separator:
        yield from (separator.join(_cells(row)) + "\n" for row in array)
        return
    if array.size == 0:
        yield "[]\n"
        return
    rows = array.reshape(-1, array.shape[-1])
    width = max(len(cell) for row in rows for cell in _cells(row))
    for position, row in zip(np.ndindex(array.shape[:-1]), rows, strict=True):
        text = " ".join(cell.rjust(width) for cell in _cells(row))
        yield (text if array.ndim == 2 else _in_brackets(text, position, array.shape)) + "\n"


def _cells(row: NDArray[Any]) -> list[str]:
    cells: list[str] = row.astype(str).tolist()
    return cells


def _in_brackets(text: str, position: tuple[int, ...], shape: tuple[int, ...]) -> str:
    opened = 1 + _count_last([index == 0 for index in position])
    closed = 1 + _count_last([index == size - 1 for index, size in zip(position, shape, strict=False)])
    gap = "\n" if opened > 1 and any(position) else ""
    return gap + ("[" * opened).rjust(len(shape)) + text + "]" * closed


def _count_last(truths: list[bool]) -> int:
    """How many at the end are true."""
    return [*truths[::-1], False].index(False)
