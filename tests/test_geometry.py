"""The geometry's formulas, against torch, the reference and plain enumeration."""

from itertools import product

import numpy as np
import pytest
import torch
import torch.nn.functional as F

import maxpool
from maxpool import PoolingError, reference
from maxpool._core.arguments import parse_bins, parse_window
from maxpool._core.request import Request
from tests.support import random_window


def small_axes():
    for length, kernel, stride, dilation, ceil_mode in product((1, 2, 3, 6), (1, 2, 3), (1, 2, 3), (1, 2, 4), (0, 1)):
        for sides in product(range(dilation * (kernel - 1) + 1), repeat=2):
            axis = parse_window(1, kernel, stride, [sides], dilation, ceil_mode).axis(0, length)
            if axis.size >= 1:
                yield axis


def enumerated_cells(axis):
    taps = [
        [i * axis.stride - axis.before + j * axis.dilation for j in range(axis.kernel_size)] for i in range(axis.size)
    ]
    return [[cell for cell in window if 0 <= cell < axis.length] for window in taps]


def shape_or_refusal(function, *arguments, **keywords):
    try:
        return tuple(function(*arguments, **keywords))
    except RuntimeError:
        return "refused"


def test_a_window_reads_its_taps_that_lie_inside_the_input():
    for axis in small_axes():
        cells = enumerated_cells(axis)
        assert [list(axis.cells(window)) for window in range(axis.size)] == cells, axis
        assert axis.has_empty_window == ([] in cells), axis
        assert enumerated_cells(axis.trimmed()) == cells, axis
        assert axis.start(axis.size - 1) < axis.length, axis


def test_bins_cover_the_axis_as_torch_defines_them():
    for length, size in product(range(1, 25), repeat=2):
        (axis,) = Request(parse_bins(1, size)).fit((length,)).axes
        cells = [list(range(i * length // size, -(-(i + 1) * length // size))) for i in range(size)]
        assert [list(axis.cells(window)) for window in range(size)] == cells
        assert axis.kernel_size == max(map(len, cells))


def test_output_shape_is_torch_s():
    def torch_shape(shape, **window):
        return F.max_pool2d(torch.zeros(shape), **window).shape

    rng = np.random.default_rng(0)
    for _ in range(1000):
        window, shape = random_window(rng, 2, for_torch=True), (1, *rng.integers(1, 15, 2).tolist())
        assert shape_or_refusal(maxpool.output_shape, shape, **window) == shape_or_refusal(torch_shape, shape, **window)


def test_output_shape_is_the_reference_s_where_torch_has_no_answer():
    rng = np.random.default_rng(0)
    for _ in range(2000):
        window = {**random_window(rng, 2), "channel_axis": rng.choice([None, 0, 1, -1])}
        shape = rng.integers(1, 15, rng.integers(2, 6)).tolist()
        expected = shape_or_refusal(reference.output_shape, shape, **window)
        assert shape_or_refusal(maxpool.output_shape, shape, **window) == expected


@pytest.mark.parametrize("padding", ["same", "same_lower"])
@pytest.mark.parametrize("ceil_mode", [False, True])
def test_same_keeps_the_size_only_with_stride_1(padding, ceil_mode):
    assert maxpool.output_shape((7, 8), 4, 1, padding, 2, ceil_mode) == (7, 8)
    assert maxpool.output_shape((7, 8), 2, None, padding, 1, ceil_mode) == (4, 4)


def test_shapes_beyond_any_memory():
    assert maxpool.output_shape((2**40, 2**62), 2**31 - 1, 2) == ((2**40 - 2**31 + 1) // 2 + 1, 2**61 - 2**30 + 1)


def test_the_padding_that_an_error_suggests_makes_the_window_fit():
    for kernel, dilation in product(product((1, 2, 5), repeat=2), (1, 3)):
        if max(kernel) > 1:
            with pytest.raises(PoolingError, match="does not fit") as refusal:
                maxpool.output_shape((1, 1), kernel, dilation=dilation)
            suggestion = str(refusal.value).split("padding=")[1].split(" or ")[0]
            padding = [int(size) for size in suggestion.strip("()").split(",")]
            assert min(maxpool.output_shape((1, 1), kernel, padding=padding, dilation=dilation)) >= 1


@pytest.mark.parametrize(
    "size",
    [
        3,
        np.int8(3),
        np.uint64(3),
        (3,),
        [3],
        (3, 3),
        [np.int32(3), 3],
        np.array(3),
        np.array([3, 3]),
        torch.Size([3, 3]),
        torch.tensor(3),
    ],
    ids=repr,
)
def test_every_spelling_of_a_size(size):
    shape = maxpool.output_shape((200, 200), size, size, size, size)
    assert shape == (67, 67)
    assert all(type(length) is int for length in shape)


@pytest.mark.parametrize("stride", [None, (), []])
def test_no_stride_means_the_kernel_s_size(stride):
    assert maxpool.output_shape((12, 12), (2, 3), stride) == (6, 4)
