"""A new size takes over the kernel of its class, and a compile waits until it would have paid."""

import itertools
from types import SimpleNamespace

import numpy as np
import pytest

import maxpool
from maxpool import PoolingError, reference
from maxpool._core.request import Winners
from maxpool._cpu import THIS_THREAD, CpuPlanner
from maxpool._cpu.schedule.new_sizes import class_of, resized
from maxpool._cpu.schedule.search import Search
from tests.cpu import draws
from tests.cpu.harness import SEEDS, WIDTHS, check
from tests.support import assert_same_bits, channels_last

pytestmark = pytest.mark.usefixtures("guarded_scratch")


class Heirs:
    """A planner that draws any offer for the first problem of a class, and resizes that for the others."""

    def __init__(self, bits, rng):
        self.planner, self.rng, self.known, self.inherited = CpuPlanner(THIS_THREAD, vector_bits=bits), rng, {}, 0

    def forward(self, *arguments):
        return self._plan(self.planner.search(), arguments)

    def backward(self, *arguments):
        return self._plan(self.planner.search(is_backward=True), arguments)

    def _plan(self, search, arguments):
        problem = search.problem(*arguments)
        known = self.known.get(key := (search.is_backward, class_of(problem)))
        if known and (schedule := resized(known, problem, search.families, search.tuning)):
            self.inherited += 1
            return search.plan(schedule)
        plans = sorted(search.one_kernel(problem), key=lambda plan: plan.cost)
        plan = plans[self.rng.integers(min(len(plans), 3))] if not known else search.generic(problem)
        self.known.setdefault(key, plan.schedule)
        return plan


@pytest.mark.parametrize("draw", [draws.small_windows, draws.network_windows, draws.channels, draws.wide_windows])
def test_a_kernel_is_right_for_every_size_that_inherits_it(draw):
    inherited = 0
    for seed, bits, winners in itertools.product(SEEDS, WIDTHS, [Winners.NONE, Winners.TAPS]):
        rng = np.random.default_rng([seed, bits, winners])
        case, heirs = draw(rng), Heirs(bits, rng)
        for turn in range(8):
            plane = (max(int(size * rng.uniform(0.7, 1.3)), 1) if turn else size for size in case.shape[2:])
            other = case._replace(shape=(*case.shape[:2], *plane))
            try:
                has_taps = other.pooling.taps <= 256
            except PoolingError:  # The window no longer fits.
                continue
            check(other, winners if has_taps else Winners.NONE, rng, heirs)
        inherited += heirs.inherited
    assert inherited >= 4


@pytest.fixture
def searches(monkeypatch):
    counter, one_kernel = SimpleNamespace(count=0), Search.one_kernel

    def spy(search, problem):
        counter.count += 1
        return one_kernel(search, problem)

    monkeypatch.setattr(Search, "one_kernel", spy)
    return counter


# The function, its sizes for a shape, and a shape for two drawn sides.
STREAMS = {
    "sentences": ("max_pool1d", lambda shape: (shape[-1],), lambda a, b: (4, 100, 6 * a + b)),
    "crops": ("max_pool2d", lambda shape: (2,), lambda a, b: (1, 64, a, b)),
    "maps": ("max_pool2d", lambda shape: (3, 2), lambda a, b: (1, 64, a + 20, b + 20)),
    "boxes": ("adaptive_max_pool2d", lambda shape: (7,), lambda a, b: (1, 256, a, b)),
    "sounds": ("max_pool1d", lambda shape: (2,), lambda a, b: (1, 64, 50 * a + b)),
}


@pytest.mark.parametrize("name", STREAMS)
def test_a_stream_of_new_sizes_seldom_searches_or_compiles(name, compiled, searches, rng):
    function, sizes, shape_of = STREAMS[name]
    pool = np.random.default_rng(0).standard_normal(1 << 20, np.float32)
    for number, sides in enumerate(rng.integers(8, 60, (300, 2)).tolist()):
        shape = shape_of(*sides)
        cells = pool[: np.prod(shape)].reshape(shape)
        cells = channels_last(cells) if name in ("maps", "boxes") else cells
        pooled = getattr(maxpool, function)(cells, *sizes(shape), channel_axis=1)
        if number % 50 == 49:
            assert_same_bits(pooled, getattr(reference, function)(cells, *sizes(shape), channel_axis=1))
    assert len(compiled) <= 4
    assert searches.count <= 40
    assert any(kernel.is_unrolled for kernel in compiled) or name != "sounds"


@pytest.mark.parametrize("nans", [1, 1000])
def test_only_the_blocks_with_a_nan_are_redone_if_they_are_few(nans, rng, monkeypatch):
    cells = rng.standard_normal((4, 700, 700), np.float32)
    cells.flat[rng.choice(cells.size, nans)] = np.nan
    redone, plan = [], CpuPlanner._exact

    def spy(planner, problem):
        exact = plan(planner, problem)
        return SimpleNamespace(run=lambda *arrays: redone.append(problem.layout.windows) or exact.run(*arrays))

    monkeypatch.setattr(CpuPlanner, "_exact", spy)
    pooled = maxpool.max_pool2d(cells[:, : 700 - nans % 7], 3, 2, 1)
    assert_same_bits(pooled, reference.max_pool2d(cells[:, : 700 - nans % 7], 3, 2, 1))
    assert 0 < sum(redone) < pooled.size / 10 if nans == 1 else redone == [pooled.size]
