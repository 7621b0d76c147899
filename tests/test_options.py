"""Minima, `axes=` and `nodata=`: against a plain loop, SciPy and Bottleneck, on every kind of array."""

import itertools
import math
import tracemalloc

import bottleneck
import dask.array as da
import numpy as np
import pytest
from scipy import ndimage

import maxpool
from maxpool import PoolingError, reference
from maxpool._arrays import slabs
from maxpool._core.arguments import parse_request
from maxpool._core.nodata import NoData
from maxpool._cpu.runtime.cache import compiled_kernels
from tests.support import BFLOAT16, DTYPES, FLOATS, assert_same_bits, awkward, bits, random_options, to_tensor

NAN, INF = math.nan, math.inf


def looped(cells, name, axes, nodata, **window):
    """Window by window and cell by cell, in Python's own numbers."""
    rank, is_minimum = len(axes), name.startswith("min")
    moved = np.moveaxis(cells, axes, range(-rank, 0))
    sizes = [window[key] for key in ("kernel_size", "stride", "padding", "dilation", "ceil_mode")]
    pooling = parse_request(rank, tuple(sizes), False, None).fit(moved.shape)
    skips = nodata is not None and (cells.dtype in FLOATS or nodata == nodata)
    ends = (-INF, INF) if cells.dtype in FLOATS else (0, 1) if cells.dtype == bool else None
    empty = nodata if skips else (ends or (np.iinfo(cells.dtype).min, np.iinfo(cells.dtype).max))[is_minimum]
    values, indices = np.full(pooling.output_shape, empty, cells.dtype), np.full(pooling.output_shape, -1)
    for place in np.ndindex(pooling.output_shape):
        best = None
        for cell in itertools.product(*(axis.cells(at) for axis, at in zip(pooling.axes, place[-rank:], strict=True))):
            number = moved[place[:-rank] + cell].item()
            if skips and (number == nodata or number != number):
                continue
            if best is None or number != number or (number < best if is_minimum else number > best):
                best, indices[place] = number, np.ravel_multi_index(cell, pooling.plane)
                bits(values)[place] = bits(moved)[place[:-rank] + cell]
    return tuple(np.moveaxis(each, range(-rank, 0), axes) for each in (values, indices))


@pytest.mark.parametrize("dtype", DTYPES, ids=str)
def test_every_kind_of_array_and_the_reference_against_a_loop(dtype, rng):
    for _ in range(12):
        cells, name, options = random_options(rng, dtype)
        expected, function = looped(cells, name, **options), getattr(maxpool, name)
        assert_same_bits(getattr(reference, name)(cells, **options, return_indices=True), expected)
        assert_same_bits(function(cells, **options, return_indices=True), expected)
        assert_same_bits(function(to_tensor(cells), **options, return_indices=True), expected)
        lazy = da.from_array(cells, tuple(rng.integers(2, 7, cells.ndim).tolist()))
        assert_same_bits(da.compute(*function(lazy, **options, return_indices=True), scheduler="sync"), expected)
        window = {key: value for key, value in options.items() if key != "nodata"}
        for each in (maxpool, reference):
            assert each.output_shape(cells.shape, **window) == expected[0].shape


@pytest.mark.parametrize("dtype", ["float32", "int8", "bool"])
def test_a_window_pooled_in_pieces(dtype, rng, monkeypatch):
    for constant in ("SLAB_CELLS", "MOST_CELLS", "SHORTEST_RUN_BYTES"):
        monkeypatch.setattr(slabs, constant, 12)
    for _ in range(10):
        cells, name, options = random_options(rng, dtype, largest_rank=2)
        *sizes, axes, nodata = options.values()
        request = parse_request(len(axes), tuple(sizes), False, None, axes, nodata, name.startswith("min"))
        expected = getattr(reference, name)(cells, **options)
        values = np.empty_like(expected)
        for slab in slabs.plan_slabs(cells, request):
            slabs.pool_slab(cells, request, slab, values)
        assert_same_bits(values, expected)


@pytest.mark.parametrize("dtype", ["uint8", "int16", "float32", "float64"])
@pytest.mark.parametrize("size", [3, 4, (2, 9), 15])
def test_filters_are_scipys(dtype, size, rng):
    cells = rng.integers(0, 200, (70, 90)).astype(dtype)
    for ours, theirs in ((maxpool.min_pool2d, ndimage.minimum_filter), (maxpool.max_pool2d, ndimage.maximum_filter)):
        assert_same_bits(ours(cells, size, 1, "same_lower"), theirs(cells, size, mode="nearest"))


@pytest.mark.parametrize("size", [1, 7, 100])
def test_rolling_extremes_are_bottlenecks(size, rng):
    table = np.where(rng.random((500, 6)) < 0.5, NAN, rng.standard_normal((500, 6)))
    for ours, theirs in ((maxpool.min_pool1d, bottleneck.move_min), (maxpool.max_pool1d, bottleneck.move_max)):
        pooled = ours(table, size, 1, ((size - 1, 0),), axes=0, nodata=NAN)
        assert_same_bits(pooled, theirs(table, size, min_count=1, axis=0), any_nan=True)


@pytest.mark.parametrize(
    ("function", "cells", "dtype", "nodata", "values", "indices"),
    [
        (maxpool.min_pool1d, [0, 200, 7, 9], "uint8", None, [0, 7], [0, 2]),
        (maxpool.min_pool1d, [5, -128, 127, 127], "int8", None, [-128, 127], [1, 2]),
        (maxpool.min_pool1d, [0.0, -0.0, -0.0, 0.0], "float32", None, [0.0, -0.0], [0, 2]),
        (maxpool.min_pool1d, [NAN, 1, 1, NAN], "float16", None, [NAN, NAN], [0, 3]),
        (maxpool.max_pool1d, [NAN, -2, NAN, NAN], "float64", NAN, [-2, NAN], [1, -1]),
        (maxpool.max_pool1d, [9, -INF, NAN, 9], "float32", 9, [-INF, 9], [1, -1]),
        (maxpool.max_pool1d, [255, 0, 255, 255], "uint8", 255.0, [0, 255], [1, -1]),
        (maxpool.max_pool1d, [-0.0, -1, 0.0, -0.0], BFLOAT16, 0, [-1, 0.0], [1, -1]),
        (maxpool.max_pool1d, [0.0, 0.0], "float32", -0.0, [-0.0], [-1]),
        (maxpool.min_pool1d, [-9999.9, 4], "float32", -9999.9, [4], [1]),
        (maxpool.min_pool1d, [-3.4028235e38, 4], "float32", -3.4028235e38, [4], [1]),
        (maxpool.max_pool1d, [2**64 - 1, 2**64 - 2], "uint64", 2**64 - 1, [2**64 - 2], [1]),
        (maxpool.max_pool1d, [0, 0], "int32", NAN, [0], [0]),
    ],
)
def test_examples(function, cells, dtype, nodata, values, indices):
    cells, expected = np.array(cells, dtype), (np.array(values, dtype), np.array(indices))
    for _ in range(3):
        assert_same_bits(function(cells, 2, return_indices=True, nodata=nodata), expected)
        assert_same_bits(function(cells, 2, nodata=nodata), expected[0])


@pytest.mark.parametrize("dtype", ["float16", "float32"])
def test_nodata_is_rounded_as_numpy_rounds(dtype, rng):
    info = np.finfo(dtype)
    for value in rng.standard_normal(2000) * 2.0 ** rng.integers(info.minexp - 30, info.maxexp - 3, 2000):
        assert NoData(float(value)).held_by(dtype) == NoData(value.astype(dtype).item())


def test_bfloat16_is_rounded_once():
    assert NoData(1 + 2**-8 + 2**-40).held_by("bfloat16") == NoData(1 + 2**-7)


@pytest.mark.parametrize(
    ("dtype", "options", "error", "message"),
    [
        ("uint8", {"nodata": -1}, PoolingError, "from 0 to 255"),
        ("int16", {"nodata": 0.5}, PoolingError, "not among the int16"),
        ("int64", {"nodata": INF}, PoolingError, "not among"),
        ("bool", {"nodata": 2}, PoolingError, "from 0 to 1"),
        ("float16", {"nodata": 65520}, PoolingError, "too large"),
        ("float64", {"nodata": 10**400}, PoolingError, "too large"),
        ("float32", {"nodata": "-9999"}, TypeError, "one number"),
        ("float32", {"nodata": [1, 2]}, TypeError, "one number"),
        ("float32", {"axes": 0}, PoolingError, "names 1 axis"),
        ("float32", {"axes": (0, -3)}, PoolingError, "2 different axes"),
        ("float32", {"axes": (0, 3)}, PoolingError, "2 different axes"),
        ("float32", {"axes": ("y", "x")}, TypeError, "holds a str"),
        ("float32", {"axes": (0, 1), "channel_axis": 2}, PoolingError, "leave one"),
    ],
)
def test_refusals(dtype, options, error, message):
    cells = np.zeros((4, 4, 4), dtype)
    for input in (cells, to_tensor(cells), da.from_array(cells), np.ma.array(cells)):
        with pytest.raises(error, match=message):
            maxpool.min_pool2d(input, 2, **options)
    with pytest.raises(error, match=message):
        reference.min_pool2d(cells, 2, **options)


@pytest.mark.parametrize("library", [maxpool, reference])
@pytest.mark.parametrize("axes", [(0, 2), (2, 0), (-1, 1)])
def test_axes_are_moved_to_the_end_and_back(library, axes, rng):
    def through(function, *arrays, **options):
        return np.moveaxis(function(*(np.moveaxis(each, axes, (1, 2)) for each in arrays), **options), (1, 2), axes)

    cells = awkward((9, 8, 6), "float32", rng, nan=False)
    values, indices = library.adaptive_max_pool2d(cells, (3, 2), True, axes=axes, nodata=0)
    assert_same_bits(values, through(reference.adaptive_max_pool2d, cells, output_size=(3, 2), nodata=0))
    gradient, plane = rng.random(values.shape), [cells.shape[axis] for axis in axes]
    moved_shape = np.moveaxis(cells, axes, (1, 2)).shape
    assert_same_bits(
        library.max_pool2d_backward(gradient, indices, cells.shape, axes=axes),
        through(reference.max_pool2d_backward, gradient, indices, input_shape=moved_shape),
    )
    for size in (plane, cells.shape):
        assert_same_bits(
            library.max_unpool2d(values, indices, 2, output_size=size, axes=axes),
            through(reference.max_unpool2d, values, indices, kernel_size=2, output_size=plane),
        )


def test_a_new_value_compiles_nothing_and_nothing_is_filled(rng):
    cells = rng.integers(0, 100, (2000, 2000)).astype("float32")
    maxpool.max_pool2d(cells, 8, nodata=-1)
    compiled = len(compiled_kernels)
    tracemalloc.start()
    results = {value: maxpool.max_pool2d(cells, 8, nodata=value) for value in (99, 98.0, NAN)}
    _, peak = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    assert len(compiled_kernels) == compiled
    assert peak < cells.nbytes / 8
    for value, result in results.items():
        assert_same_bits(result, np.where(cells == value, -1, cells).reshape(250, 8, 250, 8).max((1, 3)))
