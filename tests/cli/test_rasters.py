"""Rasters on a map. GDAL writes the inputs, reads the results, and pools the same cells for comparison."""

import errno
import os
from pathlib import Path

import numpy as np
import pytest
import rasterio
import tifffile
from rasterio import Affine
from rasterio.control import GroundControlPoint
from rasterio.enums import ColorInterp
from rasterio.env import GDALVersion
from rasterio.rpc import RPC
from rasterio.transform import RPCTransformer, xy
from rasterio.warp import Resampling, reproject

from maxpool import reference
from maxpool._arrays import slabs
from tests.cli.rasters import CRS, metres, write_raster
from tests.support import assert_same_bits

pytestmark = pytest.mark.filterwarnings("ignore::rasterio.errors.NotGeoreferencedWarning")

G = np.array([[1, 5, 2, 8], [3, 4, 9, 0]], np.uint8)
HOLES = np.array([[255, 3, 255, 255], [8, 1, 255, 255]], np.uint8)
TWENTY_METRES = metres(20, 20)
HEADER = "ncols 4\nnrows 2\nxllcorner 100\nyllcorner 200\ncellsize 10\n"


def read(name, **options):
    with rasterio.open(name) as dataset:
        return dataset.read(**options)


def folder():
    return {path.name: path.read_bytes() for path in Path().iterdir()}


@pytest.mark.parametrize("direction", ["max", "min"])
@pytest.mark.parametrize(
    ("dtype", "count", "nodata", "options"),
    [
        ("uint8", 1, 255, {}),
        ("uint8", 3, 0, {"compress": "lzw"}),
        ("uint8", 6, None, {"interleave": "band", "compress": "packbits"}),
        ("int8", 2, -128, {"bigtiff": "yes", "endianness": "big"}),
        ("int16", 5, -9999, {"tiled": True, "blockxsize": 16, "blockysize": 16, "compress": "zstd", "predictor": 2}),
        ("uint32", 1, 2**32 - 1, {"endianness": "big"}),
        ("float32", 2, -9999.9, {"interleave": "band", "endianness": "big"}),
        ("float32", 1, np.nan, {"compress": "lerc"}),
        ("float64", 4, -1e300, {"compress": "deflate", "predictor": 3}),
    ],
)
def test_each_band_is_what_gdal_s_resampling_gives(maxpool, monkeypatch, direction, dtype, count, nodata, options):
    monkeypatch.setattr(slabs, "SLAB_CELLS", 500)
    monkeypatch.setattr(slabs, "SHORTEST_RUN_BYTES", 1)
    rng = np.random.default_rng(6)
    cells = rng.uniform(1, 120, (count, 36, 42)).astype(dtype)
    if nodata is not None:
        cells[rng.random(cells.shape) < 0.8] = nodata
    write_raster("in.tif", cells, nodata=nodata, **options)
    assert maxpool("apply in.tif -k 3 -o out.tif" + " --min" * (direction == "min")) == (0, "", "")
    with rasterio.open("in.tif") as source, rasterio.open("out.tif") as result:
        assert (result.crs, result.transform, result.count) == (CRS, metres(30, 30), count)
        assert repr(result.nodata) == repr(source.nodata)
        for band in source.indexes:
            place = {
                "src_transform": source.transform,
                "dst_transform": result.transform,
                "src_crs": CRS,
                "dst_crs": CRS,
            }
            expected = np.zeros(result.shape, dtype)
            reproject(source.read(band), expected, src_nodata=source.nodata, resampling=Resampling[direction], **place)
            assert_same_bits(result.read(band), expected)


def test_missing_cells_never_win(maxpool):
    write_raster("in.tif", HOLES, nodata=255)
    outcome = maxpool("apply in.tif -k 2 --indices where.tif")
    assert outcome.rows == [["8", "255"]]
    assert "cannot hold the input's georeferencing, no-data value" in outcome.err
    with rasterio.open("where.tif") as indices:
        assert (indices.read(1).tolist(), indices.nodata, indices.transform) == ([[4, -1]], -1, TWENTY_METRES)


@pytest.mark.parametrize(("flag", "cells", "nodata"), [("none", [255, 255], None), ("1", [3, 255], 1)])
def test_the_flag_overrides_the_file(maxpool, flag, cells, nodata):
    write_raster("in.tif", HOLES, mask=HOLES == 3, nodata=255)
    assert maxpool(f"apply in.tif -k 2 --nodata {flag} -o out.tif" + " --min" * (flag == "1")) == (0, "", "")
    with rasterio.open("out.tif") as result:
        assert (result.read(1, masked=True).tolist(), result.nodata) == ([cells], nodata)


def test_floats_that_gdal_takes_for_the_nodata_value_are_missing(maxpool):
    lowest = np.finfo(np.float32).min
    write_raster("in.tif", np.array([[lowest, 3, lowest, lowest]], np.float32), nodata=-3.4028230607370965e38)
    assert maxpool("apply in.tif -k 1x2 --min -o out.tif") == (0, "", "")
    assert read("out.tif", masked=True).tolist() == [[[3, None]]]


@pytest.mark.parametrize(("dtype", "value"), [("uint8", "-9999"), ("int16", "nan"), ("int16", "0.5")])
def test_a_nodata_value_that_no_cell_can_hold_is_ignored(maxpool, dtype, value):
    tifffile.imwrite("in.tif", G.astype(dtype), extratags=[(42113, "s", 0, value)])
    outcome = maxpool("apply in.tif -k 2 --min")
    assert outcome.rows == [["1", "0"]]
    assert f"ignored its no-data value {value}" in outcome.err


def test_a_64_bit_nodata_value_is_not_rounded(maxpool):
    tifffile.imwrite("in.tif", np.array([[2**64 - 1, 2**64 - 2]], "u8"), extratags=[(42113, "s", 0, str(2**64 - 1))])
    assert maxpool("apply in.tif -k 1x2").rows == [[str(2**64 - 2)]]


@pytest.mark.parametrize("is_inside", [True, False])
@pytest.mark.parametrize("most_cells", [2**25, 1], ids=["whole", "in pieces"])
def test_a_mask_stays_a_mask(maxpool, monkeypatch, is_inside, most_cells):
    monkeypatch.setattr(slabs, "MOST_CELLS", most_cells)
    rng = np.random.default_rng(7)
    cells, mask = rng.choice(np.uint8([0, 9, 255]), (2, 6, 8)), rng.random((6, 8)) < 0.7
    with rasterio.Env(GDAL_TIFF_INTERNAL_MASK=is_inside):
        write_raster("in.tif", cells, mask)
    assert maxpool("apply in.tif -k 2 -o out.tif") == (0, "", "")
    expected = np.ma.MaskedArray(cells, [mask] * 2).reshape(2, 3, 2, 4, 2).max((2, 4))
    with rasterio.open("out.tif") as result:
        assert (result.read(masked=True).tolist(), result.nodata) == (expected.tolist(), None)
    assert "mask, so masked cells are 0" in maxpool("apply out.tif -k 1 -o out.npy").err
    assert_same_bits(np.load("out.npy"), expected.filled(0))


@pytest.mark.parametrize(("driver", "name"), [("GTiff", "in.tif"), ("PNG", "in.png")])
@pytest.mark.parametrize("output", ["out.tif", "out.png"])
@pytest.mark.parametrize("count", [1, 3])
@pytest.mark.parametrize(("flag", "value"), [("--min", 60), ("", 80)])
def test_transparent_cells_never_win(maxpool, driver, name, output, count, flag, value):
    grey, alpha = np.uint8([[80, 0, 9, 9], [60, 70, 9, 9]]), np.uint8([[255, 0, 0, 0], [255, 255, 0, 0]])
    grey[0, 1] = 0 if flag else 200
    write_raster(name, np.stack([*[grey] * count, alpha]), driver=driver, **{"alpha": "yes"} if "tif" in name else {})
    assert maxpool(f"apply {name} -k 2 {flag} -o {output}") == (0, "", "")
    assert read(output, masked=True).tolist() == [*[[[value, None]]] * count, [[255, 0]]]


def test_alpha_after_bands_that_are_not_colours(maxpool):
    def describe(dataset):
        dataset.colorinterp = [ColorInterp.gray, ColorInterp.undefined, ColorInterp.undefined, ColorInterp.alpha]

    write_raster("in.tif", np.stack([G, G, G, (G > 7) * np.uint8(255)]), then=describe, photometric="minisblack")
    assert maxpool("apply in.tif -k 2 --min -o out.tif") == (0, "", "")
    assert read("out.tif", masked=True).tolist() == [*[[[None, 8]]] * 3, [[0, 255]]]


@pytest.mark.parametrize("output", ["out.tif", "out.png"])
def test_each_band_may_have_a_mask_of_its_own(maxpool, output):
    write_raster("in.tif", cells := np.stack([G, G, G]), photometric="rgb")
    missing = np.stack([G < 2, G > 0, G % 3 == 0])
    flags = {f"INTERNAL_MASK_FLAGS_{band}": 0 for band in (1, 2, 3)}
    write_raster("in.tif.msk", ~missing * np.uint8(255), then=lambda masks: masks.update_tags(**flags))
    assert maxpool(f"apply in.tif -k 2 --min -o {output}") == (0, "", "")
    expected = np.ma.MaskedArray(cells, missing).reshape(3, 1, 2, 2, 2).min((2, 4))
    assert read(output, masked=True).tolist() == expected.tolist()
    assert maxpool(f"apply {output} -k 1x2 -o again.tif") == (0, "", "")
    assert read("again.tif", masked=True).tolist() == expected.max(2, keepdims=True).tolist()


def test_each_band_may_have_a_nodata_value_of_its_own(maxpool):
    write_raster("in.tif", np.stack([G, G]))
    bands = (f'<PAMRasterBand band="{at}"><NoDataValue>{at * 4 + 1}</NoDataValue></PAMRasterBand>' for at in (1, 2))
    Path("in.tif.aux.xml").write_text(f"<PAMDataset>{''.join(bands)}</PAMDataset>")
    assert maxpool("apply in.tif -k 2 -o out.tif") == (0, "", "")
    assert read("out.tif", masked=True).tolist() == [[[4, 9]], [[5, 8]]]


@pytest.mark.parametrize("mask", [None, np.array([[False, False, True, False, False, False]])])
def test_nan_on_a_map_is_missing(maxpool, mask):
    write_raster("in.tif", np.float32([[[np.nan, 3, 4, 5, np.nan, np.nan]], [[1, 2, 4, np.nan, 6, 7]]]), mask)
    assert maxpool("apply in.tif -k 1x2 -o out.tif") == (0, "", "")
    expected = np.float32([[[3, 5, np.nan]], [[2, 4 if mask is None else np.nan, 7]]])
    assert_same_bits(read("out.tif", masked=True).filled(np.nan), expected)
    assert maxpool("apply in.tif -k 1x2 --nodata none").out.count("nan") == 3


@pytest.mark.parametrize("count", [1, 3])
@pytest.mark.parametrize("output", ["out.tif", "out.png", "in.png"])
def test_a_png_on_a_map_has_its_nodata_value(maxpool, count, output):
    write_raster("in.png", np.stack([HOLES] * count), driver="PNG", nodata=255)
    assert maxpool(f"apply in.png -k 2 -o {output}").status == 0
    assert read(output, masked=True).tolist() == [[[8, None]]] * count


@pytest.mark.parametrize("flag", ["", "--min"])
@pytest.mark.parametrize("scales", [(-0.5,), (-0.5, -2), (-0.5, 2), (1, -1, 3)])
def test_the_real_values_are_compared(maxpool, scales, flag):
    def describe(dataset):
        dataset.scales, dataset.offsets = scales, [100] * len(scales)

    write_raster(
        "in.tif", cells := np.stack([HOLES] * len(scales)), then=describe, nodata=255, photometric="minisblack"
    )
    assert maxpool(f"apply in.tif -k 2 {flag} -o out.tif --indices where.npy") == (0, "", "")
    real = np.where(cells == 255, np.nan, cells * np.reshape(scales, (-1, 1, 1)) + 100)
    pool = reference.min_pool2d if flag else reference.max_pool2d
    expected, indices = pool(real, 2, nodata=np.nan, return_indices=True)
    with rasterio.open("out.tif") as result:
        values = result.read(masked=True) * np.reshape(result.scales, (-1, 1, 1)) + result.offsets[0]
    assert_same_bits(values.filled(np.nan), expected)
    assert_same_bits(np.load("where.npy").reshape(indices.shape), indices)


@pytest.mark.skipif(
    not GDALVersion.runtime().at_least("3.10"), reason="the libtiff of older wheels has no such predictor"
)
def test_64_bit_integers_with_a_predictor(maxpool):
    write_raster("in.tif", G.astype(np.int64) + 2**60, compress="deflate", predictor=2)
    assert maxpool("apply in.tif -k 2 -o out.tif") == (0, "", "")
    assert (read("out.tif") - 2**60).tolist() == [[[5, 9]]]


@pytest.mark.parametrize(("count", "kind"), [(3, "Point"), (3, "Area"), (12_000, "Area")])
def test_control_points_stay_where_they_were(maxpool, count, kind):
    points = [GroundControlPoint(at % 2, at % 4, at, at * at % 7) for at in range(count)]
    write_raster("in.tif", G, transform=None, gcps=points, then=lambda new: new.update_tags(AREA_OR_POINT=kind))
    assert maxpool("apply in.tif -k 1 -o out.tif") == (0, "", "")
    with rasterio.open("in.tif") as source, rasterio.open("out.tif") as result:
        before, after = ([(at.row, at.col, at.x, at.y) for at in each.gcps[0]] for each in (source, result))
        assert (after, len(after), result.gcps[1]) == (before, count, CRS)
        assert result.tags().items() >= source.tags().items()


def test_an_overhanging_window_keeps_the_corner(maxpool):
    write_raster("in.tif", np.array([[1, 4, 6], [2, 3, 5]], np.uint8))
    assert maxpool("apply in.tif -k 2 --ceil-mode -o out.tif") == (0, "", "")
    with rasterio.open("out.tif") as result:
        assert (result.read(1).tolist(), result.transform, result.crs) == ([[4, 6]], TWENTY_METRES, CRS)


@pytest.mark.parametrize(
    ("flags", "centre", "step"),
    [
        ("-k 3 -s 2 -p 1", (0.5, 0.5), (2, 2)),
        ("-k 2x4 -s 1x2", (2, 1), (2, 1)),
        ("-k 2 -d 2 -s 3", (1.5, 1.5), (3, 3)),
        ("-k 2 -s 1 -p same", (0.5, 0.5), (1, 1)),
        ("-k 4x2 --axes 1,0", (2, 1), (4, 2)),
        ("-k 3 --axes 0", (0.5, 1.5), (1, 3)),
    ],
)
@pytest.mark.parametrize("kind", ["Area", "Point"])
def test_a_cell_s_centre_is_its_window_s(maxpool, flags, centre, step, kind):
    turned = Affine(8, 2, 500_000, 1, -16, 4_000_000)
    write_raster(
        "in.tif", np.zeros((8, 8), "u1"), transform=turned, then=lambda new: new.update_tags(AREA_OR_POINT=kind)
    )
    assert maxpool(f"apply in.tif {flags} -o out.tif") == (0, "", "")
    with rasterio.open("out.tif") as result:
        assert result.xy(0, 0) == xy(turned, *centre[::-1], offset="ul")
        assert result.xy(1, 1) == xy(turned, centre[1] + step[1], centre[0] + step[0], offset="ul")
        assert result.tags()["AREA_OR_POINT"] == kind


def test_control_points_and_polynomials_follow_the_windows(maxpool):
    points = [GroundControlPoint(row, column, 10 * column, -10 * row) for row, column in ((0, 0), (0, 4), (2, 4))]
    terms = {f"{name}_{part}": 1.0 for name in ("height", "lat", "long", "line", "samp") for part in ("off", "scale")}
    powers = {"line_num": 2, "samp_num": 1, "line_den": 0, "samp_den": 0}
    rpcs = RPC(**terms, **{f"{name}_coeff": np.eye(20)[power].tolist() for name, power in powers.items()})
    write_raster("in.tif", G, transform=None, gcps=points, rpcs=rpcs)
    assert maxpool("apply in.tif -k 2 -o out.tif") == (0, "", "")
    with rasterio.open("out.tif") as result, RPCTransformer(rpcs) as before, RPCTransformer(result.rpcs) as after:
        assert [(point.row, point.col, point.x) for point in result.gcps[0]] == [(0, 0, 0), (0, 2, 40), (1, 2, 40)]
        assert result.gcps[1] == CRS
        assert after.rowcol(3, 2, op=float) == tuple(at / 2 for at in before.rowcol(3, 2, op=float))


def test_what_describes_the_bands_is_kept(maxpool):
    told = {"descriptions": ("Höhe <m>", "近红外"), "scales": (0.5, 2), "offsets": (-3, 0), "units": ("m", "K")}

    def describe(dataset):
        for name, values in told.items():
            setattr(dataset, name, values)
        dataset.update_tags(1, STATISTICS_MAXIMUM=9)
        dataset.update_tags(SENSOR="ours")

    write_raster("in.tif", np.stack([G, G]), then=describe)
    assert maxpool("apply in.tif -k 2 -o out.tif") == (0, "", "")
    with rasterio.open("out.tif") as result:
        assert {name: getattr(result, name) for name in told} == told
        assert (result.tags()["SENSOR"], result.tags(1)) == ("ours", {})
    assert "band descriptions, scales and offsets" in maxpool("apply in.tif -k 2 -o out.npy").err
    for flags in ("-k 2x2x2", "-k 2 -s 1 -p same --axes B"):
        assert "bands differ in scale" in maxpool(f"apply in.tif {flags} -o out.tif").error
    assert maxpool("apply in.tif -k 2 --axes Y,X").out.split() == ["[[[5", "9]]", "[[5", "9]]]"]


def test_a_crs_that_no_tag_can_hold_goes_into_a_side_file(maxpool):
    crs = rasterio.CRS.from_proj4("+proj=ob_tran +o_proj=longlat +o_lat_p=39.25 +o_lon_p=0 +lon_0=18 +R=6371229")
    write_raster("in.tif", G, crs=crs)
    assert maxpool("apply in.tif -k 2 -o out.tif") == (0, "", "")
    with rasterio.open("out.tif") as result:
        assert (result.crs, result.transform) == (crs, TWENTY_METRES)


@pytest.mark.parametrize(("name", "options"), [("in.tif", {}), ("in.png", {"driver": "PNG"})])
def test_a_palette_on_a_map_holds_classes(maxpool, name, options):
    colours = {0: (0, 0, 250, 255), 1: (200, 0, 0, 255), 2: (0, 100, 0, 255)}
    write_raster(name, np.uint8([[1, 2], [0, 0]]), then=lambda dataset: dataset.write_colormap(1, colours), **options)
    assert maxpool(f"apply {name} -k 2 -o out.tif") == (0, "", "")
    with rasterio.open("out.tif") as result:
        assert (result.read(1).tolist(), result.colormap(1)[2], result.crs) == ([[2]], colours[2], CRS)


def test_a_raster_on_a_map_is_never_turned_or_inverted(maxpool):
    tags = [(274, "H", 1, 6), (33550, "d", 3, (10, 10, 0)), (33922, "d", 6, (0, 0, 0, 5, 5, 0))]
    tifffile.imwrite("in.tif", G, photometric="miniswhite", extratags=tags)
    assert maxpool("apply in.tif -k 2").rows == [["5", "9"]]


def test_a_stack_on_a_map_keeps_all_its_pages(maxpool):
    tags = [(33550, "d", 3, (10, 10, 0)), (33922, "d", 6, (0, 0, 0, 5, 5, 0)), (42113, "s", 0, "255")]
    tifffile.imwrite("in.tif", cells := np.stack([G, HOLES]), photometric="minisblack", extratags=tags)
    assert maxpool("apply in.tif -k 2 -o out.tif") == (0, "", "")
    assert_same_bits(tifffile.imread("out.tif"), reference.max_pool2d(cells, 2, nodata=255))
    with rasterio.open("out.tif") as result:
        assert result.transform == Affine(20, 0, 5, 0, -20, 5)


def test_a_stack_with_a_mask_is_pooled_without_it_on_request(maxpool):
    with tifffile.TiffWriter("in.tif") as tiff:
        tiff.write(np.stack([G, HOLES]), photometric="minisblack", metadata=None)
        tiff.write(G > 0, subfiletype=4, metadata=None)
    assert "use --nodata none" in maxpool("apply in.tif -k 2").error
    assert maxpool("apply in.tif -k 2 --nodata none -o out.npy").status == 0
    assert np.load("out.npy").tolist() == [[[5, 9]], [[255, 255]]]


def test_a_raster_comes_through_standard_input(maxpool):
    write_raster("in.tif", HOLES, nodata=255)
    with rasterio.open("in.tif", "r+") as dataset:
        dataset.build_overviews([2])
    assert maxpool("apply - -k 2 -o out.tif", Path("in.tif").read_bytes()).status == 0
    with rasterio.open("out.tif") as result:
        assert (result.read(1).tolist(), result.transform) == ([[8, 255]], TWENTY_METRES)


def test_a_damaged_tile_gets_one_line(maxpool):
    cells = np.random.default_rng(8).integers(0, 256, (64, 64), np.uint8)
    write_raster("in.tif", cells, tiled=True, blockxsize=16, blockysize=16, compress="deflate")
    Path("in.tif").write_bytes(Path("in.tif").read_bytes()[:-600] + bytes(600))
    assert "in.tif: the image is truncated or damaged" in maxpool("apply in.tif -k 2 -o out.tif").error
    assert os.listdir() == ["in.tif"]


@pytest.fixture
def _old_side_files():
    with rasterio.Env(GDAL_TIFF_INTERNAL_MASK=False):
        write_raster("out.tif", G, mask=G > 0)
    Path("out.tif.aux.xml").write_text("<PAMDataset><GeoTransform>0,1,0,0,0,-1</GeoTransform></PAMDataset>")
    write_raster("in.tif", G)


@pytest.mark.usefixtures("_old_side_files")
def test_the_old_file_s_side_files_go_with_it(maxpool):
    assert "removed out.tif.msk" in maxpool("apply in.tif -k 2 -o out.tif").err
    assert sorted(os.listdir()) == ["in.tif", "out.tif"]


@pytest.mark.usefixtures("_old_side_files")
@pytest.mark.parametrize("name", ["out.tif", "out.asc"])
def test_side_files_stay_as_they_were_if_the_raster_cannot_be_renamed(maxpool, monkeypatch, name):
    replace, before = Path.replace, folder()

    def locked(draft, target):
        if target.name == name:
            raise PermissionError(errno.EACCES, "In use")
        return replace(draft, target)

    monkeypatch.setattr(Path, "replace", locked)
    assert f"{name}: In use" in maxpool(f"apply in.tif -k 2 -o {name}").error
    assert folder() == before


def test_without_rasterio_a_raster_on_a_map_is_refused(maxpool, without):
    write_raster("in.tif", HOLES, nodata=255)
    write_raster("in.png", HOLES, driver="PNG")
    tifffile.imwrite("plain.tif", HOLES, extratags=[(42113, "s", 0, "255")])
    Path("plain.tif.aux.xml").write_text('<PAMDataset><MDI key="STATISTICS_MEAN">3</MDI></PAMDataset>')
    before = folder()
    without("rasterio")
    for name in ("in.tif", "in.png"):
        assert "pip install rasterio" in maxpool(f"apply {name} -k 2 -o {name}").error
    assert "pip install rasterio" in maxpool("apply - -k 2 -o out.tif", f"{HEADER}1 5 2 8 3 4 9 0".encode()).error
    assert maxpool("apply plain.tif -k 2").rows == [["8", "255"]]
    assert folder() == before


@pytest.mark.parametrize(
    ("text", "row"),
    [
        (f"{HEADER}NODATA_value 9999\n1 5 2 9999\n3 4 7 0\n", ["5", "7"]),
        (f"{HEADER.replace('nrows 2', 'nrows 3')}1 5 2 8 3 4\n9 0 7 7 7 7\n", ["5", "9"]),
        (f"\ufeff{HEADER.upper().replace(' ', '    ')}\n 1\t5 2 8 3 4 9 0 \n\n".replace("\n", "\r\n"), ["5", "9"]),
        (f"{HEADER}NODATA_value 99,5\n1 5,5 2 99,5\n3 4 7 0\n", ["5.5", "7.0"]),
        (f"{HEADER}NODATA_value 3.4028234663852886e+38\n1 5 2 3.4028235e38\n3 4 7 0\n", ["5.0", "7.0"]),
        (f"{HEADER}NODATA_value {2**127}\n1 5 2 {2**127}\n3 4 7 0\n", ["5.0", "7.0"]),
        (f"{HEADER}NODATA_value 0.5\n1 5 2 8\n3 4 9 0\n", ["5", "9"]),
        (f"{HEADER}-9999 -10000 2 8\n-10000 -10000 9 0\n", ["-10000", "9"]),
        *(
            (f"{HEADER}NODATA_value {word}\n{cell} 5 2 {cell}\n3 4 7 0\n", ["5.0", "7.0"])
            for word, cell in (("null", "null"), ("*", "*"), ("-1.#INF", "-1.#INF00"), ("1.#QNAN", "1.#QNAN"))
        ),
    ],
    ids=lambda value: value[len(HEADER) :][:30] if isinstance(value, str) else "",
)
def test_an_esri_grid(maxpool, text, row):
    assert maxpool("apply - -k 2", text.encode()).rows == [row]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (f"{HEADER}1 5 2 8\n3 4 9\n", "promises 2x4 cells, but 7 follow"),
        (HEADER, "promises 2x4 cells, but 0 follow"),
        (f"{HEADER}1 5 2 8\n3 x 9 0\n", "line 7, column 2: 'x' is not a number"),
        (f"{HEADER.replace('ncols 4', 'ncols 2.5')}1 5\n", "whole numbers"),
        ("ncols 2\nnrows 1\ncellsize 1\n1 5\n", "lacks xllcorner"),
    ],
)
def test_a_faulty_esri_grid(maxpool, monkeypatch, text, message):
    monkeypatch.setattr("maxpool._cli.formats.esri.BLOCK_CHARACTERS", len(HEADER))
    assert message in maxpool("apply - -k 1", text.encode()).error


def test_a_grid_without_a_place_is_a_table_on_request(maxpool):
    text = b"ncols 2\nnrows 1\ncellsize 1\n1 5\n"
    assert maxpool("apply - -k 1x2", text).error.endswith("--skip-rows 3")
    assert maxpool("apply - -k 1x2 --skip-rows 3", text).rows == [["5"]]


def test_an_esri_grid_needs_no_extra(maxpool, without):
    Path("in.asc").write_text(f"{HEADER.replace('corner', 'center')}NODATA_value -1\n1 5 -1 -1\n3 4 -1 -1\n")
    Path("in.prj").write_bytes(projection := b"Projection UTM\r\nZone 33\r\n")
    for library in ("PIL", "tifffile", "rasterio"):
        without(library)
    assert maxpool("apply in.asc -k 2 -o out.asc") == (0, "", "")
    header = "ncols 2\nnrows 1\nxllcorner 95\nyllcorner 195\ncellsize 20\nNODATA_value -1\n"
    assert (Path("out.asc").read_text(), Path("out.prj").read_bytes()) == (f"{header}5 -1\n", projection)


@pytest.mark.parametrize("missing", [{"nodata": 255}, {"mask": HOLES == 255}])
@pytest.mark.parametrize(("size", "transform"), [("2", TWENTY_METRES), ("1x2", metres(20, 10))])
def test_a_raster_keeps_its_place_on_the_way_through_an_esri_grid(maxpool, missing, size, transform):
    write_raster("in.tif", HOLES, **missing)
    assert maxpool(f"apply in.tif -k {size} -o out.asc").status == 0
    assert maxpool("apply out.asc -k 1 -o out.tif").status == 0
    for name in ("out.asc", "out.tif"):
        with rasterio.open(name) as result:
            assert (result.transform, result.crs.to_epsg()) == (transform, CRS.to_epsg())
            assert result.read(1, masked=True).tolist()[-1] == [8, None]


@pytest.mark.parametrize(
    ("cells", "nodata"),
    [
        (np.uint32([[2**24 + 1, 2**32 - 1]]), 2**32 - 1),
        (np.int16([[-9999, 3]]), None),
        (np.float32([[np.inf, 2.5]]), np.inf),
        (np.float32([[np.nan, -9999]]), None),
        (np.float64([[-1e300, 0.1]]), -1e300),
        (np.uint8([[0, 1]]), 0),
    ],
)
def test_an_esri_grid_is_read_back_as_it_was_written(maxpool, cells, nodata):
    write_raster("in.tif", cells, nodata=nodata)
    assert maxpool("apply in.tif -k 1 -o out.asc").status == 0
    assert maxpool("apply out.asc -k 1 -o out.tif").status == 0
    expected = np.ma.masked_invalid(read("in.tif", masked=True)).tolist()
    assert read("out.asc", masked=True).tolist() == read("out.tif", masked=True).tolist() == expected


@pytest.mark.parametrize("cell", [np.uint32(4e9), np.int64(-(2**40)), np.float64(1e300), np.float32(np.inf)])
def test_a_cell_that_gdal_would_not_read_back_from_a_grid(maxpool, cell):
    write_raster("in.tif", cells := np.array([[cell]]))
    assert "save to .tif" in maxpool("apply in.tif -k 1 -o out.asc").error
    assert maxpool("apply in.tif -k 1 -o out.tif").status == 0
    assert_same_bits(read("out.tif")[0], cells)


def test_an_esri_grid_cannot_be_turned(maxpool):
    write_raster("in.tif", G, transform=Affine(8, 2, 0, 1, -8, 0))
    assert "cannot hold the input's georeferencing" in maxpool("apply in.tif -k 2 -o out.asc").err
