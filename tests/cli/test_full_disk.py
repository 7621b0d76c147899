"""A disk that is short by one byte. Python ignores SIGXFSZ, so a limit on the size of files acts as a full disk."""

import errno
import os
from contextlib import contextmanager
from pathlib import Path

import numpy as np
import pytest

from maxpool._cli.formats.outputs import SUFFIXES
from tests.cli.rasters import write_raster

resource = pytest.importorskip("resource")

TOO_LARGE = os.strerror(errno.EFBIG)


@pytest.fixture(autouse=True)
def _noise(_scratch_folder):
    noise = np.random.default_rng(0).integers(0, 256, (200, 200, 3), np.uint8)
    np.save("colour.npy", noise)
    np.save("grey.npy", noise[..., 0])


@contextmanager
def room_for(size):
    limits = resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (size, limits[1]))
    try:
        yield
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, limits)


def folder():
    return {path.name: path.read_bytes() for path in Path().iterdir()}


def check_one_byte_short(maxpool, line, name):
    before = folder()
    assert maxpool(line).status == 0
    size = os.path.getsize(name)
    for output in folder().keys() - before.keys():
        Path(output).write_text("old")
    before = folder()
    with room_for(size - 1):
        outcome = maxpool(line)
    assert (outcome.status, outcome.error) == (1, f"maxpool: error: {name}: {TOO_LARGE}")
    assert folder() == before


@pytest.mark.parametrize("suffix", SUFFIXES)
def test_values(maxpool, suffix):
    source = "colour.npy --channel-axis -1" if suffix in (".webp", ".ppm") else "grey.npy"
    check_one_byte_short(maxpool, f"apply {source} -k 2 -o out{suffix}", f"out{suffix}")


@pytest.mark.parametrize("suffix", [".npy", ".csv", ".tsv", ".txt", ".png", ".tif", ".pgm"])
def test_indices(maxpool, suffix):
    check_one_byte_short(maxpool, f"apply grey.npy -k 2 -o out.png --indices where{suffix}", f"where{suffix}")


@pytest.mark.parametrize("options", [{}, {"compress": "deflate", "tiled": True}])
@pytest.mark.parametrize("name", ["out.tif", "out.asc"])
def test_a_raster_and_its_side_files(maxpool, options, name):
    write_raster("in.tif", np.load("grey.npy"), mask=np.load("grey.npy") > 99, **options)
    Path(name).write_text("old")
    Path("out.tfw" if name == "out.tif" else "out.asc.aux.xml").write_text("old")
    check_one_byte_short(maxpool, f"apply in.tif -k 2 -o {name}", name)


def test_a_side_file_that_alone_does_not_fit(maxpool):
    write_raster("in.tif", np.load("grey.npy"))
    check_one_byte_short(maxpool, "apply in.tif -k 100 -o out.asc", "out.prj")


@pytest.mark.parametrize("room", [10, 5000])
def test_a_tiff_s_scratch_file(maxpool, room):
    before = folder()
    with room_for(100 + room):
        assert maxpool("apply grey.npy -k 2 -o out.tif") == (1, "", f"maxpool: error: out.tif: {TOO_LARGE}\n")
    assert folder() == before


def test_values_beside_indices_that_fit(maxpool):
    np.save("thirds.npy", np.load("grey.npy") / 3)
    check_one_byte_short(maxpool, "apply thirds.npy -k 2 -o out.txt --indices where.csv", "out.txt")


def test_a_result_that_is_all_header(maxpool):
    np.save("empty.npy", np.zeros((0, 4, 4)))
    check_one_byte_short(maxpool, "apply empty.npy -k 2 -o out.npy", "out.npy")


@pytest.mark.parametrize("suffix", [".svg", ".html", ".txt"])
def test_a_walk(maxpool, suffix):
    check_one_byte_short(maxpool, f"explain -k 2 -o walk{suffix}", f"walk{suffix}")


def test_a_failure_that_shows_only_when_the_file_is_synced(maxpool, monkeypatch):
    def fsync(_):
        raise OSError(errno.ENOSPC, "No room")

    monkeypatch.setattr(os, "fsync", fsync)
    before = folder()
    assert maxpool("apply grey.npy -k 2 -o grey.npy") == (1, "", "maxpool: error: grey.npy: No room\n")
    assert folder() == before


@pytest.mark.parametrize(
    ("line", "unbuffered"),
    [("apply grey.npy -k 2", ""), ("explain -k 2", "1"), ("--help", "1")],
)
def test_standard_output(maxpool, start, monkeypatch, line, unbuffered):
    monkeypatch.setenv("COLUMNS", "80")
    monkeypatch.setenv("PYTHONUNBUFFERED", unbuffered)
    monkeypatch.setenv("PYTHONDONTWRITEBYTECODE", "1")
    size = len(maxpool(line).out.encode())
    with open("printed", "wb") as printed, room_for(size - 1):
        process = start(line, stdout=printed)
    assert process.communicate()[1].decode() == f"maxpool: error: standard output: {TOO_LARGE}\n"
    assert process.returncode == 1


def test_a_closed_standard_output_fails_only_a_command_that_prints(maxpool, monkeypatch):
    monkeypatch.setattr("sys.stdout", None)
    assert maxpool("apply grey.npy -k 2 -o out.npy") == (0, "", "")
    assert maxpool("apply grey.npy -k 2") == (1, "", f"maxpool: error: standard output: {os.strerror(errno.EBADF)}\n")
