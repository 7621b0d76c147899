"""A real cluster of two worker processes on loopback."""

import os

import dask.array as da
import numpy as np
import pytest
import zarr
from distributed import Client, Event, LocalCluster, wait

import maxpool
from maxpool import reference
from tests.support import assert_same_bits, awkward

PATIENCE = 120


@pytest.fixture(scope="module")
def client(tmp_path_factory):
    with (
        LocalCluster(
            n_workers=2,
            threads_per_worker=1,
            processes=True,
            host="127.0.0.1",
            scheduler_port=0,
            dashboard_address=None,
            # Without a dashboard the scheduler still serves its health page, by default on every interface.
            scheduler_kwargs={"dashboard": False, "dashboard_address": "127.0.0.1:0"},
            local_directory=str(tmp_path_factory.mktemp("workers")),
        ) as cluster,
        Client(cluster) as client,
    ):
        yield client


@pytest.fixture
def array():
    return awkward((2, 150, 170), "float32", np.random.default_rng(0))


def test_values_and_indices(client, array):
    arguments = {"kernel_size": 3, "stride": 2, "padding": 1, "dilation": 2, "ceil_mode": True, "return_indices": True}
    futures = client.compute(maxpool.max_pool2d(da.from_array(array, (1, 51, 85)), **arguments))
    wait(futures, PATIENCE)
    assert_same_bits(tuple(client.gather(futures)), reference.max_pool2d(array, **arguments))


def test_zarr_to_zarr(client, array, tmp_path):
    zarr.create_array(tmp_path / "in.zarr", data=array, chunks=(1, 80, 90))
    maxpool.max_pool2d(da.from_zarr(tmp_path / "in.zarr"), 3, 2, 1).to_zarr(tmp_path / "out.zarr")
    assert_same_bits(zarr.open_array(tmp_path / "out.zarr")[:], reference.max_pool2d(array, 3, 2, 1))


def test_a_worker_lost_midway(client, array):
    def load(block, block_id):
        """The worker that first reaches the last chunk dies, with the blocks that it has pooled."""
        if block_id == (1, 2, 1) and not Event("lost").is_set():
            Event("lost").set()
            os._exit(1)
        return block

    lazy = da.from_array(array, (1, 50, 85))
    pooled = maxpool.max_pool2d(lazy.map_blocks(load, meta=lazy._meta), 3, 1, 1)
    workers = set(client.nthreads())
    first_plane = pooled[0].persist()
    wait(first_plane, PATIENCE)
    result = client.compute(da.stack([first_plane, pooled[1]])).result(PATIENCE)
    assert len(workers - set(client.nthreads())) == 1
    assert_same_bits(result, reference.max_pool2d(array, 3, 1, 1))
