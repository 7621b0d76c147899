"""Many callers, forks, and how many threads a call takes."""

import os
import threading
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

import maxpool
from maxpool import reference
from maxpool._cpu.runtime import cores, threads
from tests.support import assert_same_bits, awkward, run_python

needs_fork = pytest.mark.skipif(not hasattr(os, "fork"), reason="this system cannot fork")


@pytest.fixture(autouse=True)
def default_threads(monkeypatch):
    monkeypatch.setattr(cores, "_cap", None)
    cores.default_threads.cache_clear()
    yield
    cores.default_threads.cache_clear()


@pytest.fixture
def queues(monkeypatch):
    """How many threads each shared call asked for."""
    counts, run = [], threads.OwnThreads.run
    monkeypatch.setattr(threads.OwnThreads, "run", lambda pool, queue: counts.append(queue.threads) or run(pool, queue))
    return counts


@pytest.mark.parametrize("shape", [(1500, 1400), (10_000, 14, 14)], ids=["one plane", "many planes"])
@pytest.mark.parametrize("window", [(3, 2, 1), (9, 1, 4)], ids=["small", "wide"])
def test_the_number_of_threads_changes_no_bit(shape, window, queues):
    input = np.random.default_rng(0).standard_normal(shape, np.float32).round(1)
    input.flat[[input.size // 2, -1]] = np.nan
    results = []
    for count in (1, 2, 5):
        maxpool.set_num_threads(count)
        results.append((maxpool.max_pool2d(input, *window), *maxpool.max_pool2d(input, *window, return_indices=True)))
    assert_same_bits(results[1], results[0])
    assert_same_bits(results[2], results[0])
    assert {2, 5} <= set(queues)


def test_small_work_stays_on_the_callers_thread(queues):
    maxpool.set_num_threads(4)
    maxpool.max_pool2d(np.zeros((8, 28, 28), np.float32), 2)
    assert not queues


def test_many_callers_compile_and_pool_at_once():
    maxpool.set_num_threads(3)
    rng, callers = np.random.default_rng(1), 8
    inputs = [awkward((30, 100, 181 + caller % 3), "float64", rng) for caller in range(callers)]
    windows = [((3, 2 + caller % 2), 1 + caller % 4) for caller in range(callers)]
    together = threading.Barrier(callers)

    def pool(input, window):
        together.wait()
        return [maxpool.max_pool2d(input, *window) for _ in range(5)]

    with ThreadPoolExecutor(callers) as executor:
        for input, window, results in zip(inputs, windows, executor.map(pool, inputs, windows), strict=True):
            assert_same_bits(tuple(results), (reference.max_pool2d(input, *window),) * 5)


def test_a_call_is_finished_by_the_caller_if_no_thread_can_start(monkeypatch):
    def refuse(thread):
        raise RuntimeError("can't start new thread")

    monkeypatch.setattr(threading.Thread, "start", refuse)
    maxpool.set_num_threads(cores.MOST_THREADS)
    input = np.random.default_rng(2).random((4000, 4000), np.float32)
    assert_same_bits(maxpool.max_pool2d(input, 2), input.reshape(2000, 2, 2000, 2).max((1, 3)))


FORKING = """
import os, signal, sys, threading, numpy as np, maxpool
maxpool.set_num_threads(2)
cells = np.random.default_rng(0).random((1500, 1500), np.float32)

def pool_in_a_child(input, kernel_size):
    if (child := os.fork()) == 0:
        signal.alarm(60)
        same = np.array_equal(maxpool.max_pool2d(input, kernel_size), maxpool.reference.max_pool2d(cells, kernel_size))
        os._exit(0 if same else 1)
    assert os.waitpid(child, 0)[1] == 0
"""


@needs_fork
def test_a_child_forked_after_threaded_work():
    run_python(
        FORKING
        + """
import torch
torch.set_num_threads(2)
for input in (cells, torch.from_numpy(cells)):
    maxpool.max_pool2d(input, 2)
    pool_in_a_child(input, 2)
    pool_in_a_child(input, 3)
"""
    )


@needs_fork
def test_a_forked_child_that_is_the_first_to_import_maxpool():
    run_python("""
        import os, signal, torch
        torch.set_num_threads(2)
        input = torch.rand(8, 8, 256, 256)
        expected = torch.max_pool2d(input, 2).numpy()
        if (child := os.fork()) == 0:
            signal.alarm(30)
            import maxpool
            os._exit(0 if (maxpool.max_pool2d(input, 2).numpy() == expected).all() else 1)
        assert os.waitpid(child, 0)[1] == 0
    """)


def test_flushing_subnormals_changes_no_answer():
    run_python("""
        import numpy as np, torch, maxpool
        maxpool.set_num_threads(2)
        cells = np.random.default_rng(0).integers(1, 2**20, (1500, 1500), np.uint32)
        expected = maxpool.reference.max_pool2d(cells, 2)
        tiny = cells.view(np.float32)
        maxpool.max_pool2d(tiny, 2)
        assert torch.set_flush_denormal(True)
        for input in (tiny, torch.from_numpy(tiny), tiny[:4, :4]):
            pooled = np.asarray(maxpool.max_pool2d(input, 2)).view(np.uint32)
            assert (pooled == expected[: len(pooled), : len(pooled)]).all()
        assert tiny[0, 0] * np.float32(1) == 0, "the caller's setting is gone"
    """)


@pytest.mark.skipif(os.name != "posix", reason="needs interval timers")
def test_ctrl_c_stops_a_call_and_leaves_the_threads_usable():
    """Each call would take many minutes, so the test ends only if all are stopped."""
    run_python("""
        import faulthandler, signal, numpy as np, torch, maxpool
        faulthandler.dump_traceback_later(120, exit=True)
        signal.signal(signal.SIGALRM, signal.default_int_handler)
        row = np.zeros(2**20, np.float32)
        endless = np.broadcast_to(row, (2**24, 2**20))
        calls = [
            lambda: maxpool.adaptive_max_pool2d(endless, 1),
            lambda: maxpool.adaptive_max_pool2d(endless.T, 3, return_indices=True),
            lambda: maxpool.max_pool2d(endless, 2**9, (2**16, 1), dilation=(2**14, 2**10)),
            lambda: maxpool.adaptive_max_pool1d(torch.from_numpy(row).expand(2**24, -1), 1),
        ]
        cells = np.random.default_rng(0).random((1500, 1500), np.float32)
        for threads in (1, 3):
            maxpool.set_num_threads(threads)
            for call in calls:
                signal.setitimer(signal.ITIMER_REAL, 0.3)
                try:
                    call()
                except KeyboardInterrupt:
                    assert (maxpool.max_pool2d(cells, 2) == cells.reshape(750, 2, 750, 2).max((1, 3))).all()
                else:
                    raise AssertionError("the call ended before the signal came")
    """)


@needs_fork
def test_a_child_forked_during_a_compile():
    run_python(
        FORKING
        + """
import time, llvmlite.binding as llvm
compiling, parse = threading.Event(), llvm.parse_assembly
llvm.parse_assembly = lambda source: (compiling.set(), time.sleep(0.2), parse(source))[-1]
threading.Thread(target=maxpool.max_pool2d, args=(cells, 4)).start()
compiling.wait()
pool_in_a_child(cells, 3)
"""
    )


@pytest.mark.parametrize(("setting", "expected"), [("1", 1), ("3,2", 3), ("64", 6), ("0", 6), ("many", 6), ("", 6)])
def test_the_default_follows_affinity_and_omp_num_threads(setting, expected, monkeypatch):
    monkeypatch.setattr(os, "sched_getaffinity", lambda pid: range(6), raising=False)
    monkeypatch.setattr(cores, "cpu_quota", lambda *paths: 100)
    monkeypatch.setenv("OMP_NUM_THREADS", setting)
    assert maxpool.get_num_threads() == expected


@pytest.mark.parametrize(
    ("membership", "files", "expected"),
    [
        ("0::/", {"cpu.max": "150000 100000"}, 2),
        ("0::/", {"cpu.max": "max 100000"}, cores.MOST_THREADS),
        ("0::/pod/app", {"pod/cpu.max": "300000 100000", "pod/app/cpu.max": "800000 100000"}, 3),
        (
            "3:cpu,cpuacct:/job",
            {"cpu/job/cpu.cfs_quota_us": "50000", "cpu/job/cpu.cfs_period_us": "100000"},
            1,
        ),
        ("3:cpu:/", {"cpu/cpu.cfs_quota_us": "-1", "cpu/cpu.cfs_period_us": "100000"}, cores.MOST_THREADS),
        ("", {}, cores.MOST_THREADS),
    ],
)
def test_a_containers_quota(membership, files, expected, tmp_path):
    for name, text in {"membership": membership, **files}.items():
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_text(text + "\n")
    assert cores.cpu_quota(tmp_path / "membership", tmp_path) == expected
