"""The reference against torch, by bits. Every other test may then take it for the truth."""

import inspect

import numpy as np
import pytest
import torch
import torch.nn.functional as F

import maxpool
from maxpool import PoolingError, reference
from tests.support import DTYPES, FLOATS, assert_same_bits, awkward, random_plane, random_window, to_tensor

RANKS = (1, 2, 3)
TORCH_DTYPES = [dtype for dtype in DTYPES if dtype.kind not in "bu" or dtype == "uint8"]


def random_calls(rank, dtype, count):
    """Inputs and arguments that torch takes, and on which its backward is safe."""
    rng = np.random.default_rng(rank)
    for _ in range(count):
        window = random_window(rng, rank, for_torch=True)
        yield awkward((2, 2, *random_plane(rng, window, slack=6, empty_windows=False)), dtype, rng), window


@pytest.mark.parametrize("dtype", TORCH_DTYPES, ids=str)
@pytest.mark.parametrize("rank", RANKS)
def test_values_and_indices(rank, dtype):
    for array, window in random_calls(rank, dtype, 30):
        actual = getattr(reference, f"max_pool{rank}d")(array, **window, return_indices=True)
        expected = getattr(F, f"max_pool{rank}d")(to_tensor(array), **window, return_indices=True)
        assert_same_bits(actual, expected, any_nan=dtype.itemsize == 2)


@pytest.mark.parametrize("dtype", [dtype for dtype in DTYPES if dtype not in TORCH_DTYPES], ids=str)
def test_types_that_torch_refuses_pool_as_their_ranks_do(dtype):
    for array, window in random_calls(2, dtype, 20):
        levels, ranks = np.unique(array, return_inverse=True)
        winners, indices = F.max_pool2d(to_tensor(ranks.reshape(array.shape)), **window, return_indices=True)
        assert_same_bits(reference.max_pool2d(array, **window, return_indices=True), (levels[winners.numpy()], indices))


@pytest.mark.parametrize("dtype", FLOATS, ids=str)
def test_a_value_has_the_bits_of_the_cell_that_won(dtype):
    for array, window in random_calls(2, dtype, 20):
        values, indices = reference.max_pool2d(array, **window, return_indices=True)
        winners = np.take_along_axis(array.reshape(4, -1), indices.reshape(4, -1), 1)
        assert_same_bits(values, winners.reshape(values.shape))


@pytest.mark.parametrize("dtype", FLOATS, ids=str)
@pytest.mark.parametrize("rank", RANKS)
def test_gradient(rank, dtype):
    rng = np.random.default_rng(0)
    sum_type = torch.float64 if dtype == "float64" else torch.float32
    for array, window in random_calls(rank, dtype, 10):
        tensor = to_tensor(array).to(sum_type).requires_grad_()
        values, indices = getattr(F, f"max_pool{rank}d")(tensor, **window, return_indices=True)
        gradient = rng.normal(size=values.shape).astype(dtype)
        values.backward(to_tensor(gradient).to(sum_type))
        actual = getattr(reference, f"max_pool{rank}d_backward")(gradient, indices.numpy(), array.shape)
        assert_same_bits(actual, tensor.grad.to(to_tensor(array).dtype))


@pytest.mark.parametrize("rank", RANKS)
def test_adaptive(rank):
    rng = np.random.default_rng(rank)
    for _ in range(60):
        array = awkward((2, 2, *rng.integers(1, 14, rank)), "float32", rng)
        size = [None if rank > 1 and rng.random() < 0.2 else int(rng.integers(1, 17)) for _ in range(rank)]
        actual, expected = (
            getattr(module, f"adaptive_max_pool{rank}d")(input, size, return_indices=True)
            for module, input in ((reference, array), (F, to_tensor(array)))
        )
        assert_same_bits(actual, expected)


@pytest.mark.parametrize("rank", RANKS)
def test_unpool(rank):
    rng = np.random.default_rng(rank)
    for _ in range(30):
        kernel, stride, padding = int(rng.integers(2, 4)), int(rng.integers(2, 4)), int(rng.integers(2))
        tensor = to_tensor(awkward((2, 2, *rng.integers(4, 9, rank)), "float32", rng))
        values, indices = getattr(F, f"max_pool{rank}d")(tensor, kernel, stride, padding, return_indices=True)
        for size, safe_indices in ((tensor.shape, indices), (None, indices % 2)):
            same_values = values if size else torch.ones_like(values)  # torch's choice among duplicates varies.
            actual = getattr(reference, f"max_unpool{rank}d")(
                same_values.numpy(), safe_indices.numpy(), kernel, stride, padding, size
            )
            expected = getattr(F, f"max_unpool{rank}d")(same_values, safe_indices, kernel, stride, padding, size)
            assert_same_bits(actual, expected)


def test_wide_and_uneven_padding_is_torch_on_an_input_padded_with_minus_infinity():
    rng = np.random.default_rng(0)
    for _ in range(200):
        window = random_window(rng, 2)
        array = awkward((1, *random_plane(rng, window)), "float32", rng)
        actual = reference.max_pool2d(array, **window)
        padding, sides = window.pop("padding"), []
        for axis in (1, 0):
            kernel, stride, dilation = (window[name][axis] for name in ("kernel_size", "stride", "dilation"))
            length, span = array.shape[1 + axis], dilation * (kernel - 1) + 1
            if padding in ("same", "same_lower"):
                total = max((-(-length // stride) - 1) * stride + span - length, 0)
                sides += sorted((total // 2, total - total // 2), reverse=padding == "same_lower")
                window["ceil_mode"] = False
            else:
                sides += np.broadcast_to(0 if padding == "valid" else padding[axis], 2).tolist()
        expected = F.max_pool2d(F.pad(to_tensor(array), sides, value=-np.inf), **window)
        # torch takes that padding for input, so it keeps a last window that starts there.
        starts_inside = [
            slice(-(-(length + before) // stride))
            for length, before, stride in zip(array.shape[1:], sides[2::-2], window["stride"], strict=True)
        ]
        assert_same_bits(actual, expected[:, *starts_inside])


def test_channel_axis_is_a_transpose():
    array = awkward((2, 7, 8, 5), "float32", np.random.default_rng(0))
    expected = F.max_pool2d(to_tensor(array).permute(0, 3, 1, 2), 3, 2, return_indices=True)
    actual = reference.max_pool2d(array, 3, 2, return_indices=True, channel_axis=-1)
    assert_same_bits(actual, tuple(tensor.permute(0, 2, 3, 1) for tensor in expected))


def test_the_part_of_a_window_outside_the_input_costs_nothing():
    result = reference.max_pool3d(np.arange(24).reshape(2, 3, 4), 2**31 - 1, 1, "same")
    assert_same_bits(result, np.full((2, 3, 4), 23))


@pytest.mark.parametrize("name", reference.__all__)
def test_each_reference_function_has_the_public_signature(name):
    def parameters(function):
        return [(p.name, p.kind, p.default) for p in inspect.signature(function).parameters.values() if p.name != "out"]

    assert parameters(getattr(reference, name)) == parameters(getattr(maxpool, name))


@pytest.mark.parametrize(
    ("call", "error", "message"),
    [
        (lambda: reference.max_pool2d([[1, 2]], 2), PoolingError, r"does not fit axis 0 of input \(1, 2\)"),
        (lambda: reference.max_pool2d(np.zeros((0, 2)), 1), PoolingError, "is empty"),
        (lambda: reference.max_pool2d([1, 2], 1), PoolingError, "at least 2 axes"),
        (lambda: reference.max_pool2d([[1j]], 1), TypeError, "complex"),
        (lambda: reference.max_pool2d(torch.zeros(2, 2), 1), TypeError, "(?i)tensor"),
        (lambda: reference.max_pool1d_backward([True], [0], (2,)), TypeError, "cannot be summed"),
        (lambda: reference.max_unpool1d([1.0], [0.0], 2), TypeError, "indices holds float64"),
        (lambda: reference.max_unpool1d([1.0], [0, 1], 2), PoolingError, "differ in shape"),
        (lambda: reference.max_unpool1d([1.0], [2], 2), PoolingError, r"index 2 at indices\[0\]"),
        (lambda: reference.max_unpool1d([1.0], [-2], 2), PoolingError, r"index -2 at indices\[0\]"),
    ],
)
def test_refusals(call, error, message):
    with pytest.raises(error, match=message):
        call()
