"""What the tests share: inputs that expose faults, comparison by bits, and random geometry."""

import subprocess
import sys
import textwrap

import ml_dtypes
import numpy as np

TUTORIAL = [
    [1, 2, 0, 3, 1],
    [0, 1, 2, 3, 1],
    [1, 2, 1, 0, 0],
    [5, 2, 3, 1, 1],
    [2, 1, 0, 1, 1],
]

BFLOAT16 = np.dtype(ml_dtypes.bfloat16)
FLOATS = [np.dtype("float16"), BFLOAT16, np.dtype("float32"), np.dtype("float64")]
INTEGERS = [np.dtype(f"{kind}{bits}") for kind in ("int", "uint") for bits in (8, 16, 32, 64)]
DTYPES = [*FLOATS, *INTEGERS, np.dtype("bool")]


def awkward(shape, dtype, rng, *, nan=True):
    """An array of few values: ties, both zeros, infinities, NaNs with different bits, and the type's extremes.

    Each call draws its own mix. Otherwise every wide window would hold a NaN, or the type's largest value.
    """
    dtype = np.dtype(dtype)
    if dtype.kind == "b":
        return np.asarray(rng.random(shape) < rng.choice([0.02, 0.2, 0.5]))
    ladder = _float_ladder(dtype) if dtype in FLOATS else _integer_ladder(dtype)
    rungs = ladder[: rng.integers(2, len(ladder), endpoint=True)]
    # The higher a value the rarer, so that neighbouring windows have different winners.
    weights = rng.choice([1.0, 0.7, 0.5]) ** np.arange(len(rungs))
    array = np.array(rungs[rng.choice(len(rungs), shape, p=weights / weights.sum())])
    if dtype in FLOATS:
        zeros = np.asarray(array == 0)
        bits(array)[zeros] = rng.choice(bits(np.array([0.0, -0.0], dtype)), zeros.sum())
    if dtype in FLOATS and nan:
        holes = np.asarray(rng.random(shape) < rng.choice([0.01, 0.05, 0.2]))
        bits(array)[holes] = rng.choice(_nan_bits(dtype), holes.sum())
    return array


def _float_ladder(dtype):
    info = ml_dtypes.finfo(dtype)
    least, most = float(info.smallest_subnormal), float(info.max)
    return np.array([-np.inf, -most, -1, -least, 0, 0, 0, least, 1, 1 + float(info.eps), most, np.inf], dtype)


def _integer_ladder(dtype):
    low, high = np.iinfo(dtype).min, np.iinfo(dtype).max
    middle = (low + high + 1) // 2
    return np.array([low, low + 1, middle - 1, middle, middle + 1, high - 1, high], dtype)


def _nan_bits(dtype):
    """Quiet and signalling NaNs of both signs."""
    infinities = bits(np.array([np.inf, -np.inf], dtype))
    quiet = 1 << (ml_dtypes.finfo(dtype).nmant - 1)
    return (infinities[:, None] | np.array([1, quiet, quiet + 5, 2 * quiet - 1], infinities.dtype)).ravel()


def bits(array):
    """A view of an array's elements as unsigned integers."""
    return array.view(f"u{array.itemsize}")


def assert_same_bits(actual, expected, *, any_nan=False):
    """Compare arrays or tensors, or tuples of them, by shape, dtype and bits.

    With `any_nan`, one NaN is as good as another: torch keeps no NaN's bits in 16-bit floats, and neither does a sum.
    """
    if isinstance(expected, tuple):
        assert isinstance(actual, tuple), f"expected a tuple, got {type(actual)}"
        for one, other in zip(actual, expected, strict=True):
            assert_same_bits(one, other, any_nan=any_nan)
        return
    actual, expected = to_array(actual), to_array(expected)
    assert actual.shape == expected.shape, f"shape {actual.shape}, expected {expected.shape}"
    assert actual.dtype == expected.dtype, f"dtype {actual.dtype}, expected {expected.dtype}"
    differs = bits(actual) != bits(expected)
    if any_nan:
        with np.errstate(invalid="ignore"):
            differs &= (actual == actual) | (expected == expected)
    if differs.any():
        first = tuple(np.argwhere(differs)[0].tolist())
        raise AssertionError(
            f"{differs.sum()} of {differs.size} {actual.dtype} cells of {actual.shape} differ, first at {first}: "
            f"{actual[first]} ({bits(actual)[first]:#x}), expected {expected[first]} ({bits(expected)[first]:#x})"
        )


def to_tensor(array):
    """A tensor on the array's own memory, strides included."""
    import torch

    if array.dtype == BFLOAT16:
        return torch.from_numpy(array.view(np.int16)).view(torch.bfloat16)
    return torch.from_numpy(array)


def to_array(tensor):
    """A tensor as a NumPy array with the same bits. Anything else goes through `np.asarray`."""
    torch = sys.modules.get("torch")
    if torch is None or not isinstance(tensor, torch.Tensor):
        return np.asarray(tensor)
    tensor = tensor.detach().cpu()
    return tensor.view(torch.int16).numpy().view(BFLOAT16) if tensor.dtype == torch.bfloat16 else tensor.numpy()


def channels_last(array):
    """The same (N, C, ...) array, with its channels innermost in memory."""
    return np.moveaxis(np.ascontiguousarray(np.moveaxis(array, 1, -1)), -1, 1)


def random_window(rng, rank, *, for_torch=False, largest=4):
    """Keyword arguments for `max_pool{rank}d`, with kernels of up to `largest` taps on each axis.

    With `for_torch` they are arguments that torch takes. Else padding may be wide, differ by side, or be a word.
    """
    kernel = rng.integers(1, largest, rank, endpoint=True)
    dilation = rng.choice([1, 1, 1, 2, 3], rank)
    if for_torch or rng.random() < 0.4:
        padding = tuple(rng.integers(0, kernel // 2, endpoint=True).tolist())
    elif rng.random() < 0.3:
        padding = str(rng.choice(["same", "same_lower", "valid"]))
    else:
        padding = tuple(tuple(rng.integers(0, most, 2, endpoint=True).tolist()) for most in dilation * (kernel - 1))
    return {
        "kernel_size": tuple(kernel.tolist()),
        "stride": tuple(rng.choice([1, 1, 2, 2, 3, 5], rank).tolist()),
        "padding": padding,
        "dilation": tuple(dilation.tolist()),
        "ceil_mode": bool(rng.integers(2)),
    }


def random_plane(rng, window, *, slack=12, empty_windows=True):
    """Sizes of the pooled axes that a `random_window` fits, with up to `slack` cells to spare on each.

    With `empty_windows=False` every window has a real cell, as torch's backward needs.
    """
    plane = []
    for axis, (kernel, dilation) in enumerate(zip(window["kernel_size"], window["dilation"], strict=True)):
        span = dilation * (kernel - 1) + 1
        padding = window["padding"]
        if isinstance(padding, str):
            padded = 0 if padding == "valid" else span
        else:
            padded = int(np.broadcast_to(padding[axis], 2).sum())
        least = max(span - padded, 1 if empty_windows else dilation)
        plane.append(least + int(rng.integers(slack, endpoint=True)))
    return tuple(plane)


def random_options(rng, dtype, largest_rank=3):
    """An awkward array, the name of a max or min function, and its keyword arguments, `axes` and `nodata` last."""
    window = random_window(rng, rank := int(rng.integers(largest_rank)) + 1, largest=3)
    shape = (*rng.integers(1, 3, rng.integers(3)).tolist(), *random_plane(rng, window, slack=[20, 6, 2][rank - 1]))
    axes = rng.permutation(len(shape))[:rank]
    cells = np.moveaxis(awkward(shape, dtype, rng), range(-rank, 0), axes)
    nodata = [None, np.nan, *rng.choice(cells.ravel(), 2).tolist()][rng.integers(4)]
    options = window | {
        "axes": tuple((axes - len(shape) * rng.integers(2)).tolist()),
        "nodata": nodata if nodata == nodata else np.nan,
    }
    return cells.copy(order=rng.choice(["C", "K"])), f"{rng.choice(['max', 'min'])}_pool{rank}d", options


def run_python(program, *arguments):
    done = subprocess.run(
        [sys.executable, "-c", textwrap.dedent(program), *map(str, arguments)], capture_output=True, text=True
    )
    assert done.returncode == 0, done.stderr
