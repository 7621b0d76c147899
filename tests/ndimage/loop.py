"""A filter as a plain loop over its taps, and the drawn problems that it is held against."""

import numpy as np

PADS = {"reflect": "symmetric", "mirror": "reflect", "nearest": "edge", "wrap": "wrap", "constant": "constant"}
MODES = list(PADS)


def plain_filter(cells, footprint, mode="reflect", cval=0, origin=0, is_minimum=False, gaps=None):
    """Values and flat indices: the first of equals wins, and the last NaN. -1 is `cval`, and -2 a gap."""
    modes = [mode] * cells.ndim if isinstance(mode, str) else mode
    indices = np.arange(cells.size).reshape(cells.shape)
    indices = indices if gaps is None else np.where(gaps, -2, indices)
    for axis, (size, shift) in enumerate(zip(footprint.shape, np.broadcast_to(origin, cells.ndim), strict=True)):
        sides = [(0, 0)] * cells.ndim
        sides[axis] = size // 2 + shift, (size - 1) // 2 - shift
        length = indices.shape[axis]
        read = np.pad(np.arange(1, length + 1), sides[axis], PADS[modes[axis]])
        indices = np.insert(indices, 0, -1, axis).take(read, axis)
    table = np.concatenate([cells.ravel(), np.array([0, cval]).astype(cells.dtype)])
    table[-1] = cval
    best = np.full(cells.shape, -2)
    for tap in np.argwhere(footprint):
        later = indices[tuple(slice(at, at + length) for at, length in zip(tap, cells.shape, strict=True))]
        new, old = table[later], table[best]
        with np.errstate(invalid="ignore"):
            wins = (new < old if is_minimum else new > old) | (new != new)
        best = np.where((later != -2) & (wins | (best == -2)), later, best)
    best = best if gaps is None else np.where(gaps, -2, best)
    return table[best], best


def drawn_shape(rng, ndim):
    """One axis is often long enough for several vectors."""
    shape = rng.integers(1, [30, 12, 7, 5][ndim - 1], ndim, endpoint=True)
    if rng.random() < 0.5:
        shape[rng.choice([-1, -1, 0])] = rng.choice([16, 33, 70, 150])
    return tuple(shape.tolist())


def drawn_footprint(rng, ndim, may_be_box=True):
    """Even, lopsided, with holes, with empty sides, and often larger than the input."""
    shape = rng.integers(1, [24, 9, 5, 3][ndim - 1], ndim, endpoint=True)
    if rng.random() < 0.2:
        shape[-1] = rng.integers(10, 25)
    footprint = rng.random(shape) < rng.choice([0.15, 0.5, 0.9, 0.97, 1] if may_be_box else [0.15, 0.5, 0.9])
    footprint.flat[rng.integers(footprint.size)] = True
    if not may_be_box and footprint.all():
        return drawn_footprint(rng, ndim, may_be_box)
    return footprint


def drawn_origin(rng, footprint):
    return [int(rng.integers(-(size // 2), (size + 1) // 2)) * (rng.random() < 0.5) for size in footprint.shape]


def drawn_view(rng, cells):
    """The same cells in another order of axes, perhaps thinned or mirrored."""
    if rng.random() < 0.6:
        return cells
    order, steps = rng.permutation(cells.ndim), rng.choice([1, 1, 1, -1, 2], cells.ndim)
    memory = np.empty((np.array(cells.shape) * abs(steps))[order], cells.dtype).transpose(np.argsort(order))
    view = memory[tuple(slice(None, None, step) for step in steps)]
    view[...] = cells
    return view
