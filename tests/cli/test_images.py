import os
import struct
import zlib
from pathlib import Path

import numpy as np
import pytest
from PIL import ExifTags, Image, ImageCms

from maxpool import reference
from tests.support import assert_same_bits


def picture(dtype, *channels):
    rng = np.random.default_rng(3)
    if np.dtype(dtype).kind in "iu":
        return rng.integers(np.iinfo(dtype).min, np.iinfo(dtype).max, (6, 8, *channels), dtype)
    return rng.random((6, 8)) < 0.2 if dtype == "bool" else rng.normal(size=(6, 8, *channels)).astype(dtype)


def pooled(cells):
    return reference.max_pool2d(cells, 2, channel_axis=-1 if cells.ndim == 3 else None)


def load(name):
    with Image.open(name) as image:
        return np.array(image)


def png(width, bits, colour_type, row, *chunks, height=1, interlace=0):
    """A PNG of one row, of a kind that Pillow does not write."""

    def chunk(content):
        return struct.pack(">I", len(content) - 4) + content + struct.pack(">I", zlib.crc32(content))

    header = b"IHDR" + struct.pack(">IIBBBBB", width, height, bits, colour_type, 0, 0, interlace)
    return b"\x89PNG\r\n\x1a\n" + b"".join(map(chunk, (header, *chunks, b"IDAT" + zlib.compress(b"\0" + row), b"IEND")))


@pytest.mark.parametrize(
    ("suffix", "dtype", "channels"),
    [
        *((suffix, "uint8", channels) for suffix in ("png", "TIF") for channels in ((), (2,), (3,), (4,))),
        *(("png", dtype, ()) for dtype in ("uint16", "bool")),
        *(("tiff", dtype, ()) for dtype in ("uint16", "int32", "float32")),
        ("bmp", "uint8", (3,)),
        ("ppm", "uint8", (3,)),
        ("webp", "uint8", (4,)),
    ],
)
def test_the_depth_and_channels_are_kept(maxpool, suffix, dtype, channels):
    cells = picture(dtype, *channels)
    Image.fromarray(cells).save(f"in.{suffix}", lossless=True, exact=True)
    assert maxpool(f"apply in.{suffix} -k 2 -o out.{suffix}") == (0, "", "")
    result = load(f"out.{suffix}")
    assert_same_bits(result != 0 if dtype == "bool" else result, pooled(cells))


def test_16_bit_pgm(maxpool):
    cells = picture("uint16")
    assert maxpool("apply - -k 2 -o out.pgm", b"P5\n8 6\n65535\n" + cells.astype(">u2").tobytes()) == (0, "", "")
    assert Path("out.pgm").read_bytes().endswith(pooled(cells).astype(">u2").tobytes())


@pytest.mark.parametrize(("options", "colour"), [({}, [200, 9, 30]), ({"transparency": 1}, [200, 9, 30, 255])])
def test_a_palette_is_pooled_as_colours(maxpool, options, colour):
    image = Image.fromarray(np.array([[0, 1]], np.uint8))
    image.putpalette([200, 0, 30, 1, 9, 2])
    image.save("in.png", **options)
    assert "palette" in maxpool("apply in.png -k 1x2 -o out.png").err
    assert load("out.png").tolist() == [[colour]]


@pytest.mark.parametrize("suffix", ["png", "gif", "bmp", "tif"])
@pytest.mark.parametrize("output", ["png", "bmp", "tif"])
def test_classes_are_pooled_as_numbers_and_keep_their_palette(maxpool, suffix, output):
    image = Image.fromarray(np.array([[1, 2], [0, 0]], np.uint8))
    image.putpalette(palette := [0, 0, 250, 200, 0, 0, 0, 100, 0])
    image.save(f"in.{suffix}")
    assert maxpool(f"apply in.{suffix} -k 2 --classes -o out.{output}") == (0, "", "")
    with Image.open(f"out.{output}") as result:
        assert (result.mode, result.getpixel((0, 0)), result.getpalette()[:9]) == ("P", 2, palette)
    assert "cannot hold the palette" in maxpool(f"apply in.{suffix} -k 2 --classes -o out.pgm").err


def test_a_transparent_class_stays_transparent(maxpool):
    image = Image.fromarray(np.array([[0, 1, 1, 2]], np.uint8))
    image.putpalette([0, 0, 250, 200, 0, 0, 0, 100, 0])
    image.save("in.png", transparency=1)
    assert maxpool("apply in.png -k 1x2 --classes -o out.png") == (0, "", "")
    with Image.open("out.png") as result:
        assert np.array(result.convert("RGBA")).tolist() == [[[200, 0, 0, 0], [0, 100, 0, 255]]]


@pytest.mark.parametrize(("bits", "row", "other"), [(4, b"\x12", 34), (2, b"\x60", 170)])
def test_a_transparent_grey_of_few_bits(maxpool, bits, row, other):
    assert "stretched" in maxpool("apply - -k 1 -o out.npy", png(2, bits, 0, row, b"tRNS\0\1")).err
    assert np.load("out.npy").tolist() == [[[other // 2, 0], [other, 255]]]


@pytest.mark.parametrize(
    ("content", "row"),
    [
        (b"P1\n4 2\n1 1 0 1\n1 1 1 1\n", ["False", "True"]),
        (b"P2\n4 2\n255\n1 5 2 8\n3 4 9 0\n", ["5", "9"]),
        (b"P2\n4 2\n15\n1 5 2 8\n3 4 9 0\n", ["85", "153"]),
        (b"P5 4 2 255 15283490", ["53", "57"]),
        (b"P5\r\n4 2\r\n255\n15283490", ["53", "57"]),
        (b"P5\n#" + b"x" * 1100 + b"\n4 2\n255\n15283490", ["53", "57"]),
    ],
    ids=["P1", "P2", "P2 to 15", "one line", "CRLF", "long comment"],
)
def test_netpbm_headers_through_a_pipe(maxpool, content, row):
    assert maxpool("apply - -k 2", content).rows == [row]


@pytest.mark.parametrize("name", ["-", "t.csv", "t.png", "t.npy"])
def test_a_table_is_a_table_whatever_its_name(maxpool, name):
    Path(name).write_bytes(table := b"a,b\n1,7\n3,4\n")
    assert maxpool(f"apply {name} -k 2", table).rows == [["7"]]


@pytest.mark.parametrize("heading", ["BMI,age of the patient", "P1,P2", "P2 P3", "GIF89a,b"])
def test_a_heading_may_start_as_an_image_does(maxpool, heading):
    assert maxpool("apply - -k 2", f"{heading}\n1,7\n3,4.5\n".encode()).rows == [["7.0"]]


def test_colours_are_pooled_only_if_their_axis_is_named(maxpool):
    Image.fromarray(cells := picture("uint8", 3)).save("in.png")
    assert "--axes 0,1,2" in maxpool("apply in.png -k 2x2x3").error
    assert maxpool("apply in.png -k 2x2x3 --axes 0,1,2 -o out.png").status == 0
    assert_same_bits(load("out.png"), pooled(cells).max(2))


def test_a_transparent_colour_becomes_alpha(maxpool):
    Image.fromarray(np.array([[5, 5, 5, 1]], np.uint8)).save("in.png", transparency=5)
    assert "alpha channel" in maxpool("apply in.png -k 1x2 -o out.png").err
    assert load("out.png").tolist() == [[[5, 0], [5, 255]]]


@pytest.mark.parametrize("suffix", ["png", "tif", "jpg"])
@pytest.mark.parametrize("channels", [(), (3,)])
def test_exif_rotation_is_applied_once(maxpool, suffix, channels):
    image, exif = Image.fromarray(picture("uint8", *channels)), Image.Exif()
    exif[ExifTags.Base.Orientation] = 6
    image.save(f"plain.{suffix}")
    image.save(f"in.{suffix}", exif=exif)
    assert "turned upright" in maxpool(f"apply in.{suffix} -k 2 -o out.png").err
    assert_same_bits(load("out.png"), pooled(np.rot90(load(f"plain.{suffix}"), -1)))


def test_the_colour_profile_is_carried_over(maxpool):
    profile = ImageCms.ImageCmsProfile(ImageCms.createProfile("sRGB")).tobytes()
    Image.fromarray(picture("uint8", 3)).save("in.jpg", icc_profile=profile)
    assert "JPEG keeps the values only roughly" in maxpool("apply in.jpg -k 2 -o out.jpg").err
    with Image.open("out.jpg") as image:
        assert (image.size, image.info["icc_profile"]) == ((4, 3), profile)


@pytest.mark.parametrize("suffix", ["gif", "png"])
def test_further_pages_are_refused(maxpool, suffix):
    Image.new("L", (4, 4)).save(f"in.{suffix}", save_all=True, append_images=[Image.new("L", (4, 4), 9)])
    assert "2 pages or frames" in maxpool(f"apply in.{suffix} -k 2").error


@pytest.mark.parametrize(
    ("content", "message"),
    [
        *((png(1, 16, kind, bytes(2 * bands)), "16-bit colour") for kind, bands in ((2, 3), (4, 2), (6, 4))),
        (b"P6\n# deep\n1 1\n65535\n" + bytes(6), "16-bit colour"),
        (b"P5\n13200 13200\n255\n", "at most 170,000,000 pixels"),
        (b"P5\n99999 99999\n255\n", "at most 170,000,000 pixels"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_what_would_lose_data_is_refused(maxpool, content, message):
    assert message in maxpool("apply - -k 1 -o out.npy", content).error


def test_cmyk_is_not_taken_for_rgba(maxpool):
    Image.new("CMYK", (4, 4)).save("in.jpg")
    assert "CMYK" in maxpool("apply in.jpg -k 2 -o out.png").error


@pytest.mark.parametrize("suffix", ["png", "jpg", "tif", "bmp", "gif", "webp", "ppm"])
@pytest.mark.parametrize("share", [0.02, 0.3, 0.7])
def test_a_truncated_image(maxpool, suffix, share):
    path = Path(f"in.{suffix}")
    Image.fromarray(np.tile(picture("uint8", 3), (4, 4, 1))).save(path)
    os.truncate(path, int(path.stat().st_size * share))
    assert "truncated" in maxpool(f"apply {path} -k 2").error


@pytest.mark.parametrize(
    ("cells", "name", "message"),
    [
        ([[-1]], "out.png", "PNG cannot hold this int64 result, which runs from -1 to -1"),
        ([[65536]], "out.png", "cannot hold"),
        ([[0.5]], "out.png", "cannot hold"),
        ([[-0.0]], "out.png", "cannot hold"),
        ([[np.nan]], "out.png", "cannot hold"),
        (np.array([[-1]], np.int8), "out.png", "cannot hold"),
        ([[256]], "out.jpg", "cannot hold"),
        (np.full((1, 1, 3), 256), "out.png", "cannot hold"),
        (np.zeros((1, 1, 4), np.uint8), "out.jpg", "JPEG cannot hold 4 channels"),
        (np.zeros((1, 1, 5), np.uint8), "out.png", "the result is 1x1x5; save to .tif or .npy"),
        (np.zeros((2, 1, 1, 3), np.uint8), "out.png", "an image holds one plane"),
        (np.zeros((1, 70000), np.uint8), "out.jpg", "65500 pixels a side"),
        (np.zeros((1, 1, 3), np.uint8), "out.csv", "a table holds one plane"),
    ],
)
def test_a_result_that_the_format_cannot_hold_is_refused(maxpool, cells, name, message):
    np.save("in.npy", cells)
    assert message in maxpool(f"apply in.npy -k 1 -o {name}" + " --channel-axis -1" * (np.ndim(cells) > 2)).error
    assert os.listdir() == ["in.npy"]


@pytest.mark.parametrize(
    ("cell", "name", "dtype"),
    [
        ("255", "out.png", "uint8"),
        ("256", "out.png", "uint16"),
        ("-1", "out.tif", "int32"),
        (".5", "out.tif", "float32"),
    ],
)
def test_a_table_becomes_an_image_that_holds_its_values(maxpool, cell, name, dtype):
    assert f"stored as {dtype}" in maxpool(f"apply - -k 1 -o {name}", cell.encode()).err
    assert_same_bits(load(name), np.array([[float(cell)]], dtype))


def test_colours_first_become_an_image_once_their_axis_is_named(maxpool):
    cells = picture("uint8", 3)
    np.save("in.npy", cells.transpose(2, 0, 1)[None])
    assert "--channel-axis" in maxpool("apply in.npy -k 2 -o out.png").error
    assert maxpool("apply in.npy -k 2 -o out.png --channel-axis 1").status == 0
    assert_same_bits(load("out.png"), pooled(cells))


def test_an_image_knows_its_channel_axis(maxpool):
    Image.new("L", (2, 2), 7).save("in.png")
    assert maxpool("apply in.png -k 2 --channel-axis -1").rows == [["7"]]
    assert "channels last" in maxpool("apply in.png -k 2 --channel-axis 0").error


def test_without_pillow_the_error_says_how_to_get_it(maxpool, without):
    Image.new("L", (2, 2)).save("in.png")
    without("PIL")
    assert "pip install pillow" in maxpool("apply in.png -k 2").error
    assert "pip install pillow" in maxpool("apply - -k 2", Path("in.png").read_bytes()).error
    assert "pip install pillow" in maxpool("apply - -k 2", b"P2\n2 2\n9\n1 2\n3 4\n").error
    assert maxpool("apply - -k 2", b"1 2\n3 4\n").rows == [["4"]]


def test_a_transparent_16_bit_grey(maxpool):
    assert maxpool("apply - -k 1 -o out.npy", png(2, 16, 0, b"\1\0\2\0", b"tRNS\2\0")).status == 0
    assert np.load("out.npy").tolist() == [[[256, 65535], [512, 0]]]


@pytest.mark.parametrize("interlace", [0, 1])
@pytest.mark.parametrize(
    ("bits", "colour_type", "row"), [(1, 0, b"\0"), (16, 0, b"\7\7"), (8, 3, b"\0"), (8, 6, b"RGBA")]
)
def test_a_png_with_too_few_rows(maxpool, bits, colour_type, row, interlace):
    whole, short = (
        png(1, bits, colour_type, row, *[b"PLTE123"] * (colour_type == 3), height=height, interlace=interlace)
        for height in (1, 2)
    )
    assert maxpool("apply - -k 1", whole).status == 0
    assert "ends before its last row" in maxpool("apply - -k 1", short).error


@pytest.mark.parametrize("channels", [(), (3,)])
def test_a_jpeg_with_too_few_rows(maxpool, channels):
    Image.fromarray(np.full((16, 24, *channels), 128, np.uint8)).save("grey.jpg")
    assert maxpool("apply grey.jpg -k all -o out.npy") == (0, "", "")
    short = Path("grey.jpg").read_bytes().replace(struct.pack(">BHH", 8, 16, 24), struct.pack(">BHH", 8, 48, 24))
    assert "ends before its last row" in maxpool("apply - -k 1", short).error
