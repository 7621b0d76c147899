"""Pool a Zarr array several times larger than the workers' memory into another, beside Dask's own ways to do it.

    python benchmarks/larger_than_memory.py [--gigabytes 4] [--worker-megabytes 512]

Each method gets a fresh cluster of two one-thread workers on loopback. The arrays are not compressed, so that the
codec's time does not hide the pooling's.
"""

from __future__ import annotations

import argparse
import logging
import math
import shutil
import tempfile
import threading
import time
import zlib
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any, NamedTuple

import dask.array
import distributed
import numpy as np
import psutil
import zarr
from scipy import ndimage

import maxpool
from maxpool._bench.report import markdown, times
from maxpool._cpu import limit_vector_bits, vector_bits

# Most of Dask has no type annotations.
da: Any = dask.array
cluster_api: Any = distributed

WORKERS = 2
CHUNK = 1536
CHUNKS_ACROSS = 8


class Job(NamedTuple):
    """A square window, padded by `(kernel - 1) // 2`."""

    kernel_size: int
    stride: int

    def __str__(self) -> str:
        return f"{self.kernel_size}x{self.kernel_size}, stride {self.stride}"


class Measurement(NamedTuple):
    seconds: float
    peak_bytes: int
    checksum: int


def with_maxpool(array: Any, job: Job) -> Any:
    return maxpool.max_pool2d(array, job.kernel_size, job.stride, (job.kernel_size - 1) // 2)


def with_coarsen(array: Any, job: Job) -> Any:
    return da.coarsen(np.max, array, {0: job.kernel_size, 1: job.kernel_size})


def with_scipy(array: Any, job: Job) -> Any:
    # A repeated edge cell wins nothing that the cell itself would not, so it stands in for padding.
    filtered = array.map_overlap(
        ndimage.maximum_filter,
        depth=job.kernel_size // 2,
        boundary="none",
        size=job.kernel_size,
        mode="nearest",
        meta=array._meta,
    )
    return filtered[:: job.stride, :: job.stride]


Method = Callable[[Any, Job], Any]
# `coarsen` can only do windows that tile the input. SciPy is at its best with stride 1, where it wastes no output.
ROWS: dict[Job, dict[str, Method]] = {
    Job(kernel_size=2, stride=2): {"coarsen": with_coarsen},
    Job(kernel_size=3, stride=1): {"map_overlap with SciPy": with_scipy},
}


def write_input(path: Path, gigabytes: float) -> int:
    """Write random float32 cells, and return their size in bytes."""
    rows = max(math.ceil(gigabytes * 2**30 / (4 * CHUNK * CHUNK * CHUNKS_ACROSS)), 1)
    shape = (rows * CHUNK, CHUNKS_ACROSS * CHUNK)
    store(da.random.default_rng(0).random(shape, dtype=np.float32, chunks=CHUNK), path)
    return 4 * math.prod(shape)


def store(array: Any, path: Path) -> None:
    target = zarr.create_array(path, shape=array.shape, chunks=array.chunksize, dtype=array.dtype, compressors=None)
    array.store(target, lock=False)


def checksum(path: Path) -> int:
    array = zarr.open_array(path, mode="r")
    total = 0
    for block in np.ndindex(array.cdata_shape):
        total = zlib.crc32(np.ascontiguousarray(array.blocks[block]).data, total)
    return total


@contextmanager
def workers(megabytes: int, directory: Path) -> Iterator[list[Any]]:
    """Run a cluster, and give the nannies that watch its workers."""
    with (
        cluster_api.LocalCluster(
            n_workers=WORKERS,
            threads_per_worker=1,
            memory_limit=megabytes * 2**20,
            host="127.0.0.1",
            dashboard_address=None,
            scheduler_kwargs={"dashboard": False, "dashboard_address": "127.0.0.1:0"},
            local_directory=str(directory),
            silence_logs=logging.ERROR,
        ) as cluster,
        cluster_api.Client(cluster) as client,
    ):
        client.run(limit_vector_bits, vector_bits())
        yield list(cluster.workers.values())


@contextmanager
def memory_samples(nannies: list[Any]) -> Iterator[list[int]]:
    """A list that fills with the workers' total resident memory."""
    done = threading.Event()
    samples: list[int] = []

    def sample() -> None:
        while not done.wait(0.02):
            # A worker that outgrows its limit is replaced.
            with suppress(psutil.NoSuchProcess):
                samples.append(sum(psutil.Process(pid).memory_info().rss for nanny in nannies if (pid := nanny.pid)))

    sampler = threading.Thread(target=sample)
    sampler.start()
    try:
        yield samples
    finally:
        done.set()
        sampler.join()


def measure(method: Method, job: Job, source: Path, worker_megabytes: int) -> Measurement:
    target = source.with_name("output.zarr")
    with workers(worker_megabytes, source.parent) as nannies:
        # Let each method's imports and compiling happen before the clock starts.
        store(method(da.from_zarr(source)[: 2 * CHUNK, : 2 * CHUNK], job), target)
        shutil.rmtree(target)
        with memory_samples(nannies) as samples:
            start = time.perf_counter()
            store(method(da.from_zarr(source), job), target)
            seconds = time.perf_counter() - start
    measurement = Measurement(seconds, max(samples), checksum(target))
    shutil.rmtree(target)
    return measurement


def compare(gigabytes: float = 4, worker_megabytes: int = 512, directory: Path | None = None) -> str:
    """The conditions and the table, as Markdown."""
    rows = []
    with tempfile.TemporaryDirectory(dir=directory) as scratch:
        source = Path(scratch, "input.zarr")
        size = write_input(source, gigabytes)
        for job, peers in ROWS.items():
            ours = measure(with_maxpool, job, source, worker_megabytes)
            rows.append(cells(job, "maxpool", ours, ours, size))
            for name, method in peers.items():
                theirs = measure(method, job, source, worker_megabytes)
                if theirs.checksum != ours.checksum:
                    raise RuntimeError(f"{name} and maxpool disagree on {job}")
                rows.append(cells(job, name, theirs, ours, size))
    header = ["window", "method", "seconds", "input MiB/s", "workers' peak MiB", "time over maxpool's"]
    return (
        f"{size / 2**30:.2f} GiB of float32 in {CHUNK}x{CHUNK} chunks; "
        f"{WORKERS} workers, each limited to {worker_megabytes} MiB.\n\n{markdown(header, rows, text_columns=2)}"
    )


def cells(job: Job, name: str, result: Measurement, ours: Measurement, size: int) -> tuple[str, ...]:
    speed, peak = size / 2**20 / result.seconds, result.peak_bytes / 2**20
    return str(job), name, f"{result.seconds:.1f}", f"{speed:.0f}", f"{peak:.0f}", times(result.seconds / ours.seconds)


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter, argument_default=argparse.SUPPRESS
    )
    parser.add_argument("--gigabytes", type=float, help="the input's size (default: 4)")
    parser.add_argument("--worker-megabytes", type=int, help="each worker's memory limit (default: 512)")
    parser.add_argument("--directory", type=Path, help="where the arrays go; it needs room for twice the input")
    print(compare(**vars(parser.parse_args())))


if __name__ == "__main__":
    main()
