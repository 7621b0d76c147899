"""Gradients, and the features of autograd that a pooling layer meets."""

import runpy
import weakref
from pathlib import Path

import pytest
import torch
import torch.nn.functional as F
from torch.utils.checkpoint import checkpoint

import maxpool
from maxpool import reference
from tests.support import FLOATS, assert_same_bits, random_plane, random_window, to_array
from tests.tensors.helpers import assert_same, awkward_tensor, gradient_like, saved_by, with_gradient


def ours(input):
    return maxpool.max_pool2d(input, 3, 2, 1)


def theirs(input):
    return F.max_pool2d(input, 3, 2, 1)


@pytest.fixture(params=[False, True], ids=["planar", "channels_last"])
def input(request, rng):
    return awkward_tensor((2, 3, 9, 8), "float32", rng, last=request.param)


@pytest.mark.parametrize(("rank", "last"), [(1, False), (2, False), (2, True), (3, False)])
def test_gradients_are_torchs(rank, last, rng, runs):
    functions = getattr(maxpool, f"max_pool{rank}d"), getattr(F, f"max_pool{rank}d")
    for indices in (False, False, False, True):
        window = {**random_window(rng, rank, for_torch=True), "return_indices": indices}
        input = awkward_tensor((2, 3, *random_plane(rng, window, empty_windows=False)), "float32", rng, last=last)
        assert_same(*(with_gradient(lambda x, f=f, window=window: f(x, **window), input) for f in functions))
    assert len(runs) == 8


@pytest.mark.parametrize("dtype", FLOATS, ids=str)
@pytest.mark.parametrize("create_graph", [False, True])
def test_gradients_are_the_references_for_any_window(dtype, create_graph, rng):
    empty_windows = {"kernel_size": (2, 2), "stride": (1, 1), "padding": (3, 1), "dilation": (4, 1)}
    drawn = random_window(rng, 2)
    for window, plane in [(empty_windows, (2, 5)), (drawn, random_plane(rng, drawn))]:
        input = awkward_tensor((2, 3, *plane), dtype, rng, last=True).requires_grad_()
        _, indices = reference.max_pool2d(to_array(input), **window, return_indices=True, channel_axis=1)
        values = maxpool.max_pool2d(input, **window)
        gradient = gradient_like(values, rng).requires_grad_(create_graph)
        (actual,) = torch.autograd.grad(values, input, gradient, create_graph=create_graph)
        assert_same_bits(actual, reference.max_pool2d_backward(to_array(gradient), indices, input.shape))
        assert actual.is_contiguous(memory_format=torch.channels_last)


def test_16_bit_gradients_are_rounded_once():
    input = torch.zeros(33, 33, dtype=torch.bfloat16)
    input[16, 16] = 1
    maxpool.max_pool2d(input.requires_grad_(), 17, 1).sum().backward()
    assert input.grad[16, 16] == 288


@pytest.mark.parametrize(("kernel", "dtype"), [(2, torch.uint8), (16, torch.uint8), (17, torch.int64)])
def test_only_the_winners_are_saved(kernel, dtype):
    input = torch.ones(1, 2, 34, 34, requires_grad=True)
    (saved,) = saved_by(lambda: maxpool.max_pool2d(input, kernel))
    assert (saved.dtype, saved.shape) == (dtype, (1, 2, 34 // kernel, 34 // kernel))


def test_the_input_is_let_go():
    input = torch.ones(4, 4, requires_grad=True) + 1
    storage = weakref.ref(input.untyped_storage())
    result = ours(input)
    del input
    assert storage() is None
    assert result.requires_grad


def test_any_layout_of_the_incoming_gradient(input, rng):
    dense = gradient_like(theirs(input), rng)
    for gradient in (
        dense.contiguous(memory_format=torch.channels_last),
        dense.mT.contiguous().mT,
        torch.ones(()).expand(dense.shape),
        torch._neg_view(dense),
    ):
        assert_same(with_gradient(ours, input, gradient), with_gradient(theirs, input, gradient))


def test_hooks_may_repack_the_taps_but_not_change_them(input):
    expected = with_gradient(theirs, input)
    with torch.autograd.graph.saved_tensors_hooks(lambda taps: taps.mT.contiguous(), lambda packed: packed.mT):
        assert_same(with_gradient(ours, input), expected)
    for spoil, error in [(lambda taps: taps[:1], maxpool.PoolingError), (lambda taps: taps.half(), TypeError)]:
        with torch.autograd.graph.saved_tensors_hooks(spoil, lambda taps: taps), pytest.raises(error, match="hook"):
            with_gradient(ours, input)


@pytest.mark.parametrize(
    "function",
    [
        ours,
        lambda x: maxpool.max_pool2d(x, 2, padding="same", channel_axis=-1),
        lambda x: maxpool.adaptive_max_pool2d(x, (2, 3)),
        lambda x: maxpool.max_unpool2d(*maxpool.max_pool2d(x, 2, return_indices=True), 2),
        lambda x: maxpool.max_pool1d_backward(x, torch.tensor([0, 2, 2, -1]).expand(x.shape), (2, 5, 3)),
    ],
)
def test_second_forward_mode_and_batched_derivatives(function):
    input = torch.randperm(40, generator=torch.Generator().manual_seed(0)).reshape(2, 5, 4).double().requires_grad_()
    assert torch.autograd.gradcheck(function, input, check_forward_ad=True, check_batched_grad=True)
    assert torch.autograd.gradgradcheck(function, input, check_fwd_over_rev=True, check_batched_grad=True)


@pytest.mark.parametrize("last", [False, True])
def test_a_constant_gradient_can_be_differentiated_again(last, rng):
    def first_and_second(pool):
        leaf = input.detach().requires_grad_()
        (first,) = torch.autograd.grad(pool(leaf.clone()).sum(), leaf, create_graph=True)
        return first, *torch.autograd.grad(first.square().sum(), leaf)

    input = awkward_tensor((2, 3, 5, 6), "float32", rng, last=last)
    assert_same(first_and_second(ours), first_and_second(theirs))


@pytest.mark.parametrize("reentrant", [False, True])
def test_checkpointing(reentrant, input, runs):
    leaf = input.detach().requires_grad_()
    checkpoint(ours, leaf, use_reentrant=reentrant).sum().backward()
    assert_same_bits(leaf.grad, with_gradient(lambda x: theirs(x).sum(), input, torch.ones(()))[1])
    assert len(runs) == 3


def test_inference_mode_records_nothing_even_with_grad_enabled(input):
    leaf = input.detach().requires_grad_()
    with torch.inference_mode(), torch.enable_grad():
        assert_same(ours(leaf), theirs(leaf))
        assert not ours(leaf).requires_grad


def test_in_place_relu_on_the_result(input):
    assert_same(with_gradient(lambda x: ours(x).relu_(), input), with_gradient(lambda x: theirs(x).relu_(), input))


def test_parameters_inference_mode_and_a_default_device_keep_our_kernels(input, runs):
    expected = theirs(input)
    assert_same(ours(torch.nn.Parameter(input)), expected)
    with torch.inference_mode():
        assert ours(input.clone()).is_inference()
    with torch.device("meta"):
        results = with_gradient(ours, input, expected)
    assert_same(results, with_gradient(theirs, input, expected), any_nan=True)
    assert len(runs) == 4


@pytest.mark.parametrize("rank", [1, 2, 3])
@pytest.mark.parametrize("dtype", [torch.bfloat16, torch.float16, torch.float64])
def test_autocast_does_what_it_does_to_torch(rank, dtype):
    input = torch.arange(2 * 4**rank).reshape(1, 2, *(4,) * rank).to(dtype)

    def family(module):
        pool = getattr(module, f"max_pool{rank}d")
        values, indices = pool(input, 2, return_indices=True)
        unpooled = getattr(module, f"max_unpool{rank}d")(values, indices, 2)
        return pool(input, 2), values, getattr(module, f"adaptive_max_pool{rank}d")(input, 2), unpooled

    with torch.autocast("cpu"):
        assert_same(family(maxpool), family(F))


def test_the_example_has_the_same_loss_at_every_step(capsys):
    example = runpy.run_path(str(Path(__file__).parents[2] / "examples" / "train.py"))
    example["main"](["--steps", "3", "--batch", "4"])
    assert "The same loss at all 3 steps" in capsys.readouterr().out


@pytest.mark.parametrize(("dtype", "kept"), [(torch.float32, torch.int64), (torch.bfloat16, torch.uint8)])
def test_a_global_window_saves_indices_unless_it_is_16_bit(dtype, kept):
    sentences = torch.zeros(2, 3, 40, dtype=dtype, requires_grad=True)
    pooled = maxpool.max_pool1d(sentences, 40)
    assert [saved.dtype for saved in pooled.grad_fn.saved_tensors] == [kept]
