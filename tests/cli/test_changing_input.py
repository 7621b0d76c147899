"""An input that is saved again while the command reads it."""

import os
from pathlib import Path

import numpy as np
import pytest
import tifffile
from PIL import Image

from maxpool._arrays import slabs
from maxpool._cli import apply, explain
from maxpool._cli.formats import inputs
from maxpool._cli.formats.tiff import reading as tiff_reading

NOISE = np.random.default_rng(0).integers(0, 256, (200, 200), np.uint8)
MESSAGE = "it was cut short or rewritten while it was being read; wait until it is written"


def shrink(name):
    os.truncate(name, 200)


def rewrite(name):
    Path(name).write_bytes(Path(name).read_bytes()[:-1] + b"7")


@pytest.fixture(params=[shrink, rewrite])
def change_before(request, monkeypatch):
    """Has the file change just before a function is called."""

    def arrange(name, owner, function):
        os.utime(name, (0, 0))  # The clock may not have ticked by the time of the change.
        original = getattr(owner, function)

        def changed(*arguments):
            request.param(name)
            return original(*arguments)

        monkeypatch.setattr(owner, function, changed)

    return arrange


def check_refused(maxpool, line, name):
    assert maxpool(line) == (1, "", f"maxpool: error: {name}: {MESSAGE}\n")
    assert os.listdir() == [name]


@pytest.mark.parametrize(("module", "function"), [(inputs, "read_npy"), (apply, "pool_slab"), (slabs, "pool_part")])
def test_a_npy_file(maxpool, monkeypatch, change_before, module, function):
    monkeypatch.setattr(slabs, "SLAB_CELLS", 1)
    monkeypatch.setattr(slabs, "SHORTEST_RUN_BYTES", NOISE.size // 2)
    np.save("in.npy", NOISE)
    change_before("in.npy", module, function)
    check_refused(maxpool, "apply in.npy -k 2 -o out.npy", "in.npy")


def test_a_npy_file_that_is_being_explained(maxpool, change_before):
    np.save("in.npy", NOISE)
    change_before("in.npy", explain, "take_plane")
    check_refused(maxpool, "explain in.npy -k 2 --slice=-4:,-4: -o walk.svg", "in.npy")


@pytest.mark.parametrize("name", ["in.png", "in.jpg", "in.bmp", "in.gif", "in.webp", "in.pgm"])
def test_an_image(maxpool, change_before, name):
    Image.fromarray(NOISE).save(name)
    change_before(name, Image.Image, "getexif")
    check_refused(maxpool, f"apply {name} -k 2 -o out.npy", name)


@pytest.mark.parametrize("options", [{}, {"compression": "lzw"}, {"extratags": [(33550, "d", 3, (2, 2, 0))]}])
@pytest.mark.parametrize(("module", "function"), [(tiff_reading, "find_stack"), (apply, "pool_slab")])
def test_a_tiff(maxpool, change_before, options, module, function):
    tifffile.imwrite("in.tif", NOISE, **options)
    change_before("in.tif", module, function)
    check_refused(maxpool, "apply in.tif -k 2 -o out.tif", "in.tif")


def test_a_table(maxpool, change_before):
    np.savetxt("in.csv", NOISE[:20, :20], "%d", ",")
    change_before("in.csv", inputs, "read_table")
    check_refused(maxpool, "apply in.csv -k 2 -o out.npy", "in.csv")


@pytest.mark.skipif(os.name != "posix", reason="Windows replaces no file that is open")
def test_an_input_that_is_replaced_whole_is_read_as_it_was(maxpool, monkeypatch):
    np.save("in.npy", [[1, 2]])
    np.save("new.npy", [[3, 4]])
    monkeypatch.setattr(apply, "check_default_axes", lambda *_: os.replace("new.npy", "in.npy"))
    assert maxpool("apply in.npy -k 1x2").rows == [["2"]]
