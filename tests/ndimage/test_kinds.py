"""Masked arrays, Dask arrays and xarray's objects."""

import numpy as np
import pytest

from maxpool import PoolingError, ndimage
from tests.ndimage.loop import MODES, drawn_footprint, drawn_origin, plain_filter
from tests.ndimage.test_scipy import BINARY, GREY, composed  # noqa: F401
from tests.support import assert_same_bits

da = pytest.importorskip("dask.array")
xr = pytest.importorskip("xarray")
pytestmark = pytest.mark.usefixtures("composed")
nan = np.nan


def assert_same_masked(result, expected):
    assert np.ma.isMaskedArray(result) == np.ma.isMaskedArray(expected)
    assert_same_bits(np.ma.getmaskarray(result), np.ma.getmaskarray(expected))
    assert_same_bits(np.ma.filled(result, 0), np.ma.filled(expected, 0), any_nan=True)


def test_masked_cells_never_win_and_stay_masked():
    rng = np.random.default_rng(0)
    for _ in range(40):
        cells, gaps = rng.choice(np.array([0, 1, 2, 255], np.uint8), (5, 9)), rng.random((5, 9)) < 0.5
        footprint, mode, is_minimum = drawn_footprint(rng, 2), str(rng.choice(MODES)), rng.random() < 0.5
        function = ndimage.minimum_filter if is_minimum else ndimage.maximum_filter
        nodata = rng.choice([None, 2])
        result = function(np.ma.array(cells, mask=gaps, fill_value=9), None, footprint, None, mode, 1, nodata=nodata)
        values, indices = plain_filter(cells, footprint, mode, 1, 0, is_minimum, gaps | (cells == nodata))
        assert_same_masked(result, np.ma.array(values, mask=indices == -2))
        assert result.fill_value == 9


def test_masked_differences_and_morphology():
    cells = np.ma.masked_equal(np.array([1, 9, 1, 200, 0, 0], np.uint8), 200)
    assert ndimage.white_tophat(cells, 3).tolist() == [0, 8, 0, None, 0, 0]
    assert ndimage.binary_dilation(cells, iterations=0).tolist() == [True, True, True, None, False, False]
    assert ndimage.binary_erosion(cells, mask=[0, 1, 1, 1, 1, 1]).tolist() == [True, True, True, None, False, False]
    with pytest.raises(PoolingError, match="output would lose"):
        ndimage.maximum_filter(cells, 3, output=np.empty(6))
    assert ndimage.maximum_filter(cells, 3, output=cells).tolist() == [9, 9, 9, None, 0, 0]


def test_a_result_has_a_mask_of_its_own():
    cells = np.ma.array([1, 2, 3], mask=[0, 1, 0])
    for result in (ndimage.maximum_filter(cells, 1), ndimage.binary_dilation(cells), ndimage.white_tophat(cells, 1)):
        result[:] = 0
    assert cells.tolist() == [1, None, 3]


@pytest.mark.parametrize("name", GREY + BINARY)
def test_dask_equals_numpy_for_any_chunks(name):
    rng, function = np.random.default_rng((GREY + BINARY).index(name)), getattr(ndimage, name)
    for turn in range(6):
        shape = tuple(rng.integers(1, 30, 2).tolist())
        cells, footprint = rng.integers(0, 6, shape).astype(np.int16), drawn_footprint(rng, 2)
        cells = np.ma.masked_equal(cells, 3) if turn == 0 else cells
        chunks = [tuple(np.diff([0, *sorted(rng.integers(0, n + 1, rng.integers(4))), n]).tolist()) for n in shape]
        arguments = {"origin": drawn_origin(rng, footprint)}
        if name in BINARY:
            arguments |= {"structure": footprint, "iterations": int(rng.integers(1, 3)), "border_value": turn % 2}
            arguments["mask"] = None if turn < 3 else rng.random(shape) < 0.7
        else:
            arguments |= {"footprint": footprint, "mode": [MODES[turn % 5], str(rng.choice(MODES))], "cval": 2}
            arguments["nodata"] = 5 if turn > 3 else None
        result = function(da.from_array(cells, tuple(chunks), asarray=False), **arguments)
        expected = function(cells, **arguments)
        assert (result.dtype, result.chunks) == (expected.dtype, tuple(chunks))
        assert_same_masked(result.compute(scheduler="sync"), expected)


def test_dask_stays_lazy_and_wraps():
    def unread(block):
        raise AssertionError

    cells = da.from_array(np.array([9, 1, 2, 3, 4, 0]), 3)
    assert ndimage.maximum_filter(cells, 3, mode="wrap").compute().tolist() == [9, 9, 3, 4, 4, 9]
    assert ndimage.grey_opening(cells.map_blocks(unread, meta=cells._meta), 3, output=float).dtype == float
    assert ndimage.maximum_filter(cells[:0], 3).compute().shape == (0,)
    names = {ndimage.maximum_filter(cells, footprint=np.arange(2001) != at).name for at in (999, 1000, 1000)}
    assert len(names) == 2
    with pytest.raises(PoolingError, match="iterations below 1"):
        ndimage.binary_dilation(cells, iterations=0)
    with pytest.raises(PoolingError, match="output cannot be an array"):
        ndimage.maximum_filter(cells, 3, output=np.empty(6))
    with pytest.raises(PoolingError, match="compute_chunk_sizes"):
        ndimage.maximum_filter(cells[cells > 1], 3)


def test_on_a_cluster(tmp_path):
    distributed = pytest.importorskip("distributed")
    cells = np.random.default_rng(0).integers(0, 99, (40, 70), np.uint8)
    arguments = {"footprint": ndimage.disk(3), "mode": "wrap", "nodata": 7}
    local = {"host": "127.0.0.1", "dashboard_address": None, "local_directory": str(tmp_path)}
    # Without a dashboard the scheduler still serves its health page, by default on every interface.
    health = {"dashboard": False, "dashboard_address": "127.0.0.1:0"}
    with distributed.LocalCluster(n_workers=1, scheduler_kwargs=health, **local) as cluster, cluster.get_client():
        result = ndimage.white_tophat(da.from_array(cells, (15, 40)), **arguments).compute()
    assert_same_bits(result, ndimage.white_tophat(cells, **arguments), any_nan=True)


def labelled(cells, dtype, **attrs):
    return xr.DataArray(np.array(cells, dtype), {"x": np.arange(len(cells)) * 10.0}, name="height", attrs=attrs)


@pytest.mark.parametrize("is_lazy", [False, True])
@pytest.mark.parametrize(
    ("name", "input", "expected"),
    [
        ("maximum_filter", labelled([1, nan, 3, 2], "f4", units="m"), labelled([1, nan, 3, 3], "f4", units="m")),
        ("minimum_filter", labelled([1, -9, 3, 2], "i2", nodata=-9), labelled([1, -9, 2, 2], "i2", nodata=-9)),
        ("minimum_filter", labelled([1, -9, 3, nan], "f8", _FillValue=-9), labelled([1, nan, 3, nan], "f8")),
        ("white_tophat", labelled([1, 9, 1, 8], "u1", _FillValue=8, add_offset=5), labelled([0, 8, 0, nan], "f4")),
        ("white_tophat", labelled([1, 9, 1, 8], "f4", _FillValue=8), labelled([0, 8, 0, nan], "f4")),
        ("white_tophat", labelled([1, 9, 1], "u1"), labelled([0, 8, 0], "u1")),
        ("binary_dilation", labelled([1, 0, nan, 0], "f4"), labelled([1, 1, 0, 0], "?")),
    ],
)
def test_xarray_brings_its_own_gaps(name, input, expected, is_lazy):
    result = getattr(ndimage, name)(input.chunk(2) if is_lazy else input, None if name in BINARY else 3)
    assert (result.chunks is not None, result.dtype) == (is_lazy, expected.dtype)
    xr.testing.assert_identical(result.compute(), expected)


def test_xarray_names_its_axes():
    cells = np.random.default_rng(0).random((2, 5, 8))
    cube = xr.DataArray(cells, {"time": [1, 2], "lat": np.arange(5), "lon": np.arange(8) * 45})
    arguments = {"footprint": [[1, 1, 0], [0, 1, 0]], "mode": ("wrap", "nearest")}
    expected = cube.copy(data=ndimage.grey_closing(cells, axes=(2, 1), **arguments))
    xr.testing.assert_identical(ndimage.grey_closing(cube, axes=("lon", "lat"), **arguments), expected)
    dataset = xr.Dataset({"cube": cube.T, "cost": ("time", [3, 4])})
    result = ndimage.grey_closing(dataset, axes=("lon", "lat"), **arguments)
    xr.testing.assert_identical(result, dataset.assign(cube=expected.T))
    assert_same_bits(ndimage.maximum_filter1d(cube, 3, "lat").values, ndimage.maximum_filter1d(cells, 3, 1))
    land = cube[0].T > 0.5
    grown = ndimage.binary_dilation(cells > 0.9, mask=np.broadcast_to(land.T, cells.shape))
    assert_same_bits(ndimage.binary_dilation(cube > 0.9, mask=land).values, grown)
    for input, arguments, words in [
        (cube, {"axes": "depth"}, "axes names 'depth'"),
        (cube, {"output": cells}, "output cannot be an array"),
        (cube, {"mask": land[::-1]}, "mask has other"),
        (cube.assign_attrs(scale_factor=-1), {}, "decode_cf"),
        (cube.assign_attrs(nodata=0), {}, "marks 0 as missing"),
        (dataset, {}, "axes= must name"),
        (dataset, {"axes": ("time", "lat")}, "in the variable 'cost'"),
    ]:
        with pytest.raises(PoolingError, match=words):
            ndimage.binary_dilation(input, **arguments)


@pytest.mark.parametrize(
    ("dtype", "attrs", "cval"),
    [
        ("float32", {"_FillValue": -9999}, -9999),
        ("float32", {"_FillValue": -9999.9}, -9999.9),
        ("int16", {"_FillValue": -9999, "missing_value": -1}, -1),
    ],
)
def test_a_border_of_any_stated_marker_is_missing(dtype, attrs, cval):
    cells = xr.DataArray(np.array([1, cval, 2, 3], dtype), attrs=attrs)
    assert ndimage.minimum_filter(cells, 3, mode="constant", cval=cval).values[[0, 2, 3]].tolist() == [1, 2, 2]


def test_a_border_of_zeros_counts_where_zeros_are_values():
    cells = xr.DataArray([1.0, 2, 3], attrs={"_FillValue": 0})
    assert ndimage.minimum_filter(cells, 3, mode="constant", nodata=np.nan).values.tolist() == [0, 1, 0]


def test_a_labelled_footprint_goes_by_its_names():
    cells, along_x = xr.DataArray(np.eye(3), dims=("y", "x")), xr.DataArray([[1], [1], [1]], dims=("x", "y"))
    assert ndimage.maximum_filter(cells[:2], footprint=along_x).values.tolist() == [[1, 1, 0], [1, 1, 1]]


def test_an_empty_structure_sees_no_gap():
    cells = xr.DataArray([1, 1, 1, np.nan])
    for each in (cells, cells.chunk(2)):
        assert ndimage.binary_erosion(each, [0, 0, 0]).values.tolist() == [True, True, True, False]


@pytest.mark.parametrize(
    "arguments", [{"output": xr.DataArray(np.zeros(3))}, {"origin": {0: 1}}, {"nodata": np.ma.masked}], ids=str
)
def test_arguments_that_would_be_misread_are_refused(arguments):
    with pytest.raises(PoolingError, match=next(iter(arguments))):
        ndimage.maximum_filter(np.arange(3.0), 3, **arguments)


def test_the_cells_are_not_rounded_before_they_meet_cval():
    border = {"mode": "constant", "cval": np.inf}
    assert ndimage.white_tophat(np.int32([0, 0, 1, 0, 0]) + 2**24, 3, output="f4", **border)[2] == 1
    assert ndimage.minimum_filter(np.int16([5, -9998, -9999, 7]), 3, nodata=-9999, output="f2", **border)[0] == -10000
    halves = np.float16([1.5, 1.5, 2.25, 1.5, 1.5])
    assert ndimage.morphological_gradient(halves, 3, output="i4", mode="constant", cval=1.6)[2] == 0


def test_a_wider_output_keeps_the_marker_that_was_given():
    cells = np.float32([1, -9999.9, 2, 3])
    with pytest.raises(PoolingError, match="pass nodata=-9999.900390625"):
        ndimage.minimum_filter(cells, 3, nodata=-9999.9, output=float)
    gap = -9999.900390625
    result = ndimage.minimum_filter(cells, 3, nodata=gap, output=float, mode="constant", cval=-9999.9)
    assert result.tolist() == [1, gap, 2, 2]
