"""Every kernel at every vector width, between guard pages, against the reference by bits.

`MAXPOOL_TEST_SEEDS=500 pytest tests/cpu/test_kernels.py` searches much further.
"""

import itertools
import os

import numpy as np
import pytest

from maxpool._cpu import OUR_POOL, Winners, plan, run, threads
from tests.cpu import draws
from tests.cpu.harness import check

SEEDS = range(int(os.environ.get("MAXPOOL_TEST_SEEDS", "1")))
CASES_PER_SEED = 18
KERNELS_REACHED = {
    draws.small_windows: {"sliding", "gather"},
    draws.network_windows: {"sliding", "gather"},
    draws.tiny_planes: {"packed"},
    draws.channels: {"sliding", "gather"},
    draws.wide_windows: {"wide", "scatter"},
    draws.bins: {"reducing", "general", "scatter"},
    draws.any_strides: {"general"},
}

pytestmark = pytest.mark.usefixtures("guarded_scratch")


def check_many(draw, rng, count, **options):
    """Returns the names of the kernels that ran."""
    names = set()
    for winners in itertools.islice(itertools.cycle(Winners), count):
        case = draw(rng)
        try:
            names |= {each.kernel_name for each in check(case, winners, rng, **options)}
        except AssertionError as error:
            error.add_note(f"{case}, {winners}")
            raise
    return names


@pytest.fixture(autouse=True)
def room_for_kernels(monkeypatch):
    monkeypatch.setattr(plan, "MOST_KERNELS", 2**62)


@pytest.mark.parametrize("draw", KERNELS_REACHED, ids=lambda draw: draw.__name__)
def test_random_problems(draw, width):
    rngs = (np.random.default_rng([seed, width]) for seed in SEEDS)
    names = set().union(*(check_many(draw, rng, CASES_PER_SEED) for rng in rngs))
    assert names >= KERNELS_REACHED[draw]


@pytest.mark.parametrize("draw", KERNELS_REACHED, ids=lambda draw: draw.__name__)
def test_tiny_tasks_on_several_threads(draw, monkeypatch):
    """Bands, groups and the change to the exact kernel then fall all over a small array."""
    monkeypatch.setattr(run, "SHAREABLE_WORK", 0)
    monkeypatch.setattr(threads.OwnPool, "threads_for", lambda pool, work: 3)
    for seed in SEEDS:
        rng = np.random.default_rng(seed)
        monkeypatch.setattr(plan, "TASK_BYTES", int(rng.choice([1, 300])))
        assert check_many(draw, rng, CASES_PER_SEED // 2, pool=OUR_POOL)
