"""Arrays as text. Each number has the fewest digits that tell it from its neighbours in its type."""

from collections.abc import Iterator
from typing import Any

import numpy as np
from numpy.typing import NDArray

SEPARATORS = {".csv": ",", ".tsv": "\t", ".txt": None}
PIECE_CELLS = 2**14
"""An array is formatted a piece at a time, as its text takes many times the memory of its numbers."""


def text_of(array: NDArray[Any], separator: str | None = None) -> Iterator[str]:
    """One line a row. With no separator the columns are aligned, and further axes show as NumPy's brackets."""
    starts, ndim = range(0, array.size, PIECE_CELLS), array.ndim

    def formatted(start: int) -> Any:
        return array.flat[start : start + PIECE_CELLS].astype(str).tolist()

    # What follows a cell, by the number of axes that end there.
    breaks = ["]" * ended + "\n" * min(ended, 2) + ("[" * ended).rjust(ndim) for ended in range(1, ndim)]
    joints = [separator or " ", *(["\n", "\n"] if ndim == 2 else [*breaks, "]" * ndim + "\n"])]
    width = 0 if separator else max((max(map(len, formatted(start))) for start in starts), default=0)
    yield "[]\n" if array.size == 0 else "[" * ndim * (ndim != 2)
    for start in starts:
        cells = formatted(start)
        counts = np.arange(start, start + len(cells))[:, None] + 1
        ended = (counts % np.cumprod(array.shape[::-1]) == 0).sum(axis=1).tolist()
        yield "".join([cell.rjust(width) + joints[axes] for cell, axes in zip(cells, ended, strict=True)])
