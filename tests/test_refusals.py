"""Each refusal has the right type, and a message that names the argument, its value and a way out."""

import pickle
import re

import numpy as np
import pytest

import maxpool
from maxpool import PoolingError, reference
from tests.support import to_tensor

IMAGE = np.zeros((8, 16, 2, 7), "float32")
POOLED = np.ones((1, 2, 2, 2), "float32")
INDICES = np.zeros((1, 2, 2, 2), "int64")

KINDS = pytest.mark.parametrize("kind", [np.asarray, to_tensor], ids=["array", "tensor"])


def refusal(error, message):
    """`...` in the message stands for any text."""
    return pytest.raises(error, match=".*".join(map(re.escape, message.split("..."))))


def test_pooling_error_is_caught_by_handlers_for_numpy_and_for_torch():
    error = pickle.loads(pickle.dumps(PoolingError("why")))
    assert isinstance(error, ValueError)
    assert isinstance(error, RuntimeError)
    assert (type(error), str(error)) == (PoolingError, "why")


BAD_WINDOWS = [
    ({"kernel_size": 2.0}, TypeError, "kernel_size=2.0 holds a float; use integers"),
    ({"kernel_size": True}, TypeError, "kernel_size=True holds a bool; use integers"),
    ({"kernel_size": (2, np.True_)}, TypeError, "kernel_size=(2, ...) holds a bool"),
    ({"kernel_size": to_tensor(np.array([True]))[0]}, TypeError, "kernel_size=tensor(True) holds a bool"),
    ({"kernel_size": None}, TypeError, "kernel_size=None holds a NoneType"),
    ({"kernel_size": "2"}, TypeError, "kernel_size='2' holds a str"),
    ({"kernel_size": [[2, 2]]}, TypeError, "kernel_size=[[2, 2]] holds a list"),
    ({"kernel_size": np.array([2.0, 2.0])}, TypeError, "holds a float"),
    ({"stride": 1.5}, TypeError, "stride=1.5 holds a float"),
    ({"padding": False}, TypeError, "padding=False holds a bool"),
    ({"padding": ((0, 0.5), 0)}, TypeError, "padding=((0, 0.5), 0) holds a float"),
    ({"dilation": None}, TypeError, "dilation=None holds a NoneType"),
    ({"ceil_mode": "yes"}, TypeError, "ceil_mode must be True or False, not 'yes'"),
    ({"channel_axis": 1.0}, TypeError, "channel_axis=1.0 holds a float"),
    ({"kernel_size": 0}, PoolingError, "kernel_size=0 is out of range; use integers from 1 to 2147483647"),
    ({"kernel_size": (1, 2**31)}, PoolingError, "kernel_size=(1, 2147483648) is out of range"),
    ({"stride": 0}, PoolingError, "stride=0 is out of range"),
    ({"stride": 2**64}, PoolingError, "stride=18446744073709551616 is out of range"),
    ({"dilation": -1}, PoolingError, "dilation=-1 is out of range"),
    ({"padding": -1}, PoolingError, "padding=-1 is out of range; use integers from 0 to"),
    ({"kernel_size": ()}, PoolingError, "kernel_size=() has 0 entries"),
    ({"kernel_size": (2, 2, 2)}, PoolingError, "has 3 entries; 2-D pooling takes one integer or 2"),
    ({"padding": (0, 1, 0, 1)}, PoolingError, "has 4 entries...as in ((0, 1), (0, 1))"),
    ({"padding": ((0, 1, 0), 0)}, PoolingError, "has 3 sides on one axis; use (before, after)"),
    ({"padding": "SAME"}, PoolingError, "padding='SAME' is unknown; use 'valid', 'same', 'same_lower'"),
    ({"padding": 2}, PoolingError, "padding=2 is too much for kernel_size=(2, 2)...use at most 1"),
    ({"padding": ((0, 4), 0), "dilation": 3}, PoolingError, "with dilation=(3, 3)...use at most 3"),
    ({"channel_axis": 4}, PoolingError, "channel_axis=4 is not an axis of input (8, 16, 2, 7); use one from -4 to 3"),
]


@pytest.mark.parametrize(("arguments", "error", "message"), BAD_WINDOWS, ids=[str(row[0]) for row in BAD_WINDOWS])
def test_bad_windows(arguments, error, message):
    for function, input in [
        (maxpool.max_pool2d, IMAGE),
        (maxpool.max_pool2d, to_tensor(IMAGE)),
        (maxpool.output_shape, IMAGE.shape),
        (reference.max_pool2d, IMAGE),
    ]:
        with refusal(error, message):
            function(input, **{"kernel_size": 2, **arguments})


@pytest.mark.parametrize("bad", [2.0, True, (2.0, 2)])
@KINDS
def test_a_wrong_type_is_refused_after_an_equal_good_argument_was_cached(kind, bad):
    for good in (1, 2, (2, 2)):
        maxpool.max_pool2d(kind(IMAGE), good)
    with refusal(TypeError, "use integers"):
        maxpool.max_pool2d(kind(IMAGE), bad)


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (
            lambda x: maxpool.max_pool2d(x, 3),
            "a 3x3 window does not fit the 2x7 planes of input (8, 16, 2, 7); use padding=1 or a smaller kernel_size",
        ),
        (lambda x: maxpool.max_pool2d(x, 2, dilation=3), "a 2x2 window with dilation 3x3, which spans 4x4, does not"),
        (lambda x: maxpool.max_pool1d(x, 8), "a window of 8 does not fit the 7-cell rows"),
        (lambda x: maxpool.max_pool3d(x, 3), "a 3x3x3 window does not fit the 16x2x7 planes"),
        (lambda x: maxpool.max_pool2d(x[0, 0, 0], 1), "needs an input with at least 2 axes...(7,); add an axis"),
        (lambda x: maxpool.max_pool2d(x[0, 0], 1, channel_axis=0), "at least 3 axes...leave channel_axis out"),
        (lambda x: maxpool.max_pool2d(x[..., :0], 2, 1, 1), "axis 3 of input (8, 16, 2, 0) is pooled but empty"),
        (lambda x: maxpool.adaptive_max_pool2d(x[..., :0], 1), "axis 3 of input (8, 16, 2, 0) is pooled but empty"),
        (lambda x: maxpool.adaptive_max_pool2d(x, -1), "output_size=-1 is out of range"),
        (lambda x: maxpool.adaptive_max_pool2d(x, (1, 1, 1)), "output_size=(1, 1, 1) has 3 entries"),
        (lambda x: maxpool.max_pool2d(x, 1, return_indices=True, out=x), "out= takes the values alone"),
    ],
)
@KINDS
def test_calls_that_do_not_suit_the_input(kind, call, message):
    with refusal(PoolingError, message):
        call(kind(IMAGE))


def test_return_indices_is_a_flag():
    with refusal(TypeError, "return_indices must be True or False, not 2"):
        maxpool.max_pool2d(IMAGE, 1, return_indices=2)


@pytest.mark.parametrize(
    ("shape", "error", "message"),
    [
        (5, TypeError, "input_shape must be a sequence of integers such as an array's .shape, not 5"),
        ((4, 4.0), TypeError, "input_shape=(4, 4.0) holds a float"),
        ((-1, 4, 4), PoolingError, "input_shape=(-1, 4, 4) has a negative size"),
    ],
)
def test_bad_shapes(shape, error, message):
    with refusal(error, message):
        maxpool.output_shape(shape, 2)
    with refusal(error, message):
        maxpool.max_pool2d_backward(POOLED, INDICES, shape)


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (
            lambda values, indices: maxpool.max_pool2d_backward(values, indices, (1, 3, 4, 4)),
            "grad_output (1, 2, 2, 2) cannot come from input_shape=(1, 3, 4, 4)",
        ),
        (
            lambda values, indices: maxpool.max_pool2d_backward(values, indices, (4, 4)),
            "grad_output (1, 2, 2, 2) cannot come from input_shape=(4, 4)",
        ),
        (
            lambda values, indices: maxpool.max_pool2d_backward(values[0], indices[0], (1, 2, 4, 4)),
            "grad_output (2, 2, 2) cannot come from input_shape=(1, 2, 4, 4)",
        ),
        (
            lambda values, indices: maxpool.max_pool2d_backward(values, indices[:, :1], (1, 2, 4, 4)),
            "indices (1, 1, 2, 2) and grad_output (1, 2, 2, 2) differ in shape",
        ),
        (
            lambda values, indices: maxpool.max_unpool2d(values, indices[0], 2),
            "indices (2, 2, 2) and input (1, 2, 2, 2) differ in shape",
        ),
        (
            lambda values, indices: maxpool.max_unpool2d(values, indices, 2, output_size=(4, 4, 4)),
            "output_size=(4, 4, 4) does not suit input (1, 2, 2, 2)",
        ),
        (
            lambda values, indices: maxpool.max_unpool2d(values, indices, 2, output_size=()),
            "output_size=() does not suit input (1, 2, 2, 2)",
        ),
        (
            lambda values, indices: maxpool.max_unpool2d(values, indices, 2, padding="same"),
            "padding='same' does not tell the unpooled size; give output_size",
        ),
        (
            lambda values, indices: maxpool.max_unpool2d(values, indices, 3, 1, 2),
            "would unpool to the sizes (0, 0); use less padding",
        ),
    ],
)
@KINDS
def test_gradients_and_unpooling_whose_shapes_disagree(kind, call, message):
    with refusal(PoolingError, message):
        call(kind(POOLED), kind(INDICES))


@pytest.mark.parametrize("index", [16, -2, 2**32, 2**63 - 1, -(2**63)])
@KINDS
def test_an_index_outside_the_plane_is_named(kind, index):
    indices = INDICES.copy()
    indices[0, 1, 0, 1] = index
    message = f"index {index} at indices[0, 1, 0, 1] lies outside the result's 4x4 planes; use indices from 0 to 15"
    with refusal(PoolingError, message):
        maxpool.max_unpool2d(kind(POOLED), kind(indices), 2)
    with refusal(PoolingError, message):
        maxpool.max_pool2d_backward(kind(POOLED), kind(indices), (1, 2, 4, 4))


def test_the_largest_unsigned_index_is_not_taken_for_minus_one():
    with refusal(PoolingError, "index 18446744073709551615"):
        maxpool.max_unpool1d([1.0], np.array([2**64 - 1], "uint64"), 2)


@pytest.mark.parametrize("dtype", ["float32", "bool"])
@KINDS
def test_indices_must_be_integers(kind, dtype):
    with refusal(TypeError, f"indices...{dtype}"):
        maxpool.max_unpool2d(kind(POOLED), kind(INDICES.astype(dtype)), 2)


@KINDS
def test_a_gradient_cannot_be_bool(kind):
    with refusal(TypeError, "grad_output...bool"):
        maxpool.max_pool2d_backward(kind(POOLED > 0), kind(INDICES), (1, 2, 4, 4))


@pytest.mark.parametrize(
    ("count", "error"), [(0, PoolingError), (-1, PoolingError), (2.0, TypeError), (True, TypeError)]
)
def test_bad_thread_counts(count, error):
    before = maxpool.get_num_threads()
    with refusal(error, repr(count)):
        maxpool.set_num_threads(count)
    assert maxpool.get_num_threads() == before


ABSURD = [range(10**9), range(10**30), [2] * 10**6, 10**5000, "k" * 10**6, np.ones((999, 999), int), [[2] * 10**6] * 2]


@pytest.mark.parametrize("absurd", ABSURD, ids=lambda absurd: type(absurd).__name__)
@pytest.mark.parametrize(
    "call",
    [
        *(
            lambda absurd, name=name: maxpool.max_pool2d([[1]], **{"kernel_size": 1, name: absurd})
            for name in ("kernel_size", "stride", "padding", "dilation", "ceil_mode", "return_indices", "channel_axis")
        ),
        lambda absurd: maxpool.adaptive_max_pool2d([[1]], absurd),
        lambda absurd: maxpool.max_unpool2d([[1]], [[0]], 1, output_size=absurd),
        lambda absurd: maxpool.max_pool2d_backward([[1]], [[0]], absurd),
        lambda absurd: maxpool.output_shape(absurd, 1),
        lambda absurd: maxpool.output_shape((1, absurd), 1),
        lambda absurd: maxpool.set_num_threads(absurd),
        lambda absurd: maxpool.explain([[[1]]], 1, lang=absurd),
        lambda absurd: maxpool.explain([[[1]]], 1, plane=absurd),
    ],
)
def test_an_absurd_argument_gets_one_short_line(call, absurd):
    with pytest.raises((maxpool.PoolingError, TypeError)) as refusal:
        call(absurd)
    assert len(str(refusal.value)) < 250
    assert "\n" not in str(refusal.value)
