"""The kernels against the reference, by bits."""

import math

import numpy as np
import pytest

from maxpool import _gpu, reference
from maxpool._core.arguments import parse_request
from maxpool._core.geometry import MOST_TAPS_IN_A_BYTE
from tests.support import (
    BFLOAT16,
    TUTORIAL,
    assert_same_bits,
    awkward,
    bits,
    random_plane,
    random_window,
    to_array,
    to_tensor,
)

torch = pytest.importorskip("torch")
pytest.importorskip("triton")

FLOAT32, FLOAT16 = np.dtype("float32"), np.dtype("float16")
ELEMENTS = [FLOAT32, FLOAT16, BFLOAT16]
PLANAR, CHANNELS_LAST = (0, 1, 2, 3), (0, 2, 3, 1)
MARGIN = 64
MOST = 2**31 - 1


def fit(shape, rank=2, channel_axis=None, *, kernel_size, stride=None, padding=0, dilation=1, ceil_mode=False):
    return parse_request(rank, (kernel_size, stride, padding, dilation, ceil_mode), False, channel_axis).fit(shape)


class Memory:
    """Tensors whose axes lie in memory in `order`, with poison around them and, given a `gap`, after each axis."""

    def __init__(self, device, order, gap=0):
        self.device, self.order, self.gap = device, order, gap

    def poisoned(self, shape, dtype):
        """A NaN read by mistake would win any window, and spoil any sum."""
        sizes = [shape[dim] + self.gap for dim in self.order]
        poison = math.nan if dtype.is_floating_point else 77
        buffer = torch.full((math.prod(sizes) + 2 * MARGIN,), poison, dtype=dtype, device=self.device)
        padded = buffer[MARGIN:-MARGIN].view(sizes).permute(*np.argsort(self.order).tolist())
        return padded[tuple(map(slice, shape))]

    def holding(self, array):
        tensor = to_tensor(array)
        return self.poisoned(tensor.shape, tensor.dtype).copy_(tensor)


def assert_only_poison_around(tensor):
    buffer = tensor._base.clone()
    buffer.as_strided(tensor.shape, tensor.stride(), tensor.storage_offset())[...] = buffer[0].item()
    assert (buffer.isnan() if buffer.is_floating_point() else buffer == 77).all()


def check(array, memory, *, rank=2, channel_axis=None, pooled_memory=None, gradient=None, kinds=None, **window):
    """Run forward with each kind of winners and backward from them. Returns the reference's answers."""
    pooling, pooled_memory = fit(array.shape, rank, channel_axis, **window), pooled_memory or memory
    pool, spread = getattr(reference, f"max_pool{rank}d"), getattr(reference, f"max_pool{rank}d_backward")
    values, indices = pool(array, **window, return_indices=True, channel_axis=channel_axis)
    if gradient is None:
        # Sizes so far apart that a sum depends on its order.
        rng = np.random.default_rng(0)
        gradient = (rng.normal(size=values.shape) * 4.0 ** rng.integers(-6, 6, values.shape)).astype(array.dtype)
    sums = spread(gradient, indices, array.shape, channel_axis=channel_axis)

    source = memory.holding(array)
    for kind in kinds or (None, torch.uint8, torch.int64):
        if kind == torch.uint8 and pooling.taps > MOST_TAPS_IN_A_BYTE:
            continue
        target = pooled_memory.poisoned(values.shape, source.dtype)
        winners = kind and pooled_memory.poisoned(values.shape, kind)
        _gpu.forward(source, target, winners, pooling)
        assert_same_bits(target, values)
        assert_only_poison_around(target)
        if kind is None:
            continue
        assert_only_poison_around(winners)
        if kind == torch.int64:
            assert_same_bits(winners, indices)
        target = memory.poisoned(array.shape, source.dtype)
        _gpu.backward(pooled_memory.holding(gradient), winners, target, pooling)
        assert_same_bits(target, sums, any_nan=True)
        assert_only_poison_around(target)
    return values, indices, sums


def test_the_tutorial(device):
    matrix, memory = np.array(TUTORIAL, FLOAT32), Memory(device, (0, 1))
    values, indices, _ = check(matrix, memory, kernel_size=3, ceil_mode=True)
    assert (values.tolist(), indices.tolist()) == ([[2, 3], [5, 1]], [[1, 3], [15, 18]])


@pytest.mark.parametrize("order", [PLANAR, CHANNELS_LAST], ids=["planar", "channels_last"])
@pytest.mark.parametrize("dtype", ELEMENTS, ids=str)
def test_the_usual_window_over_several_programs(device, dtype, order):
    array = awkward((2, 8, 9, 8), dtype, np.random.default_rng(1))
    check(array, Memory(device, order), kernel_size=3, stride=2, padding=1)


@pytest.mark.parametrize("seed", range(24))
def test_random_windows(device, seed):
    rng = np.random.default_rng(seed)
    window = random_window(rng, 2)
    shape = (int(rng.integers(1, 3)), int(rng.choice([1, 2, 3, 4, 6])), *random_plane(rng, window, slack=5))
    memory = Memory(device, (PLANAR, CHANNELS_LAST)[seed % 2])
    kinds = [(None, torch.uint8), (torch.int64,)][seed // 12]
    check(awkward(shape, ELEMENTS[seed % 3], rng), memory, kinds=kinds, **window)


@pytest.mark.parametrize(
    ("length", "kernel", "stride", "dilation", "padding"),
    [
        pytest.param(40, 9, 1, 1, (4, 4), id="run-time kernel"),
        pytest.param(40, 7, 7, 1, (0, 3), id="run-time stride"),
        pytest.param(60, 8, 4, 6, (9, 30), id="stride and dilation with a common factor"),
        pytest.param(99, 16, 7, 3, (20, 20), id="stride and dilation with none"),
        pytest.param(3, 3, 1, 7, (14, 14), id="windows that step over the input"),
        pytest.param(5, MOST, 2**30, 1, (MOST - 1, MOST - 1), id="huge kernel"),
        pytest.param(5, 2, 1, MOST, (MOST, 0), id="huge dilation"),
        pytest.param(5, 3, MOST - 1, 2**30 - 1, (MOST - 1, MOST - 1), id="huge stride"),
        pytest.param(5, MOST, MOST, MOST, "same", id="everything huge"),
    ],
)
def test_large_arguments_on_each_axis(device, length, kernel, stride, dilation, padding):
    """A kernel that walked the part of a huge window outside the input would never finish."""
    rng = np.random.default_rng(2)
    for turn, kind in ((1, torch.uint8 if kernel <= MOST_TAPS_IN_A_BYTE else torch.int64), (-1, torch.int64)):
        check(
            awkward((2, *(length, 2)[::turn]), FLOAT32, rng),
            Memory(device, (0, 1, 2)),
            kinds=[kind],
            kernel_size=(kernel, 1)[::turn],
            stride=(stride, 1)[::turn],
            dilation=(dilation, 1)[::turn],
            padding=padding if isinstance(padding, str) else (padding, (0, 0))[::turn],
        )


def test_the_last_tap_that_fits_a_byte(device):
    array = np.arange(256, dtype=FLOAT32).reshape(16, 16)
    _, indices, _ = check(array, Memory(device, (0, 1)), kinds=[torch.uint8], kernel_size=16)
    assert indices.item() == 255


def test_more_taps_than_fit_a_byte(device):
    array = awkward((2, 7, 9), FLOAT16, np.random.default_rng(3))
    check(array, Memory(device, (0, 1, 2)), kinds=[torch.int64], kernel_size=17, stride=3, padding=8)


@pytest.mark.parametrize(
    ("plane", "winner"),
    [
        pytest.param([[1, 2], [2, 2]], 1, id="first tie"),
        pytest.param([[-0.0, 0.0], [-1, -1]], 0, id="negative zero first"),
        pytest.param([[-1, 0.0], [-0.0, -1]], 1, id="rows before columns"),
        pytest.param([[1, np.nan], [-np.nan, 3]], 2, id="last NaN"),
        pytest.param([[-np.inf] * 2] * 2, 0, id="nothing above -inf"),
    ],
)
def test_who_wins(device, plane, winner):
    for dtype in ELEMENTS:
        array = np.array(plane, dtype)
        values, indices, _ = check(array, Memory(device, (0, 1)), kinds=[torch.int64], kernel_size=2)
        assert (bits(values).item(), indices.item()) == (bits(array).flat[winner], winner)


def test_a_window_with_no_real_cell(device):
    window = {"kernel_size": 2, "stride": 1, "padding": 1, "dilation": 2}
    answers = check(np.array([7], FLOAT32), Memory(device, (0,)), rank=1, **window)
    assert [answer.item() for answer in answers] == [-np.inf, -1, 0]


def test_a_16_bit_gradient_is_rounded_once(device):
    array, ones = np.array([0, 0, 1, 0, 0], BFLOAT16), np.array([256, 1, 1], BFLOAT16)
    *_, sums = check(array, Memory(device, (0,)), rank=1, gradient=ones, kernel_size=3, stride=1)
    assert sums[2] == 258


@pytest.mark.parametrize("dtype", ELEMENTS, ids=str)
def test_sums_of_any_bits(device, dtype):
    """Each odd cell wins two windows: the sums meet ties, overflow, subnormals, both zeros and NaN."""
    rng = np.random.default_rng(4)
    array = np.tile(np.array([0, 1, 0], dtype), (320, 1))
    gradient = awkward((320, 2), dtype, rng)
    unsigned = bits(gradient).dtype
    bits(gradient)[:200] = rng.integers(np.iinfo(unsigned).max, size=(200, 1), dtype=unsigned)
    bits(gradient)[:200, 1] ^= rng.integers(1024, size=200, dtype=unsigned)
    check(array, Memory(device, (0, 1)), rank=1, gradient=gradient, kinds=[torch.uint8], kernel_size=2, stride=1)


@pytest.mark.parametrize(
    ("shape", "order", "gap", "pooled_order", "channel_axis"),
    [
        pytest.param((2, 4, 5, 6), PLANAR, 1, PLANAR, None, id="planar crop"),
        pytest.param((2, 4, 5, 6), CHANNELS_LAST, 2, CHANNELS_LAST, None, id="channels-last crop"),
        pytest.param((2, 4, 5, 6), CHANNELS_LAST, 0, PLANAR, None, id="two layouts"),
        pytest.param((2, 4, 5, 6), (3, 2, 1, 0), 0, PLANAR, None, id="transposed"),
        pytest.param((5, 6, 3), (0, 1, 2), 0, (0, 1, 2), -1, id="photo"),
        pytest.param((2, 5, 3, 6), PLANAR, 0, PLANAR, 2, id="channels between the pooled axes"),
        pytest.param((2, 3, 2, 5, 6), (0, 1, 2, 3, 4), 1, (2, 1, 0, 3, 4), None, id="three axes that do not merge"),
    ],
)
def test_any_memory(device, shape, order, gap, pooled_order, channel_axis):
    check(
        awkward(shape, FLOAT32, np.random.default_rng(5)),
        Memory(device, order, gap),
        pooled_memory=Memory(device, pooled_order),
        channel_axis=channel_axis,
        kinds=[torch.uint8],
        kernel_size=2,
        stride=(1, 2),
        padding=1,
    )


@pytest.mark.parametrize("order", [(0, 1, 2), (0, 2, 1)], ids=["planar", "channels_last"])
def test_one_axis(device, order):
    rng = np.random.default_rng(6)
    for dtype in ELEMENTS:
        window = random_window(rng, 1)
        check(awkward((2, 4, *random_plane(rng, window)), dtype, rng), Memory(device, order), rank=1, **window)


def test_offsets_past_32_bits(device):
    """Two planes that lie 2^31 cells apart. The memory between them is never touched."""

    def far_apart(size, dtype):
        try:
            return torch.empty_strided((2, size, size), (2**31, size, 1), dtype=dtype, device=device)
        except RuntimeError:
            pytest.skip("cannot reserve 4 GiB")

    array = awkward((2, 4, 4), FLOAT16, np.random.default_rng(7))
    values, indices = reference.max_pool2d(array, 2, return_indices=True)
    pooling = fit(array.shape, kernel_size=2)
    cells, taps = far_apart(4, torch.float16).copy_(to_tensor(array)), far_apart(2, torch.uint8)
    pooled = torch.empty(values.shape, dtype=torch.float16, device=device)
    _gpu.forward(cells, pooled, taps, pooling)
    assert_same_bits(pooled, values)
    _gpu.backward(pooled, taps, cells, pooling)
    assert_same_bits(cells, reference.max_pool2d_backward(values, indices, array.shape), any_nan=True)


def test_indices_past_32_bits(device):
    side = 70_000
    source = torch.arange(side, dtype=torch.float32, device=device).expand(side, side)
    target, indices = source.new_empty(2, 2), source.new_empty(2, 2, dtype=torch.int64)
    _gpu.forward(source, target, indices, fit((side, side), kernel_size=2, stride=side - 2))
    assert to_array(target).tolist() == [[1, side - 1]] * 2
    assert to_array(indices).tolist() == [[row * side + 1, row * side + side - 1] for row in (0, side - 2)]
