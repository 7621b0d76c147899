"""The kernels' own conversions between 16-bit floats and float32, on every bit pattern."""

import numpy as np
import pytest

import maxpool
from tests.support import BFLOAT16, assert_same_bits


@pytest.mark.parametrize("dtype", [np.dtype("float16"), BFLOAT16])
def test_every_value_is_widened_added_and_rounded_once(dtype):
    rng = np.random.default_rng(0)
    every = np.arange(1 << 16, dtype=np.uint16)
    # Zeros keep each value; near neighbours make ties and overflows; the rest is anything.
    partners = [
        np.zeros_like(every),
        every + 1,
        every ^ 0x8001,
        every - 0x0500,
        *(rng.permutation(every) for _ in range(4)),
    ]
    gradient = np.stack([np.tile(every, len(partners)), np.concatenate(partners)], -1).view(dtype)
    with np.errstate(all="ignore"):
        wide = gradient.astype(np.float32)
        expected = (np.float32(0) + wide[:, :1] + wide[:, 1:]).astype(dtype)
    result = maxpool.max_pool1d_backward(gradient, np.zeros(gradient.shape, np.int64), expected.shape)
    assert_same_bits(result, expected, any_nan=True)
