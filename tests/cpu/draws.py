"""Random problems, by the kernel that most of them are for."""

import numpy as np

from tests.cpu.harness import Case, Memory
from tests.support import DTYPES, FLOATS, awkward, random_plane, random_window


def small_windows(rng):
    window = random_window(rng, rank := int(rng.choice([1, 2, 2, 2, 3])), largest=3 if rank == 3 else 4)
    *outer, width = random_plane(rng, window, slack=4 if rank == 3 else 9)
    return _case(rng, "planar", rng.choice([1, 3, 8]), (*outer, width + rng.choice([0, 20, 70, 150])), window)


def network_windows(rng):
    """The windows that models use, on planes of every small size."""
    kernel, stride, padding = [(2, 2, 0), (3, 2, 1), (3, 2, 0), (3, 1, 1), (5, 1, 2), (2, 1, 0)][rng.integers(6)]
    window = {"kernel_size": kernel, "stride": stride, "padding": padding, "ceil_mode": bool(rng.integers(2))}
    if stride == 1 and rng.random() < 0.4:
        window |= {"dilation": int(rng.integers(2, 4)), "padding": "same"}
    plane = rng.choice([4, 6, 7, 8, 13, 14, 20, 28, 55], 2)
    return _case(rng, rng.choice(["planar", "planar", "channels_last"]), rng.choice([1, 3, 6, 16, 40]), plane, window)


def tiny_planes(rng):
    window = random_window(rng, rank := int(rng.choice([1, 2, 2, 3])), largest=3)
    plane = random_plane(rng, window, slack=[24, 6, 1][rank - 1])
    if rng.random() < 0.3:
        window = {"output_size": tuple(rng.integers(1, 6, rank).tolist())}
    if rng.random() < 0.2:
        return _case(rng, "channels_last", rng.choice([2, 3]), plane, window, batch=rng.integers(64, 80))
    return _case(rng, "planar", rng.integers(64, 80), plane, window)


def channels(rng):
    window = random_window(rng, rank := int(rng.choice([1, 2, 2, 3])), largest=3)
    plane = random_plane(rng, window, slack=3 if rank == 3 else 20)
    return _case(rng, "channels_last", rng.choice([2, 3, 4, 5, 7, 12, 16, 17, 33, 70]), plane, window)


def wide_windows(rng):
    kernel = rng.choice([1, 2, 6, 7, 9, 13, 17, 24, 70], 2)
    window = {
        "kernel_size": tuple(kernel.tolist()),
        "stride": tuple(rng.choice([1, 1, 1, 2, 3], 2).tolist()),
        "padding": tuple(tuple(rng.integers(size, size=2).tolist()) for size in kernel),
        "dilation": tuple(rng.choice([1, 1, 1, 2], 2).tolist()),
        "ceil_mode": bool(rng.integers(2)),
    }
    if rng.random() < 0.5:
        window |= {"stride": (1, 1), "padding": "same"}
    layout = rng.choice(["planar", "planar", "channels_last"])
    return _case(rng, layout, rng.choice([1, 2, 3, 19]), random_plane(rng, window, slack=45), window)


def bins(rng):
    plane = rng.integers(1, [[200], [40, 70], [9, 9, 30]][rng.integers(3)])
    sizes = tuple(rng.choice([1, 1, 2, 3, 4, 7, None]) for _ in plane)
    layout = rng.choice(["planar", "planar", "channels_last"])
    return _case(rng, layout, rng.choice([1, 5, 18]), plane, {"output_size": sizes})


def stacks(rng):
    """Long windows over thousands of channels, and over very few."""
    length = int(rng.integers(5, 40))
    window = {"kernel_size": int(rng.integers(1, length + 1)), "stride": int(rng.integers(5, 30))}
    if rng.random() < 0.3:
        window = {"output_size": int(rng.integers(1, 4))}
    return _case(rng, "channels_last", rng.choice([2, 3, 6, 1100, 4500]), [length], window)


def any_strides(rng):
    window = random_window(rng, int(rng.integers(1, 4)), largest=5)
    layout = rng.choice(["shuffled", "shuffled", "planar", "channels_last"])
    case = _case(rng, layout, rng.choice([1, 2, 3, 9, 20]), random_plane(rng, window, slack=18), window)
    return case._replace(memory=case.memory._replace(steps=tuple(rng.choice([1, 1, 1, -1, 2, 3, -2], 5).tolist())))


def volumes(rng):
    kernel = rng.integers(3, 8, 3)
    window = {"kernel_size": tuple(kernel.tolist()), "stride": 1, "padding": tuple(rng.integers(kernel // 2).tolist())}
    return _case(rng, rng.choice(["planar", "channels_last"]), rng.choice([1, 3]), rng.integers(7, 16, 3), window)


def with_any_rule(case, rng):
    """The minimum, missing cells or both."""
    nodata = awkward((), case.dtype, rng).item() if rng.random() < 0.7 else None
    return case._replace(is_minimum=not case.is_adaptive and (nodata is None or rng.random() < 0.5), nodata=nodata)


def _case(rng, layout, channel_count, plane, arguments, batch=None):
    dtypes = FLOATS if rng.random() < 0.6 else DTYPES
    shape = tuple(int(size) for size in (batch or rng.integers(1, 3), channel_count, *plane))
    return Case(shape, np.dtype(dtypes[rng.integers(len(dtypes))]), arguments, Memory.drawn(layout, len(shape), rng))
