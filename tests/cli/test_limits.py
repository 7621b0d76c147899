"""Small files that declare, or unpack to, a great deal."""

import io
import os
import shutil
import struct
import subprocess
import sys
import tracemalloc
import zipfile
from pathlib import Path

import numpy as np
import pytest
import rasterio
import tifffile
from PIL import Image

from maxpool._arrays import slabs
from maxpool._cli.formats import npy
from tests.cli.rasters import CRS, metres
from tests.cli.test_images import png

# All are refused in one process, which is given little memory beyond what its imports took, and little time.
CAPPED = """
import resource, sys, time
import PIL.Image, imagecodecs, rasterio, tifffile
from maxpool._cli import main
size = int(open("/proc/self/statm").read().split()[0]) * resource.getpagesize()
resource.setrlimit(resource.RLIMIT_AS, (size + 120 * 10**6, -1))
for name in sys.argv[1:]:
    resource.setrlimit(resource.RLIMIT_CPU, (int(time.process_time()) + 3, -1))
    assert main(["apply", name, "-k", "5000", "-p", "same", "-o", "out.npy"]) == 1
"""


def write_tiff(name, tags, **options):
    tifffile.imwrite(name, np.zeros((16, 16), np.uint8), **{"metadata": None} | options)
    with tifffile.TiffFile(name, mode="r+") as tiff:
        for tag, value in tags.items():
            tiff.pages.first.tags[tag].overwrite(value, dtype=None if isinstance(value, str) else "I")


def write_npz(name, cells, compression):
    with zipfile.ZipFile(name, "w", compression) as archive, archive.open("a.npy", "w") as member:
        np.save(member, cells)


def write_huge_files():
    """Gives what each one's refusal must say."""
    vast = dict.fromkeys(("ImageWidth", "ImageLength"), 10**8)
    write_tiff("strip.tif", vast | {"RowsPerStrip": 10**8}, compression="zlib")
    write_tiff("strips.tif", vast, compression="zlib")
    write_tiff("lzw.tif", dict.fromkeys((*vast, "RowsPerStrip"), 30_000), compression="lzw")
    write_tiff("tile.tif", {"TileWidth": 2**16, "TileLength": 2**16}, compression="zstd", tile=(16, 16))
    write_tiff("map.tif", vast, compression="zlib", tile=(16, 16), extratags=[(33550, "d", 3, (2, 2, 0))])
    write_tiff("empty.tif", vast | {"RowsPerStrip": 10**8, "StripByteCounts": 0}, compression="zlib")
    write_tiff("jpeg.tif", dict.fromkeys((*vast, "RowsPerStrip"), 10**5), compression="jpeg")
    write_tiff("raw.tif", vast | {"RowsPerStrip": 10**8})
    told = dict.fromkeys(os.listdir(), "truncated") | {"jpeg.tif": "4 GiB in a strip"}
    for name, old in (("planes.tif", 'SizeZ="1"'), ("count.tif", 'PlaneCount="1"')):
        write_tiff(name, {}, ome=True, metadata={})
        tifffile.tiffcomment(name, tifffile.tiffcomment(name).replace(old, old.replace("1", "200000000")))
        told[name] = "not those that its description lists"
    write_tiff("imagej.tif", {"ImageDescription": "ImageJ=1\nimages=200000000\nslices=200000000"}, description="x")
    Path("wide.png").write_bytes(png(160_000_000, 8, 6, b""))
    Image.new("RGB", (8, 8)).save(photo := io.BytesIO(), "JPEG")
    Path("photo.jpg").write_bytes(photo.getvalue().replace(b"\x08\0\x08\0\x08", struct.pack(">BHH", 8, 13000, 13000)))
    Path("grid.asc").write_text("ncols 1e9\nnrows 1e9\nxllcorner 0\nyllcorner 0\ncellsize 1\n1")
    return told | {"wide.png": "cannot hold", "photo.jpg": "cannot hold", "grid.asc": "promises"}


@pytest.mark.skipif(sys.platform != "linux", reason="only Linux tells the size of a process's address space")
def test_a_size_that_the_bytes_cannot_supply_is_refused_at_once():
    told = write_huge_files()
    done = subprocess.run([sys.executable, "-c", CAPPED, *told], capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    for line, (name, message) in zip(done.stderr.splitlines(), told.items(), strict=True):
        assert line.startswith(f"maxpool: error: {name}: ")
        assert message in line


def test_a_sparse_raster_s_empty_tiles_are_fine(maxpool, monkeypatch):
    shape = {"width": 4096, "height": 4096, "count": 1, "dtype": "uint8", "nodata": 0}
    with rasterio.open("in.tif", "w", **shape, crs=CRS, transform=metres(1, 1), tiled=True, sparse_ok=True) as raster:
        raster.write(np.uint8([[[7]]]), window=((0, 1), (0, 1)))
    assert maxpool("apply in.tif -k 2048").rows == [["7", "0"], ["0", "0"]]
    monkeypatch.setattr("maxpool._cli.formats.tiff.pages.MOST_CELLS", 4096**2 - 1)
    assert "at most 16,777,215 cells" in maxpool("apply in.tif -k 2048").error


@pytest.mark.parametrize("compression", ["zlib", "lzw", "packbits", "zstd", "lzma", "lerc", "png"])
def test_a_blank_page_packs_as_far_as_it_likes(maxpool, compression):
    tifffile.imwrite("in.tif", np.zeros((3000, 3000), np.uint8), compression=compression, rowsperstrip=3000)
    assert maxpool("apply in.tif -k all").rows == [["0"]]


def test_an_npz_is_unpacked_a_piece_at_a_time(maxpool, monkeypatch):
    monkeypatch.setattr(slabs, "SLAB_CELLS", 2**18)
    write_npz("in.npz", np.zeros((4000, 4000), np.uint8), zipfile.ZIP_BZIP2)
    assert maxpool("apply in.npz -k 8 -o out.npy") == (0, "", "")
    tracemalloc.start()
    maxpool("apply in.npz -k 8 -o out.npy")
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 6 * 10**6
    assert np.load("out.npy").shape == (500, 500)


def test_an_npz_needs_room_and_has_a_limit(maxpool, monkeypatch):
    write_npz("in.npz", np.zeros((40, 40), np.uint8), zipfile.ZIP_BZIP2)
    usage = shutil.disk_usage(".")._replace(free=1000)
    monkeypatch.setattr(shutil, "disk_usage", lambda _: usage)
    assert "1,728 bytes are needed" in maxpool("apply in.npz -k 40").error
    monkeypatch.setattr(npy, "MOST_UNPACKED_BYTES", 1000)
    assert "may unpack to at most" in maxpool("apply in.npz -k 40").error


@pytest.mark.parametrize("compression", [zipfile.ZIP_DEFLATED, zipfile.ZIP_BZIP2, zipfile.ZIP_LZMA])
def test_a_damaged_npz_gets_one_line(maxpool, compression):
    write_npz("in.npz", np.arange(400).reshape(20, 20), compression)
    assert maxpool("apply in.npz -k all").rows == [["399"]]
    content = Path("in.npz").read_bytes()
    for start in (40, 90, 300):
        Path("in.npz").write_bytes(content[:start] + b"\xff" * 20 + content[start + 20 :])
        assert "truncated or damaged" in maxpool("apply in.npz -k 2").error


@pytest.mark.parametrize("side", [32, 528])
def test_tiles_are_no_larger_than_the_result(maxpool, side):
    tifffile.imwrite("in.tif", np.zeros((5, side, side), np.uint16), tile=(16, 16))
    assert maxpool("apply in.tif -k 2 -o out.tif") == (0, "", "")
    assert os.path.getsize("out.tif") < os.path.getsize("in.tif") / 2.5
