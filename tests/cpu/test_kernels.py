"""Every kernel at every vector width, between guard pages, against the reference by bits.

`MAXPOOL_TEST_SEEDS=500 pytest tests/cpu/test_kernels.py` searches much further.
"""

import dataclasses
import itertools
import math
from collections import Counter

import numpy as np
import pytest

from maxpool._core.request import Winners
from maxpool._cpu import THIS_THREAD, CpuPlanner
from maxpool._cpu.runtime.threads import OwnThreads
from maxpool._cpu.schedule.tuning import Tuning
from tests.cpu import draws
from tests.cpu.harness import SEEDS, WIDTHS, Offers, check, kernel_name
from tests.support import FLOATS

CASES_PER_SEED = 12
KERNELS_REACHED = {
    draws.small_windows: {"Sliding", "PlanarBackward"},
    draws.network_windows: {"Sliding", "PlanarBackward"},
    draws.tiny_planes: {"Packed"},
    draws.channels: {"Sliding", "ChannelsLast"},
    draws.wide_windows: {"Separable", "OrderedSeparable", "Scatter"},
    draws.bins: {"Reducing", "General", "Scatter"},
    draws.stacks: {"Streaming", "Reducing"},
    draws.any_strides: {"General", "InPieces"},
    draws.volumes: {"TwoPasses"},
}
# Even a small problem is offered plans of several steps.
EAGER = Tuning(several_steps=0, piece_cost=0, piece_bytes=256)
every_draw = pytest.mark.parametrize("draw", KERNELS_REACHED, ids=lambda draw: draw.__name__)

pytestmark = pytest.mark.usefixtures("guarded_scratch")


class ThreeThreads(OwnThreads):
    def count_for(self, demand):
        return 3


THREE_THREADS = ThreeThreads()


def check_many(draw, rng, count, planner):
    """Returns the names of the kernels that ran."""
    names = set()
    for winners in itertools.islice(itertools.cycle(Winners), count):
        case = draw(rng)
        try:
            names |= {kernel_name(each) for each in check(case, winners, rng, planner)}
        except AssertionError as error:
            error.add_note(f"{case}, {winners}")
            raise
    return names


def any_offer(rng, bits, tuning=EAGER, threads=THIS_THREAD):
    """Every offer must be right, not only the cheapest: costs change, and differ by processor."""
    turns = Counter()

    def choose(plans):
        bearable = [each for each in plans if each.cost <= 50 * min(each.cost for each in plans)]
        name = min(map(kernel_name, bearable), key=lambda name: turns[name] + rng.random())
        turns[name] += 1
        variants = [each for each in bearable if kernel_name(each) == name]
        return variants[rng.integers(len(variants))]

    return Offers(CpuPlanner(threads, tuning, bits), choose)


@every_draw
def test_any_offer_at_every_width(draw):
    names = set()
    for seed, bits in itertools.product(SEEDS, WIDTHS):
        rng = np.random.default_rng([seed, bits])
        names |= check_many(draw, rng, CASES_PER_SEED, any_offer(rng, bits))
    assert names >= KERNELS_REACHED[draw]


def test_gradients_over_channels(width):
    rng, names = np.random.default_rng(width), set()
    first_offer = Offers(CpuPlanner(THIS_THREAD, EAGER, width), lambda plans: plans[0])
    for _ in range(4 * len(SEEDS)):
        case = draws.channels(rng)._replace(dtype=FLOATS[rng.integers(len(FLOATS))])
        names |= {kernel_name(each) for each in check(case, Winners.TAPS, rng, first_offer)}
    assert "ChannelsLastBackward" in names


@every_draw
def test_minima_and_missing_cells_at_every_width(draw):
    for seed, bits in itertools.product(SEEDS, WIDTHS):
        rng = np.random.default_rng([seed, bits, 1])
        assert check_many(
            lambda rng: draws.with_any_rule(draw(rng), rng), rng, CASES_PER_SEED // 2, any_offer(rng, bits)
        )


@every_draw
def test_tiny_blocks_and_tasks_on_several_threads(draw):
    """Strips, bands, pieces and the change to the exact kernel then fall all over a small array."""
    in_bytes = [field.name for field in dataclasses.fields(Tuning) if "bytes" in field.name]
    for seed, (size, bits) in itertools.product(SEEDS, [(16, 256), (300, 512)]):
        tiny = dataclasses.replace(EAGER, smallest_task=size, copied_cells=size, **dict.fromkeys(in_bytes, size))
        rng = np.random.default_rng([seed, size])
        assert check_many(draw, rng, CASES_PER_SEED // 2, any_offer(rng, bits, tiny, THREE_THREADS))


@every_draw
def test_the_generic_kernels(draw):
    patient = Tuning(steady_calls=math.inf, search_cost=math.inf)
    for seed, bits in itertools.product(SEEDS, WIDTHS):
        planner = CpuPlanner(THIS_THREAD, patient, bits)
        assert check_many(draw, np.random.default_rng([seed, bits, 2]), CASES_PER_SEED // 2, planner)
