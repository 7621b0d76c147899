"""A run changes its outputs and their own side files, and nothing else. GDAL says where each raster lies."""

import os
import shutil
from pathlib import Path

import numpy as np
import pytest
import rasterio
from PIL import Image
from rasterio.rpc import RPC

from maxpool._cli import main
from maxpool._cli.formats.outputs import SUFFIXES
from tests.cli.rasters import CRS, metres, write_raster
from tests.cli.test_full_disk import room_for

pytestmark = pytest.mark.filterwarnings("ignore::rasterio.errors.NotGeoreferencedWarning")

G = np.tile(np.uint8([[1, 5, 2, 8], [3, 4, 9, 0]]), (2, 1))
WORLD = "10\n0\n0\n-10\n500005\n3999995\n"
TAB = """!table\n!version 300\n\nDefinition Table\n  File "map.tif"\n  Type "RASTER"
  (500000,4000000) (0,0) Label "1",\n  (500040,4000000) (4,0) Label "2",\n  (500040,3999960) (4,4) Label "3"
  CoordSys Earth Projection 8, 104, "m", 15, 0, 0.9996, 500000, 0\n  Units "m"\n"""
DRIVERS = {".tif": "GTiff", ".png": "PNG", ".jpg": "JPEG", ".bmp": "BMP", ".asc": "AAIGrid"}


def folder():
    return {str(path): path.read_bytes() for path in Path().rglob("*") if path.is_file()}


def changes(before):
    after = folder()
    return {name for name in before | after if before.get(name) != after.get(name)}


def ground(name):
    with rasterio.open(name) as dataset:
        return tuple(dataset.bounds), dataset.crs and dataset.crs.to_epsg()


def write_placed(name, side=None):
    """A picture and a world file, or else what GDAL makes of the format."""
    if side is None:
        write_raster(name, G, driver=DRIVERS[Path(name).suffix])
    else:
        Image.fromarray(G).save(name)
        Path(side).write_text(TAB if side.endswith(".tab") else WORLD)


def check_refused(maxpool, line, side):
    before = folder()
    error = maxpool(line).error
    assert side in error
    assert not changes(before)
    return error


PLACED = [
    *((f"map{suffix}", None) for suffix in DRIVERS),
    *(("map.tif", side) for side in ("map.tfw", "MAP.TFW", "map.tifw", "map.wld", "map.tab")),
    *(("map.png", side) for side in ("map.pgw", "map.wld")),
    ("map.jpg", "map.jgw"),
    ("map.bmp", "map.bpw"),
]


@pytest.mark.parametrize(("name", "side"), [("map.tif", "map.tfw"), ("map.png", "map.wld"), ("map.asc", None)])
@pytest.mark.parametrize("suffix", SUFFIXES)
def test_a_run_beside_datasets_of_the_same_stem(maxpool, name, side, suffix):
    write_placed(name, side)
    Image.fromarray(G).save("map.gif")
    Path("map.shp").write_bytes(b"shapes")
    Path("map.prj").write_text(CRS.to_wkt(version="WKT1_ESRI"))
    output, before = f"map{suffix}", folder()
    places = {each: ground(each) for each in (name, "map.gif")}
    outcome = maxpool(f"apply {name} -k 2 -o {output}")
    own = {output, f"{output}.aux.xml", f"map{suffix[:2]}{suffix[-1]}w"}
    assert changes(before) <= (own if outcome.status == 0 else set())
    assert output == name or not changes(before) & before.keys()
    assert {each: ground(each) for each in places} == places
    if suffix in (".tif", ".tiff", ".png", ".jpg", ".jpeg", ".bmp") or (outcome.status, suffix) == (0, ".asc"):
        assert ground(output) == places[name]


@pytest.mark.parametrize(("name", "side"), PLACED)
def test_in_place_a_raster_stays_on_its_ground(maxpool, name, side):
    write_placed(name, side)
    place, before = ground(name), folder()
    with room_for(20):
        assert maxpool(f"apply {name} -k 2 -o {name}").error
    assert not changes(before)
    assert maxpool(f"apply {name} -k 2 -o {name}").status == 0
    assert ground(name) == place
    if side and side != "map.tab":
        assert np.loadtxt(side).tolist() == [20, 0, 0, -20, 500_010, 3_999_990]


@pytest.mark.parametrize(("name", "side"), [("map.png", "map.pgw"), ("map.png", None), ("map.asc", None)])
def test_in_place_through_standard_input(maxpool, monkeypatch, name, side):
    write_placed(name, side)
    place, before = ground(name), folder()
    assert "name the input" in maxpool(f"apply - -k 2 -o {name}", before[name]).error
    assert not changes(before)
    with open(name) as redirected:
        monkeypatch.setattr("sys.stdin", redirected)
        assert main(["apply", "-", "-k", "2", "-o", name]) == 0
    assert ground(name) == place
    assert maxpool(f"apply {name} -k 1").rows == [["5", "9"]] * 2


def test_a_picture_on_a_map_gets_a_world_file_with_every_digit(maxpool):
    write_raster("in.tif", G, transform=rasterio.Affine(1 / 3600, 0, 7, 0, -1 / 3600, 50), crs="EPSG:4326")
    assert maxpool("apply in.tif -k 2 -o out.png") == (0, "", "")
    assert ground("out.png") == ground("in.tif")
    assert np.loadtxt("out.pgw")[0] == 2 / 3600


def test_a_folder_of_rasters_with_a_bad_one(maxpool):
    for suffix in DRIVERS:
        write_placed(f"map{suffix}")
    Path("bad.tif").write_bytes(Path("map.tif").read_bytes()[:99])
    before, names = folder(), [f"map{suffix}" for suffix in DRIVERS]
    assert maxpool(["apply", "bad.tif", *names, "-k", "2", "-o", "small/"]).status == 1
    assert all(Path(name).match("small/map.*") for name in changes(before))
    assert [ground(f"small/{name}") for name in names] == [ground(name) for name in names]


@pytest.mark.parametrize("has_projection", [True, False])
def test_a_shapefile_s_projection_is_neither_replaced_nor_made(maxpool, has_projection):
    write_placed("dem.tif")
    Path("site.shp").write_bytes(b"shapes")
    if has_projection:
        Path("site.prj").write_text(rasterio.CRS.from_epsg(4326).to_wkt())
    assert "choose another name" in check_refused(maxpool, "apply dem.tif -k 2 -o site.asc", "site.prj with site.shp")
    for _ in range(2):
        assert maxpool("apply dem.tif -k 2 -o dem.asc") == (0, "", "")
    assert ground("dem.asc") == ground("dem.tif")


def test_a_world_file_that_two_pictures_would_share(maxpool):
    write_placed("map.jpg", "map.jgw")
    check_refused(maxpool, "apply map.jpg -k 2 -o map.jpeg", "map.jgw")
    np.save("plain.npy", G)
    check_refused(maxpool, "apply plain.npy -k 2 -o map.jpeg", "map.jgw")
    os.rename("map.jgw", "other.jgw")
    shutil.copy("map.jpg", "other.jpg")
    check_refused(maxpool, "apply other.jpg -k 2 -o map.jpeg", "map.jgw")


def test_results_of_one_run_share_no_world_file(maxpool):
    Image.fromarray(G).save("a.jpeg")
    os.mkdir("maps")
    write_placed("maps/a.jpg", "maps/a.jgw")
    assert "a.jgw with small/a.jpeg" in maxpool("apply a.jpeg maps/a.jpg -k 2 -o small/").err
    assert os.listdir("small") == ["a.jpeg"]


@pytest.mark.parametrize(
    "side", ["new.tif.msk", "new.tif.OVR", "new.tif.aux.xml", "new.tfw", "new.RPB", "new_RPC.TXT", "new.tab"]
)
def test_a_side_file_without_its_raster_is_not_ours_to_remove(maxpool, side):
    write_placed("in.tif")
    Path(side).write_text(TAB)
    assert "move it away" in check_refused(maxpool, "apply in.tif -k 2 -o new.tif", side)
    os.remove(side)
    assert maxpool("apply in.tif -k 2 -o new.tif") == (0, "", "")


def test_the_input_is_never_a_stale_side_file(maxpool):
    write_placed("pyr.tif")
    with rasterio.Env(TIFF_USE_OVR=True), rasterio.open("pyr.tif", "r+") as dataset:
        dataset.build_overviews([2])
    check_refused(maxpool, "apply pyr.tif.ovr -k 2 -o pyr.tif", "pyr.tif.ovr")


def write_with_rpcs(name, **options):
    terms = {f"{name}_{part}": 1.0 for name in ("height", "lat", "long", "line", "samp") for part in ("off", "scale")}
    sums = {f"{name}_{part}_coeff": [1.0] + [0.0] * 19 for name in ("line", "samp") for part in ("num", "den")}
    write_raster(name, G, crs=None, transform=None, rpcs=RPC(**terms, **sums), profile="baseline", **options)


@pytest.mark.parametrize("options", [{"rpb": "yes"}, {"rpctxt": "yes"}])
@pytest.mark.parametrize("output", ["out.tif", "out.png", "scene.png", "scene.tif"])
def test_rpcs_in_a_side_file_are_kept(maxpool, options, output):
    write_with_rpcs("scene.tif", **options)
    check_refused(maxpool, "apply scene.tif -k 2 -o scene.tiff", "scene.RPB" if "rpb" in options else "scene_RPC.TXT")
    assert maxpool(f"apply scene.tif -k 2 -o {output}").status == 0
    with rasterio.open(output) as result:
        assert (result.rpcs.line_scale, result.rpcs.line_off) == (0.5, 0.25)


def test_the_result_is_never_a_side_file_of_the_input(maxpool):
    write_with_rpcs("scene.tif", rpctxt="yes")
    check_refused(maxpool, "apply scene.tif -k 2 -o scene_RPC.TXT", "side file of scene.tif")


def test_what_only_gdal_knows_to_be_a_side_file_is_not_left_stale(maxpool):
    write_placed("scene.tif")
    Path("scene.IMD").write_text('version = "AA";\nnumRows = 4;\nEND;\n')
    check_refused(maxpool, "apply scene.tif -k 2 -o scene.tif", "scene.IMD")


@pytest.mark.parametrize("output", ["old/old.tif", "link.tif"])
@pytest.mark.parametrize("overviews", ["USE_RRD", "TIFF_USE_OVR"])
def test_no_side_file_of_a_replaced_raster_is_stale(maxpool, output, overviews):
    os.mkdir("old")
    write_with_rpcs("old/old.tif", rpb="yes")
    with rasterio.Env(**{overviews: True}), rasterio.open("old/old.tif", "r+") as dataset:
        dataset.build_overviews([2])
    if overviews == "TIFF_USE_OVR":
        os.rename("old/old.tif.ovr", "old/old.tif.OVR")
    assert len(os.listdir("old")) >= 3
    os.symlink("old/old.tif", "link.tif")
    write_placed("in.tif")
    assert "removed" in maxpool(f"apply in.tif -k 2 -o {output}").err
    assert os.listdir("old") == ["old.tif"]
    assert ground(output) == ground("in.tif")


def test_in_place_behind_a_link(maxpool):
    write_placed("map.png", "map.pgw")
    os.symlink("map.png", "link.png")
    place = ground("map.png")
    assert maxpool("apply link.png -k 2 -o link.png") == (0, "", "")
    assert ground("map.png") == ground("link.png") == place


def test_a_side_file_that_is_a_link_to_another_raster_s(maxpool):
    write_placed("map.png", "map.pgw")
    shutil.copy("map.png", "copy.png")
    os.symlink("map.pgw", "copy.pgw")
    check_refused(maxpool, "apply copy.png -k 2 -o copy.png", "map.pgw")


def test_files_that_only_look_like_side_files_stay(maxpool, without):
    Image.fromarray(G).save("paper.tif")
    Path("paper.aux").write_text("\\relax")
    Path("paper.tab").write_text("1\t2\n")
    before = folder()
    without("rasterio")
    assert maxpool("apply paper.tif -k 2 -o paper.tif") == (0, "", "")
    assert changes(before) == {"paper.tif"}


CLASSES = (
    "<CategoryNames><Category>sea &amp; lake</Category><Category>森林</Category></CategoryNames>",
    '<ColorTable><Entry c1="1" c2="2" c3="3" c4="255"/></ColorTable>',
    '<GDALRasterAttributeTable><FieldDefn index="0"><Name>Count</Name><Type>0</Type><Usage>1</Usage></FieldDefn>'
    '<FieldDefn index="1"><Name>Class</Name><Type>2</Type><Usage>2</Usage></FieldDefn>'
    '<Row index="0"><F>777</F><F>town</F></Row></GDALRasterAttributeTable>',
)


def add_to_band(name, xml):
    notes = Path(f"{name}.aux.xml")
    text = notes.read_text() if notes.exists() else "<PAMDataset></PAMDataset>"
    notes.write_text(text.replace("</PAMDataset>", f'<PAMRasterBand band="1">{xml}</PAMRasterBand></PAMDataset>'))


@pytest.mark.parametrize("name", ["map.tif", "map.png", "map.asc"])
@pytest.mark.parametrize("output", ["map.tif", "map.png", "map.asc"])
def test_classes_and_scales_in_a_side_file_are_kept(maxpool, name, output):
    write_placed(name)
    add_to_band(name, "".join(CLASSES) + "<Scale>-2</Scale>")
    assert maxpool(f"apply {name} -k 2 -o {output}").status == 0
    with rasterio.open(output) as result:
        assert (result.read(1).tolist(), result.scales) == ([[1, 0], [1, 0]], (-2,))
    notes = Path(f"{output}.aux.xml").read_text("utf-8")
    assert all(text in notes for text in ("sea &amp; lake", "森林", "town"))
    assert "<F>777" not in notes
    assert 'c3="3"' in notes or name == "map.png"  # GDAL takes a PNG's colours from the file alone.


def test_a_picture_s_missing_cells_are_kept_in_place(maxpool):
    write_raster("in.tif", G, mask=G > 4, crs=None, transform=None)
    for line in ("in.tif -k 2", "out.png -k 1"):
        assert maxpool(f"apply {line} -o out.png") == (0, "", "")
        with rasterio.open("out.png") as result:
            assert (result.read(1).tolist(), result.mask_flag_enums) == ([[4, 2], [4, 2]], ([],))
    Image.fromarray(G).save("plain.png")
    add_to_band("plain.png", "<NoDataValue>9</NoDataValue>")
    assert maxpool("apply plain.png -k 2").rows == [["5", "8"]] * 2
    check_refused(maxpool, "apply plain.png -k 2 -o plain.png", "would lose its no-data value")


def test_what_cannot_be_kept_in_place_is_refused(maxpool):
    write_placed("map.pgm", "map.wld")
    check_refused(maxpool, "apply map.pgm -k 2 -o map.pgm", "would lose its georeferencing")
    write_placed("grid.asc")
    os.rename("grid.asc", "grid.txt")
    check_refused(maxpool, "apply grid.txt -k 2 -o grid.txt", "would lose its georeferencing")
    write_placed("land.tif")
    Path("land.tif.vat.dbf").write_bytes(b"classes")
    check_refused(maxpool, "apply land.tif -k 2 -o land.tif", "land.tif.vat.dbf")
    with open("two.npy", "wb") as file:
        np.save(file, G)
        np.save(file, G)
    before = folder()
    assert "would lose its other data" in maxpool("apply two.npy -k 2 -o two.npy").err
    assert not changes(before)


def test_an_arcinfo_projection(maxpool):
    write_placed("dem.asc")
    Path("dem.prj").write_text("Projection UTM\nZone 33\nDatum WGS84\nSpheroid WGS84\nUnits METERS\nParameters\n")
    assert maxpool("apply dem.asc -k 2 -o out.tif").status == 0
    with rasterio.open("out.tif") as result:
        assert (result.crs.to_epsg(), result.transform) == (32633, metres(20, 20))


@pytest.mark.parametrize(
    ("name", "side"), [("map.png", "map.pgw"), ("map.png", "map.png.aux.xml"), ("map.asc", "map.prj")]
)
def test_a_side_file_that_cannot_be_read_is_refused(maxpool, name, side):
    write_placed(name, side if side == "map.pgw" else None)
    Path(side).write_text("<PAMDataset><SRS>cut short")
    assert "correct or remove" in check_refused(maxpool, f"apply {name} -k 2 -o out.tif", side[3:])
    os.remove(side)
    assert maxpool(f"apply {name} -k 2 -o out.tif").status == 0
