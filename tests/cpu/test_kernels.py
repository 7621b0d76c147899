"""Every kernel at every vector width, between guard pages, against the reference by bits.

`MAXPOOL_TEST_SEEDS=500 pytest tests/cpu/test_kernels.py` searches much further.
"""

import itertools
import os

import numpy as np
import pytest

from maxpool._core.request import Winners
from maxpool._cpu import OUR_THREADS, choice, pieces, run, threads
from maxpool._cpu.kernels import separable, sliding, stretching
from tests.cpu import draws
from tests.cpu.harness import WIDTHS, check, kernel_name
from tests.support import FLOATS

SEEDS = range(int(os.environ.get("MAXPOOL_TEST_SEEDS", "1")))
CASES_PER_SEED = 12
KERNELS_REACHED = {
    draws.small_windows: {"sliding", "stretching"},
    draws.network_windows: {"sliding", "stretching"},
    draws.tiny_planes: {"packed"},
    draws.channels: {"sliding"},
    draws.wide_windows: {"separable", "wide", "scatter"},
    draws.bins: {"reducing", "general", "scatter"},
    draws.any_strides: {"general", "inpieces"},
    draws.volumes: {"twopasses"},
}
BLOCK_SIZES = [
    (module, name)
    for module in (sliding, separable, stretching, pieces, run)
    for name in ("STRIP_BYTES", "BAND_BYTES", "PART_BYTES", "BLOCK_BYTES", "PIECE_BYTES", "TASK_BYTES")
    if hasattr(module, name)
]
every_draw = pytest.mark.parametrize("draw", KERNELS_REACHED, ids=lambda draw: draw.__name__)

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


def take_any_offer(monkeypatch, rng):
    """Every offer must be right, not only the cheapest: costs change, and differ by processor."""

    def any_offer(problem, family):
        found = choice.offers(problem, family)
        bearable = [each for each in found if each.instructions <= 50 * min(each.instructions for each in found)]
        kinds = list(dict.fromkeys(type(each.kernel) for each in bearable))
        kind = kinds[rng.integers(len(kinds))]
        variants = [each for each in bearable if type(each.kernel) is kind]
        return variants[rng.integers(len(variants))]

    monkeypatch.setattr(choice, "cheapest", any_offer)


@every_draw
def test_any_offer_at_every_width(draw, monkeypatch, use_width):
    names = set()
    for seed, bits in itertools.product(SEEDS, WIDTHS):
        use_width(bits)
        take_any_offer(monkeypatch, rng := np.random.default_rng([seed, bits]))
        names |= check_many(draw, rng, CASES_PER_SEED)
    assert names >= KERNELS_REACHED[draw]


def test_gradients_over_channels(monkeypatch, width):
    offers = choice.offers
    monkeypatch.setattr(
        choice, "offers", lambda problem, family: offers(problem, family[:1]) or offers(problem, family)
    )
    rng, names = np.random.default_rng(width), set()
    for _ in range(4 * len(SEEDS)):
        case = draws.channels(rng)._replace(dtype=FLOATS[rng.integers(len(FLOATS))])
        names |= {kernel_name(each) for each in check(case, Winners.TAPS, rng)}
    assert "gather" in names


@every_draw
def test_minima_and_missing_cells_at_every_width(draw, monkeypatch, use_width):
    for seed, bits in itertools.product(SEEDS, WIDTHS):
        use_width(bits)
        monkeypatch.setattr(pieces, "PIECE_BYTES", bits)
        take_any_offer(monkeypatch, rng := np.random.default_rng([seed, bits, 1]))
        assert check_many(lambda rng: draws.with_any_rule(draw(rng), rng), rng, CASES_PER_SEED // 2)


@every_draw
def test_tiny_blocks_and_tasks_on_several_threads(draw, monkeypatch):
    """Strips, bands, pieces and the change to the exact kernel then fall all over a small array."""
    monkeypatch.setattr(run, "SHAREABLE_WORK", 0)
    monkeypatch.setattr(threads.OwnThreads, "count_for", lambda pool, work: 3)
    monkeypatch.setattr(sliding, "UNCACHED_BYTES", 0)
    for seed, size in itertools.product(SEEDS, [16, 300]):
        for module, name in BLOCK_SIZES:
            monkeypatch.setattr(module, name, size)
        assert check_many(draw, np.random.default_rng([seed, size]), CASES_PER_SEED // 2, threads=OUR_THREADS)


@every_draw
def test_the_stand_ins(draw, monkeypatch):
    for name in ("CALLS_ON_TRIAL", "LARGE_BYTES", "COMPILE_INSTRUCTIONS"):
        monkeypatch.setattr(choice, name, 2**62)
    monkeypatch.setattr(choice, "compiled_kernels", {})
    for seed in SEEDS:
        assert check_many(draw, np.random.default_rng(seed), CASES_PER_SEED)
