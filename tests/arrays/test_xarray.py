import dask
import numpy as np
import pandas as pd
import pytest
import rioxarray
import xarray as xr
from rasterio import Affine

import maxpool
from maxpool import PoolingError
from tests.support import assert_same_bits, run_python

NAN = np.nan
pytestmark = pytest.mark.filterwarnings("ignore:Consolidated metadata")


@pytest.fixture
def cube(rng):
    cells = np.where(rng.random((12, 9, 8)) < 0.6, NAN, rng.standard_normal((12, 9, 8)))
    coordinates = {"time": pd.date_range("2024-01-01", periods=12), "y": np.arange(9) * -10, "x": np.arange(8) + 0.5}
    return xr.DataArray(cells, coordinates, ("time", "y", "x"), "rain", {"units": "mm"})


def raster(rng, shape=(1, 12, 18), transform=None):
    transform = transform or Affine(10, 0, 500_000, 0, -10, 4_000_000)
    array = xr.DataArray(rng.integers(250, 256, shape).astype("uint8"), dims=("band", "y", "x"), name="cover")
    if transform.is_rectilinear:
        y, x = (np.arange(size) + 0.5 for size in shape[1:])
        array = array.assign_coords(y=transform.f + y * transform.e, x=transform.c + x * transform.a)
    return array.rio.write_crs(32633).rio.write_transform(transform).rio.write_nodata(255)


@pytest.mark.parametrize("name", ["max", "min"])
@pytest.mark.parametrize("is_lazy", [False, True])
def test_blocks_and_rolling_windows_are_xarrays(name, is_lazy, cube):
    input = cube.chunk(5) if is_lazy else cube
    blocks = getattr(maxpool, f"{name}_pool2d")(input, (3, 4), axes=("y", "time"))
    rolled = getattr(maxpool, f"{name}_pool1d")(input, 4, 1, ((3, 0),), axes="time")
    assert (blocks.chunks is not None) == is_lazy
    xr.testing.assert_identical(blocks, getattr(cube.coarsen(y=3, time=4), name)())
    xr.testing.assert_identical(rolled, getattr(cube.rolling(time=4, min_periods=1), name)())


def test_indices_share_the_coordinates_and_have_no_attributes(cube):
    values, indices = maxpool.max_pool2d(cube, 2, return_indices=True, channel_axis="y")
    assert_same_bits(
        (values.data, indices.data), maxpool.max_pool2d(cube.data, 2, None, 0, 1, False, True, axes=(0, 2), nodata=NAN)
    )
    assert (indices.attrs, values.attrs) == ({}, cube.attrs)
    assert indices.coords.identical(values.coords)


@pytest.mark.parametrize("is_lazy", [False, True])
@pytest.mark.parametrize(
    ("dtype", "attributes", "nodata", "expected"),
    [
        ("int16", {}, None, [9, 8, 9]),
        ("int16", {"nodata": 9}, None, [1, 8, 9]),
        ("int16", {"missing_value": [8, 9], "_FillValue": 7}, None, [1, 7, 7]),
        ("int16", {"fill_value": 9, "nodata": NAN}, 8, [1, 7, 8]),
        ("uint8", {"_FillValue": -9999, "missing_value": "n/a", "nodata": "9"}, NAN, [1, 8, 9]),
        ("float32", {"_FillValue": NAN, "missing_value": 9}, None, [1, 8, NAN]),
    ],
)
def test_attributes_say_what_is_missing(dtype, attributes, nodata, expected, is_lazy):
    array = xr.DataArray(np.array([9, 1, 7, 8, 9, 9], dtype), dims="x", attrs=attributes)
    result = maxpool.max_pool1d(array.chunk(3) if is_lazy else array, 2, nodata=nodata)
    assert_same_bits(result.values, np.array(expected, dtype))


def test_coordinates_move_to_the_centres():
    coordinates = {
        "x": ("x", [0, 10, 30, 60, 100], {"units": "m", "bounds": "x_bounds"}),
        "site": ("x", list("abcde")),
        "second": ("x", np.arange(5).astype("datetime64[s]")),
        "zoned": ("x", pd.date_range("2024-01-01", periods=5, tz="Asia/Tokyo")),
        "day": ("x", xr.date_range("2001-02-28", periods=5, calendar="360_day", use_cftime=True)),
        "gappy": ("x", np.array([1, NAN, 3, NAN, 5], "float32")),
        "latitude": (("x", "y"), np.arange(10).reshape(5, 2)),
        "height": 2,
    }
    array = xr.DataArray(np.zeros((5, 2)), coordinates, ("x", "y"))
    array.x.encoding["dtype"] = "int8"
    result = maxpool.max_pool2d(array, 2, padding=((1, 1), 0), ceil_mode=True)
    assert (result.x.values.tolist(), result.x.attrs, result.x.encoding) == ([-5, 20, 80], {"units": "m"}, {})
    assert result.site.values.tolist() == ["a", "b", "d"]
    assert result.second.values.astype("datetime64[ms]").astype(int).tolist() == [-500, 1500, 3500]
    assert result.zoned.to_index()[1] == pd.Timestamp("2024-01-02 12:00", tz="Asia/Tokyo")
    assert str(result.day.values[1]) == "2001-02-29 12:00:00"
    assert (result.latitude.values.tolist(), result.height.item()) == ([[-0.5], [3.5], [7.5]], 2)
    assert_same_bits(maxpool.max_pool1d(array, 1, 2, axes="x").gappy.values, np.array([1, 3, 5], "float32"))
    assert maxpool.adaptive_max_pool1d(array, 3, axes="x").x.values.tolist() == [5, 30, 80]
    assert array.x.attrs["bounds"] == "x_bounds"


def test_a_zoned_index_stays_one():
    times = pd.date_range("2020", periods=4, tz="Europe/Paris")
    result = maxpool.max_pool1d(xr.DataArray(np.arange(4), {"time": times}), 2)
    assert result.indexes["time"].equals(times[::2] + pd.Timedelta(hours=12))
    assert result.indexes["time"].tz == times.tz


def test_lazy_coordinates_stay_lazy_and_are_chunked_like_the_data(cube, tmp_path):
    def refuse(*arguments, **options):
        raise AssertionError("something was computed")

    grid = cube.assign_coords(latitude=cube.y + cube.x, seen=cube.time.variable, site=("x", list("abcdefgh")))
    dataset = grid.to_dataset().assign(gauge=("time", np.ones(12))).chunk(time=(2, 10), y=(1, 8), x=4)
    with dask.config.set(scheduler=refuse):
        results = [maxpool.max_pool2d(dataset, 2, axes=("y", "x")), maxpool.max_pool3d(dataset.rain, 2).to_dataset()]
    for result in results:
        assert result.chunksizes["x"] == (2, 2)
        result.drop_vars("site").to_zarr(tmp_path, mode="w")


def test_uneven_bins_get_a_transform_that_agrees_with_their_coordinates(rng):
    result = maxpool.adaptive_max_pool2d(raster(rng, (1, 7, 9)), (3, 4))
    stated = Affine.from_gdal(*map(float, result.spatial_ref.GeoTransform.split()))
    assert result.rio.transform() == result.rio.transform(recalc=True) == stated


def test_a_stacked_dimension_takes_its_first_cells_labels(cube):
    result = maxpool.max_pool1d(cube.stack(cell=("y", "x")), 8)
    assert result.indexes["cell"].tolist() == [(y, 0.5) for y in range(0, -90, -10)]


def test_a_dataset(cube):
    dataset = xr.Dataset({"rain": cube, "turned": cube.T, "gauge": cube[:, 0, 0].drop_vars(["x", "y"])}, attrs={"a": 1})
    dataset["x_bounds"] = ("x", "side"), np.zeros((8, 2))
    dataset.x.attrs["bounds"] = "x_bounds"
    for input in (dataset, dataset.set_coords("x_bounds")):
        result = maxpool.min_pool2d(input, (3, 2), axes=("y", "x"))
        xr.testing.assert_identical(result.rain, result.turned.T.rename("rain"))
        xr.testing.assert_equal(result.rain, cube.coarsen(y=3, x=2).min())
        xr.testing.assert_identical(result.gauge, dataset.gauge)
        assert ("x_bounds" in result.variables, result.x.attrs, result.attrs) == (False, {}, {"a": 1})


@pytest.mark.parametrize(
    ("extra", "options", "message"),
    [
        ({}, {}, "axes= must name 2 of its dimensions"),
        ({}, {"axes": (1, 2)}, "axes= must name"),
        ({}, {"axes": ("y", "x"), "return_indices": True}, "pool one variable"),
        ({}, {"axes": ("y", "x"), "out": 0}, "out= cannot"),
        ({"width": ("x", np.ones(8))}, {"axes": ("y", "x")}, "'width' has"),
        ({"name": (("y", "x"), np.full((9, 8), "a"))}, {"axes": ("y", "x")}, "variable 'name'"),
    ],
)
def test_refusals(extra, options, message, cube):
    with pytest.raises((PoolingError, TypeError), match=message):
        maxpool.max_pool2d(cube.to_dataset().assign(extra), 2, **options)


def test_an_unknown_name_is_refused(cube):
    with pytest.raises(PoolingError, match="'lat', but the input's dimensions are"):
        maxpool.max_pool1d(cube, 2, axes="lat")


@pytest.mark.parametrize(
    ("window", "expected"),
    [
        ({"kernel_size": (2, 3)}, Affine(30, 0, 500_000, 0, -20, 4_000_000)),
        ({"kernel_size": (12, 18)}, Affine(180, 0, 500_000, 0, -120, 4_000_000)),
        ({"kernel_size": 3, "stride": 2, "padding": 1}, Affine(20, 0, 499_995, 0, -20, 4_000_005)),
        ({"kernel_size": 4, "stride": 1, "padding": "same"}, Affine(10, 0, 500_000, 0, -10, 4_000_000)),
    ],
)
@pytest.mark.parametrize("masked", [False, True])
def test_a_geotiff_stays_in_its_place(window, expected, masked, rng, tmp_path):
    original = raster(rng)
    original.rio.to_raster(tmp_path / "in.tif")
    with rioxarray.open_rasterio(tmp_path / "in.tif", masked=masked) as opened:
        result = maxpool.max_pool2d(opened, **window)
        turned = maxpool.max_pool2d(opened.transpose("x", "band", "y"), **window, axes=("y", "x"))
    result.rio.to_raster(tmp_path / "out.tif")
    with rioxarray.open_rasterio(tmp_path / "out.tif") as saved:
        assert_same_bits(saved.values, maxpool.max_pool2d(original.values, **window, nodata=255))
        for each in (result, turned, saved):
            assert (each.rio.transform(), each.rio.crs) == (expected, original.rio.crs)
        assert saved.rio.nodata == 255


def test_a_rotated_grid(rng):
    transform = Affine(8, 6, 100, 6, -8, 900)
    result = maxpool.max_pool2d(raster(rng, transform=transform), (2, 3))
    assert result.rio.transform() == transform * Affine.scale(3, 2)


@pytest.mark.parametrize(("write", "engine"), [("to_netcdf", "netcdf4"), ("to_zarr", "zarr")])
def test_a_round_trip(write, engine, rng, tmp_path):
    original = raster(rng, (1, 50, 70)).chunk({"y": 10, "x": 20})
    getattr(original.to_dataset(), write)(tmp_path / "in")
    for decode_coords in (True, "all"):
        with xr.open_dataset(tmp_path / "in", engine=engine, chunks={"x": 20}, decode_coords=decode_coords) as opened:
            getattr(maxpool.max_pool2d(opened, 3, axes=("y", "x")), write)(tmp_path / "out", mode="w")
        with xr.open_dataset(tmp_path / "out", engine=engine, decode_coords="all", mask_and_scale=False) as saved:
            assert_same_bits(saved.cover.values, maxpool.max_pool2d(original.values, 3, nodata=255))
            assert saved.rio.transform() == Affine(30, 0, 500_000, 0, -30, 4_000_000)
            assert saved.rio.crs == original.rio.crs


def test_xarray_is_imported_only_when_it_is_met():
    run_python("import sys, maxpool; maxpool.min_pool1d([1, 2], 2, nodata=1); assert 'xarray' not in sys.modules")
