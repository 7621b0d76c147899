"""That no quick path drops out unseen, and how rarely a new kernel is compiled."""

import itertools
import logging

import numpy as np
import pytest

import maxpool
from benchmarks.scratch import scratch_bytes
from maxpool._core.call import ArraySpec
from maxpool._core.geometry import dense_strides
from maxpool._core.request import Winners
from maxpool._cpu import THIS_THREAD, CpuPlanner
from maxpool._cpu.schedule.plans import cheapest
from maxpool._cpu.schedule.tuning import Tuning
from tests.cpu.harness import Case, Memory, check, kernel_name
from tests.support import assert_same_bits

PLANAR, CHANNELS_LAST = (0, 1, 2, 3), (0, 2, 3, 1)


def planned(
    shape, dtype="float32", order=None, winners=Winners.NONE, strides=None, backward=False, bits=256, **arguments
):
    """The plan that a steady size gets."""
    request, order = Case(shape, dtype, arguments, None).request(winners), order or range(len(shape))
    cells = ArraySpec(dtype, shape, strides or dense_strides(shape, order))
    planner = CpuPlanner(THIS_THREAD, vector_bits=bits)
    pooled = dense_strides(request.fit(shape).output_shape, order)
    return cheapest(
        (planner.backward_plans if backward else planner.forward_plans)(request, cells, pooled), planner.tuning
    )


def pretend_to_compile(compiled, plans):
    for each in plans:
        compiled.update(dict.fromkeys(each.kernels))


@pytest.mark.parametrize("order", [PLANAR, CHANNELS_LAST])
@pytest.mark.parametrize("dtype", ["float32", "float16", "uint8", "int64"])
def test_no_layer_falls_to_the_general_kernel(order, dtype, width, compiled):
    rng = np.random.default_rng(width)
    for _ in range(25):
        kernel, stride, side, channels = rng.integers([2, 1, 12, 3], [6, 5, 200, 256]).tolist()
        shape, window = (2, channels, side, side), {"kernel_size": kernel, "stride": stride, "padding": kernel // 2}
        # Over many channels, windows that share little are its best case.
        if order == PLANAR or kernel > stride + 1 or channels < 64:
            assert kernel_name(planned(shape, dtype, order, bits=width, **window)) != "General", (shape, window)


@pytest.mark.parametrize("bits", [256, 512])
def test_gradients_of_layers_are_not_scattered(bits, compiled):
    for order, (kernel, stride) in itertools.product([PLANAR, CHANNELS_LAST], [(2, 2), (3, 2), (3, 1)]):
        plan = planned(
            (2, 64, 56, 56), "float32", order, Winners.TAPS, backward=True, bits=bits, kernel_size=kernel, stride=stride
        )
        assert kernel_name(plan) != "Scatter"


@pytest.mark.parametrize("dtype", ["float32", "uint8"])
@pytest.mark.parametrize("is_block", [False, True])
def test_a_slightly_larger_window_is_no_cliff(dtype, is_block, width, compiled):
    plans = [
        planned((1, 1, 2000, 2000), dtype, bits=width, kernel_size=k, stride=k if is_block else 1) for k in range(3, 60)
    ]
    costs = np.array([each.cost for each in plans])
    assert (costs[1:] / costs[:-1]).max() < 2.5


def test_views_are_pooled_in_pieces_and_deep_windows_in_two_passes(compiled):
    for strides in [(0, 0, 3000, 3), (0, 0, 1000, -1), (0, 0, -1, 1000)]:
        assert kernel_name(planned((1, 1, 1000, 1000), strides=strides, kernel_size=9, stride=1)) == "InPieces"
    for winners in (Winners.NONE, Winners.INDICES):
        assert kernel_name(planned((1, 1, 40, 40, 40), winners=winners, kernel_size=13, stride=1)) == "TwoPasses"


@pytest.mark.parametrize("window", [(2, 2, 0), (3, 2, 1), (3, 1, 1)])
def test_new_image_sizes_soon_stop_compiling(window, width, compiled):
    arguments = dict(zip(("kernel_size", "stride", "padding"), window, strict=True))
    counts = []
    for sizes in (range(100, 1500, 17), range(1500, 3000, 17)):
        pretend_to_compile(compiled, (planned((1, 16, size + 13, size), bits=width, **arguments) for size in sizes))
        counts.append(len(compiled))
    # Rows come short, middling, wide, or wide and beyond the cache, and each with or without a ragged end.
    assert counts[0] == counts[1] <= 8


def test_new_lengths_of_sound_soon_stop_compiling(width, compiled):
    pretend_to_compile(
        compiled, (planned((8, 128, length), bits=width, kernel_size=2) for length in range(200, 500, 3))
    )
    assert len(compiled) <= 3


@pytest.mark.parametrize("dtype", ["float32", "bool"])
def test_wide_windows_share_their_kernels(dtype, width, compiled):
    windows = ({"kernel_size": 2 * radius + 1, "stride": 1, "padding": radius} for radius in range(16, 201))
    pretend_to_compile(compiled, (planned((1, 1, 500, 600), dtype, bits=width, **window) for window in windows))
    assert len(compiled) <= 4


def test_max_over_time_soon_stops_compiling(width, compiled):
    pretend_to_compile(
        compiled, (planned((8, 100, size, 1), bits=width, kernel_size=(size, 1)) for size in range(70, 500, 3))
    )
    assert len(compiled) <= 3


@pytest.mark.parametrize(("shape", "call_that_compiles"), [((4, 41, 43), 3), ((16, 1410, 1430), 1)])
def test_a_problem_gets_its_own_kernel_by_the_third_call_or_at_once_if_large(shape, call_that_compiles, compiled):
    cells = np.zeros(shape, np.int16)
    for call in (1, 2, 3):
        maxpool.max_pool2d(cells, 3, 2)
        assert any(kernel.is_unrolled for kernel in compiled) == (call >= call_that_compiles)


def test_past_the_limit_windows_are_no_longer_compiled_in(compiled):
    rng = np.random.default_rng(0)
    case = Case((2, 3, 9, 40), np.dtype("float32"), {"kernel_size": 3, "stride": 2}, Memory.drawn("planar", 4, rng))
    check(case, Winners.TAPS, rng, CpuPlanner(THIS_THREAD, Tuning(most_kernels=0, steady_calls=1)))
    assert compiled
    assert not any(kernel.is_unrolled for kernel in compiled)


def test_each_compile_is_logged(caplog, compiled):
    cells = np.arange(7 * 31, dtype=np.int32).reshape(7, 31)
    with caplog.at_level(logging.DEBUG, "maxpool"):
        for _ in range(5):
            assert_same_bits(maxpool.max_pool2d(cells, (1, 2)), cells[:, 1::2])
    assert [record.getMessage().split("(")[0] for record in caplog.records] == [
        f"compiled {type(kernel).__name__}" for kernel in compiled
    ]
    assert 1 <= len(compiled) <= 2


@pytest.mark.parametrize("return_indices", [False, True])
def test_a_view_with_very_long_rows_is_copied_a_little_at_a_time(return_indices):
    cells = np.random.default_rng(0).integers(0, 256, (4, 4_000_000), np.uint8)[:, ::-1]
    for _ in range(3):  # Compiling allocates too.
        expected = maxpool.max_pool2d(cells, 2, return_indices=return_indices)
    assert scratch_bytes(lambda: maxpool.max_pool2d(cells, 2, return_indices=return_indices)) < 6e6
    assert_same_bits(expected, maxpool.max_pool2d(cells.copy(), 2, return_indices=return_indices))
