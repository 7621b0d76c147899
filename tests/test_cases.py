"""Small cases with known answers, each for a kind of fault that pooling libraries have had, and real calling habits."""

from typing import NamedTuple

import numpy as np
import pytest
import torch
import torch.nn.functional as F

import maxpool
from maxpool import reference
from tests.support import BFLOAT16, DTYPES, FLOATS, TUTORIAL, assert_same_bits, channels_last, to_tensor

NAN, INF = float("nan"), float("inf")


class Case(NamedTuple):
    """A flat list is one row, pooled along that row only."""

    input: list
    arguments: dict
    values: list
    indices: list


def counting(first, last, side):
    return (np.sign(first or 1) * np.arange(abs(first), abs(last) + 1)).reshape(side, side).tolist()


def window(k, s=None, p=0, d=1, ceil=False):
    return {"kernel_size": k, "stride": s, "padding": p, "dilation": d, "ceil_mode": ceil}


CASES = {
    "partial windows kept": Case(TUTORIAL, window(3, ceil=True), [[2, 3], [5, 1]], [[1, 3], [15, 18]]),
    "partial windows dropped": Case(TUTORIAL, window(3), [[2]], [[1]]),
    "padding is not zero": Case([-1, -2], window(2, p=1), [-1, -2], [0, 1]),
    "an overhang is not zero": Case(counting(-1, -9, 3), window(2, ceil=True), [[-1, -3], [-7, -9]], [[0, 2], [6, 8]]),
    "no window starts in the padding": Case(
        counting(0, 24, 5), window(2, p=1, ceil=True), *[[[0, 2, 4], [10, 12, 14], [20, 22, 24]]] * 2
    ),
    "no window starts after the input": Case(list(range(10)), window(1, 2, ceil=True), *[[0, 2, 4, 6, 8]] * 2),
    "NaN wins": Case([[1, NAN], [NAN, 3]], window(2), [[NAN]], [[2]]),
    "-inf stays -inf": Case([[-INF, -INF], [-INF, -INF]], window(2), [[-INF]], [[0]]),
    "the first tie wins": Case([[1, 2], [2, 2]], window(2), [[2]], [[1]]),
    "zero keeps its sign": Case([[-0.0, 0.0], [-1, -1]], window(2), [[-0.0]], [[0]]),
    "rows before columns": Case([[-1, 0.0], [-0.0, -1]], window(2), [[0.0]], [[1]]),
    "dilation": Case(counting(1, 16, 4), window(2, 1, d=2), [[11, 12], [15, 16]], [[10, 11], [14, 15]]),
    "the padding limit counts dilation": Case([1, 2, 3, 4, 5], window(3, 1, 2, 2), [3, 4, 5, 4, 5], [2, 3, 4, 3, 4]),
    "dilation after leading padding": Case([9, 1, 2, 3], window(2, 1, 1, 2), [1, 9, 3, 2], [1, 0, 3, 2]),
    "padding differs by side": Case([-5, -2, -7, -3], window(3, 2, (1, 2)), [-2, -2, -3], [1, 1, 3]),
    "same counts dilation": Case([2, 9, 4, 7, 1], window(3, 2, "same", 2), [4, 4, 4], [2, 2, 2]),
    "same pads the end": Case([[1, 2, 3], [4, 5, 6]], window(2, p="same"), [[5, 6]], [[4, 5]]),
    "same with a stride": Case([1, 2, 3, 4], window(3, 2, "same"), [3, 4], [2, 3]),
    "same_lower pads the start": Case([1, 2, 3, 4], window(3, 2, "same_lower"), [2, 4], [1, 3]),
    "a window with no real cell": Case([7], window(2, 1, 1, 2), [-INF], [-1]),
}


def holds(dtype, case):
    cells = np.concatenate([np.ravel(case.input), np.ravel(case.values)])
    return dtype in FLOATS or (cells.dtype.kind == "i" and (dtype.kind == "i" or cells.min() >= 0))


def arguments_in_2d(case):
    if np.ndim(case.input) == 2:
        return case.arguments
    k, s, p, d, ceil = case.arguments.values()
    return window((1, k), (1, s or k), p if isinstance(p, str) else (0, p), (1, d), ceil)


def stacked(cells, dtype):
    return np.tile(np.array(cells, dtype), (2, 5, 1, 1))


@pytest.mark.parametrize("name", CASES)
def test_known_answer_from_lists_and_the_reference(name):
    case = CASES[name]
    input = np.array(case.input, float if case.values == [-INF] else None).tolist()
    expected = np.array(case.values, np.asarray(input).dtype), np.array(case.indices, np.int64)
    for module in (maxpool, reference):
        pool = module.max_pool2d if np.ndim(input) == 2 else module.max_pool1d
        arguments = dict(case.arguments)
        if isinstance(arguments["padding"], tuple):
            arguments["padding"] = [arguments["padding"]]
        assert_same_bits(pool(input, **arguments, return_indices=True), expected)


@pytest.mark.parametrize("name", CASES)
def test_known_answer_in_every_layout_type_and_kind(name):
    """Every case runs in float32, and in a share of the other types that can hold it: each type compiles anew."""
    case, arguments = CASES[name], arguments_in_2d(CASES[name])
    others = [dtype for dtype in DTYPES if dtype.kind != "b" and dtype != "float32" and holds(dtype, case)]
    for dtype in [np.dtype("float32"), *others[list(CASES).index(name) % 5 :: 5]]:
        expected = stacked(case.values, dtype), stacked(case.indices, np.int64)
        for array in (stacked(case.input, dtype), channels_last(stacked(case.input, dtype))):
            for input in (array, to_tensor(array)):
                assert_same_bits(maxpool.max_pool2d(input, **arguments), expected[0])
                assert_same_bits(maxpool.max_pool2d(input, **arguments, return_indices=True), expected)


@pytest.mark.parametrize(("dtype", "lowest"), [("int8", -128), ("uint16", 0), ("int64", -(2**63)), ("bool", False)])
def test_a_window_with_no_real_cell_gives_the_type_s_minimum(dtype, lowest):
    result = maxpool.max_pool1d(np.array([7]).astype(dtype), 2, 1, 1, 2, return_indices=True)
    assert_same_bits(result, (np.array([lowest], dtype), np.array([-1], np.int64)))


def test_a_window_with_no_real_cell_has_no_gradient():
    tensor = torch.tensor([[[7.0]]], requires_grad=True)
    maxpool.max_pool2d(tensor, (1, 2), 1, (0, 1), (1, 2)).sum().backward()
    assert_same_bits(tensor.grad, torch.zeros(1, 1, 1))
    assert_same_bits(maxpool.max_pool2d_backward([[1.0]], [[-1]], (1, 1)), np.zeros((1, 1)))


def test_the_fifth_argument_is_ceil_mode_for_the_function_and_return_indices_for_the_module():
    row, arguments = torch.tensor([[[1.0, 2.0, 3.0]]]), ((1, 2), None, 0, 1, True)
    assert maxpool.max_pool2d(row, *arguments).tolist() == [[[2, 3]]]
    assert [result.tolist() for result in maxpool.nn.MaxPool2d(*arguments)(row)] == [[[[2]]], [[[1]]]]


@pytest.mark.parametrize("kind", [np.asarray, to_tensor])
def test_unpooling_after_dilation(kind):
    values, indices = maxpool.max_pool1d(kind(np.array([[1.0, 5, 2, 3, 8]])), 2, 1, dilation=3, return_indices=True)
    assert maxpool.max_unpool1d(values, indices, 2, 1, output_size=[5]).tolist() == [[0, 0, 0, 3, 8]]


@pytest.mark.parametrize("kind", [np.asarray, to_tensor])
@pytest.mark.parametrize("repeats", [1, 70])
def test_any_non_zero_byte_is_true(kind, repeats):
    mask = np.tile(np.array([[255, 0, 0, 0, 1, 128]], np.uint8), repeats).view(bool)
    expected = np.tile([[True, False, True]], repeats), np.arange(0, 6 * repeats, 2, dtype=np.int64)[None]
    assert_same_bits(maxpool.max_pool2d(kind(mask), (1, 2)), expected[0])
    assert_same_bits(maxpool.max_pool2d(kind(mask), (1, 2), return_indices=True), expected)
    assert_same_bits(reference.max_pool2d(mask, (1, 2), return_indices=True), expected)


def test_16_bit_gradients_are_rounded_once():
    array = np.zeros((1, 33, 33), BFLOAT16)
    array[0, 16, 16] = 1
    expected = (array * 288).astype(BFLOAT16)
    for module in (maxpool, reference):
        values, indices = module.max_pool2d(array, 17, 1, return_indices=True)
        assert_same_bits(module.max_pool2d_backward(np.ones_like(values), indices, array.shape), expected)
    tensor = to_tensor(array).requires_grad_()
    maxpool.max_pool2d(tensor, 17, 1).sum().backward()
    assert_same_bits(tensor.grad, expected)


def test_large_integers_are_not_converted():
    assert maxpool.max_pool2d([[2**53, 2**53 + 1]], (1, 2)).item() == 2**53 + 1
    assert maxpool.max_pool2d(np.array([[2**64 - 2, 2**64 - 1]], np.uint64), (1, 2)).item() == 2**64 - 1


def random_tensor(*shape):
    return torch.rand(shape, generator=torch.Generator().manual_seed(0))


def test_peaks_of_a_heat_map():
    heat = random_tensor(1, 4, 64, 64)
    assert torch.equal(maxpool.max_pool2d(heat, 3, 1, 1) == heat, F.max_pool2d(heat, 3, 1, 1) == heat)


def test_keypoint_suppression_with_bool_masks():
    def suppress(scores, pool, pool_mask):
        keep = scores == pool(scores)
        for _ in range(2):
            near = pool_mask(keep)
            rest = scores.masked_fill(near, 0)
            keep |= (rest == pool(rest)) & ~near
        return keep

    def ours(input):
        return maxpool.max_pool2d(input, 9, 1, 4)

    def torch_s(input):
        return F.max_pool2d(input, 9, 1, 4)

    scores = random_tensor(1, 60, 80)
    assert_same_bits(suppress(scores, ours, ours), suppress(scores, torch_s, lambda mask: torch_s(mask.float()) > 0))


def test_soft_skeleton_with_gradients():
    def gradient(pool):
        x = image = random_tensor(2, 1, 40, 40).requires_grad_()
        for _ in range(3):
            x = torch.min(-pool(-x, (3, 1), 1, (1, 0)), -pool(-x, (1, 3), 1, (0, 1)))
        (torch.relu(image - pool(x, 3, 1, 1)) ** 2).sum().backward()
        return image.grad

    assert_same_bits(gradient(maxpool.max_pool2d), gradient(F.max_pool2d))


def test_growing_a_mask_by_every_radius():
    rows, columns = np.ogrid[:12, :130]
    distance = np.maximum(abs(rows - 2), abs(columns - 111))
    for radius in range(1, 101):
        assert_same_bits(maxpool.max_pool2d(distance == 0, 2 * radius + 1, 1, radius), distance <= radius)


def test_max_over_time_with_a_new_length_every_batch():
    for length in range(5, 120, 7):
        x = random_tensor(3, 10, length, 1)
        assert_same_bits(maxpool.max_pool2d(x, (x.shape[2], 1)), x.amax(2, keepdim=True))


def test_a_detector_with_a_new_size_every_image():
    for height, width in np.random.default_rng(0).integers(70, 200, (20, 2)).tolist():
        image = random_tensor(1, 3, height, width)
        assert_same_bits(maxpool.max_pool2d(image, 3, 2, 1), F.max_pool2d(image, 3, 2, 1))


def test_a_caller_that_pads_with_minus_infinity_itself():
    x = -random_tensor(1, 3, 70, 70)
    padded = F.pad(x, (0, 1, 0, 1), value=-INF)
    assert_same_bits(maxpool.max_pool2d(padded, 3, 2), F.max_pool2d(padded, 3, 2))
    assert_same_bits(maxpool.max_pool2d(x, 3, 2, "same"), F.max_pool2d(padded, 3, 2))
