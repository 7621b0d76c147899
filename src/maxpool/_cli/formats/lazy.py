"""An array whose cells are read only when it is sliced, and views of one."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ..._arrays.slabs import Box, Cells
from ..._core.geometry import Shape, dense_strides


class LazyArray:
    """Sliced like an array, with positive steps. `strides` only tell in which order it is quickest to read."""

    def __init__(
        self, shape: Shape, dtype: np.dtype[Any], read: Callable[[Box], NDArray[Any]], strides: Shape | None = None
    ) -> None:
        """`read` gets slices that have a start and a stop, and no step."""
        self.shape, self.dtype, self._read = shape, dtype, read
        self.strides = strides or dense_strides(shape, range(len(shape)))

    def __getitem__(self, box: Box) -> NDArray[Any]:
        places = [range(size)[part] for size, part in zip(self.shape, box, strict=True)]
        if not all(places):
            return np.empty(tuple(map(len, places)), self.dtype)
        stepped = [dim for dim, place in enumerate(places) if place.step > 1 and len(place) > 1]
        if len(stepped) > 1:  # What lies between the steps may be the whole file.
            dim = max(stepped, key=self.strides.__getitem__)
            return np.concatenate([self[(*box[:dim], slice(at, at + 1), *box[dim + 1 :])] for at in places[dim]], dim)
        cells = self._read(tuple(slice(place[0], place[-1] + 1) for place in places))
        return cells[tuple(slice(None, None, place.step) for place in places)]


def arranged(cells: Cells, dims: Sequence[int], flipped: Sequence[int] = ()) -> LazyArray:
    """These axes, in this order, and some of them backwards. Of any other, only the first cells are kept."""
    dropped = [dim for dim in range(len(cells.shape)) if dim not in dims]

    def read(box: Box) -> NDArray[Any]:
        parts = dict(zip(dims, box, strict=True))
        parts |= {
            dim: slice(cells.shape[dim] - parts[dim].stop, cells.shape[dim] - parts[dim].start) for dim in flipped
        }
        found = np.flip(cells[tuple(parts.get(dim, slice(0, 1)) for dim in range(len(cells.shape)))], tuple(flipped))
        return found.transpose(*dropped, *dims)[(0,) * len(dropped)]  # type: ignore[no-any-return]

    shape, strides = (tuple(sizes[dim] for dim in dims) for sizes in (cells.shape, cells.strides))
    return LazyArray(shape, cells.dtype, read, strides)
