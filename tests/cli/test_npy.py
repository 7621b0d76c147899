import io
import math
import os
import pickle
import shutil
from pathlib import Path

import numpy as np
import pytest

from maxpool import reference
from maxpool._arrays import slabs
from maxpool._cli.formats import arrays
from maxpool._core.arguments import parse_request
from tests.support import assert_same_bits, awkward


def npy_bytes(array, **options):
    file = io.BytesIO()
    np.lib.format.write_array(file, array, **options)
    return file.getvalue()


def npz_bytes(save=np.savez, **arrays):
    file = io.BytesIO()
    save(file, **arrays)
    return file.getvalue()


@pytest.mark.usefixtures("_small_slabs")
@pytest.mark.parametrize(
    ("order", "shape", "channel_axis"), [("C", (23, 19), None), ("F", (5, 2, 4, 6), None), ("C", (2, 11, 9, 3), -1)]
)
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


@pytest.mark.parametrize("order", "CF")
def test_a_window_pooled_in_pieces_keeps_the_order_of_ties(maxpool, monkeypatch, order):
    monkeypatch.setattr(slabs, "SLAB_CELLS", 1)
    monkeypatch.setattr(slabs, "MOST_CELLS", 1)
    rng, shape, dtype = np.random.default_rng(3), (7, 8), np.dtype("float32")
    planes = [awkward(shape, dtype, rng), rng.choice([0.0, -0.0], shape), rng.random(shape), np.full(shape, -np.inf)]
    for plane in planes:
        np.save("in.npy", array := np.asarray(plane, dtype, order))
        values, indices = reference.max_pool2d(array, 3, 2, 1, return_indices=True)
        assert maxpool("apply in.npy -k 3 -s 2 -p 1 -o alone.npy") == (0, "", "")
        assert maxpool("apply in.npy -k 3 -s 2 -p 1 -o values.npy --indices indices.npy") == (0, "", "")
        for name, expected in {"alone.npy": values, "values.npy": values, "indices.npy": indices}.items():
            assert_same_bits(np.load(name), expected)


@pytest.mark.parametrize("fortran_order", [False, True])
@pytest.mark.parametrize("shape", [(100_000, 100_000), (4, 10**9), (10**5, 3, 64, 64), (1, 1, 10**7, 100)])
def test_no_slab_of_a_huge_file_is_large(shape, fortran_order):
    with open("in.npy", "wb") as file:
        source = arrays.RawArray(file, shape, np.dtype("float32"), fortran_order)
    request = parse_request(2, (3, 2, 1, 1, False), False, None)
    sizes = [math.prod(part.stop - part.start for part in slab.box) for slab in slabs.plan_slabs(source, request)]
    assert sum(sizes) == math.prod(request.fit(shape).output_shape)
    assert slabs.SLAB_CELLS / 32 < max(sizes) <= slabs.SLAB_CELLS


@pytest.mark.parametrize("stride", [1, 30_000])
def test_the_pieces_of_a_huge_window_are_no_smaller_than_need_be(stride):
    source = np.broadcast_to(np.float32(0), (30_000, 30_000))
    [slab] = slabs.plan_slabs(source, parse_request(2, (30_000, stride, 0, 1, False), False, None))
    assert slabs.MOST_CELLS / 2 < math.prod(slab.kernel_size) <= slabs.MOST_CELLS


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


@pytest.mark.parametrize("save", [np.savez, np.savez_compressed])
def test_an_npz_of_one_array_is_that_array(maxpool, save):
    assert maxpool("apply - -k 2", npz_bytes(save, heights=[[1, 5, 2, 8], [3, 4, 9, 0]])) == (0, "5 9\n", "")


@pytest.mark.usefixtures("_small_slabs")
@pytest.mark.parametrize(
    ("shape", "flags", "function", "window", "options"),
    [
        ((200,), "-k 3", "max_pool1d", (3,), {}),
        ((200,), "-k 3 -s 1 -p 2,0 --min", "min_pool1d", (3, 1, ((2, 0),)), {}),
        ((5, 6, 7), "-k 2x2x2", "max_pool3d", (2,), {}),
        ((5, 6, 7), "-k 2 -s 1x2x3 -p 0,1,1,0,1,1", "max_pool3d", (2, (1, 2, 3), ((0, 1), (1, 0), (1, 1))), {}),
        ((5, 6, 7, 2), "-k 2x3x2 --channel-axis -1 --min", "min_pool3d", ((2, 3, 2),), {"channel_axis": -1}),
        ((20, 6), "-k 3 --axes 0", "max_pool1d", (3,), {"axes": 0}),
        ((5, 6, 7), "-k 2x3 --axes -1,-3", "max_pool2d", ((2, 3),), {"axes": (-1, -3)}),
        ((5, 6, 7), "-k 2 --axes 2,0,1 --nodata nan", "max_pool3d", (2,), {"axes": (2, 0, 1), "nodata": np.nan}),
        ((12, 14), "-k 2 --nodata -inf --min", "min_pool2d", (2,), {"nodata": -np.inf}),
        ((12, 14), "-k 2 --nodata 0", "max_pool2d", (2,), {"nodata": 0}),
    ],
)
def test_the_flags_are_the_functions_arguments(maxpool, shape, flags, function, window, options):
    np.save("in.npy", array := awkward(shape, np.dtype("float32"), np.random.default_rng(4)))
    values, indices = getattr(reference, function)(array, *window, return_indices=True, **options)
    assert maxpool(f"apply in.npy {flags} -o values.npy --indices indices.npy") == (0, "", "")
    assert_same_bits(np.load("values.npy"), values)
    assert_same_bits(np.load("indices.npy"), indices)


@pytest.mark.parametrize(
    ("dtype", "cell", "flag"),
    [("float32", -3.4028235e38, "-3.4028235e38"), ("uint8", 255, "255.0"), ("uint64", 2**64 - 1, str(2**64 - 1))],
)
def test_a_nodata_value_as_people_type_it(maxpool, dtype, cell, flag):
    np.save("in.npy", np.array([[cell, 3, cell, cell]], dtype))
    for direction in ("", "--min"):
        assert maxpool(f"apply in.npy -k 1x2 --nodata {flag} {direction} -o out.npy") == (0, "", "")
        assert_same_bits(np.load("out.npy"), np.array([[3, cell]], dtype))


def test_a_signal_is_printed_as_a_list_and_saved_as_a_column(maxpool):
    np.save("in.npy", [1, 5, 2, 8])
    assert maxpool("apply in.npy -k 2 --indices where.csv").out == "[5 8]\n"
    assert Path("where.csv").read_text() == "1\n3\n"
    for name in ("out.png", "out.tif"):
        assert ".npy" in maxpool(f"apply in.npy -k 2 -o {name}").error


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
    error = maxpool("apply in.npy -k 2 -o out.npy").error
    for flag, shape in (("--channel-axis -1", (10, 10, 3)), ("--axes 1,2", (20, 10, 1))):
        assert flag in error
        assert maxpool(f"apply in.npy -k 2 -o out.npy {flag}").status == 0
        assert np.load("out.npy").shape == shape
    assert "--channel-axis -1" in maxpool("apply in.npy -k 5 -o out.npy").err


SQUARE = npy_bytes(np.zeros((4, 4)))


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (npy_bytes(np.array([[None]])), "pickled objects"),
        (pickle.dumps([[1]]), "does not start as a .npy file"),
        (npy_bytes(np.zeros((2, 2), complex)), "complex128"),
        (npy_bytes(np.array([["a"]])), "<U1"),
        (npy_bytes(np.zeros(())), "at least 2 axes"),
        (SQUARE[:-1], "it ends at byte 255, but (4, 4) float64 cells need 256"),
        *((SQUARE[:size], "truncated") for size in (3, 6, 9, 40)),
        (SQUARE.replace(b"(4, 4)", b"(4,-4)"), "damaged"),
        (SQUARE.replace(b"}", b"{"), "damaged"),
        (b"", "it is empty"),
        (b"PK\x03\x04", "zip archive is truncated"),
        (npz_bytes(a=[1], b=[2]), "2 arrays (a, b)"),
        (npz_bytes(a=[None]), "pickled objects"),
        (npz_bytes(a=np.zeros((4, 4)))[:-30], "truncated"),
        (npz_bytes(a=np.ones((4, 4))).replace(b"\xf0?", b"\xf0@"), "damaged"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_refusals(maxpool, content, message):
    Path("in.npy").write_bytes(content)
    assert message in maxpool("apply in.npy -k 2 -o out.npy").error
    assert os.listdir() == ["in.npy"]


def test_a_disk_without_room_is_refused_before_the_work_starts(maxpool, monkeypatch):
    usage = shutil.disk_usage(".")._replace(free=10)
    monkeypatch.setattr(shutil, "disk_usage", lambda _: usage)
    assert "160 bytes are needed, and 10 are free" in maxpool("apply - -k 2 -o out.npy", SQUARE).error
    assert os.listdir() == []
