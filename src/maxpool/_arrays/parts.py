"""Splits the windows along one axis of a chunked array into parts, and says what each part reads of which chunk."""

import math
from bisect import bisect_left, bisect_right
from collections.abc import Iterator, Sequence
from itertools import accumulate, pairwise
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from .._core.call import Backend
from .._core.geometry import Axis, Placed, ceil_div
from .._core.request import Request
from . import masked, numpy
from .intake import is_masked


class ChunkSlice(NamedTuple):
    """The cells `source` of a chunk, which land at `target` among the cells that a part gathers."""

    chunk: int
    chunk_length: int
    source: slice
    target: slice
    is_halo: bool  # Whether it is less than half of its chunk.


class Part(NamedTuple):
    """A run of windows: `whole` places them on the input, and `local` on their slices laid end to end."""

    whole: Axis
    local: Axis
    slices: tuple[ChunkSlice, ...]

    def input_cell(self, cell: NDArray[np.int64]) -> NDArray[np.int64]:
        """Where gathered cells came from."""
        offset = cell - self.local.start(0)
        if left_out := self.whole.dilation - self.local.dilation:
            offset += offset // self.local.dilation * left_out
        return offset + self.whole.start(0)


def unpooled_parts(chunks: Sequence[int]) -> list[Part]:
    """Along a batch or channel axis, each chunk is a part."""
    return [
        Part(Axis(length, length), Axis(length, length), (ChunkSlice(chunk, length, slice(None), slice(None), False),))
        for chunk, length in enumerate(map(int, chunks))
    ]


def pooled_parts(axis: Axis, chunks: Sequence[int]) -> list[Part]:
    edges = [0, *accumulate(map(int, chunks))]
    widest = max(chunks)
    return [_part(axis, range(first, stop), edges, widest) for first, stop in pairwise(_first_windows(axis, edges))]


def unchunked_part(axis: Axis, windows: range) -> Part:
    """Some windows of an axis that is all one chunk. The part has one slice."""
    return _part(axis, windows, [0, axis.length], axis.length)


def pool_part(cells: NDArray[Any], request: Request, parts: Sequence[Part], backend: Backend = numpy.THREADED) -> Any:
    """Pool the gathered cells of one part of each pooled axis. Indices count in the whole input."""
    local = request._replace(window=Placed(tuple(part.local for part in parts)), axes=request.dims(cells.shape))
    pooled = (masked.pool if is_masked(cells) else numpy.pool)(cells, local, None, backend)
    return (pooled[0], _whole_plane_indices(pooled[1], parts)) if request.winners else pooled


def _whole_plane_indices(indices: NDArray[np.int64], parts: Sequence[Part]) -> NDArray[np.int64]:
    """Turn indices into gathered cells into indices into the input. There is one part for each pooled axis."""
    first, *inner = parts
    if first.local.dilation == first.whole.dilation and all(part.local.length == part.whole.length for part in inner):
        # Whole rows in one run need no division: every index moves by the cells before the run.
        rows_before = first.whole.start(0) - first.local.start(0)
        return np.where(indices < 0, -1, indices + rows_before * math.prod(part.whole.length for part in inner))
    whole, remaining, cells_per_step = np.zeros_like(indices), indices, 1
    for part in reversed(parts):
        remaining, cell = np.divmod(remaining, part.local.length)
        whole += part.input_cell(cell) * cells_per_step
        cells_per_step *= part.whole.length
    whole[indices < 0] = -1
    return whole


def _first_windows(axis: Axis, edges: list[int]) -> list[int]:
    """Each part's first window, and then the number of windows.

    Parts follow the chunks, shrunk by the stride. Chunks narrower than the kernel share a part: else every part would
    read many chunks, and the graph would grow with the chunks times the window.
    """
    fewest = max(ceil_div(axis.trimmed().kernel_size - 1, axis.stride), 1)
    firsts = [0]
    for edge in edges:
        window = ceil_div(edge, axis.stride)
        if edge < axis.length and firsts[-1] + fewest <= window < axis.size:
            firsts.append(window)
    return [*firsts, axis.size]


def _part(axis: Axis, windows: range, edges: list[int], widest_chunk: int) -> Part:
    whole = axis._replace(size=len(windows), before=-axis.start(windows[0]))
    if axis.taps(windows[-1]).start >= axis.taps(windows[0]).stop:
        # Dilation steps over the whole input. One cell that every window misses still gives the block its type.
        return Part(whole, Axis(1, len(windows), before=len(windows)), tuple(_slices([range(1)], edges)))
    whole = whole.trimmed()
    start, sweep = whole.start(0), whole.start(whole.size - 1) - whole.start(0) + 1
    if whole.dilation - sweep < widest_chunk:
        dilation, bands = whole.dilation, [range(start, start + sweep + whole.span - 1)]
    else:
        # Each tap sweeps a band of its own. The gaps between the bands could hold whole chunks, so they are left out.
        dilation, bands = sweep, [range(tap, tap + sweep) for tap in range(start, start + whole.span, whole.dilation)]
    bands = [range(max(band.start, 0), min(band.stop, axis.length)) for band in bands]
    local = whole._replace(length=sum(map(len, bands)), dilation=dilation, before=max(-start, 0))
    return Part(whole, local, tuple(_slices(bands, edges)))


def _slices(bands: list[range], edges: list[int]) -> Iterator[ChunkSlice]:
    gathered = 0
    for band in bands:
        for chunk in range(bisect_right(edges, band.start) - 1, bisect_left(edges, band.stop)):
            edge, length = edges[chunk], edges[chunk + 1] - edges[chunk]
            start, stop = max(band.start - edge, 0), min(band.stop - edge, length)
            if count := stop - start:
                target, gathered = slice(gathered, gathered + count), gathered + count
                yield ChunkSlice(chunk, length, slice(start, stop), target, is_halo=2 * count < length)
