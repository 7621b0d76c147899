"""The calls that go to torch's operators, and the answers composed from them."""

import numpy as np
import pytest
import torch
import torch.nn.functional as F
from torch.overrides import TorchFunctionMode
from torch.testing._internal.two_tensor import TwoTensor
from torch.utils._python_dispatch import TorchDispatchMode

import maxpool
from maxpool import reference
from maxpool._torch import router
from tests.support import DTYPES, FLOATS, assert_same_bits, random_plane, random_window, to_array
from tests.tensors.helpers import assert_same, awkward_tensor, gradient_like, with_gradient


@pytest.fixture
def locked_down(monkeypatch, runs):
    """A host that forbids executable memory."""
    monkeypatch.setattr(router, "can_compile", lambda: False)
    yield
    assert not runs


@pytest.mark.usefixtures("locked_down")
@pytest.mark.parametrize("dtype", DTYPES, ids=str)
@pytest.mark.parametrize("rank", [1, 2, 3])
def test_composed_answers_are_the_references(rank, dtype, rng):
    for batch in [(), (2,), (2, 3), (2, 1, 2), (0, 2), (2, 0)] * 2:
        window = random_window(rng, rank)
        input = awkward_tensor((*batch, *random_plane(rng, window, slack=3)), dtype, rng)
        channel_axis = None
        if batch and rng.random() < 0.3:
            input, channel_axis = input.movedim(0, -1), -1
        bins = {"output_size": rng.integers(1, 5, rank).tolist()}
        for name, arguments in [(f"max_pool{rank}d", window), (f"adaptive_max_pool{rank}d", bins)]:
            arguments = {**arguments, "return_indices": True, "channel_axis": channel_axis}
            values, indices = getattr(maxpool, name)(input, **arguments)
            expected = getattr(reference, name)(to_array(input), **arguments)
            assert_same_bits((values, indices), expected, any_nan=dtype in FLOATS[:2])

        plane = input.shape if channel_axis else input.shape[-rank:]
        arguments = {"kernel_size": 1, "output_size": plane, "channel_axis": channel_axis}
        expected = getattr(reference, f"max_unpool{rank}d")(to_array(values), to_array(indices), **arguments)
        actual = getattr(maxpool, f"max_unpool{rank}d")(values, indices, **arguments)
        assert_same_bits(actual, expected, any_nan=dtype in FLOATS[:2])


@pytest.mark.usefixtures("locked_down")
def test_composed_gradients_are_the_references(rng):
    for _ in range(40):
        window = random_window(rng, 2)
        input = awkward_tensor((2, 3, *random_plane(rng, window, slack=3)), "float32", rng)
        values, indices = reference.max_pool2d(to_array(input), **window, return_indices=True, channel_axis=1)
        gradient = gradient_like(torch.from_numpy(values), rng)
        _, actual = with_gradient(lambda x, window=window: maxpool.max_pool2d(x, **window), input, gradient)
        assert_same_bits(actual, reference.max_pool2d_backward(to_array(gradient), indices, input.shape))


@pytest.mark.usefixtures("locked_down")
def test_torch_never_gets_a_window_with_no_real_cell():
    for length, kernel, dilation, ceil_mode in np.ndindex(4, 5, 7, 2):
        input = torch.ones(1, length + 1)
        window = (kernel + 1, 9, (kernel + 1) // 2, dilation + 1, bool(ceil_mode), True)
        try:
            expected = reference.max_pool1d(input.numpy(), *window)
        except maxpool.PoolingError:
            continue
        assert_same_bits(maxpool.max_pool1d(input, *window), expected)


@pytest.mark.usefixtures("locked_down")
@pytest.mark.parametrize(("rank", "shape"), [(1, (2, 3, 200)), (2, (2, 3, 12, 12)), (3, (2, 3, 6, 6, 6))])
def test_large_channels_last_planes_of_bytes(rank, shape, rng):
    batch = awkward_tensor(shape, "uint8", rng, last=True)
    for input in (batch, batch[0]):
        values, _ = getattr(maxpool, f"max_pool{rank}d")(input, 2, return_indices=True)
        assert_same_bits(values, getattr(F, f"max_pool{rank}d")(input.float(), 2).byte())


@pytest.mark.usefixtures("locked_down")
def test_layout_out_and_index_checks_hold_without_our_kernels(rng):
    input = awkward_tensor((2, 3, 6, 6), "float32", rng, last=True)
    expected = F.max_pool2d(input, 2)
    assert_same(maxpool.max_pool2d(input, 2, padding="same"), expected)
    assert_same_bits(maxpool.max_pool2d(input, 2, out=torch.zeros(2, 3, 3, 3)), expected)
    with pytest.raises(maxpool.PoolingError, match="index 2"):
        maxpool.max_unpool1d(torch.ones(1), torch.tensor([2]), 2)
    with pytest.raises(maxpool.PoolingError, match="does not fit"):
        maxpool.max_pool2d(input, 7)


@pytest.mark.parametrize("padding", [1, "same", ((2, 0), (1, 2))])
def test_function_transforms(padding, rng):
    def pool(input):
        return maxpool.max_pool2d(input, 3, 2, padding)

    def loss(input):
        return pool(input).square().sum()

    input = torch.from_numpy(rng.standard_normal((3, 2, 6, 5)))
    values, gradient = pool(input), with_gradient(loss, input, torch.ones((), dtype=torch.float64))[1]
    assert_same_bits(torch.vmap(pool)(input), values)
    assert_same_bits(torch.vmap(torch.func.grad(loss))(input), gradient)
    assert_same_bits(torch.func.jvp(pool, (input,), (input,)), (values, values))
    assert_same_bits(torch.func.functionalize(pool)(input), values)


def test_vmap_over_a_channels_last_batch_of_bytes(rng):
    photos = awkward_tensor((2, 3, 12, 12), "uint8", rng, last=True)
    assert_same_bits(torch.vmap(lambda photo: maxpool.max_pool2d(photo, 2))(photos), maxpool.max_pool2d(photos, 2))


@pytest.mark.parametrize("index", [-2, 2, 7])
def test_a_bad_index_is_named_under_vmap(index):
    with pytest.raises(maxpool.PoolingError, match=rf"index {index} at indices\[1, 0\]"):
        torch.vmap(maxpool.max_unpool1d, (0, 0, None))(torch.ones(2, 1), torch.tensor([[0], [index]]), 2)


@pytest.mark.usefixtures("locked_down")
def test_a_volume_that_torch_takes_for_channels_last_planes(rng):
    volume = awkward_tensor((2, 3, 4, 4), "float32", rng, last=True)
    assert_same(maxpool.max_pool3d(volume, 2), F.max_pool3d(volume.contiguous(), 2))


def test_modes_and_subclasses_see_torchs_operator(runs):
    seen = []

    def spy(self, function, types, args=(), kwargs=None):
        seen.append(getattr(function, "__name__", ""))
        return function(*args, **(kwargs or {}))

    input = torch.ones(1, 4, 4)
    for base, hook in [(TorchFunctionMode, "__torch_function__"), (TorchDispatchMode, "__torch_dispatch__")]:
        seen.clear()
        with type("Spy", (base,), {hook: spy})():
            maxpool.max_pool2d(input, 2)
        assert any(name.startswith("max_pool2d") for name in seen)
    assert type(maxpool.max_pool2d(TwoTensor(input, input), 2)) is TwoTensor
    assert not runs


@pytest.mark.filterwarnings("ignore:.*quantize")
def test_special_tensors_go_to_torch(runs):
    input = torch.arange(32.0).reshape(1, 2, 4, 4)
    expected = F.max_pool2d(input, 2)
    quantised = torch.quantize_per_tensor(input, 0.5, 0, torch.quint8)
    assert_same_bits(maxpool.max_pool2d(quantised, 2).dequantize(), expected)
    assert_same_bits(maxpool.max_pool2d(torch._neg_view(-input), 2), expected)
    assert maxpool.max_pool2d(input.to("meta"), 3, 1, "same").shape == input.shape
    if torch.backends.mkldnn.is_available():
        assert_same_bits(maxpool.max_pool2d(input.to_mkldnn(), 2).to_dense(), expected)
    with pytest.raises(maxpool.PoolingError, match="has no padding='same'"):
        maxpool.max_pool2d(quantised, 2, padding="same")
    assert not runs
