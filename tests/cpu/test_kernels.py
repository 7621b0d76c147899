"""Every kernel at every vector width, between guard pages, against the reference by bits.

`MAXPOOL_TEST_SEEDS=500 pytest tests/cpu/test_kernels.py` searches much further.
"""

import itertools
import os

import numpy as np
import pytest

from maxpool._core.request import Winners
from maxpool._cpu import OUR_THREADS, plan, run, threads
from tests.cpu import draws
from tests.cpu.harness import check, kernel_name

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

pytestmark = pytest.mark.usefixtures("guarded_scratch", "own_kernels")


def check_many(draw, rng, count, **options):
    """Returns the names of the kernels that ran."""
    names = set()
    for winners in itertools.islice(itertools.cycle(Winners), count):
        case = draw(rng)
        try:
            names |= {kernel_name(each) for each in check(case, winners, rng, **options)}
        except AssertionError as error:
            error.add_note(f"{case}, {winners}")
            raise
    return names


@pytest.mark.parametrize("draw", KERNELS_REACHED, ids=lambda draw: draw.__name__)
def test_random_problems(draw, width):
    rngs = (np.random.default_rng([seed, width]) for seed in SEEDS)
    names = set().union(*(check_many(draw, rng, CASES_PER_SEED) for rng in rngs))
    assert names >= KERNELS_REACHED[draw]


@pytest.mark.parametrize("draw", KERNELS_REACHED, ids=lambda draw: draw.__name__)
def test_tiny_tasks_on_several_threads(draw, monkeypatch):
    """Bands, groups and the change to the exact kernel then fall all over a small array."""
    monkeypatch.setattr(run, "SHAREABLE_WORK", 0)
    monkeypatch.setattr(threads.OwnThreads, "count_for", lambda pool, work: 3)
    for seed in SEEDS:
        rng = np.random.default_rng(seed)
        monkeypatch.setattr(run, "TASK_BYTES", int(rng.choice([1, 300])))
        assert check_many(draw, rng, CASES_PER_SEED // 2, threads=OUR_THREADS)


@pytest.mark.parametrize("draw", KERNELS_REACHED, ids=lambda draw: draw.__name__)
def test_the_stand_ins(draw, monkeypatch):
    for name in ("CALLS_ON_TRIAL", "LARGE_BYTES", "COMPILE_CYCLES"):
        monkeypatch.setattr(plan, name, 2**62)
    monkeypatch.setattr(plan, "compiled_kernels", {})
    for seed in SEEDS:
        assert check_many(draw, np.random.default_rng(seed), CASES_PER_SEED)
