import os
import struct
import sys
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


def tiff(cells, order="<", compressed=False, extra_samples=None):
    """A TIFF of a kind that Pillow does not write."""
    data = cells.astype(cells.dtype.newbyteorder(order)).tobytes()
    data = zlib.compress(data) if compressed else data
    bands = cells.shape[2] if cells.ndim == 3 else 1
    tags = {256: cells.shape[1], 257: cells.shape[0], 258: 8 * cells.itemsize, 259: 8 if compressed else 1}
    tags |= {262: 2 if bands > 1 else 1, 273: 8, 277: bands, 278: cells.shape[0], 279: len(data)}
    tags |= ({} if extra_samples is None else {338: extra_samples}) | {339: " uif".index(cells.dtype.kind)}
    head = (b"II" if order == "<" else b"MM") + struct.pack(f"{order}HI", 42, 8 + len(data))
    entries = b"".join(struct.pack(f"{order}HHIH2x", tag, 3, 1, value) for tag, value in tags.items())
    return head + data + struct.pack(f"{order}H", len(tags)) + entries + bytes(4)


def deep_png(colour_type, bands):
    def chunk(content):
        return struct.pack(">I", len(content) - 4) + content + struct.pack(">I", zlib.crc32(content))

    header = b"IHDR" + struct.pack(">IIBBBBB", 2, 2, 16, colour_type, 0, 0, 0)
    rows = b"IDAT" + zlib.compress(bytes(2 * (1 + 4 * bands)))
    return b"\x89PNG\r\n\x1a\n" + chunk(header) + chunk(rows) + chunk(b"IEND")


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


@pytest.mark.parametrize("compressed", [False, True])
@pytest.mark.parametrize("order", "<>")
@pytest.mark.parametrize("dtype", ["int8", "int16", "uint16", "int32", "float32"])
def test_a_raster_keeps_its_type_in_either_byte_order(maxpool, dtype, order, compressed):
    cells = picture(dtype)
    assert maxpool("apply - -k 2 -o out.tif", tiff(cells, order, compressed)) == (0, "", "")
    assert maxpool("apply out.tif -k 1 -o out.npy") == (0, "", "")
    assert_same_bits(np.load("out.npy"), pooled(cells))


def test_unsigned_32_bit_cells_do_not_turn_negative(maxpool):
    cells = picture("uint32")
    assert maxpool("apply - -k 2 -o out.npy", tiff(cells)).status == 0
    assert_same_bits(np.load("out.npy"), pooled(cells))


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


def test_georeferencing_is_told(maxpool):
    image = Image.fromarray(picture("float32"))
    image.save("tags.tif", tiffinfo={33550: (30.0, 30.0, 0.0)})
    image.save("beside.tif")
    Path("beside.tfw").touch()
    for name in ("tags.tif", "beside.tif"):
        outcome = maxpool(f"apply {name} -k 2 -o out.tif")
        assert outcome.status == 0
        assert "georeferencing" in outcome.err


@pytest.mark.parametrize("suffix", ["tif", "gif", "png"])
def test_further_pages_are_refused(maxpool, suffix):
    Image.new("L", (4, 4)).save(f"in.{suffix}", save_all=True, append_images=[Image.new("L", (4, 4), 9)])
    assert "2 pages or frames" in maxpool(f"apply in.{suffix} -k 2").error


def test_overviews_are_not_pages(maxpool):
    overview = Image.new("L", (1, 1))
    overview.encoderinfo = {"tiffinfo": {ExifTags.Base.NewSubfileType: 1}}
    Image.new("L", (2, 2), 7).save("in.tif", save_all=True, append_images=[overview])
    outcome = maxpool("apply in.tif -k 2")
    assert outcome.rows == [["7"]]
    assert "skipped the previews" in outcome.err


@pytest.mark.parametrize(
    ("content", "message"),
    [
        *((deep_png(*kind), "16-bit colour") for kind in ((2, 3), (4, 2), (6, 4))),
        (tiff(picture("uint16", 3)), "16-bit colour"),
        (b"P6\n# deep\n1 1\n65535\n" + bytes(6), "16-bit colour"),
        (tiff(picture("uint8", 4), extra_samples=0), "4 bands, and Pillow would keep 3"),
        (tiff(picture("uint8", 4), extra_samples=1), "multiplied by alpha"),
        (tiff(picture("float64")), "such as float64"),
        (b"P5\n13200 13200\n255\n", "at most 170,000,000 pixels"),
        (b"P5\n99999 99999\n255\n", "at most 170,000,000 pixels"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_what_would_lose_data_is_refused(maxpool, content, message):
    assert message in maxpool("apply - -k 1 -o out.npy", content).error


def test_a_damaged_tiff_gets_one_line(maxpool):
    content = bytearray(tiff(picture("uint8"), compressed=True))
    content[8:12] = bytes(4)
    assert "damaged" in maxpool("apply - -k 1", content).error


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
        ([[0.1]], "out.tif", "cannot hold"),
        ([[2**40 + 1]], "out.tif", "cannot hold"),
        (np.full((1, 1, 3), 256), "out.png", "cannot hold"),
        (np.zeros((1, 1, 4), np.uint8), "out.jpg", "JPEG cannot hold 4 channels"),
        (np.zeros((1, 1, 5), np.uint8), "out.png", "PNG cannot hold 5 channels"),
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


def test_without_pillow_the_error_says_how_to_get_it(maxpool, monkeypatch):
    Image.new("L", (2, 2)).save("in.png")
    for name in [name for name in sys.modules if name.startswith("maxpool._cli.formats.images")]:
        monkeypatch.delitem(sys.modules, name)
    monkeypatch.setitem(sys.modules, "PIL", None)
    assert "pip install pillow" in maxpool("apply in.png -k 2").error
