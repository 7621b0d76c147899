"""TIFFs that are not on a map: pictures, masks and stacks."""

import os
import zlib
from pathlib import Path

import numpy as np
import pytest
import tifffile
from PIL import ExifTags, Image, ImageOps

from maxpool import explain, reference
from maxpool._cli.formats.tiff import writing
from tests.support import assert_same_bits

GREY = {"photometric": "minisblack"}


def noise(shape, dtype="uint8"):
    rng = np.random.default_rng(5)
    if np.dtype(dtype).kind in "iu":
        return rng.integers(np.iinfo(dtype).min, np.iinfo(dtype).max, shape, dtype)
    return rng.random(shape) < 0.2 if dtype == "bool" else rng.normal(size=shape).astype(dtype)


def read(maxpool, flags=""):
    """What the command takes in.tif to hold."""
    outcome = maxpool(f"apply in.tif -k 1 -o cells.npy {flags}")
    assert outcome.status == 0, outcome.err
    return np.load("cells.npy")


@pytest.mark.parametrize(
    "options",
    [{}, {"byteorder": ">", "bigtiff": True}, {"byteorder": ">", "compression": "lzw", "tile": (16, 16)}],
    ids=["plain", "big", "packed"],
)
@pytest.mark.parametrize(
    "dtype", ["bool", *(f"{kind}{size}" for kind in "iu" for size in (1, 2, 4, 8)), "f2", "f4", "f8"]
)
def test_every_type_is_read_and_written(maxpool, dtype, options):
    tifffile.imwrite("in.tif", cells := noise((18, 22), dtype), **options)
    assert maxpool("apply - -k 2 -o out.tif", Path("in.tif").read_bytes()) == (0, "", "")
    assert_same_bits(tifffile.imread("out.tif"), reference.max_pool2d(cells, 2))


@pytest.mark.parametrize(
    ("compression", "kept"),
    [(None, "NONE"), ("lzw", "LZW"), ("zstd", "ZSTD"), ("packbits", "PACKBITS"), ("jpeg", "ADOBE_DEFLATE")],
)
def test_the_compression_is_kept_unless_it_is_lossy(maxpool, compression, kept):
    tifffile.imwrite("in.tif", noise((40, 48, 3)), compression=compression, rowsperstrip=16)
    assert maxpool("apply in.tif -k 2 -o out.tif") == (0, "", "")
    with tifffile.TiffFile("out.tif") as result:
        assert result.pages.first.compression.name == kept
        assert_same_bits(result.asarray(), reference.max_pool2d(tifffile.imread("in.tif"), 2, channel_axis=-1))


@pytest.mark.usefixtures("_small_slabs")
@pytest.mark.parametrize(
    ("shape", "options"),
    [
        ((5, 18, 20), {}),
        ((5, 18, 20), {"compression": "zlib", "predictor": True, "rowsperstrip": 5}),
        ((5, 18, 20), {"metadata": None, "tile": (16, 16)}),
        ((4, 16, 16), {"volumetric": True, **GREY}),
        ((5, 18, 20), {"volumetric": True, "tile": (2, 16, 16), "compression": "zlib"}),
        ((5, 4, 4), {"imagej": True, "truncate": True, "byteorder": ">", "metadata": {"axes": "TYX"}}),
        ((5, 4, 4), {"truncate": True, **GREY}),
        ((2, 3, 6, 8), {"imagej": True, "metadata": {"axes": "TZYX"}}),
        ((2, 5, 6, 8), {"ome": True, "metadata": {"axes": "CZYX"}}),
        ((2, 6, 8), {"planarconfig": "separate", "byteorder": ">", **GREY}),
        ((2, 6, 6, 8), {"planarconfig": "separate", "compression": "lzw", **GREY}),
    ],
)
def test_stacks_and_bands_lead(maxpool, shape, options):
    tifffile.imwrite("in.tif", cells := noise(shape, "float32"), **options)
    for size, function in (("3 -s 2", reference.max_pool2d), ("2x3x3 -s 2", reference.max_pool3d)):
        expected = function(cells, (2, 3, 3) if "x" in size else 3, 2, ceil_mode=True)
        assert maxpool(f"apply in.tif -k {size} --ceil-mode -o out.tif").status == 0
        assert_same_bits(tifffile.imread("out.tif").squeeze(), expected.squeeze())


@pytest.mark.parametrize("planes", [(6, 8), (2, 6, 8)])
@pytest.mark.parametrize("options", [{}, {"metadata": None}])
def test_pages_saved_one_by_one_are_a_stack(maxpool, planes, options):
    cells = noise((5, *planes))
    for at, part in enumerate(cells):
        tifffile.imwrite("in.tif", part, append=True, compression="zlib" if at % 2 else None, **options)
    assert_same_bits(read(maxpool), cells.reshape(-1, 6, 8) if options else cells)


@pytest.mark.parametrize("planarconfig", ["contig", "separate"])
@pytest.mark.parametrize(
    ("count", "options", "is_last"),
    [
        (2, {"extrasamples": ["unassalpha"], **GREY}, True),
        (3, {"photometric": "rgb"}, True),
        (4, {"photometric": "rgb", "extrasamples": ["unassalpha"]}, True),
        (4, {"photometric": "rgb", "extrasamples": ["assocalpha"]}, True),
        (4, {"photometric": "rgb", "extrasamples": ["unspecified"]}, False),
        (3, GREY, False),
        (6, GREY, False),
    ],
)
def test_colours_come_last_however_they_are_stored(maxpool, planarconfig, count, options, is_last):
    first = noise((count, 6, 8), "uint16")
    last = np.moveaxis(first, 0, -1)
    tifffile.imwrite("in.tif", last if planarconfig == "contig" else first, planarconfig=planarconfig, **options)
    assert maxpool("apply in.tif -k 2 -o in.tif") == (0, "", "")
    assert_same_bits(
        read(maxpool), reference.max_pool2d(last, 2, axes=(0, 1)) if is_last else reference.max_pool2d(first, 2)
    )
    with tifffile.TiffFile("in.tif") as result:
        assert not is_last or [kind.name.lower() for kind in result.pages.first.extrasamples] == options.get(
            "extrasamples", []
        )


def test_a_stack_of_colours_keeps_them_last(maxpool):
    tifffile.imwrite("in.tif", cells := noise((4, 6, 8, 3)), imagej=True, metadata={"axes": "ZYXS"})
    assert maxpool("apply in.tif -k 2x2x2 -o out.tif") == (0, "", "")
    assert_same_bits(tifffile.imread("out.tif"), reference.max_pool3d(cells, 2, channel_axis=-1))


def test_a_mask_saved_by_tifffile_keeps_its_one_true_cell(maxpool):
    tifffile.imwrite("in.tif", np.arange(16).reshape(4, 4) == 5)
    assert maxpool("apply in.tif -k 2") == (0, " True False\nFalse False\n", "")


@pytest.mark.parametrize("bits", [1, 2, 4, 8])
@pytest.mark.parametrize("photometric", ["minisblack", "miniswhite"])
def test_grey_of_few_bits_is_pooled_as_it_is_shown(maxpool, bits, photometric):
    strip, dtype = zlib.compress(noise(6 * bits).tobytes()), bool if bits == 1 else np.uint8
    options = {"photometric": photometric, "compression": "zlib", "metadata": None}
    tifffile.imwrite("in.tif", iter([strip]), shape=(6, 8), dtype=dtype, **options)
    with tifffile.TiffFile("in.tif", mode="r+") as tiff:
        if bits > 1:
            tiff.pages.first.tags["BitsPerSample"].overwrite(bits)
    with Image.open("in.tif") as image:
        assert np.array_equal(read(maxpool), np.asarray(image))
    assert ("inverted" in maxpool("apply in.tif -k 1").err) == (photometric == "miniswhite")


@pytest.mark.parametrize(
    ("mode", "compression"),
    [("1", "group4"), ("P", "tiff_lzw"), ("PA", None), ("YCbCr", "jpeg"), ("YCbCr", "tiff_lzw")],
)
def test_what_pillow_saves_is_pooled_as_it_is_shown(maxpool, mode, compression):
    picture = Image.fromarray(noise((16, 16, 3)))
    (picture.convert("P") if mode == "PA" else picture).convert(mode).save("in.tif", compression=compression)
    with Image.open("in.tif") as image:
        assert np.array_equal(read(maxpool), image.convert({"1": "1", "PA": "RGBA"}.get(mode, "RGB")))


@pytest.mark.usefixtures("_small_slabs")
@pytest.mark.parametrize("orientation", range(2, 9))
def test_every_orientation_is_turned_upright(maxpool, orientation):
    cells = noise((12, 10, 3))
    tifffile.imwrite("in.tif", cells, extratags=[(ExifTags.Base.Orientation, "H", 1, orientation)])
    image = Image.fromarray(cells)
    image.getexif()[ExifTags.Base.Orientation] = orientation
    assert_same_bits(read(maxpool), np.asarray(ImageOps.exif_transpose(image)))


def test_an_imagej_stack_keeps_its_spacing_times_the_stride(maxpool):
    fields = {"axes": "TZCYX", "spacing": 2.5, "unit": "um", "finterval": 0.5, "mode": "composite"}
    tifffile.imwrite("in.tif", noise((2, 4, 2, 6, 8)), imagej=True, resolution=(4, 9), metadata=fields)
    assert maxpool("apply in.tif -k 2x3x2 --axes 1,3,4 -o out.tif") == (0, "", "")
    with tifffile.TiffFile("out.tif") as result:
        assert (result.series[0].axes, result.series[0].shape) == ("TZCYX", (2, 2, 2, 2, 4))
        assert result.imagej_metadata.items() >= {"spacing": 5, "unit": "um", "finterval": 0.5}.items()
        assert result.pages.first.resolution == (2, 3)
    assert "cannot hold the input's spacing" in maxpool("apply in.tif -k 2 -o out.npy").err


def test_an_ome_stack_keeps_its_spacing_times_the_stride(maxpool):
    sizes = {"PhysicalSizeX": 0.5, "PhysicalSizeY": 0.25, "PhysicalSizeZ": 3.0, "PhysicalSizeZUnit": "µm"}
    fields = {"axes": "CZYX", "Channel": {"Name": ["DAPI", "GFP"]}}
    tifffile.imwrite("in.tif", noise((2, 6, 6, 8), "float64"), ome=True, metadata=sizes | fields)
    assert maxpool("apply in.tif -k 3x2x1 -o out.tif") == (0, "", "")
    with tifffile.TiffFile("out.tif") as result:
        pixels = tifffile.xml2dict(result.ome_metadata)["OME"]["Image"]["Pixels"]
    assert pixels.items() >= (sizes | {"PhysicalSizeY": 0.5, "PhysicalSizeZ": 9}).items()
    assert [channel["Name"] for channel in pixels["Channel"]] == ["DAPI", "GFP"]


def test_a_plain_stack_keeps_its_spacing_times_the_stride(maxpool):
    tifffile.imwrite("in.tif", noise((6, 6, 8)), resolution=(300, 300), resolutionunit="inch", metadata={"spacing": 2})
    assert maxpool("apply in.tif -k 3x2x2 -o out.tif") == (0, "", "")
    with tifffile.TiffFile("out.tif") as result:
        assert (result.shaped_metadata[0]["spacing"], result.pages.first.resolution) == (6, (150, 150))


def test_a_large_result_is_a_bigtiff_in_tiles_or_imagej_s_own(maxpool, monkeypatch):
    monkeypatch.setattr(writing, "MOST_CLASSIC_BYTES", 100)
    monkeypatch.setattr(writing, "MOST_UNTILED_CELLS", 100)
    for imagej in (False, True):
        tifffile.imwrite("in.tif", cells := noise((2, 300, 270)), imagej=imagej, compression="zlib")
        assert maxpool("apply in.tif -k 1 -o out.tif") == (0, "", "")
        with tifffile.TiffFile("out.tif") as result:
            assert (result.is_bigtiff, result.pages.first.is_tiled, len(result.pages)) == (
                not imagej,
                not imagej,
                2 - imagej,
            )
            assert_same_bits(result.asarray(), cells)


@pytest.mark.parametrize(
    ("shape", "dtype", "flags"),
    [
        ((6, 8), "float64", ""),
        ((2, 3, 6, 8), "int64", ""),
        ((3, 6, 8), "uint8", ""),
        ((6, 8, 3), "uint16", "--axes 0,1"),
    ],
)
def test_an_array_comes_back_from_a_tiff_as_it_was(maxpool, shape, dtype, flags):
    np.save("in.npy", np.asfortranarray(cells := noise(shape, dtype)))
    assert maxpool(f"apply in.npy -k 1 -o in.tif {flags}") == (0, "", "")
    assert_same_bits(read(maxpool), cells)


def test_a_stack_can_be_explained(maxpool):
    tifffile.imwrite("in.tif", cells := noise((5, 40, 40)), compression="zlib", tile=(16, 16))
    assert maxpool("explain in.tif -k 2 --slice 3,::9,::-7").out == f"{explain(cells[3, ::9, ::-7], 2)}\n"


def test_overviews_are_not_pages(maxpool):
    with tifffile.TiffWriter("in.tif") as tiff:
        tiff.write(np.full((2, 2), 7, np.uint8), metadata=None)
        tiff.write(np.zeros((1, 1), np.uint8), subfiletype=1, metadata=None)
    outcome = maxpool("apply in.tif -k 2")
    assert outcome.rows == [["7"]]
    assert "skipped the previews" in outcome.err


@pytest.mark.parametrize("compression", [None, "tiff_lzw"])
@pytest.mark.parametrize("options", [{}, {"imagej": True}, {"ome": True}])
def test_a_page_that_keeps_its_stack_s_description_is_one_plane(maxpool, options, compression):
    tifffile.imwrite("stack.tif", noise((5, 6, 8)), **options)
    description = tifffile.tiffcomment("stack.tif")
    Image.fromarray(cells := noise((6, 8))).save("in.tif", description=description, compression=compression)
    assert_same_bits(read(maxpool), cells)


@pytest.mark.parametrize("options", [{}, {"metadata": None}])
@pytest.mark.parametrize("other", [noise((8, 8)), noise((16, 16), "uint16")], ids=["size", "type"])
def test_pages_that_differ_are_refused(maxpool, options, other):
    for page in (noise((16, 16)), other):
        tifffile.imwrite("in.tif", page, append=True, **options)
    assert "2 pages differ" in maxpool("apply in.tif -k 2").error


@pytest.mark.parametrize("share", [0.004, 0.1, 0.5, 0.85])
@pytest.mark.parametrize(
    "options",
    [{}, {"compression": "zlib"}, {"metadata": None, "compression": "zlib"}, {"imagej": True}, {"ome": True}]
    + [{"truncate": True, "imagej": imagej} for imagej in (False, True)],
    ids=str,
)
def test_a_truncated_stack_is_never_read_as_a_shorter_one(maxpool, options, share):
    tifffile.imwrite("in.tif", noise((5, 30, 30)), **options)
    os.truncate("in.tif", int(os.path.getsize("in.tif") * share))
    assert "truncated" in maxpool("apply in.tif -k 2 -o out.tif").error
    assert os.listdir() == ["in.tif"]


def test_a_damaged_strip_gets_one_line(maxpool):
    tifffile.imwrite("in.tif", noise((6, 8)), compression="zlib")
    Path("in.tif").write_bytes(Path("in.tif").read_bytes()[:-30] + bytes(30))
    assert "in.tif: the image is truncated or damaged" in maxpool("apply in.tif -k 1").error


@pytest.mark.parametrize(
    ("cells", "options", "message"),
    [(noise((4, 4, 4)), {"photometric": "separated"}, "CMYK"), (np.zeros((4, 4), "c8"), {}, "complex64")],
)
def test_what_has_no_order_is_refused(maxpool, cells, options, message):
    tifffile.imwrite("in.tif", cells, **options)
    assert message in maxpool("apply in.tif -k 2").error


@pytest.mark.parametrize("library", ["tifffile", "imagecodecs"])
def test_without_the_extra_the_error_says_how_to_get_it(maxpool, without, library):
    tifffile.imwrite("in.tif", noise((4, 4)))
    without(library)
    assert "pip install tifffile imagecodecs" in maxpool("apply in.tif -k 2").error
    assert "pip install tifffile imagecodecs" in maxpool("apply - -k 1 -o out.tif", b"1").error


@pytest.mark.parametrize(("dtype", "white"), [("uint16", 65535), ("int16", -1), ("float32", -0.0)])
def test_deep_grey_in_which_zero_is_white_is_pooled_as_it_is_shown(maxpool, dtype, white):
    tifffile.imwrite("in.tif", cells := noise((6, 8), dtype), photometric="miniswhite")
    assert_same_bits(read(maxpool), np.array(white, dtype) - cells)


def test_alpha_is_not_inverted_with_its_grey(maxpool):
    tifffile.imwrite("in.tif", np.uint8([[[5, 9], [6, 8]]]), photometric="miniswhite", extrasamples=["unassalpha"])
    assert read(maxpool).tolist() == [[[250, 9], [249, 8]]]


def test_a_colour_map_of_8_bit_entries(maxpool):
    tifffile.imwrite("in.tif", cells := noise((6, 8)), colormap=(colours := noise((3, 256))).astype(np.uint16))
    assert_same_bits(read(maxpool), colours.T[cells])


def test_missing_cells_are_not_pooled_as_colours(maxpool):
    colours, nodata = np.full((3, 256), 65535, np.uint16), [(42113, "s", 0, "9")]
    tifffile.imwrite("in.tif", np.uint8([[1, 9]]), colormap=colours, extratags=nodata)
    assert "--classes, or use --nodata none" in maxpool("apply in.tif -k 1x2").error
    assert maxpool("apply in.tif -k 1x2 --classes").rows == [["1"]]
    assert maxpool("apply in.tif -k 1x2 --nodata none").out == "[[[255 255 255]]]\n"
