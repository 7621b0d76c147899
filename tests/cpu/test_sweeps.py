"""Moves one NaN, and then one -0.0, through every cell, for each kernel at each width and in each direction.

Random input seldom has a lone such cell just where a kernel's edge case lies. With many of them, any one sends the
call to the exact kernel, and hides that another went unseen.
"""

import math

import numpy as np
import pytest

from maxpool import reference
from maxpool._core.request import Winners
from maxpool._cpu import THIS_THREAD, CpuPlanner
from maxpool._cpu.schedule.tuning import Tuning
from tests.cpu.harness import WIDTHS, Case, Memory, indices_of, kernel_name, spec, steps
from tests.support import BFLOAT16, assert_same_bits

PLANAR, CHANNELS_LAST = (0, 1, 2, 3), (0, 2, 3, 1)
VOLUME, TRANSPOSED = (0, 1, 2, 3, 4), (0, 1, 3, 2)
NONE, TAPS, INDICES = Winners
# Small blocks and tasks, so that the cell also passes their edges.
TUNING = Tuning(
    several_steps=0,
    page_bytes=64,
    bytes_per_redone=256,
    piece_bytes=512,
    packed_planes=4,
    smallest_task=256,
    strip_bytes=256,
    band_bytes=512,
    block_bytes=128,
)


def window(kernel_size, stride, padding=0, **more):
    return {"kernel_size": kernel_size, "stride": stride, "padding": padding, **more}


# The kernel, the input's shape and order of axes, the window, and the winners.
FORWARD = [
    ("Sliding", (1, 2, 7, 37), PLANAR, window(3, 2, 1), NONE),
    ("Sliding", (1, 1, 7, 70), PLANAR, window(3, 1, 1), NONE),
    ("Sliding", (1, 2, 5, 37), PLANAR, window(2, 2, ceil_mode=True), TAPS),
    ("ChannelsLast", (1, 19, 5, 5), CHANNELS_LAST, window(3, 2, 1), NONE),
    ("ChannelsLast", (1, 9, 7, 6), CHANNELS_LAST, window(3, 1), TAPS),
    ("Separable", (1, 1, 17, 37), PLANAR, window(7, 1, 3), NONE),
    ("Separable", (1, 1, 9, 70), PLANAR, window((2, 5), (2, 3), 1), NONE),
    ("Separable", (1, 1, 3, 5, 21), VOLUME, window((2, 3, 1), 1), NONE),
    ("OrderedSeparable", (1, 2, 9, 21), PLANAR, window((4, 10), 1, 2), INDICES),
    ("Packed", (1, 7, 5, 5), PLANAR, window(3, 2, 1), NONE),
    ("Reducing", (1, 5, 3, 41), PLANAR, {"output_size": 2}, NONE),
    ("Reducing", (1, 5, 1, 41), PLANAR, {"output_size": 1}, TAPS),
    ("Reducing", (1, 3, 2, 41), CHANNELS_LAST, window((2, 19), 11), NONE),
    ("Streaming", (1, 70, 1, 6), CHANNELS_LAST, {"output_size": 1}, INDICES),
    ("General", (1, 19, 4, 5), CHANNELS_LAST, {"output_size": 3}, NONE),
    ("General", (1, 11, 4, 5), PLANAR, window(2, 1, 1, dilation=2), INDICES),
    ("TwoPasses", (1, 1, 4, 4, 19), VOLUME, window(3, 1, 1), NONE),
    ("InPieces", (1, 1, 19, 21), TRANSPOSED, window(2, 2), NONE),
]
BACKWARD = [
    ("PlanarBackward", (1, 2, 7, 37), PLANAR, window(3, 2, 1)),
    ("PlanarBackward", (1, 2, 5, 21), PLANAR, window(2, 2)),
    ("ChannelsLastBackward", (1, 19, 5, 5), CHANNELS_LAST, window(3, 1, 1)),
    ("Scatter", (1, 2, 7, 9), PLANAR, window(3, 2, 1)),
    ("Scatter", (1, 2, 7, 9), PLANAR, window(2, 2)),
]


def swept(background, special):
    """A copy of the background for each of its cells, with the special value there."""
    copies = np.repeat(background.reshape(1, -1), background.size, 0)
    np.fill_diagonal(copies, special)
    return copies.reshape(-1, *background.shape)


def sweep(plan, inputs, memory, result, winners):
    """What the plan gives for each input."""
    source, results, won = memory.holding(inputs[0]), [], []
    addresses = source.ctypes.data, result.ctypes.data, winners.ctypes.data
    for input in inputs:
        source[...] = input
        assert plan.run(*addresses)
        results.append(result.copy())
        won.append(winners.copy())
    return np.concatenate(results), np.concatenate(won)


def cheapest_of(name, plans):
    return min((plan for plan in plans if kernel_name(plan) == name), key=lambda plan: plan.cost)


@pytest.mark.parametrize("is_minimum", [False, True], ids=["max", "min"])
@pytest.mark.parametrize("number", range(len(FORWARD)), ids=lambda number: FORWARD[number][0])
def test_forward(number, is_minimum, width, rng):
    name, shape, order, arguments, winners = FORWARD[number]
    # 16-bit floats are watched in another way. Every row gets each type at some width.
    dtype = np.dtype(
        ["float32", BFLOAT16, "float32", "float64", "float16", "float32"][
            (number + WIDTHS.index(width) + 3 * is_minimum) % 6
        ]
    )
    memory = Memory(order, (0,) * len(shape), at_end=is_minimum)
    case = Case(shape, dtype, arguments, memory, is_minimum and "output_size" not in arguments)
    pooled_shape, pooling = case.pooling.output_shape, case.pooling
    values, _ = memory.new(pooled_shape, dtype)
    won, _ = memory.new(pooled_shape, np.uint8 if winners is TAPS else np.int64)
    cells = spec(memory.new(shape, dtype)[0])
    plans = CpuPlanner(THIS_THREAD, TUNING, width).forward_plans(case.request(winners), cells, steps(values))
    plan = cheapest_of(name, plans)
    # Half of the cells lose to a zero, so that the first zero of a window may lie at any of its taps.
    zeros = rng.integers(2, size=shape) * (1.0 if case.is_minimum else -1.0) + 0.0
    for background, special in (rng.integers(-20, 20, shape), math.nan), (zeros, -0.0):
        inputs = swept(background.astype(dtype), special)
        actual, actual_winners = sweep(plan, inputs, memory, values, won)
        expected, indices = case.expected(np.concatenate(inputs))
        assert_same_bits(actual, expected)
        if winners:
            assert_same_bits(indices_of(actual_winners, pooling) if winners is TAPS else actual_winners, indices)


@pytest.mark.parametrize("dtype", [np.dtype("float32"), BFLOAT16], ids=str)
@pytest.mark.parametrize(("name", "shape", "order", "arguments"), BACKWARD, ids=[row[0] for row in BACKWARD])
def test_backward(name, shape, order, arguments, dtype, width, rng):
    memory = Memory(order, (0,) * len(shape), at_end=width != 256)
    case, planner = Case(shape, dtype, arguments, memory), CpuPlanner(THIS_THREAD, TUNING, width)
    input = memory.holding(rng.integers(-20, 20, shape).astype(dtype))
    values, indices = case.expected(input)
    taps, _ = memory.new(values.shape, np.uint8)
    request, strides = case.request(TAPS), steps(taps)
    assert planner.forward(request, spec(input), strides).run(input.ctypes.data, values.ctypes.data, taps.ctypes.data)
    plan = cheapest_of(name, planner.backward_plans(request, spec(input), strides))
    for special in (math.nan, -0.0):
        gradients = swept(rng.standard_normal(taps.shape).astype(dtype), special)
        actual, _ = sweep(plan, gradients, memory, input, taps)
        every_index = np.concatenate([indices] * len(gradients))
        expected = reference.max_pool2d_backward(np.concatenate(gradients), every_index, actual.shape, channel_axis=1)
        assert_same_bits(actual, expected, any_nan=True)
