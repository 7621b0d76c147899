import re

import dask
import numpy as np
import pandas as pd
import pytest
import rioxarray
import xarray as xr
from rasterio import Affine
from rasterio.control import GroundControlPoint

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
        ("float32", {"nodata": 9, "missing_value": 8}, None, [1, 7, NAN]),
        ("float64", {"nodatavals": (9.0,)}, None, [1, 8, NAN]),
        ("float32", {"nodata": 9}, -1, [1, 8, -1]),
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
    result = maxpool.max_pool1d(cube.stack(cell=("y", "x")), 8, axes="cell")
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


def row(cells, dtype=None, **attrs):
    return xr.DataArray(np.array(cells, dtype), dims="x", name="a", attrs=attrs)


@pytest.mark.parametrize(
    ("dims", "name", "axes"),
    [
        (("time", "lat", "lon"), "max_pool1d", "time"),
        (("lat", "lon", "time"), "min_pool2d", ("lat", "lon")),
        (("y", "c", "x"), "max_pool2d", ("y", "x")),
        (("row", "column", "band"), "adaptive_max_pool2d", ("row", "column")),
        (("z", "channel", "y", "x"), "max_pool3d", ("z", "y", "x")),
    ],
)
def test_dimensions_that_may_not_be_meant_are_refused(dims, name, axes, rng):
    array, function = xr.DataArray(rng.random((6,) * len(dims)), dims=dims), getattr(maxpool, name)
    with pytest.raises(PoolingError, match=re.escape(f"dimensions {dims}")) as caught:
        function(array, 2)
    assert f"axes={axes!r}" in str(caught.value)
    assert_same_bits(function(array, 2, axes=axes).data, function(array.data, 2, axes=array.get_axis_num(axes)))
    assert function(array, 2, channel_axis=dims[0]).sizes[dims[0]] == 6


def test_a_photo_is_refused_whatever_its_names():
    photo = xr.DataArray(np.zeros((20, 20, 3)))
    with pytest.raises(PoolingError, match=r"channel_axis=-1.*axes=\(1, 2\)"):
        maxpool.max_pool2d(photo, 2)
    assert maxpool.max_pool2d(photo, 2, channel_axis=-1).shape == (10, 10, 3)


@pytest.mark.parametrize("encoding", [{}, {"_FillValue": NAN, "missing_value": NAN, "dtype": "float64"}])
def test_a_gap_in_floats_is_nan_and_is_saved_as_the_first_marker(encoding, tmp_path):
    array = row([NAN, -1, 3, 7], nodata=-1, fill_value=-9999, units="m")
    array.encoding = encoding
    result = maxpool.max_pool1d(array, 2)
    assert_same_bits(result.data, np.array([NAN, 7]))
    assert (result.attrs, array.attrs["nodata"]) == ({"units": "m"}, -1)
    result.to_netcdf(tmp_path / "out.nc")
    saved = xr.load_dataarray(tmp_path / "out.nc", mask_and_scale=False)
    assert (saved.values.tolist(), saved.attrs["_FillValue"]) == ([-9999, 7], -9999)


def test_packed_floats_keep_the_marker_that_fits_their_file(tmp_path):
    array = row([NAN, 1e20, 3, 7], nodata=1e20)
    array.encoding = {"dtype": "int8", "scale_factor": 0.5, "_FillValue": -128}
    maxpool.max_pool1d(array, 2).to_netcdf(tmp_path / "out.nc")
    np.testing.assert_equal(xr.load_dataarray(tmp_path / "out.nc").values, [NAN, 7])


@pytest.mark.parametrize("array", [row([9, 9, 3, 7], "int16", nodata=9), row([9, NAN, 3, 7], missing_value=9)])
def test_a_nodata_of_the_callers_own_is_recorded(array):
    for input in (array, xr.decode_cf(array.assign_attrs(missing_value=9).to_dataset()).a):
        result = maxpool.max_pool1d(input, 2, nodata=-1)
        assert (result.values.tolist(), result.attrs) == ([-1, 7], {"_FillValue": -1})
    assert maxpool.max_pool1d(array, 2, nodata=9).attrs == array.attrs


def test_a_marker_of_zero_on_floats_is_a_doubt():
    ratio = row([NAN, NAN, 0, -0.8], nodata=0)
    with pytest.raises(PoolingError, match="nodata=0 if zeros are missing, or nodata=np.nan"):
        maxpool.max_pool1d(ratio, 2)
    assert maxpool.max_pool1d(ratio, 2, nodata=0).values.tolist() == [0, -0.8]
    result = maxpool.max_pool1d(ratio, 2, nodata=NAN)
    np.testing.assert_equal((result.values, result.attrs, result.encoding), ([NAN, 0], {}, {}))
    assert maxpool.max_pool1d(ratio, 2, nodata=-1).values.tolist() == [-1, 0]
    assert maxpool.min_pool1d(row([0, 5], nodata=0), 2).item() == 5


@pytest.mark.parametrize(("first_step", "expected"), [(0, -0.8), (1, 0)])
def test_a_datasets_marker_of_zero_is_advised_by_name(first_step, expected):
    dataset = xr.Dataset({"a": row([0, -0.8], nodata=0), "b": row([0, -1.0])})
    with pytest.raises(PoolingError, match="in the variable 'a'") as caught:
        maxpool.max_pool1d(dataset, 2, axes="x")
    assert "nodata=" not in str(caught.value)
    for statement in re.findall("`(.*?)`", str(caught.value))[first_step:]:
        exec(statement, {"input": dataset})
    result = maxpool.max_pool1d(dataset, 2, axes="x")
    assert (result.a.item(), result.b.item()) == (expected, 0)


def test_a_bool_has_no_marker():
    assert maxpool.min_pool1d(row([True, False], nodata=0), 2).item() is False
    assert maxpool.max_pool1d(row([True, False], _FillValue=1), 2).item() is True


@pytest.mark.parametrize("name", ["max", "min"])
@pytest.mark.parametrize("is_lazy", [False, True])
@pytest.mark.parametrize(
    ("dtype", "attrs"),
    [
        ("int16", {"scale_factor": -0.1, "add_offset": 20}),
        ("float32", {"scale_factor": -2.0, "_FillValue": -1}),
        ("int8", {"_Unsigned": "true", "_FillValue": -1}),
        (">i2", {"_Unsigned": "true", "_FillValue": -1, "scale_factor": -0.5}),
        ("uint8", {"_Unsigned": "false"}),
    ],
)
def test_stored_numbers_are_compared_by_their_values(dtype, attrs, name, is_lazy):
    stored = row(np.array([-100, 100, -1, 5, -1, -1, -3, -2]).astype(dtype), **attrs)
    result = getattr(maxpool, f"{name}_pool1d")(stored.chunk(3) if is_lazy else stored, 2)
    expected = getattr(xr.decode_cf(stored.to_dataset()).a.coarsen(x=2), name)()
    np.testing.assert_array_equal(xr.decode_cf(result.to_dataset()).a, expected)


def test_an_unsigned_marker_may_have_either_sign():
    for nodata in (-1, 255):
        assert maxpool.max_pool1d(row([-1, 5], "int8", _Unsigned="true"), 2, nodata=nodata).item() == 5


@pytest.mark.parametrize(
    ("scales", "axes", "expected"), [((1, 10), "band", [[[20, 9]]]), ((1, -1), "x", [[[9]], [[0]]])]
)
def test_bands_of_different_scales_are_decoded_first(scales, axes, expected, tmp_path):
    bands = xr.DataArray(np.array([[[5, 9]], [[2, 0]]], "uint8"), dims=("band", "y", "x"), attrs={"scales": scales})
    bands.rio.write_transform(Affine.scale(10, -10)).rio.to_raster(tmp_path / "in.tif")
    with pytest.raises(PoolingError, match="mask_and_scale=True"):
        maxpool.max_pool1d(bands, 2, axes=axes)
    with pytest.warns(match="Scales differ"), rioxarray.open_rasterio(tmp_path / "in.tif", mask_and_scale=True) as file:
        assert maxpool.max_pool1d(file, 2, axes=axes).values.tolist() == expected


@pytest.mark.parametrize(
    ("labels", "attrs", "expected"),
    [
        ([179.5, -179.5, -178, -177], {"units": "degrees_east"}, [180, -177.5]),
        ([179.75, -179.25, -179.25, 178.25], {"units": "degreeE"}, [-179.75, 179.5]),
        ([359, 3, 357, 1], {"standard_name": "longitude"}, [1, 359]),
        ([3, -3.1], {"standard_name": "longitude", "units": "radian"}, [np.pi - 0.05]),
        ([350, 355, 360], {"units": "degrees_east"}, [352.5, 362.5]),
        ([179.5, -179.5], {"units": "m"}, [0]),
        ([-89, -89.5, -90], {"units": "degrees_north"}, [-89.25, -90]),
        ([89, 89.5, 90], {"standard_name": "latitude"}, [89.25, 90]),
        ([1, 2, -999, 4], {"_FillValue": -999}, [1.5, NAN]),
        ([1795, -1795], {"scale_factor": 0.1, "units": "degrees_east"}, [180]),
    ],
)
def test_places_on_the_globe_and_gaps_in_coordinates(labels, attrs, expected):
    array = row(np.zeros(len(labels))).assign_coords(x=("x", labels, attrs), other=("x", labels, attrs))
    result = maxpool.max_pool1d(array.chunk(2), 2, ceil_mode=True)
    for name in ("x", "other"):
        np.testing.assert_allclose(result[name], expected, rtol=1e-15)
        assert "_FillValue" not in result[name].attrs


def test_what_describes_the_old_grid_is_rewritten_or_dropped(rng):
    old = Affine(10, 0, 500, 0, -10, 900)
    stale = {"proj:transform": old[:6], "resolution": 10, "LINE_OFF": 3, "STATISTICS_MEAN": 1, "units": "m"}
    for transform, res in ((old, (10, 10)), (tuple(old)[:6], 10), (str(list(old)), np.array([10, 10]))):
        attrs = {"transform": transform, "res": res, **stale}
        array = xr.DataArray(np.zeros((4, 4, 6, 5)), dims=("time", "row", "column", "band"), attrs=attrs)
        dataset = maxpool.max_pool2d(array.to_dataset(name="a").assign_attrs(attrs), (2, 3), axes=("row", "column"))
        for result in (maxpool.max_pool2d(array, (2, 3), channel_axis="band"), dataset, dataset.a):
            assert tuple(result.attrs.pop("transform"))[:6] == (30, 0, 500, 0, -20, 900)
            assert result.attrs == {"res": (30, 20), "units": "m"}
        assert maxpool.max_pool1d(array, 2, axes="time").attrs == attrs
        assert maxpool.max_pool2d(array, 3, 1, "same", channel_axis="band").attrs == attrs
    array.attrs = {"transform": "log10"}
    assert maxpool.max_pool2d(array, 2, channel_axis="band").attrs == array.attrs


@pytest.mark.parametrize(
    ("stated", "expected"),
    [
        (np.array([500, 10, 0, 900, 0, -10]), {"GeoTransform": "500.0 20.0 0.0 900.0 0.0 -20.0"}),
        ("500, 10, 0, 900, 0, -10", {"GeoTransform": "500.0 20.0 0.0 900.0 0.0 -20.0"}),
        ("500 10 0 900 0", {}),
        ("unknown", {}),
        (None, {}),
    ],
)
def test_a_geotransform_in_any_form(stated, expected):
    array = xr.DataArray(np.zeros((4, 4)), {"crs": ((), 0, {"GeoTransform": stated})}, ("y", "x"), "a")
    assert maxpool.max_pool2d(array, 2).crs.attrs == expected
    assert maxpool.max_pool2d(array.to_dataset().reset_coords(), 2, axes=("y", "x")).crs.attrs == expected
    np.testing.assert_equal(array.crs.attrs, {"GeoTransform": stated})


def test_control_points_stay_on_their_ground(tmp_path):
    points = [GroundControlPoint(row, col, x=col * 10, y=row * -10) for row, col in ((0, 0), (4, 0), (4, 6))]
    array = xr.DataArray(np.zeros((4, 6), "uint8"), dims=("y", "x")).rio.write_gcps(points, "EPSG:32633")
    maxpool.max_pool2d(array, (2, 3)).rio.to_raster(tmp_path / "out.tif")
    with rioxarray.open_rasterio(tmp_path / "out.tif") as saved:
        assert [(p.row, p.col, p.x, p.y) for p in saved.rio.get_gcps()] == [
            (0, 0, 0, 0),
            (2, 0, 0, -40),
            (2, 2, 60, -40),
        ]


def test_an_index_over_several_coordinates_is_no_stacked_one():
    north, east = np.mgrid[5:80:10, 5:80:10].astype(float)
    array = xr.DataArray(np.zeros((8, 8)), {"north": (("y", "x"), north), "east": (("y", "x"), east)}, ("y", "x"))
    result = maxpool.max_pool2d(array.set_xindex(("north", "east"), xr.indexes.NDPointIndex), 4)
    assert (result.north.values.tolist(), result.east.values.tolist()) == ([[20, 20], [60, 60]], [[20, 60], [20, 60]])


def test_labels_that_are_held_as_data_are_not_pooled_as_data():
    cells = np.arange(8.0).reshape(2, 4)
    dataset = xr.Dataset(
        {
            "rain": (("y", "x"), cells, {"coordinates": "height", "cell_measures": "area: area"}),
            "nav_lat": (("y", "x"), cells, {"units": "degrees_north"}),
            "height": (("y", "x"), cells),
            "area": (("y", "x"), cells),
            "seasons": (("x", "side"), cells.T),
            "y_bnds": (("y", "side"), cells[:, :2]),
        },
        {"x": ("x", np.arange(4), {"climatology": "seasons"}), "y": [0, 1]},
    )
    result = maxpool.max_pool2d(dataset, 2, axes=("y", "x"))
    expected = {"rain": [[5, 7]], "nav_lat": [[2.5, 4.5]], "height": [[2.5, 4.5]]}
    assert {name: array.values.tolist() for name, array in result.data_vars.items()} == expected
    assert (set(result.coords), result.x.attrs, result.rain.attrs) == ({"x", "y"}, {}, {"coordinates": "height"})


@pytest.mark.parametrize("as_coordinate", [[], ["edges"]])
def test_bounds_are_kept_where_their_coordinate_is(as_coordinate, cube):
    dataset = cube.to_dataset().assign(edges=(("x", "side"), np.arange(16).reshape(8, 2))).set_coords(as_coordinate)
    dataset.x.attrs["bounds"] = "edges"
    result = maxpool.max_pool2d(dataset, 3, (3, 1), "same", axes=("y", "x"))
    xr.testing.assert_identical(result.edges, dataset.edges)
    assert (result.x.attrs, set(result.data_vars)) == ({"bounds": "edges"}, set(dataset.data_vars))


def test_xarray_is_imported_only_when_it_is_met():
    run_python("import sys, maxpool; maxpool.min_pool1d([1, 2], 2, nodata=1); assert 'xarray' not in sys.modules")
