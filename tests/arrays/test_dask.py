"""Dask arrays give the in-memory result for any chunking, from a graph that follows the chunks."""

import gc
import math
import subprocess
import sys

import dask
import dask.array as da
import numpy as np
import pytest
from dask.callbacks import Callback

import maxpool
from maxpool import PoolingError, _cpu, reference
from maxpool._arrays import numpy as numpy_adapter
from tests.support import DTYPES, TUTORIAL, assert_same_bits, awkward, random_plane, random_window, run_python


@pytest.fixture(autouse=True)
def _one_task_at_a_time():
    with dask.config.set(scheduler="synchronous"):
        yield


def random_chunks(rng, shape, most):
    """Uneven chunks, some of them empty."""
    cuts = [np.sort(rng.integers(0, length, rng.integers(most), endpoint=True)) for length in shape]
    return tuple(tuple(np.diff([0, *at, length]).tolist()) for at, length in zip(cuts, shape, strict=True))


def check(rank, array, chunks, **arguments):
    lazy, pool = da.from_array(array, chunks), getattr(maxpool, f"max_pool{rank}d")
    expected = getattr(reference, f"max_pool{rank}d")(array, **arguments, return_indices=True)
    results = (*pool(lazy, **arguments, return_indices=True), pool(lazy, **arguments))
    expected += expected[:1]
    assert [(result.shape, result.dtype) for result in results] == [(array.shape, array.dtype) for array in expected]
    assert_same_bits(dask.compute(*results), expected)


def tasks_and_edges(array):
    graph = array.dask.layers[array.name]
    return len(graph), sum(len(task.dependencies) for task in graph.values())


def unreadable(shape, chunks, dtype="float32"):
    def fail(block):
        raise AssertionError("a chunk was computed")

    return da.zeros(shape, chunks=chunks, dtype=dtype).map_blocks(fail, meta=np.empty((0,) * len(shape), dtype))


@pytest.mark.parametrize(("rank", "calls", "most_chunks"), [(1, 25, 9), (2, 20, 5), (3, 6, 3)])
def test_any_chunking_gives_the_in_memory_result(rank, calls, most_chunks):
    rng = np.random.default_rng(rank)
    for _ in range(calls):
        window = random_window(rng, rank)
        array = awkward((2, *random_plane(rng, window)), "float32", rng)
        check(rank, array, random_chunks(rng, array.shape, most_chunks), **window)


@pytest.mark.parametrize("dtype", DTYPES, ids=str)
def test_every_element_type(dtype):
    array = awkward((8, 8), dtype, np.random.default_rng(0))
    check(2, array, 4, kernel_size=3, stride=1, padding=1)


@pytest.mark.parametrize(
    ("shape", "chunks", "arguments"),
    [
        pytest.param((9, 11), 1, {"kernel_size": 5, "stride": 2, "padding": 2}, id="one cell to a chunk"),
        pytest.param((20, 20), 7, {"kernel_size": 3, "ceil_mode": True}, id="the stride does not divide the chunks"),
        pytest.param((20, 20), 3, {"kernel_size": 2, "stride": 9}, id="the stride skips chunks"),
        pytest.param((12, 10), 3, {"kernel_size": (12, 10)}, id="one window"),
        pytest.param((6, 60), 4, {"kernel_size": 3, "stride": 1, "dilation": (1, 25), "padding": "same"}, id="bands"),
        pytest.param((3, 4), 1, {"kernel_size": 2, "stride": 1, "dilation": 9, "padding": 8}, id="empty windows"),
        pytest.param((2, 2), 1, {"kernel_size": 2, "stride": 1, "dilation": 9, "padding": 4}, id="no real cell"),
        pytest.param((5, 6), 2, {"kernel_size": 2**31 - 1, "stride": 1, "padding": "same"}, id="a huge window"),
        pytest.param((0, 6, 6), 3, {"kernel_size": 3, "stride": 2}, id="an empty batch"),
        pytest.param((9, 9, 3), (4, 4, 2), {"kernel_size": 3, "channel_axis": -1}, id="chunked channels last"),
        pytest.param((9, 3, 9), (4, 2, 4), {"kernel_size": 3, "channel_axis": 1}, id="channels in the middle"),
    ],
)
def test_hard_chunkings(shape, chunks, arguments):
    check(2, awkward(shape, "float32", np.random.default_rng(1)), chunks, **arguments)


def test_byte_swapped_chunks():
    check(2, np.arange(64, dtype=np.dtype("float32").newbyteorder()).reshape(8, 8), 4, kernel_size=3, stride=1)


def test_indices_count_cells_beyond_32_bits():
    _, indices = maxpool.max_pool2d(
        da.zeros((100_000, 100_000), chunks=(2000, 2000), dtype="u1"), 2, return_indices=True
    )
    assert indices[-1, -1].compute() == 99_998 * 100_000 + 99_998


def test_the_result_is_lazy():
    values, indices = maxpool.max_pool2d(unreadable((9, 9), 4), 3, return_indices=True)
    assert isinstance(values, da.Array)
    assert isinstance(indices, da.Array)


@pytest.mark.parametrize(
    ("window", "chunks"),
    [((2, 2, 0), (50,) * 4), ((3, 2, 1), (50,) * 4), ((3, 1, 1), (100,) * 4), ((3, 3, 0), (34, 33, 33, 33))],
)
def test_the_chunks_shrink_by_the_stride(window, chunks):
    result = maxpool.max_pool2d(unreadable((5, 400, 400), (2, 100, 100)), *window)
    assert result.chunks == ((2, 2, 1), chunks, chunks)


def test_windows_that_follow_the_chunks_need_no_halo():
    assert tasks_and_edges(maxpool.max_pool2d(unreadable((1000, 1000), 10), 2)) == (10_000, 10_000)


@pytest.mark.parametrize(
    "arguments",
    [
        {"kernel_size": 3, "stride": 1, "padding": 1},
        {"kernel_size": 7, "stride": 3, "ceil_mode": True},
        {"kernel_size": 101, "stride": 1, "padding": "same"},
        {"kernel_size": 400},
        {"kernel_size": 2, "stride": 1, "dilation": 195},
        {"kernel_size": 9, "stride": 20, "dilation": 2},
    ],
    ids=str,
)
def test_the_graph_follows_the_chunks_whatever_the_window(arguments):
    lazy = unreadable((400, 400), 10)
    tasks, edges = tasks_and_edges(maxpool.max_pool2d(lazy, **arguments))
    assert tasks <= 5 * lazy.npartitions
    assert edges <= 13 * lazy.npartitions


@pytest.mark.parametrize(
    ("arguments", "chunks_read", "shape_pooled"),
    [
        ({"kernel_size": 2}, [5], (100,)),
        ({"kernel_size": 5, "stride": 1, "padding": 2}, [4, 5, 6], (104,)),
        ({"kernel_size": 2, "stride": 1, "dilation": 1000}, [5, 15], (200,)),
    ],
)
def test_a_block_reads_only_its_part_and_halo(monkeypatch, arguments, chunks_read, shape_pooled):
    read, pooled, pool = [], [], numpy_adapter.pool

    def load(block, block_id):
        read.extend(block_id)
        return block

    def spy(array, request, out, backend):
        pooled.append((array.shape, backend.planner.threads))
        return pool(array, request, out, backend)

    monkeypatch.setattr(numpy_adapter, "pool", spy)
    lazy = da.zeros(2000, chunks=100, dtype="float32")
    maxpool.max_pool1d(lazy.map_blocks(load, meta=lazy._meta), **arguments).blocks[5].compute()
    assert sorted(read) == chunks_read
    assert pooled == [(shape_pooled, _cpu.THIS_THREAD)]


@pytest.mark.skipif(dask.__version__.startswith("2025.1."), reason="this release has no query planning for arrays")
def test_query_planning_is_refused_by_name():
    run_python("""
        import dask
        dask.config.set({"array.query-planning": True})
        import dask.array as da, pytest, maxpool

        with pytest.raises(maxpool.PoolingError, match="array.query-planning"):
            maxpool.max_pool2d(da.ones((8, 8), chunks=4), 2)
    """)


def test_a_halo_lets_go_of_its_chunk():
    halos = []

    def note(key, result, *_):
        if key[0].startswith("halo"):
            halos.append(result)

    with Callback(posttask=note):
        maxpool.max_pool2d(da.ones((20, 20), chunks=10, dtype="float32"), 3, 1, 1).compute(optimize_graph=False)
    assert sorted(halo.size for halo in halos) == [10] * 8
    assert all(halo.base is None for halo in halos)


def test_names_tell_calls_apart_and_are_the_same_in_every_process():
    lazy = da.ones((8, 8), chunks=4)
    names = [
        maxpool.max_pool2d(lazy, 3).name,
        maxpool.max_pool2d(lazy + 1, 3).name,
        maxpool.max_pool2d(lazy, 3, 1).name,
        maxpool.max_pool2d(lazy, 3, ceil_mode=True).name,
        maxpool.max_pool1d(lazy, 3).name,
        maxpool.max_pool1d(lazy, 3, channel_axis=1).name,
        *(array.name for array in maxpool.max_pool2d(lazy, 3, return_indices=True)),
    ]
    assert len(set(names)) == len(names)
    program = "import dask.array as da, maxpool; print(maxpool.max_pool2d(da.ones((8, 8), chunks=4), (3, 3)).name)"
    assert subprocess.check_output([sys.executable, "-c", program], text=True).strip() == names[0]


def test_threaded_scheduler():
    array = awkward((3, 200, 200), "float32", np.random.default_rng(2))
    result = maxpool.max_pool2d(da.from_array(array, (1, 64, 64)), 3, 2, 1)
    assert_same_bits(result.compute(scheduler="threads"), reference.max_pool2d(array, 3, 2, 1))


def test_a_photo_is_refused_but_a_chunk_that_looks_like_one_is_not():
    with pytest.raises(PoolingError, match="channel_axis=-1"):
        maxpool.max_pool2d(da.zeros((32, 32, 3), chunks=16), 2)
    assert maxpool.max_pool2d(da.zeros((2, 32, 8), chunks=(2, 32, 4)), 2).compute().shape == (2, 16, 4)


def test_an_error_about_a_photo_suggests_channel_axis():
    with pytest.raises(PoolingError, match="does not fit.*channel_axis=-1"):
        maxpool.max_pool2d(da.zeros((32, 32, 3)), 5)


@pytest.mark.parametrize("enabled", [False, True])
def test_planning_leaves_the_garbage_collector_as_it_was(enabled, request):
    request.addfinalizer(gc.enable)
    if not enabled:
        gc.disable()
    maxpool.max_pool2d(da.zeros((8, 8), chunks=4), 2)
    assert gc.isenabled() == enabled


def test_unknown_chunk_sizes_are_refused():
    lazy = da.from_array(np.array(TUTORIAL), 2)
    rows = lazy[lazy[:, 0] > 0]
    assert math.isnan(rows.shape[0])
    with pytest.raises(PoolingError, match=r"unknown size.*input.compute_chunk_sizes\(\)"):
        maxpool.max_pool2d(rows, 2)
    assert maxpool.max_pool2d(rows.compute_chunk_sizes(), 2).compute().tolist() == [[2, 3], [5, 3]]


def test_a_mask_is_kept_even_if_dask_does_not_know_of_it():
    lazy = da.from_array(np.array(TUTORIAL, float), 2)
    hidden = maxpool.max_pool2d(lazy.map_blocks(np.ma.masked_greater, 1, meta=lazy._meta), (1, 2), 3)
    assert hidden.compute().tolist() == [[1, 1], [None, 1]]


def test_chunks_that_are_not_numpy_arrays_are_refused():
    lazy = da.ones((4, 4), chunks=2)
    with pytest.raises(TypeError, match=r"list chunks.*map_blocks\(numpy.asarray\)"):
        maxpool.max_pool2d(lazy.map_blocks(np.ndarray.tolist, meta=lazy._meta), 2).compute()


def test_chunks_of_another_shape_than_declared_are_refused():
    lazy = da.ones((8, 8), chunks=4).map_blocks(lambda block: block[:1], dtype=float)
    with pytest.raises(PoolingError, match=r"shape \(1, 4\), but input.chunks says \(4, 4\)"):
        maxpool.max_pool2d(lazy, 3, 1).compute()


def test_bad_calls_are_refused_before_anything_is_computed():
    with pytest.raises(PoolingError, match=r"out= cannot go with a Dask array"):
        maxpool.max_pool2d(unreadable((4, 4), 2), 2, out=np.empty((2, 2), "float32"))
    with pytest.raises(PoolingError, match=r"a 5x5 window does not fit the 4x4 planes"):
        maxpool.max_pool2d(unreadable((4, 4), 2), 5)
    with pytest.raises(TypeError, match="complex64"):
        maxpool.max_pool2d(unreadable((4, 4), 2, "complex64"), 2)


@pytest.mark.parametrize(
    "call",
    [
        lambda values, indices: maxpool.adaptive_max_pool2d(values, 2),
        lambda values, indices: maxpool.max_unpool2d(values, indices, 2),
        lambda values, indices: maxpool.max_unpool2d(np.zeros((4, 4)), indices, 2),
        lambda values, indices: maxpool.max_pool2d_backward(values, indices, (8, 8)),
        lambda values, indices: maxpool.max_pool2d_backward(np.zeros((4, 4)), indices, (8, 8)),
        lambda values, indices: reference.max_pool2d(values, 2),
        lambda values, indices: maxpool.explain(values, 2),
        lambda values, indices: maxpool.max_pool2d([values, values], 2),
    ],
)
def test_nothing_else_takes_or_computes_a_dask_array(call):
    with pytest.raises(TypeError, match="(?i)dask"):
        call(unreadable((4, 4), 2), unreadable((4, 4), 2, "int64"))
