"""What the tests of tensors share."""

import numpy as np
import torch

from tests.support import assert_same_bits, awkward, channels_last, to_tensor


def awkward_tensor(shape, dtype, rng, *, last=False, nan=True):
    array = awkward(shape, dtype, rng, nan=nan)
    return to_tensor(channels_last(array) if last else array)


def gradient_like(tensor, rng):
    """Numbers whose sum depends on the order of adding."""
    return torch.from_numpy(np.asarray(rng.standard_normal(tuple(tensor.shape)))).to(tensor.dtype)


def with_gradient(function, input, gradient=None):
    """The result and the input's gradient, as autograd hands it over."""
    input = input.detach().requires_grad_()
    result = function(input)
    values = result[0] if isinstance(result, tuple) else result
    if gradient is None:
        gradient = gradient_like(values, np.random.default_rng(0))
    return *(result if isinstance(result, tuple) else [result]), *torch.autograd.grad(values, input, gradient)


def assert_same(actual, expected, **options):
    """The same bits and the same strides."""
    assert_same_bits(actual, expected, **options)
    assert _strides(actual) == _strides(expected)


def _strides(result):
    return [_strides(part) for part in result] if isinstance(result, tuple) else result.stride()


def saved_by(function):
    """The tensors that a call saves for backward."""
    saved = []
    with torch.autograd.graph.saved_tensors_hooks(lambda tensor: saved.append(tensor) or tensor, lambda tensor: tensor):
        function()
    return saved
