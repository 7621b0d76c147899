"""Stacks that name their axes, and say what their numbers mean."""

import re

import numpy as np
import pytest
import tifffile
from PIL import Image

from maxpool import reference
from tests.cli.test_tiff import GREY, noise, read
from tests.support import assert_same_bits

FIRE = np.random.default_rng(0).integers(0, 256, (3, 256), np.uint16) * np.uint16(257)


def write_stack(axes, shape, flavour="imagej", dtype="uint8", **fields):
    cells = noise(shape, dtype)
    tifffile.imwrite("in.tif", cells, metadata={"axes": axes} | fields, **{flavour: True}, **GREY)
    return cells


@pytest.mark.parametrize(
    ("flavour", "axes", "dims"),
    [
        ("imagej", "ZCYX", (0, 2, 3)),
        ("imagej", "TCYX", (0, 2, 3)),
        ("imagej", "TZCYX", (1, 3, 4)),
        ("ome", "ZTCYX", (0, 3, 4)),
        ("ome", "CTYX", (1, 2, 3)),
        ("shaped", "ZCYX", (0, 2, 3)),
    ],
)
def test_three_sizes_are_for_depth_or_time_and_never_channels(maxpool, flavour, axes, dims):
    cells = write_stack(axes, (4, 4, 2, 8, 8)[-len(axes) :], flavour)
    assert maxpool("apply in.tif -k 1x2x4 -s 2 -o out.tif").status == 0
    expected = reference.max_pool3d(cells, (1, 2, 4), 2, axes=dims)
    assert_same_bits(tifffile.imread("out.tif"), expected.squeeze())


def test_channels_are_merged_when_they_are_named(maxpool):
    cells = write_stack("CYX", (2, 8, 8), LUTs=[np.zeros((3, 256), "u1")] * 2)
    advice = re.search(r"--axes \S+", maxpool("apply in.tif -k 2x2x2").error)[0]
    for flag in (advice, "--axes C,Y,X", "--axes cyx"):
        assert maxpool(f"apply in.tif -k 2x2x2 {flag} -o out.tif").status == 0
        assert_same_bits(tifffile.imread("out.tif"), reference.max_pool3d(cells, 2)[0])
    cells = write_stack("ZCYX", (4, 2, 8, 8))
    assert "leave --channel-axis out" in maxpool("apply in.tif -k 2x2x2 --channel-axis 0").error
    assert maxpool("apply in.tif -k 2x2x2 -o out.npy").status == 0
    assert_same_bits(np.load("out.npy"), reference.max_pool3d(cells, 2, channel_axis=1))


@pytest.mark.parametrize(
    ("flags", "expected"),
    [
        ("-k all --axes Z", lambda cells: cells.max(0, keepdims=True)),
        ("-k ALL", lambda cells: cells.max((2, 3), keepdims=True)),
        ("-k allx2x1", lambda cells: reference.max_pool3d(cells, (4, 2, 1), axes=(0, 2, 3))),
        ("-k 2,all --axes X,Z", lambda cells: reference.max_pool2d(cells, (2, 4), axes=(3, 0))),
        ("-k 1 -s all --axes C", lambda cells: cells[:, :1]),
    ],
)
def test_letters_and_whole_axes(maxpool, flags, expected):
    cells = write_stack("ZCYX", (4, 2, 6, 8))
    assert maxpool(f"apply in.tif {flags} -o out.npy") == (0, "", "")
    assert_same_bits(np.load("out.npy"), expected(cells))


def test_plain_pages_are_slices(maxpool):
    tifffile.imwrite("in.tif", cells := noise((5, 6, 8)))
    assert maxpool("apply in.tif -k all --axes Z -o out.npy") == (0, "", "")
    assert_same_bits(np.load("out.npy"), cells.max(0, keepdims=True))


def test_letters_that_the_input_does_not_have(maxpool):
    cells = write_stack("ZCYX", (4, 2, 6, 8))
    for letters in ("T", "Z,Z"):
        assert "has the axes Z,C,Y,X" in maxpool(f"apply in.tif -k 2 --axes {letters}").error
    np.save("in.npy", cells)
    assert "give --axes their numbers" in maxpool("apply in.npy -k all --axes Z").error
    assert maxpool("apply in.npy -k all --axes 0 -o out.npy") == (0, "", "")
    assert_same_bits(np.load("out.npy"), cells.max(0, keepdims=True))
    assert maxpool("apply in.npy -k allx2x2 --axes 0").status == 1
    assert maxpool("apply in.npy -k allall").status == 2


def test_a_narrow_stack_is_not_taken_for_a_photo(maxpool):
    cells = write_stack("ZYX", (5, 20, 3))
    assert maxpool("apply in.tif -k 2 -o out.npy") == (0, "", "")
    assert_same_bits(np.load("out.npy"), reference.max_pool2d(cells, 2, axes=(1, 2)))
    assert maxpool("explain in.tif -k 2 --plane 4").err == ""
    assert maxpool("explain in.tif -k 2 -o look.png").err == ""


@pytest.mark.parametrize(
    ("axes", "shape", "options", "order"),
    [
        ("YXC", (6, 8, 2), GREY, (2, 0, 1)),
        ("ZYXC", (4, 6, 8, 5), GREY, (0, 3, 1, 2)),
        ("ZYX", (4, 6, 8), {"photometric": "rgb", "planarconfig": "separate"}, (0, 1, 2)),
    ],
)
def test_the_names_of_axes_count_and_not_how_they_are_stored(maxpool, axes, shape, options, order):
    tifffile.imwrite("in.tif", cells := noise(shape), metadata={"axes": axes}, **options)
    assert_same_bits(read(maxpool), cells.transpose(order))


@pytest.mark.parametrize("flavour", ["imagej", "ome"])
def test_an_inverting_table_is_only_for_display(maxpool, flavour):
    mask = np.zeros((5, 5), np.uint8)
    mask[2, 2] = 255
    tifffile.imwrite("in.tif", mask, photometric="miniswhite", **{flavour: True})
    assert maxpool("apply in.tif -k 3 -s 1 -p same -o out.tif") == (0, "", "")
    with tifffile.TiffFile("out.tif") as result:
        assert_same_bits(result.asarray(), np.pad(np.full((3, 3), 255, np.uint8), 1))
        assert (result.pages.first.photometric.name, result.series[0].kind) == ("MINISWHITE", flavour)


@pytest.mark.parametrize(("flavour", "dtype"), [("imagej", "u1"), ("imagej", "u2"), ("imagej", "f4"), ("ome", "u1")])
def test_a_colour_table_is_only_for_display(maxpool, flavour, dtype):
    cells, fields = noise((2, 6, 8), dtype), {"axes": "ZYX", "min": 3.0, "max": 200.0}
    tifffile.imwrite("in.tif", cells, colormap=FIRE, metadata=fields, **{flavour: True})
    assert maxpool("apply in.tif -k 2 -o out.tif") == (0, "", "")
    with tifffile.TiffFile("out.tif") as result:
        assert_same_bits(result.asarray(), reference.max_pool2d(cells, 2))
        assert_same_bits(result.pages.first.colormap, FIRE)
        assert flavour == "ome" or (result.imagej_metadata["min"], result.imagej_metadata["max"]) == (3, 200)


def test_each_channel_keeps_its_table_and_range(maxpool):
    tables = list(noise((2, 3, 256)))
    write_stack("ZCYX", (4, 2, 8, 8), LUTs=tables, Ranges=(0, 9, 5, 200), mode="composite")
    assert maxpool("apply in.tif -k all --axes Z -o out.tif").status == 0
    with tifffile.TiffFile("out.tif") as result:
        fields = result.imagej_metadata
        assert (result.series[0].axes, fields["Ranges"], fields["mode"]) == ("CYX", (0, 9, 5, 200), "composite")
        assert np.array_equal(fields["LUTs"], tables)


def test_ome_channels_keep_their_names_as_text_and_their_colours(maxpool):
    channels = [{"Name": '60" lens', "Color": 16711935}, {"Name": "<b> & 核", "EmissionWavelength": 461}]
    write_stack("CYX", (2, 8, 8), "ome", Channel=channels)
    assert maxpool("apply in.tif -k 2 -o out.tif") == (0, "", "")
    kept = tifffile.xml2dict(tifffile.tiffcomment("out.tif"))["OME"]["Image"]["Pixels"]["Channel"]
    assert all(after.items() >= before.items() for before, after in zip(channels, kept, strict=True))


@pytest.mark.parametrize(
    ("calibration", "stored"),
    [
        ({"cf": 0, "c0": 100, "c1": -0.5}, "0"),
        ({"cf": 0, "c0": -100, "c1": 0.5}, "5"),
        ({"cf": 1, "c0": 0, "c1": -1, "c2": 0.001}, "0"),
        ({"cf": 4, "c0": 2, "c1": -0.1}, "0"),
        ({"cf": 7, "c0": 3, "c1": 2, "c2": 50, "c3": 0}, "0"),
        ({"cf": 21}, "0"),
    ],
)
def test_a_calibration_decides_which_number_is_the_largest(maxpool, calibration, stored):
    tifffile.imwrite("in.tif", np.uint8([[0, 5]]), imagej=True, metadata=calibration)
    assert maxpool("apply in.tif -k 1x2 -o out.tif") == (0, "", "")
    outcome = maxpool("apply out.tif -k 1")
    assert outcome.rows == [[stored]]
    assert "cannot hold the input's spacing or calibration" in outcome.err


def test_a_calibration_that_rises_and_falls_is_refused(maxpool):
    tifffile.imwrite("in.tif", np.uint8([[0, 5]]), imagej=True, metadata={"cf": 1, "c0": 0, "c1": -9, "c2": 1})
    assert "both rises and falls" in maxpool("apply in.tif -k 1x2").error


def test_several_ome_series_are_refused_by_name(maxpool):
    with tifffile.TiffWriter("in.tif", ome=True) as tiff:
        for name in ("left well", "right well"):
            tiff.write(noise((2, 6, 8)), metadata={"axes": "ZYX", "Name": name})
    assert "2 series (left well, right well)" in maxpool("apply in.tif -k 2").error


@pytest.mark.parametrize(
    ("flavour", "old", "new"),
    [
        ("ome", 'SizeZ="2"', 'SizeZ="3"'),
        ("ome", 'SizeZ="2"', 'SizeZ="1"'),
        ("ome", 'PlaneCount="4"/>', 'PlaneCount="4"><UUID FileName="b.tif">urn:uuid:b</UUID></TiffData>'),
        ("ome", "</Pixels>", ""),
        ("imagej", "slices=2", "slices=3"),
        ("shaped", "[2, 2,", "[3, 2,"),
    ],
)
def test_pages_that_are_not_the_described_ones_are_not_taken_for_slices(maxpool, flavour, old, new):
    write_stack("ZCYX", (2, 2, 6, 8), flavour)
    tifffile.tiffcomment("in.tif", tifffile.tiffcomment("in.tif").replace(old, new))
    assert "one file of a set" in maxpool("apply in.tif -k 2x2x2").error


def test_one_plane_of_an_ome_stack_keeps_its_pixel_size(maxpool):
    write_stack("CYX", (2, 6, 8), "ome", PhysicalSizeX=0.5, Channel={"Name": ["DAPI", "GFP"]})
    Image.fromarray(noise((6, 8))).save("plane.tif", description=tifffile.tiffcomment("in.tif"))
    assert maxpool("apply plane.tif -k 2 -o out.tif").status == 0
    assert 'PhysicalSizeX="1.0"' in tifffile.tiffcomment("out.tif")
    assert "DAPI" not in tifffile.tiffcomment("out.tif")


def test_an_ome_stack_with_further_axes_stays_ome(maxpool):
    cells = write_stack("ZEYX", (2, 3, 6, 8), "ome")
    assert maxpool("apply in.tif -k 1x2x2 -o out.tif") == (0, "", "")
    with tifffile.TiffFile("out.tif") as result:
        assert (result.series[0].kind, result.series[0].axes) == ("ome", "ZEYX")
        assert_same_bits(result.asarray(), reference.max_pool2d(cells, 2))
