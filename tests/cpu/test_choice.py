"""Which kernel takes which problem, so that no fast path drops out unseen; and how rarely a new one is compiled."""

import logging

import numpy as np
import pytest

import maxpool
from maxpool._bench import workloads
from maxpool._bench.workloads import Operation
from maxpool._cpu import Winners, dense_strides, plan, plan_backward, plan_forward, run
from maxpool._cpu.run import Compiled
from tests.cpu.harness import Case, Memory, check
from tests.support import assert_same_bits

POOLING_ROWS = [row for row in workloads.select(["all"]) if row.operation is not Operation.UNPOOL]
NOT_SLIDING = {
    "wide": ["spp13", "keypoints", "mask49", "mask49-u8", "yolo-spp9", "yolo-spp13-cl", "boundary-loss"],
    "reducing": ["sentence-cnn", "textcnn", "cbam"],
}
PACKED_WITH_INDICES = {
    128: ["pyramid-bins"],
    256: ["pyramid-bins"],
    512: ["pyramid-bins", "cifar-last", "vgg-last", "inception", "alexnet-last", "tiny-yolo", "crnn"],
}
PACKED = {
    128: ["pyramid-bins"],
    256: ["pyramid-bins", "cifar-last"],
    512: [*PACKED_WITH_INDICES[512], "sppf", "ssd-pool5"],
}


@pytest.fixture
def asked_for(monkeypatch):
    """The kernels that plans ask for. None is compiled."""
    kernels = set()
    monkeypatch.setattr(run, "compiled", lambda kernel: kernels.add(kernel) or Compiled(0, None))
    monkeypatch.setattr(plan, "MOST_KERNELS", 2**62)
    return kernels


def strides(shape, channels_last):
    ndim = len(shape)
    return dense_strides(shape, [0, *range(2, ndim), 1] if channels_last else range(ndim))


def forward(pooling, dtype="float32", channels_last=False, winners=Winners.NONE):
    shapes = pooling.input_shape, pooling.output_shape
    return plan_forward(pooling, dtype, *(strides(shape, channels_last) for shape in shapes), winners)


def fitted(shape, **arguments):
    return Case(shape, None, arguments, None).pooling


@pytest.mark.parametrize("winners", [Winners.NONE, Winners.INDICES])
def test_the_benchmarks_rows(winners, width, asked_for):
    chosen = {row.name: forward(row.pooling, row.dtype, row.channels_last, winners).kernel_name for row in POOLING_ROWS}
    expected = {name: kernel for kernel, names in NOT_SLIDING.items() for name in names}
    packed = PACKED[width] if winners is Winners.NONE else PACKED_WITH_INDICES[width]
    expected |= dict.fromkeys(packed, "packed")
    assert chosen == {name: expected.get(name, "sliding") for name in chosen}


def test_gradients_of_networks_are_gathered(width, asked_for):
    for row in workloads.select(["network", "channels_last"]):
        shapes = row.pooling.output_shape, row.shape
        backward = plan_backward(row.pooling, row.dtype, *(strides(shape, row.channels_last) for shape in shapes))
        assert (row.name, backward.kernel_name) == (row.name, "gather")
        assert forward(row.pooling, row.dtype, row.channels_last, Winners.TAPS).kernel.is_unrolled


def test_transposed_planes_and_deep_windows_take_two_passes(asked_for):
    transposed = fitted((1, 1, 200, 300), kernel_size=3, stride=2)
    steps = [dense_strides(shape, [0, 1, 3, 2]) for shape in (transposed.input_shape, transposed.output_shape)]
    assert plan_forward(transposed, "float32", *steps, Winners.NONE).kernel_name == "sliding, then sliding"
    assert forward(fitted((1, 1, 40, 40, 40), kernel_size=15, stride=1)).kernel_name == "wide, then wide"


def test_new_image_sizes_soon_stop_compiling(width, asked_for):
    for kernel_size, stride, padding, most in [(2, 2, 0, 1), (3, 2, 1, 2), (3, 1, 1, 1)]:
        asked_for.clear()
        for size in range(100, 1500, 7):
            forward(fitted((1, 16, size + 13, size), kernel_size=kernel_size, stride=stride, padding=padding))
        assert len(asked_for) <= most


def test_new_lengths_of_sound_soon_stop_compiling(width, asked_for):
    for length in range(100, 500):
        forward(fitted((8, 128, length), kernel_size=2))
    assert len(asked_for) == 1


@pytest.mark.parametrize("dtype", ["float32", "bool"])
def test_a_new_radius_compiles_nothing(dtype, width, asked_for):
    for radius in range(4, 101):
        forward(fitted((1, 1, 500, 600), kernel_size=2 * radius + 1, stride=1, padding=radius), dtype)
    assert len(asked_for) == 1


def test_max_over_time_soon_stops_compiling(width, asked_for):
    for length in range(70, 500):
        forward(fitted((8, 100, length, 1), kernel_size=(length, 1)))
    assert len(asked_for) <= 2


def test_past_the_limit_windows_are_no_longer_compiled_in(monkeypatch):
    monkeypatch.setattr(plan, "MOST_KERNELS", 0)
    monkeypatch.setattr(plan, "compiled_kernels", {})
    rng = np.random.default_rng(0)
    case = Case((2, 3, 9, 40), np.dtype("float32"), {"kernel_size": 3, "stride": 2}, Memory.drawn("planar", 4, rng))
    assert not any(each.kernel.is_unrolled for each in check(case, Winners.TAPS, rng))


def test_each_compile_is_logged(caplog, monkeypatch):
    monkeypatch.setattr(run, "compiled_kernels", {})
    cells = np.arange(7 * 31, dtype=np.int32).reshape(7, 31)
    with caplog.at_level(logging.DEBUG, "maxpool"):
        for _ in range(2):
            assert_same_bits(maxpool.max_pool2d(cells, (1, 2)), cells[:, 1::2])
    assert [record.getMessage().split("(")[0] for record in caplog.records] == ["compiled Sliding"]
