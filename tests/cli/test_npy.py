import errno
import io
import math
import os
import pickle
import shutil
import weakref
from pathlib import Path

import numpy as np
import pytest

from maxpool import PoolingError, reference
from maxpool._cli import slabs
from maxpool._cli.formats.npy import NpyFile
from maxpool._core.arguments import parse_request
from tests.support import assert_same_bits, awkward


@pytest.fixture
def _small_slabs(monkeypatch):
    monkeypatch.setattr(slabs, "SLAB_CELLS", 60)
    monkeypatch.setattr(slabs, "SHORTEST_RUN_BYTES", 1)


def npy_bytes(array, **options):
    file = io.BytesIO()
    np.lib.format.write_array(file, array, **options)
    return file.getvalue()


@pytest.mark.usefixtures("_small_slabs")
@pytest.mark.parametrize("order", "CF")
@pytest.mark.parametrize(("shape", "channel_axis"), [((23, 19), None), ((5, 2, 4, 6), None), ((2, 11, 9, 3), -1)])
@pytest.mark.parametrize(
    ("flags", "window"),
    [
        ("-k 2", (2,)),
        ("-k 3x2 -s 2x1 -p 1x0 --ceil-mode", ((3, 2), (2, 1), (1, 0), 1, True)),
        ("-k 3 -s 1 -d 2 -p same", (3, 1, "same", 2)),
        ("-k 2 -s 3 -p 0,1,1,0", (2, 3, ((0, 1), (1, 0)))),
        ("-k 2 -s 1 -d 25 -p 24", (2, 1, 24, 25)),
    ],
)
def test_slabs_give_the_whole_array_s_result(maxpool, order, shape, channel_axis, flags, window):
    array = np.asarray(awkward(shape, np.dtype("float32"), np.random.default_rng(1)), order=order)
    np.save("in.npy", array)
    values, indices = reference.max_pool2d(array, *window, return_indices=True, channel_axis=channel_axis)
    flags += " --channel-axis -1" * bool(channel_axis)
    assert maxpool(f"apply in.npy {flags} -o alone.npy") == (0, "", "")
    assert maxpool(f"apply in.npy {flags} -o values.npy --indices indices.npy") == (0, "", "")
    for name, expected in {"alone.npy": values, "values.npy": values, "indices.npy": indices}.items():
        assert_same_bits(np.load(name), expected)
        assert np.load(name).flags[order]


@pytest.mark.parametrize("fortran_order", [False, True])
@pytest.mark.parametrize("shape", [(100_000, 100_000), (4, 10**9), (10**5, 3, 64, 64), (1, 1, 10**7, 100)])
def test_no_slab_of_a_huge_file_is_large(shape, fortran_order):
    source = NpyFile(io.BytesIO(), shape, np.dtype("float32"), fortran_order)
    pooling = parse_request(2, (3, 2, 1, 1, False), False, None).fit(shape)
    sizes = [math.prod(part.stop - part.start for part in slab) for slab in slabs.plan_slabs(source, pooling)]
    assert sum(sizes) == math.prod(pooling.output_shape)
    assert slabs.SLAB_CELLS / 32 < max(sizes) <= slabs.SLAB_CELLS


@pytest.mark.usefixtures("_small_slabs")
def test_only_a_slab_is_mapped_and_nothing_at_the_rename(maxpool, monkeypatch):
    np.save("in.npy", np.zeros((40, 10), np.float32))
    maps, sizes, mapped_at_rename = [], [], []
    memmap, replace = np.memmap, Path.replace

    class Watched(memmap):
        def __new__(cls, *arguments, **options):
            memory = memmap(*arguments, **options)
            maps.append(weakref.ref(memory.base))
            sizes.append(memory.nbytes)
            return memory

    def watched_replace(draft, target):
        mapped_at_rename.append(sum(each() is not None for each in maps))
        return replace(draft, target)

    monkeypatch.setattr(np, "memmap", Watched)
    monkeypatch.setattr(Path, "replace", watched_replace)
    assert maxpool("apply in.npy -k 2 -o in.npy --indices indices.npy").status == 0
    assert mapped_at_rename == [0, 0]
    assert max(sizes) == 60 * 4


@pytest.mark.parametrize("dtype", ["bool", "int8", "uint64", "float16", ">f8", ">i2"])
def test_the_type_is_kept(maxpool, dtype):
    array = awkward((4, 6), np.dtype(dtype).newbyteorder("="), np.random.default_rng(2))
    array[array != array] = 0
    np.save("in.npy", array.astype(dtype))
    assert maxpool("apply in.npy -k 2 -o OUT.NPY").status == 0
    assert_same_bits(np.load("OUT.NPY"), reference.max_pool2d(array, 2))


@pytest.mark.parametrize("version", [(1, 0), (2, 0), (3, 0)])
def test_every_version_comes_through_standard_input(maxpool, version):
    assert maxpool("apply - -k 2", npy_bytes(np.array([[1, 7], [3, 4]]), version=version)).rows == [["7"]]


def test_an_empty_batch(maxpool):
    np.save("in.npy", np.zeros((0, 4, 6), np.int16))
    assert maxpool("apply in.npy -k 2 -o out.npy").status == 0
    assert_same_bits(np.load("out.npy"), np.zeros((0, 2, 3), np.int16))
    assert maxpool("apply in.npy -k 2").out == "[]\n"


def test_a_second_array_in_the_file_is_told(maxpool):
    outcome = maxpool("apply - -k 1", npy_bytes(np.array([[1]], np.int8)) * 2)
    assert outcome.rows == [["1"]]
    assert "skipped 129 bytes that follow the array" in outcome.err


def test_an_array_that_looks_like_a_photo_names_the_flag(maxpool):
    np.save("in.npy", np.zeros((20, 20, 3), np.uint8))
    [warning] = maxpool("apply in.npy -k 2 -o out.npy").err.splitlines()
    assert warning.startswith("maxpool: warning: ")
    assert "--channel-axis -1" in warning
    assert "--channel-axis -1" in maxpool("apply in.npy -k 5 -o out.npy").err


SQUARE = npy_bytes(np.zeros((4, 4)))


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (npy_bytes(np.array([[None]])), "pickled objects"),
        (pickle.dumps([[1]]), "does not start as a .npy file"),
        (npy_bytes(np.zeros((2, 2), complex)), "complex128"),
        (npy_bytes(np.array([["a"]])), "<U1"),
        (npy_bytes(np.zeros(4)), "at least 2 axes"),
        (npy_bytes(np.zeros(())), "at least 2 axes"),
        (SQUARE[:-1], "truncated: it ends at byte 255, but (4, 4) float64 cells need 256"),
        *((SQUARE[:size], "truncated") for size in (3, 6, 9, 40)),
        (SQUARE.replace(b"(4, 4)", b"(4,-4)"), "damaged"),
        (SQUARE.replace(b"}", b"{"), "damaged"),
        (b"", "it is empty"),
        (b"PK\x03\x04", "zip archive"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_refusals(maxpool, content, message):
    Path("in.npy").write_bytes(content)
    assert message in maxpool("apply in.npy -k 2 -o out.npy").error
    assert os.listdir() == ["in.npy"]


def test_an_input_that_shrinks_meanwhile_is_an_error(maxpool, monkeypatch):
    Path("in.npy").write_bytes(SQUARE)

    def pool_slab(*arguments):
        os.truncate("in.npy", 130)
        slabs.pool_slab(*arguments)

    monkeypatch.setattr("maxpool._cli.apply.pool_slab", pool_slab)
    assert "cut short" in maxpool("apply in.npy -k 2").error


def test_a_disk_without_room_is_refused_before_anything_is_mapped(maxpool, monkeypatch):
    usage = shutil.disk_usage(".")._replace(free=10)
    monkeypatch.setattr(shutil, "disk_usage", lambda _: usage)
    assert "160 bytes are needed, and 10 are free" in maxpool("apply - -k 2 -o out.npy", SQUARE).error
    assert os.listdir() == []


def failing_with(code):
    def allocate(*_):
        raise OSError(code, os.strerror(code))

    return allocate


def test_a_disk_that_fills_meanwhile_is_an_error(maxpool, monkeypatch):
    monkeypatch.setattr(os, "posix_fallocate", failing_with(errno.ENOSPC), raising=False)
    assert f"out.npy: {os.strerror(errno.ENOSPC)}" in maxpool("apply - -k 2 -o out.npy", SQUARE).error
    assert os.listdir() == []


@pytest.mark.parametrize("allocate", [None, failing_with(errno.EOPNOTSUPP)])
def test_room_is_claimed_by_writing_where_the_system_has_no_other_way(maxpool, monkeypatch, allocate):
    monkeypatch.setattr(os, "posix_fallocate", allocate, raising=False)
    sizes = []

    def pool_slab(*_):
        sizes.extend(os.path.getsize(draft) for draft in os.listdir())
        raise PoolingError("stop")

    monkeypatch.setattr("maxpool._cli.apply.pool_slab", pool_slab)
    maxpool("apply - -k 1 -o out.npy", SQUARE)
    assert sizes == [len(SQUARE)]
