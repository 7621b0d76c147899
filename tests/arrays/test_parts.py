"""Parts and pieces, checked cell by cell without pooling anything."""

from itertools import accumulate

import numpy as np

from maxpool._arrays.parts import pooled_parts
from maxpool._core.arguments import parse_window


def test_every_window_finds_its_own_cells_among_the_pieces():
    rng = np.random.default_rng(0)
    for _ in range(1500):
        kernel, stride, dilation = (int(rng.choice(sizes)) for sizes in ([1, 2, 3, 7], [1, 2, 3, 11], [1, 2, 5, 23]))
        span = dilation * (kernel - 1) + 1
        before, after = rng.integers(span, size=2).tolist()
        length = max(span - before - after, 1) + int(rng.choice([0, 1, 3, 10, 60]))
        axis = parse_window(1, kernel, stride, [(before, after)], dilation, bool(rng.integers(2))).axis(0, length)
        cuts = np.sort(rng.integers(0, length, rng.choice([0, 2, 8, 40]), endpoint=True))
        chunks = np.diff([0, *cuts, length]).tolist()
        edges = [0, *accumulate(chunks)]

        found = []
        parts = pooled_parts(axis, chunks)
        for part in parts:
            gathered = np.full(part.local.length, -1)
            for piece in part.slices:
                gathered[piece.target] = np.arange(edges[piece.chunk], edges[piece.chunk + 1])[piece.source]
            assert gathered.min() >= 0
            for window in range(part.local.size):
                cells = np.array(part.local.cells(window), np.int64)
                found.append(gathered[cells].tolist())
                assert part.input_cell(cells).tolist() == found[-1]
        assert found == [list(axis.cells(window)) for window in range(axis.size)], (axis, chunks)
        assert len(parts) <= len(chunks)
