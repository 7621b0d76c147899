"""NumPy arrays and lists: every kind of memory, the result's layout, out=, and what is not an array."""

import subprocess
import sys
import tracemalloc
from itertools import permutations

import numpy as np
import pytest
from numpy.lib.stride_tricks import as_strided, sliding_window_view

import maxpool
from maxpool import PoolingError, reference
from tests.support import TUTORIAL, assert_same_bits, awkward, channels_last

SHAPE = (2, 5, 19, 22)
WINDOW = (3, 2, 1)
POOLED_SHAPE = (2, 5, 10, 11)
LARGEST = 2**31 - 1


def unaligned(array):
    moved = np.empty(array.nbytes + 1, np.uint8)[1:].view(array.dtype).reshape(array.shape)
    moved[...] = array
    return moved


def field_of_records(array):
    """Its strides are no multiple of its element's size."""
    records = np.zeros(array.shape, [("flag", "u1"), ("cell", array.dtype)])
    records["cell"] = array
    return records["cell"]


def read_only(array):
    return np.frombuffer(array.tobytes(), array.dtype).reshape(array.shape)


def crop(array):
    return np.pad(array, 1, constant_values=99)[1:-1, 1:-1, 1:-1, 1:-1]


# Each gives an equal array in other memory.
MEMORY = {
    "planar": np.copy,
    "channels last": channels_last,
    "Fortran": np.asfortranarray,
    "crop": crop,
    "crop of channels last": lambda array: channels_last(crop(array).base)[1:-1, 1:-1, 1:-1, 1:-1],
    "strided": lambda array: array.repeat(2, -1).repeat(3, -2)[..., ::3, ::2],
    "reversed": lambda array: np.flip(np.flip(array).copy()),
    "reversed rows": lambda array: np.flip(np.flip(array, -2).copy(), -2),
    "unaligned": unaligned,
    "field of records": field_of_records,
    "byte-swapped": lambda array: array.byteswap().view(array.dtype.newbyteorder()),
    "read-only": read_only,
}


@pytest.fixture
def array():
    return awkward(SHAPE, "float32", np.random.default_rng(3))


def check_pooling(input, *window, **keywords):
    expected = reference.max_pool2d(input, *window, return_indices=True, **keywords)
    assert_same_bits(maxpool.max_pool2d(input, *window, return_indices=True, **keywords), expected)
    assert_same_bits(maxpool.max_pool2d(input, *window, **keywords), expected[0])


def axis_order(array):
    return np.argsort(np.abs(array.strides)).tolist()


@pytest.mark.parametrize("memory", MEMORY)
def test_any_memory_is_read_and_never_written(array, memory):
    input = MEMORY[memory](array)
    before = input.tobytes()
    expected = reference.max_pool2d(array, *WINDOW, return_indices=True)
    assert_same_bits(maxpool.max_pool2d(input, *WINDOW, return_indices=True), expected)
    assert_same_bits(maxpool.max_pool2d(input, *WINDOW), expected[0])
    assert input.tobytes() == before


@pytest.mark.parametrize("memory", MEMORY)
def test_gradients_and_unpooling_read_any_memory(array, memory):
    values, indices = reference.max_pool2d(array, *WINDOW, return_indices=True)
    gradient = np.random.default_rng(0).normal(size=values.shape).astype("float32")
    move = MEMORY[memory]
    assert_same_bits(
        maxpool.max_pool2d_backward(move(gradient), indices, SHAPE),
        reference.max_pool2d_backward(gradient, indices, SHAPE),
    )
    assert_same_bits(
        maxpool.max_unpool2d(move(values), move(indices), *WINDOW, SHAPE),
        reference.max_unpool2d(values, indices, *WINDOW, SHAPE),
    )


@pytest.mark.parametrize("axis", range(4))
def test_broadcast_input(array, axis):
    check_pooling(np.broadcast_to(array.take([0], axis), SHAPE), *WINDOW)


def test_input_that_overlaps_itself(array):
    check_pooling(sliding_window_view(array.ravel()[:60], 22), *WINDOW)


def test_memory_mapped_files_in_and_out(array, tmp_path):
    np.save(tmp_path / "in.npy", array)
    input = np.load(tmp_path / "in.npy", mmap_mode="r")
    out = np.lib.format.open_memmap(tmp_path / "out.npy", "w+", "float32", POOLED_SHAPE)
    assert type(maxpool.max_pool2d(input, *WINDOW)) is np.ndarray
    assert maxpool.max_pool2d(input, *WINDOW, out=out) is out
    out.flush()
    assert_same_bits(np.load(tmp_path / "out.npy"), reference.max_pool2d(array, *WINDOW))


@pytest.mark.parametrize("memory", ["planar", "channels last", "crop", "crop of channels last", "read-only"])
def test_common_layouts_are_read_in_place(memory):
    input = MEMORY[memory](np.zeros((2, 8, 256, 256), "float32"))
    out = maxpool.max_pool2d(input, *WINDOW)
    for _ in range(3):  # Compiling allocates too.
        maxpool.max_pool2d(input, *WINDOW, out=out)
    tracemalloc.start()
    try:
        maxpool.max_pool2d(input, *WINDOW, out=out)
        _, peak = tracemalloc.get_traced_memory()
    finally:
        tracemalloc.stop()
    assert peak < out.nbytes / 4


def test_the_result_keeps_the_input_s_axis_order(array):
    for order in permutations(range(4)):
        input = array.transpose(order).copy().transpose(np.argsort(order))
        values, indices = maxpool.max_pool2d(input, *WINDOW, return_indices=True)
        assert_same_bits((values, indices), reference.max_pool2d(array, *WINDOW, return_indices=True))
        assert axis_order(values) == axis_order(indices) == axis_order(input)
        assert values.transpose(order).flags.c_contiguous


@pytest.mark.parametrize("shape", [(1, 1, 6, 6), (2, 1, 6, 6), (1, 3, 1, 6), (3, 2, 6, 1), (2, 1, 2, 1, 1)])
def test_a_contiguous_input_gives_a_contiguous_result_whatever_the_strides_of_its_unit_axes(shape):
    input = np.ones(shape, "float32")
    input = as_strided(
        input, strides=[4 if size == 1 else step for size, step in zip(shape, input.strides, strict=True)]
    )
    assert input.flags.c_contiguous
    assert maxpool.max_pool2d(input, 2, 1, 1).flags.c_contiguous


def test_the_result_is_a_new_writable_array_even_if_nothing_is_pooled(array):
    input = read_only(array)
    result = maxpool.max_pool2d(input, 1)
    assert_same_bits(result, array)
    assert result.flags.writeable
    assert not np.shares_memory(result, input)


@pytest.mark.parametrize("channel_axis", [0, 1, 2, 3, -1, -2, np.int64(-4)])
def test_channel_axis_is_skipped(array, channel_axis):
    check_pooling(array, *WINDOW, channel_axis=channel_axis)


@pytest.mark.parametrize("shape", [(19, 22), (2, 1, 3, 2, 19, 22), (0, 19, 22), (2, 0, 19, 22)])
def test_any_number_of_leading_axes(shape):
    check_pooling(awkward(shape, "float32", np.random.default_rng(0)), *WINDOW)


def test_many_leading_axes_that_cannot_be_merged():
    check_pooling(awkward((3,) * 7 + (5, 6), "float32", np.random.default_rng(0))[(slice(2),) * 7], *WINDOW)


@pytest.mark.parametrize(
    ("input", "expected"),
    [
        (TUTORIAL, np.array([[2]])),
        (((0.5, 1, 2),) * 3, np.array([[2.0]])),
        ([[False, True, False]] * 3, np.array([[True]])),
        ([np.arange(3, dtype="uint8")] * 3, np.array([[2]], "uint8")),
    ],
)
def test_nested_lists(input, expected):
    assert_same_bits(maxpool.max_pool2d(input, 3), expected)


def test_ragged_lists_are_refused():
    with pytest.raises(PoolingError, match="input is ragged"):
        maxpool.max_pool2d([[1, 2], [3]], 1)


@pytest.mark.parametrize("row", [[2**53 + 1, 0.5], [2**63 + 1, -1], [2**64, 1]])
def test_lists_whose_integers_no_one_type_holds_are_refused(row):
    with pytest.raises(PoolingError, match="would round it|no 64-bit type holds"):
        maxpool.max_pool1d(row, 1)


@pytest.mark.parametrize("dtype", ["complex64", "U3", "S3", "object", "datetime64[s]", "timedelta64[s]", "V2", "i2,i2"])
def test_other_element_types_are_refused(dtype):
    with pytest.raises(TypeError, match="input holds .*only floats of up to 64 bits, integers and bool"):
        maxpool.max_pool2d(np.zeros((2, 2), dtype), 2)


@pytest.mark.parametrize("input", ["matrix.npy", None])
def test_what_is_no_array_is_refused(input):
    with pytest.raises(TypeError, match="where a NumPy array or nested lists belong"):
        maxpool.max_pool2d(input, 2)


@pytest.mark.parametrize("inside_a_list", [False, True])
def test_nothing_is_silently_loaded(inside_a_list):
    class OnDisk:
        shape, dtype = (4, 4), np.dtype("float32")

        def __array__(self, dtype=None, copy=None):
            raise AssertionError("loaded")

    with pytest.raises(TypeError, match="OnDisk"):
        maxpool.max_pool2d([OnDisk()] if inside_a_list else OnDisk(), 2)


@pytest.mark.parametrize("memory", [name for name in MEMORY if name != "read-only"])
def test_out_takes_the_values_and_is_returned(array, memory):
    out = MEMORY[memory](np.full(POOLED_SHAPE, 77, "float32"))
    assert maxpool.max_pool2d(array, *WINDOW, out=out) is out
    assert_same_bits(out.astype("float32"), reference.max_pool2d(array, *WINDOW))


def test_out_leaves_the_cells_around_it_alone(array):
    out = crop(np.zeros(POOLED_SHAPE, "float32"))
    maxpool.max_pool2d(array, *WINDOW, out=out)
    assert_same_bits(out.base, crop(reference.max_pool2d(array, *WINDOW)).base)


def test_out_may_lie_between_the_input_s_rows():
    both = np.arange(96, dtype="float32").reshape(8, 12)
    expected = reference.max_pool2d(both[:, :8], 2)
    assert_same_bits(maxpool.max_pool2d(both[:, :8], 2, out=both[:4, 8:]), expected)


@pytest.mark.parametrize(
    ("make", "error", "message"),
    [
        (lambda input: np.zeros((2, 3), "float32"), PoolingError, r"out has the shape \(2, 3\).*\(2, 2\)"),
        (lambda input: np.zeros((2, 2), "float64"), TypeError, "out holds float64, but the result holds float32"),
        (lambda input: read_only(np.zeros((2, 2), "float32")), PoolingError, "out is read-only"),
        (lambda input: input[2:, 2:], PoolingError, "out.*(overlap|shares)"),
        (lambda input: as_strided(np.zeros(2, "float32"), (2, 2), (0, 4)), PoolingError, "out.*(overlap|share)"),
        (lambda input: as_strided(np.zeros(3, "float32"), (2, 2), (4, 4)), PoolingError, "out.*(overlap|share)"),
        (lambda input: [[0.0, 0.0], [0.0, 0.0]], TypeError, "out.*list"),
        (lambda input: np.ma.zeros((2, 2), "float32"), TypeError, "out"),
    ],
    ids=["shape", "dtype", "read-only", "in the input", "broadcast", "overlaps itself", "list", "masked"],
)
def test_a_bad_out_is_refused_and_nothing_is_written(make, error, message):
    input = np.arange(1, 17, dtype="float32").reshape(4, 4)
    out = make(input)
    before = np.array(out)
    with pytest.raises(error, match=message):
        maxpool.max_pool2d(input, 2, out=out)
    assert_same_bits(out, before)


@pytest.mark.parametrize("shape", [(16, 16, 3), (2, 16, 4), (2, 20, 30, 3)])
def test_a_photo_is_refused_every_time_but_its_shape_and_its_reference_are_not(shape):
    photo, pooled_shape = np.zeros(shape, "uint8"), maxpool.output_shape(shape, 2)
    for input, out in ((photo, None), (photo, None), (photo, np.empty(1, "uint8")), (np.ma.array(photo), None)):
        with pytest.raises(PoolingError, match="channel_axis=-1.*axes="):
            maxpool.max_pool2d(input, 2, out=out)
    assert reference.max_pool2d(photo, 2).shape == pooled_shape


@pytest.mark.parametrize(
    ("shape", "channel_axis"),
    [((16, 16, 3), -1), ((16, 16, 3), 0), ((16, 15, 3), None), ((16, 16, 5), None), ((16, 3), None)],
)
def test_other_arrays_are_pooled(shape, channel_axis):
    result = maxpool.max_pool2d(np.zeros(shape, "uint8"), 2, channel_axis=channel_axis)
    assert result.shape == maxpool.output_shape(shape, 2, channel_axis=channel_axis)


def test_an_error_about_a_photo_suggests_channel_axis():
    with pytest.raises(PoolingError, match="does not fit; pass channel_axis=-1"):
        maxpool.max_pool2d(np.zeros((32, 32, 3), "uint8"), 5)
    with pytest.raises(PoolingError, match="channels last.*channel_axis=-1"):
        maxpool.max_pool2d(np.zeros((32, 32, 3)), 2, out=np.zeros((16, 16, 3)))


@pytest.mark.parametrize(
    "window",
    [
        (LARGEST, 1, "same"),
        (LARGEST, LARGEST, LARGEST - 1),
        (LARGEST, 2**29, LARGEST - 1, 1, True),
        (2, LARGEST),
        (1, 1, 0, LARGEST),
        (3, 1, "same", LARGEST),
        (2, 1, "same", LARGEST),
        (2, LARGEST, LARGEST, LARGEST),
        (LARGEST, 1, "same", LARGEST),
        (LARGEST, 2, "same_lower", 2),
        ((1, LARGEST), 1, "same"),
    ],
    ids=str,
)
def test_huge_arguments_cost_only_the_cells_inside_the_input(array, window):
    for input in (array, channels_last(array)):
        check_pooling(input[..., :5, :6], *window)


def test_indices_beyond_32_bits():
    # Broadcast, so the plane has 2**34 cells and takes half a megabyte.
    plane = np.broadcast_to(np.arange(2**17, dtype="float32"), (2**17, 2**17))
    values, indices = maxpool.max_pool2d(plane, 2, 2**17 - 2, return_indices=True)
    assert values.tolist() == [[1, 2**17 - 1]] * 2
    assert indices.tolist() == [[1, 2**17 - 1], [2**34 - 2**18 + 1, 2**34 - 2**17 - 1]]


def test_arrays_and_lists_import_no_extra():
    program = """
import sys, numpy, maxpool
values, indices = maxpool.max_pool2d([[1.0, 2.0], [4.0, 3.0]], 2, return_indices=True)
assert maxpool.max_unpool2d(values, indices, 2).tolist() == [[0, 0], [4, 0]]
assert maxpool.reference.max_pool2d(numpy.eye(2), 2) == 1
print(sorted({"torch", "dask", "PIL", "rich", "triton", "ml_dtypes"} & set(sys.modules)))
"""
    assert subprocess.check_output([sys.executable, "-c", program], text=True).strip() == "[]"
