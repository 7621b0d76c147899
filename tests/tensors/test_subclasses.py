"""Tensor subclasses: those that only add metadata get our kernels, and keep their class and metadata."""

import sys
from types import SimpleNamespace

import pytest
import torch
import torch.nn.functional as F
from torch.utils.flop_counter import FlopCounterMode

import maxpool
from tests.support import assert_same_bits
from tests.tensors.helpers import assert_same, awkward_tensor, with_gradient


class Scan(torch.Tensor):
    """Gives its results metadata, as MONAI's `MetaTensor` does."""

    @classmethod
    def __torch_function__(cls, func, types, args=(), kwargs=None):
        result = super().__torch_function__(func, types, args, kwargs)
        for part in result if isinstance(result, tuple) else [result]:
            if isinstance(part, Scan) and hasattr(args[0], "patient"):
                part.patient = args[0].patient
        return result


def scan(tensor):
    result = tensor.as_subclass(Scan)
    result.patient = 7
    return result


@pytest.fixture
def input(rng):
    return awkward_tensor((2, 3, 6, 6), "float32", rng, last=True)


@pytest.mark.parametrize(
    "function",
    [
        maxpool.nn.MaxPool2d(3, 2, 1),
        maxpool.nn.AdaptiveMaxPool3d(2, return_indices=True),
        lambda x: maxpool.max_pool2d(x, 2, 1, "same"),
        lambda x: maxpool.max_unpool2d(*maxpool.max_pool2d(x, 2, return_indices=True), 2),
        maxpool.patch()(torch.nn.MaxPool2d(2).forward),
        maxpool.patch()(lambda x: F.max_unpool2d(*F.max_pool2d(x, 2, return_indices=True), 2)),
    ],
)
def test_metadata_and_gradients_come_through_our_kernels(function, input, runs):
    expected = with_gradient(function, input)
    plain_runs = len(runs)
    *results, gradient = with_gradient(lambda x: function(scan(x)), input)
    assert_same((*results, gradient), expected)
    assert all((type(result), result.patient) == (Scan, 7) for result in results)
    assert len(runs) == 2 * plain_runs > 0


def test_a_subclass_with_its_own_pooling_keeps_it(input, runs):
    class Averaged(torch.Tensor):
        @classmethod
        def __torch_function__(cls, func, types, args=(), kwargs=None):
            if func is F.max_pool2d:
                return super().__torch_function__(F.avg_pool2d, types, args)
            if func is F.adaptive_max_pool2d:
                return super().__torch_function__(func, types, (args[0], 1))
            return super().__torch_function__(func, types, args, kwargs)

    assert_same_bits(maxpool.max_pool2d(input.as_subclass(Averaged), 2), F.avg_pool2d(input, 2))
    assert_same_bits(maxpool.adaptive_max_pool2d(input.as_subclass(Averaged), 3), F.adaptive_max_pool2d(input, 1))
    assert not runs


def test_a_subclass_that_knows_only_torchs_functions_gets_those(input, runs):
    class Wary(torch.Tensor):
        @classmethod
        def __torch_function__(cls, func, types, args=(), kwargs=None):
            is_ours = getattr(func, "__module__", None) and func.__module__.startswith("maxpool")
            return NotImplemented if is_ours else super().__torch_function__(func, types, args, kwargs)

    result = maxpool.max_pool2d(input.as_subclass(Wary), 2, 1, "same")
    assert (type(result), runs) == (Wary, [])
    assert_same_bits(result, maxpool.max_pool2d(input, 2, 1, "same"))


def test_a_subclass_of_parameter_gives_a_plain_tensor(input, runs):
    class Weight(torch.nn.Parameter):
        pass

    assert type(maxpool.max_pool2d(Weight(input), 2)) is torch.Tensor
    assert len(runs) == 1


def test_torchvisions_classes_are_wrapped_again(input, runs, monkeypatch):
    class Mask(torch.Tensor):
        @classmethod
        def __torch_function__(cls, func, types, args=(), kwargs=None):
            with torch._C.DisableTorchFunctionSubclass():
                return func(*args, **kwargs or {})

    tv_tensors = SimpleNamespace(TVTensor=Mask, wrap=lambda tensor, like: tensor.as_subclass(type(like)))
    monkeypatch.setitem(sys.modules, "torchvision.tv_tensors", tv_tensors)
    grown = maxpool.max_pool2d((input > 0).as_subclass(Mask), 3, 1, 1)
    values, indices = maxpool.max_pool2d(input.as_subclass(Mask), 2, return_indices=True)
    assert (type(grown), type(values), type(indices), len(runs)) == (Mask, Mask, torch.Tensor, 2)


def test_a_call_on_a_subclass_that_is_left_has_its_true_reason(input, runs):
    with maxpool.patch() as patch, FlopCounterMode(display=False):
        assert maxpool.max_pool2d(scan(input), 2).patient == 7
    assert (patch.left, runs) == ({"dispatch mode": 1}, [])
