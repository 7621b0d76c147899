import dask.array as da
import numpy as np
import pytest

import maxpool
from maxpool import PoolingError, reference
from tests.support import BFLOAT16, DTYPES, assert_same_bits, random_options


def expected_of(name, cells, mask, options):
    """Each cell's rank among the values is pooled, with -1 for the masked ones and NaN above or below them all."""
    with np.errstate(invalid="ignore"):
        is_nan = cells != cells
        if options["nodata"] is not None:
            mask = mask | is_nan | (cells == options["nodata"])
        ranks = np.searchsorted(np.unique(cells[~is_nan]), cells).reshape(cells.shape)
    # Of several NaNs the last wins.
    axes = options["axes"]
    places = np.moveaxis(
        np.arange(cells.size).reshape(np.moveaxis(cells, axes, range(-len(axes), 0)).shape), range(-len(axes), 0), axes
    )
    ranks = np.where(is_nan, (cells.size + places) * (-1 if name.startswith("min") else 1), ranks)
    _, indices = getattr(reference, name)(np.where(mask, -1, ranks), **options | {"nodata": -1}, return_indices=True)
    rows, picks = (np.moveaxis(each, axes, range(-len(axes), 0)) for each in (cells, indices))
    batch = rows.shape[: -len(axes)]
    values = np.take_along_axis(rows.reshape(*batch, -1), picks.reshape(*batch, -1), -1).reshape(picks.shape)
    return np.moveaxis(values, range(-len(axes), 0), axes), indices


@pytest.mark.parametrize("dtype", [dtype for dtype in DTYPES if dtype != BFLOAT16], ids=str)
def test_masked_cells_never_win(dtype, rng):
    for _ in range(4):
        cells, name, options = random_options(rng, dtype)
        mask = rng.random(cells.shape) < rng.choice([0.2, 0.8])
        values, indices = expected_of(name, cells, mask, options)
        array, function = np.ma.array(cells, mask=mask), getattr(maxpool, name)
        lazy = function(da.from_array(array, 4), **options, return_indices=True)
        for result, found in (function(array, **options, return_indices=True), da.compute(*lazy, scheduler="sync")):
            assert (type(result), type(found)) == (np.ma.MaskedArray, np.ndarray)
            assert_same_bits(found, indices)
            assert_same_bits(np.ma.getmaskarray(result), indices < 0)
            assert_same_bits(result.compressed(), values[indices >= 0])
        assert_same_bits(np.ma.getmaskarray(function(array, **options)), indices < 0)


def test_integers():
    cells = np.ma.array([9, 3, 9, 9], "uint8", mask=[1, 0, 1, 1])
    assert maxpool.max_pool1d(cells, 2).tolist() == [3, None]
    assert maxpool.adaptive_max_pool1d(cells, 1).tolist() == [3]


@pytest.mark.parametrize("dtype", ["uint8", "float16", "bool", ">f4"])
@pytest.mark.parametrize("fill_value", [None, 0])
@pytest.mark.filterwarnings("error::RuntimeWarning:maxpool")
def test_the_fill_value_is_kept(dtype, fill_value):
    cells = np.ma.array(np.ones((6, 6), dtype), fill_value=fill_value)
    lazy = maxpool.max_pool2d(da.from_array(cells, 3), 3, 1)
    assert type(lazy._meta) is np.ma.MaskedArray
    for result in (maxpool.max_pool2d(cells, 2), lazy.blocks[0, 0].compute()):
        assert result.fill_value == cells.fill_value


def test_an_infinite_fill_value_is_no_default():
    assert maxpool.max_pool1d(np.ma.array([1, 2], "float16", fill_value=np.inf), 2).fill_value == np.inf


def test_out_is_refused():
    with pytest.raises(PoolingError, match="out= cannot go with a masked array"):
        maxpool.max_pool1d(np.ma.zeros(4), 2, out=np.zeros(2))
