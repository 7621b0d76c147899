"""Arrays as text. Each number has the fewest digits that tell it from its neighbours in its type."""

from collections.abc import Iterable, Iterator
from typing import Any

import numpy as np
from numpy.typing import NDArray

SEPARATORS = {".csv": ",", ".tsv": "\t", ".txt": None}
PIECE_CELLS = 2**14
"""A row is spelled a piece at a time, as its text takes many times the memory of its numbers."""


def text_of(array: NDArray[Any], separator: str | None = None) -> Iterator[str]:
    """One line a row. With no separator the columns are aligned, and further axes show as NumPy's brackets."""
    if array.size == 0:
        yield "[]\n"
        return
    rows = array.reshape(-1, array.shape[-1])
    width = 0 if separator else max(max(map(len, cells)) for row in _spelled(rows) for cells in row)
    separator = separator or " "
    for position, row in zip(np.ndindex(array.shape[:-1]), _spelled(rows), strict=True):
        lead, closing = ("", "") if array.ndim == 2 else _brackets(position, array.shape)
        for cells in row:
            yield lead + separator.join([cell.rjust(width) for cell in cells] if width else cells)
            lead = separator
        yield closing + "\n"


def _spelled(rows: NDArray[Any]) -> Iterator[Iterable[list[str]]]:
    """Each row's pieces. Short rows are spelled many at once."""
    height, width = rows.shape
    if count := PIECE_CELLS // width:
        for top in range(0, height, count):
            yield from ([cells] for cells in rows[top : top + count].astype(str).tolist())
    else:
        for row in rows:
            yield (row[left : left + PIECE_CELLS].astype(str).tolist() for left in range(0, width, PIECE_CELLS))


def _brackets(position: tuple[int, ...], shape: tuple[int, ...]) -> tuple[str, str]:
    opened = 1 + _count_last([index == 0 for index in position])
    closed = 1 + _count_last([index == size - 1 for index, size in zip(position, shape, strict=False)])
    gap = "\n" if opened > 1 and any(position) else ""
    return gap + ("[" * opened).rjust(len(shape)), "]" * closed


def _count_last(truths: list[bool]) -> int:
    """How many at the end are true."""
    return [*truths[::-1], False].index(False)
