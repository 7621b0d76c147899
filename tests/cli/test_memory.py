"""Memory follows the slab, whatever the file's shape. Slabs are made small here, so that the files can be."""

import tracemalloc
from pathlib import Path

import numpy as np
import pytest
import tifffile

from maxpool import explain, max_pool2d, max_pool3d
from maxpool._arrays import slabs
from maxpool._cli.formats import arrays, esri
from maxpool._cli.formats.tiff import writing
from tests.support import assert_same_bits


@pytest.fixture
def frugal(maxpool, monkeypatch):
    """Runs a command line, which must hold little memory and map none."""
    monkeypatch.setattr(slabs, "SLAB_CELLS", 2**14)
    monkeypatch.setattr(slabs, "MOST_CELLS", 2**16)
    monkeypatch.setattr(slabs, "SHORTEST_RUN_BYTES", 2**13)
    monkeypatch.setattr(arrays, "SLAB_CELLS", 2**12)
    monkeypatch.setattr(arrays, "SPARE_BYTES", 2**16)
    monkeypatch.setattr("mmap.mmap", None)

    def run(line, most_bytes=2**21):
        maxpool(line)  # Imports and compiles.
        tracemalloc.start()
        try:
            outcome = maxpool(line)
            assert tracemalloc.get_traced_memory()[1] < most_bytes
        finally:
            tracemalloc.stop()
        return outcome

    return run


@pytest.mark.parametrize(
    ("shape", "order", "flags", "window"),
    [
        ((3, 600_000), "C", "-k 3", (3,)),
        ((600_000, 3), "F", "-k 3", (3,)),
        ((2, 400_000), "C", "-k 1", (1,)),
        ((1000, 1000), "F", "-k 1000", (1000,)),
        ((2, 400_000), "C", "-k 2 -s 1 -d 1x300000", (2, 1, 0, (1, 300_000))),
    ],
)
def test_apply(frugal, shape, order, flags, window):
    array = np.asarray(np.random.default_rng(0).random(shape, np.float32), order=order)
    np.save("in.npy", array)
    assert frugal(f"apply in.npy {flags} -o values.npy --indices indices.npy") == (0, "", "")
    values, indices = max_pool2d(array, *window, return_indices=True)
    assert_same_bits(np.load("values.npy"), values)
    assert_same_bits(np.load("indices.npy"), indices)


@pytest.mark.parametrize(
    ("shape", "options", "flags"),
    [
        ((100, 100, 100), {"imagej": True, "truncate": True, "metadata": {"axes": "ZYX"}}, "-k 2x2x2 -s 1"),
        ((100, 100, 100), {"compression": "zlib"}, "-k 1"),
        ((4000, 250), {"compression": "zlib", "tile": (64, 64)}, "-k 1"),
        ((4000, 250), {"tile": (64, 64), "extratags": [(33550, "d", 3, (2, 2, 0))]}, "-k 1"),
    ],
)
def test_a_tiff(frugal, monkeypatch, shape, options, flags):
    monkeypatch.setattr(writing, "BUFFER_BYTES", 2**16)
    monkeypatch.setattr(writing, "TILE", 64)
    tifffile.imwrite("in.tif", array := np.random.default_rng(0).integers(0, 9, shape).astype("f4"), **options)
    assert frugal(f"apply in.tif {flags} -o out.tif") == (0, "", "")
    assert_same_bits(tifffile.imread("out.tif"), array if flags == "-k 1" else max_pool3d(array, 2, 1))


@pytest.mark.parametrize("line_break", ["\n", " "])
def test_an_esri_grid(frugal, monkeypatch, line_break):
    """Only its last cell shows that it holds floats."""
    monkeypatch.setattr(esri, "BLOCK_CHARACTERS", 2**12)
    array = np.random.default_rng(0).integers(0, 999, (200, 200))
    header = "ncols 200\nnrows 200\nxllcorner 0\nyllcorner 0\ncellsize 1\n"
    Path("in.asc").write_text(header + line_break.join(" ".join(map(str, row)) for row in array) + ".0")
    assert frugal("apply in.asc -k 2 -o out.npy", most_bytes=2**20).status == 0
    assert_same_bits(np.load("out.npy"), max_pool2d(array.astype(float), 2))


@pytest.mark.parametrize("fortran_order", [False, True])
def test_explain_reads_only_its_plane(frugal, fortran_order):
    header = {"descr": "|u1", "fortran_order": fortran_order, "shape": (100, 3, 100_000)}
    with open("in.npy", "wb") as file:
        np.lib.format.write_array_header_1_0(file, header)
        file.seek(100 * 3 * 100_000 - 1, 1)
        file.write(b"\7")
    expected = np.zeros((100, 3, 4), np.uint8)
    expected[-1, -1, -1] = 7
    assert (
        frugal("explain in.npy -k 2 --slice :,:,24999::25000 --plane 99").out == f"{explain(expected, 2, plane=99)}\n"
    )
    assert "--slice 0,:,:8" in frugal("explain in.npy -k 2").error
