"""1-D, 3-D, adaptive pooling, unpooling and the gradients, on NumPy arrays, by bits against torch and the reference."""

import numpy as np
import pytest
import torch.nn.functional as F

import maxpool
from maxpool import reference
from tests.support import (
    DTYPES,
    FLOATS,
    assert_same_bits,
    awkward,
    channels_last,
    random_plane,
    random_window,
    to_tensor,
)

RANKS = (1, 2, 3)


def in_both_layouts(array):
    return array, channels_last(array)


@pytest.mark.parametrize("rank", RANKS)
def test_pooling_and_its_gradient_are_torch_s(rank):
    rng = np.random.default_rng(rank)
    pool, backward = getattr(maxpool, f"max_pool{rank}d"), getattr(maxpool, f"max_pool{rank}d_backward")
    for _ in range(4):
        window = random_window(rng, rank, for_torch=True)
        array = awkward((2, 3, *random_plane(rng, window, empty_windows=False)), "float32", rng)
        tensor = to_tensor(array).requires_grad_()
        expected = getattr(F, f"max_pool{rank}d")(tensor, **window, return_indices=True)
        gradient = rng.normal(size=expected[0].shape).astype("float32")
        expected[0].backward(to_tensor(gradient))
        for input, grad_output in zip(in_both_layouts(array), in_both_layouts(gradient), strict=True):
            values, indices = pool(input, **window, return_indices=True)
            assert_same_bits((values, indices), expected)
            assert_same_bits(pool(input, **window), expected[0])
            assert_same_bits(backward(grad_output, indices, array.shape), tensor.grad)


@pytest.mark.parametrize("dtype", DTYPES, ids=str)
def test_arguments_and_types_that_torch_refuses(dtype):
    rng = np.random.default_rng(DTYPES.index(dtype))
    for rank in (1, 3):
        window = random_window(rng, rank)
        array = awkward((*random_plane(rng, window), 2), dtype, rng)
        actual, expected = (
            getattr(module, f"max_pool{rank}d")(array, **window, return_indices=True, channel_axis=-1)
            for module in (maxpool, reference)
        )
        assert_same_bits(actual, expected, any_nan=dtype.itemsize == 2)


@pytest.mark.parametrize("rank", RANKS)
def test_adaptive_pooling_and_its_gradient_are_torch_s(rank):
    rng = np.random.default_rng(rank)
    pool = getattr(maxpool, f"adaptive_max_pool{rank}d")
    for size in (1, 3, 4, 15, (5, None, 2)[:rank]):
        array = awkward((2, 3, *(12, 7, 10)[:rank]), "float32", rng)
        tensor = to_tensor(array).requires_grad_()
        expected = getattr(F, f"adaptive_max_pool{rank}d")(tensor, size, return_indices=True)
        gradient = rng.normal(size=expected[0].shape).astype("float32")
        expected[0].backward(to_tensor(gradient))
        for input in in_both_layouts(array):
            values, indices = pool(input, size, return_indices=True)
            assert_same_bits((values, indices), expected)
            assert_same_bits(pool(input, size), expected[0])
            assert_same_bits(getattr(maxpool, f"max_pool{rank}d_backward")(gradient, indices, array.shape), tensor.grad)


@pytest.mark.parametrize("dtype", DTYPES, ids=str)
def test_adaptive_pooling_in_every_type(dtype):
    array = awkward((11, 13, 3), dtype, np.random.default_rng(0))
    actual, expected = (
        module.adaptive_max_pool2d(array, (4, 5), True, channel_axis=2) for module in (maxpool, reference)
    )
    assert_same_bits(actual, expected, any_nan=dtype.itemsize == 2)


def test_adaptive_pooling_to_no_bins_and_to_the_same_size():
    array = awkward((2, 5, 6), "float32", np.random.default_rng(0))
    for module in (maxpool, reference):
        assert module.adaptive_max_pool2d(array, (0, 2)).shape == (2, 0, 2)
        same = module.adaptive_max_pool2d(array, None)
        assert_same_bits(same, array)
        assert not np.shares_memory(same, array)


@pytest.mark.parametrize("rank", RANKS)
def test_unpooling_is_torch_s(rank):
    rng = np.random.default_rng(rank)
    unpool, torch_unpool = (getattr(module, f"max_unpool{rank}d") for module in (maxpool, F))
    for window, length, give_size in [((2,), 8, False), ((2,), 9, True), ((3, 2, 1), 9, False), ((3, 2, 1), 8, True)]:
        tensor = to_tensor(awkward((2, 3, *[length] * rank), "float32", rng))
        values, indices = getattr(F, f"max_pool{rank}d")(tensor, *window, return_indices=True)
        for size in (tensor.shape, tensor.shape[2:]) if give_size else (None,):
            expected = torch_unpool(values, indices, *window, output_size=size)
            for input in in_both_layouts(values.numpy()):
                assert_same_bits(unpool(input, indices.numpy(), *window, output_size=size), expected)


@pytest.mark.parametrize("dtype", DTYPES, ids=str)
def test_of_duplicates_the_last_wins_and_minus_one_is_skipped(dtype):
    rng = np.random.default_rng(0)
    values, indices = awkward((6, 7, 3), dtype, rng), rng.integers(-1, 20, (6, 7, 3))
    expected = np.zeros((20, 3), dtype)
    for position in np.ndindex(values.shape):
        if indices[position] != -1:
            expected[indices[position], position[2], None] = values[*position, None]
    for module in (maxpool, reference):
        actual = module.max_unpool2d(values, indices, 1, output_size=(4, 5), channel_axis=-1)
        assert_same_bits(actual, expected.reshape(4, 5, 3))


@pytest.mark.parametrize("dtype", FLOATS, ids=str)
def test_gradients_add_up_in_row_major_order_from_plus_zero(dtype):
    rng = np.random.default_rng(0)
    indices = rng.integers(-1, 20, (3, 9, 11))
    for gradient in (
        rng.normal(size=indices.shape) * 100,
        np.full(indices.shape, -0.0),
        awkward(indices.shape, dtype, rng),
    ):
        actual, expected = (
            module.max_pool2d_backward(gradient.astype(dtype), indices, (3, 4, 5)) for module in (maxpool, reference)
        )
        assert_same_bits(actual, expected, any_nan=True)


def test_integer_gradients_are_summed_as_integers():
    for module in (maxpool, reference):
        assert_same_bits(module.max_pool1d_backward([2**60, 1], [1, 1], (2,)), np.array([0, 2**60 + 1]))


@pytest.mark.parametrize("index_type", ["int8", "uint8", "int32", "uint64", ">i8"])
def test_indices_of_any_integer_type(index_type):
    for module in (maxpool, reference):
        assert module.max_unpool1d([5.0, 6.0], np.array([1, 2], index_type), 2).tolist() == [0, 5, 6, 0]


def test_unpooling_undoes_ceil_mode_and_same_padding_given_the_size():
    array = np.arange(1.0, 26).reshape(5, 5)
    for window in ({"ceil_mode": True}, {"padding": "same"}):
        values, indices = maxpool.max_pool2d(array, 2, **window, return_indices=True)
        unpooled = maxpool.max_unpool2d(values, indices, 2, padding=window.get("padding", 0), output_size=array.shape)
        assert_same_bits(unpooled, np.where(np.isin(array, values), array, 0))


def test_unpooling_undoes_padding_that_only_dilation_allows():
    values, indices = maxpool.max_pool1d([1, 5, 2], 2, 1, 2, 3, return_indices=True)
    for module in (maxpool, reference):
        assert module.max_unpool1d(values, indices, 2, 1, 2, output_size=[3]).tolist() == [1, 5, 2]


@pytest.mark.parametrize("size", [5, [5], (5, 5), (2, 3, 5, 5), (2, 64, 5, 5)])
def test_only_the_pooled_axes_of_an_output_size_count(size):
    tensor = to_tensor(awkward((2, 3, 5, 5), "float32", np.random.default_rng(0)))
    values, indices = F.max_pool2d(tensor, 2, return_indices=True)
    expected = F.max_unpool2d(values, indices, 2, output_size=(2, 64, 5, 5))
    assert_same_bits(maxpool.max_unpool2d(values, indices, 2, output_size=size), expected)


def test_empty_batches():
    for module in (maxpool, reference):
        values, indices = module.max_pool3d(np.zeros((0, 2, 4, 4, 4), "float32"), 2, return_indices=True)
        assert_same_bits((values, indices), (np.zeros((0, 2, 2, 2, 2), "float32"), np.zeros((0, 2, 2, 2, 2), "int64")))
        assert module.max_unpool3d(values, indices, 2).shape == (0, 2, 4, 4, 4)
        assert module.max_pool3d_backward(values, indices, (0, 2, 4, 4, 4)).shape == (0, 2, 4, 4, 4)
        assert module.adaptive_max_pool1d(np.zeros((3, 0, 7)), 2).shape == (3, 0, 2)
