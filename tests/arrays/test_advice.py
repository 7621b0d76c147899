"""Each test takes the code that an error offers, runs it, and checks the answer."""

import re

import dask.array
import netCDF4
import numpy as np
import pandas as pd
import pytest
import rasterio
import scipy.sparse
import torch
import xarray as xr
import zarr
from PIL import Image

import maxpool
from maxpool import PoolingError, reference
from tests.support import assert_same_bits

GRID = np.array([[1, 5, 2, 8], [3, 4, 9, 0]], np.uint8)


def advice(pattern, call, input, error=TypeError):
    """The value of the part of the refusal that the pattern finds."""
    with pytest.raises(error) as caught:
        call(input)
    assert "\n" not in str(caught.value)
    names = {"numpy": np, "dask": dask, "torch": torch, "input": input, "grad_output": input}
    return eval(re.search(pattern, str(caught.value))[1], names)


def pool(input, **options):
    return maxpool.max_pool2d(input, 2, **options)


@pytest.mark.parametrize(
    ("make", "pattern"),
    [
        (zarr.array, r"use (\S+),"),
        (zarr.array, r"or (\S+) to pool"),
        (scipy.sparse.csr_array, r"use (\S+)$"),
        (Image.fromarray, r"use (\S+),"),
        (pd.DataFrame, r"use (\S+),"),
        (lambda grid: grid * 1j, r"as in (\S+)$"),
        (lambda grid: grid.astype(object), r"as in (\S+)$"),
        (lambda grid: [*np.ma.array(grid)], r"with (\S+)$"),
        (lambda grid: [*torch.from_numpy(grid)], r"one with (\S+)$"),
    ],
)
def test_conversions(make, pattern):
    assert np.asarray(pool(advice(pattern, pool, make(GRID)))).tolist() == [[5, 9]]


def test_open_files_keep_their_missing_cells(tmp_path):
    with netCDF4.Dataset(tmp_path / "grid.nc", "w") as dataset:
        dims = [dataset.createDimension(name, size) for name, size in zip("yx", GRID.shape, strict=True)]
        variable = dataset.createVariable("an array's name", "u1", dims, fill_value=9)
        variable[...] = GRID
        assert pool(advice(r"use (\S+),", pool, variable)).tolist() == [[5, 8]]
        assert pool(advice(r"use (.+)$", pool, dataset)).tolist() == [[5, 8]]
    with rasterio.open(
        tmp_path / "grid.tif", "w+", "GTiff", 4, 2, 1, None, rasterio.Affine.scale(2), "uint8", 9
    ) as raster:
        raster.write(GRID, 1)
        assert pool(advice(r"use (.+)$", pool, raster)).tolist() == [[[5, 8]]]
    group = zarr.group()
    group["an array's name"] = GRID
    assert pool(advice(r"use (.+)$", pool, group)).tolist() == [[5, 9]]


def test_labelled_times_are_not_made_floats():
    times = np.array([[2**60 + 1, "NaT"]], "datetime64[ns]")
    assert_same_bits(advice(r"use (\S+),", pool, pd.DataFrame(times)), times)
    assert_same_bits(advice(r"as in (\S+)", pool, xr.DataArray(times)), times.view("i8"))


def test_a_palette_image_gives_colours():
    image = Image.fromarray(np.array([[0, 1], [1, 1]], np.uint8)).convert("P")
    image.putpalette([200, 100, 50, 0, 0, 0])
    assert pool(advice(r"use (\S+) with channel_axis=-1", pool, image), channel_axis=-1).tolist() == [[[200, 100, 50]]]


def test_a_frame_of_nullable_integers():
    frame = pd.DataFrame({"a": [1, None, 3, 4], "b": [8, 7, 6, 5]}, dtype="Int64")
    table = advice(r"use (.+), and a 1d function with axes=0", lambda frame: maxpool.max_pool1d(frame, 2), frame)
    assert maxpool.max_pool1d(table, 2, axes=0, nodata=np.nan).tolist() == [[1, 8], [4, 6]]


@pytest.mark.parametrize("dtype", ["datetime64[ns]", "timedelta64[ns]", ">M8[ns]"])
def test_times_keep_their_nanoseconds(dtype):
    times = np.array([2**60 + 3, 2**60 + 1, "NaT", 5, "NaT", "NaT"], dtype)
    cells, nodata, view = (
        advice(pattern, lambda times: maxpool.min_pool1d(times, 2), times)
        for pattern in (r"as in (\S+)", r"nodata=(\S+)", r"result as (\S+)")
    )
    assert_same_bits(maxpool.min_pool1d(cells, 2, nodata=nodata).view(view), times[1::2].astype(view))


def test_a_batch_from_a_loader():
    images = torch.from_numpy(GRID)[None]
    [batch] = torch.utils.data.DataLoader(torch.utils.data.TensorDataset(images, torch.tensor([7])))
    with pytest.raises(TypeError, match="unpack it, as in images, labels = input, and pool the images"):
        pool(batch)
    images, _ = batch
    assert pool(images).tolist() == [[[5, 9]]]


def test_a_disk_is_no_kernel_size():
    disk = np.hypot(*np.ogrid[-7:8, -7:8]) <= 7
    cells = np.arange(900).reshape(30, 30)
    box = advice(r"kernel_size=(\(.*\))", lambda size: maxpool.max_pool2d(cells, size), disk, PoolingError)
    assert maxpool.max_pool2d(cells, box).tolist() == [[434, 449], [884, 899]]


def test_a_tracer_is_not_sent_to_numpy():
    tracer = type("Tracer", (), {"__module__": "jax._src.core"})
    with pytest.raises(TypeError, match="use jax.lax.reduce_window inside jit"):
        pool(type("DynamicJaxprTracer", (tracer,), {"__module__": "jax._src.interpreters"})())


def test_gradients_and_the_reference_take_plain_arrays():
    values, indices = pool(np.ma.masked_greater(GRID, [9, 9, -1, -1]), return_indices=True)
    plain = advice(r"use (\S+) for zeros", lambda values: maxpool.max_unpool2d(values, indices, 2), values)
    assert maxpool.max_unpool2d(plain, indices, 2).tolist() == [[0, 5, 0, 0], [0, 0, 0, 0]]
    for input in (xr.DataArray(GRID), xr.Dataset({"an array's name": xr.DataArray(GRID)})):
        plain = advice(r"use (.+)$", lambda input: reference.max_pool2d(input, 2), input)
        assert reference.max_pool2d(plain, 2).tolist() == [[5, 9]]


def follow(function, *arguments):
    """The result for each argument that the refusal names."""
    with pytest.raises(PoolingError) as caught:
        function(*arguments)
    assert "padding" not in str(caught.value)
    named = re.findall(r"(\w+)=(\([^)]*\)|-?\d+)", str(caught.value))
    return {name: np.asarray(function(*arguments, **{name: eval(value)})) for name, value in named}


@pytest.mark.parametrize("kind", [np.asarray, np.ma.array, dask.array.from_array])
@pytest.mark.parametrize(
    ("shape", "rank", "size", "name"),
    [
        ((48000, 6), 1, 512, "axes"),
        ((44100, 2), 1, 512, "axes"),
        ((8, 28, 28, 1), 2, 2, "channel_axis"),
        ((32, 32, 3), 2, 5, "channel_axis"),
    ],
)
def test_a_window_that_does_not_fit_the_channels(shape, rank, size, name, kind, rng):
    cells = rng.random(shape)
    [(named, result)] = follow(getattr(maxpool, f"max_pool{rank}d"), kind(cells), size).items()
    assert named == name
    assert_same_bits(result, getattr(reference, f"max_pool{rank}d")(cells, size, channel_axis=-1))


@pytest.mark.parametrize(
    ("cells", "options"),
    [
        (np.zeros((5, 6)), {}),
        (np.zeros((100, 8, 6)), {}),
        (np.zeros((100, 6)), {"channel_axis": 0}),
        (torch.zeros(100, 6), {}),
    ],
)
def test_a_batch_and_its_channels_are_never_advised(cells, options):
    with pytest.raises(PoolingError, match="use padding=1 or a smaller kernel_size$"):
        maxpool.max_pool1d(cells, 7, **options)


@pytest.mark.parametrize(
    ("shape", "name", "window"),
    [
        ((16, 20, 20, 3), "max_pool3d", (2,)),
        ((20, 20, 1), "min_pool2d", (3, 1, "same")),
        ((20, 20, 3), "adaptive_max_pool2d", (2,)),
        ((100, 2), "max_pool1d", (3, 1, ((2, 0),))),
    ],
)
def test_channels_that_would_be_pooled_are_refused_with_both_ways_out(shape, name, window, rng):
    cells, expected = rng.random(shape), getattr(reference, name)
    results = follow(getattr(maxpool, name), cells, *window)
    assert_same_bits(results["channel_axis"], expected(cells, *window, channel_axis=-1))
    assert_same_bits(results["axes"], expected(cells, *window))


def test_a_tensor_and_a_window_of_one_column_are_surely_meant():
    assert maxpool.max_pool2d(torch.zeros(20, 20, 3), 2).shape == (20, 10, 1)
    assert maxpool.max_pool2d(np.zeros((4, 100, 50, 1)), (50, 1)).shape == (4, 100, 1, 1)


@pytest.mark.parametrize("package", ["polars", "pyarrow"])
def test_other_libraries_tables_are_pooled_down_their_columns(package):
    members = {"__module__": package, "columns": (), "to_numpy": lambda _: GRID, "__array__": lambda *_, **__: GRID}
    table = advice(r"use (\S+), and a 1d function with axes=0", pool, type("Table", (), members)())
    assert maxpool.max_pool1d(table, 2, axes=0).tolist() == [[3, 5, 9, 8]]


def test_advice_on_the_window_and_the_axes():
    most = advice(r"at most (\d+)", lambda grid: pool(grid, padding=2), GRID, PoolingError)
    assert pool(GRID, padding=most).tolist() == [[1, 5, 8], [3, 9, 0]]
    sides = advice(r"as in (.+)$", lambda grid: pool(grid, padding=(0, 1, 0, 1)), GRID, PoolingError)
    assert pool(GRID[:1, :3], padding=sides).tolist() == [[5, 2]]
    row = advice(r"with (\S+)$", lambda row: maxpool.max_pool2d(row, (1, 2)), GRID[0], PoolingError)
    assert maxpool.max_pool2d(row, (1, 2)).tolist() == [[5, 8]]
    first = advice(r"from (\S+) to", lambda photo: pool(photo, channel_axis=3), GRID[None], PoolingError)
    assert pool(GRID[None], channel_axis=first).tolist() == [[[5, 9]]]


def test_same_padding_is_unpooled_to_the_size_that_is_given():
    values, indices = pool(GRID[:, :3], padding="same", return_indices=True)
    with pytest.raises(PoolingError, match="give output_size"):
        maxpool.max_unpool2d(values, indices, 2, padding="same")
    assert maxpool.max_unpool2d(values, indices, 2, None, "same", (2, 3)).tolist() == [[0, 5, 0], [0, 0, 9]]


def test_advice_for_dask():
    lazy, out = dask.array.from_array(GRID, 2), np.zeros((1, 2), np.uint8)
    assert pool(advice(r"call (\S+) first", pool, lazy[lazy[:, 0] > 0], PoolingError)).compute().tolist() == [[5, 9]]
    loaded = advice(r"with (\S+)$", lambda lazy: maxpool.adaptive_max_pool2d(lazy, 1), lazy)
    assert maxpool.adaptive_max_pool2d(loaded, 1).tolist() == [[9]]
    with pytest.raises(PoolingError, match=r"use result.store\(out\)"):
        pool(lazy, out=out)
    pool(lazy).store(out)
    assert out.tolist() == [[5, 9]]


def test_advice_for_a_dataset():
    dataset, axes = xr.Dataset({"name": (("y", "x"), GRID), "width": ("x", GRID[0])}), ("y", "x")
    rest = advice(r"with (\S+)$", lambda dataset: pool(dataset, axes=axes), dataset, PoolingError)
    assert pool(rest, axes=advice(r"dimensions (.+),", pool, rest, PoolingError))["name"].values.tolist() == [[5, 9]]
    array = advice(r"as in (\S+)$", lambda rest: pool(rest, axes=axes, return_indices=True), rest, PoolingError)
    assert pool(array, return_indices=True)[1].values.tolist() == [[1, 6]]
