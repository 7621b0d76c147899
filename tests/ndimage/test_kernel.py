"""The footprints' kernel, against a plain loop by bits, on arrays that lie against unreadable pages."""

from types import SimpleNamespace

import numpy as np
import pytest

from maxpool._core.call import ArraySpec
from maxpool._core.filters import Filter
from maxpool._core.nodata import NoData
from maxpool._core.request import Winners
from maxpool._cpu import OUR_THREADS, THIS_THREAD, CpuPlanner
from maxpool._cpu.runtime import launcher
from maxpool._cpu.schedule.footprints import FilterPlan
from maxpool._cpu.schedule.tuning import Tuning
from maxpool.ndimage import ball, disk
from tests.cpu.harness import SEEDS, WIDTHS, Memory, guarded_bytes
from tests.ndimage.loop import MODES, drawn_footprint, drawn_origin, plain_filter
from tests.support import DTYPES, FLOATS, assert_same_bits, awkward

SMALL_TILES = Tuning(
    filter_tile_bytes=1,
    largest_task=1,
    halos_in_a_task=1,
    slice_bytes=1,
    wide_slice_bytes=64,
    bytes_per_sleeping_thread=1,
    widening_taps=2,
    l3_bytes=1,
)


@pytest.fixture(autouse=True)
def guarded_scratch(monkeypatch):
    def scratch(size):
        memory = guarded_bytes(size, at_end=size // 64 % 2)
        kept.append(memory)
        return SimpleNamespace(address=memory.ctypes.data)

    kept = []
    monkeypatch.setattr(launcher, "kept_scratch", scratch)


def check(rng, planner, values, footprint, memory, is_minimum, nodata=None, winners=Winners.NONE):
    modes, origin = rng.choice(MODES, values.ndim).tolist(), drawn_origin(rng, footprint)
    reach = [(size // 2 + at, (size - 1) // 2 - at) for size, at in zip(footprint.shape, origin, strict=True)]
    cval, marker = np.ones((), values.dtype).item(), None if nodata is None else NoData(nodata)
    filter = Filter(None if footprint.all() else footprint, tuple(reach), tuple(modes), cval, marker, is_minimum)
    cells, result = memory.holding(values), memory.new(values.shape, values.dtype)[0]
    places = memory.new(values.shape, np.int64)[0]
    steps, result_steps = (tuple(stride // cells.itemsize for stride in each.strides) for each in (cells, result))
    plan = FilterPlan(planner, filter, ArraySpec(values.dtype.name, values.shape, steps), result_steps, winners)
    plan.run(cells.ctypes.data, result.ctypes.data, places.ctypes.data)

    with np.errstate(invalid="ignore"):
        gaps = None if nodata is None else (values == nodata) | (values != values)
    expected, indices = plain_filter(values, footprint, modes, cval, origin, is_minimum, gaps)
    expected[indices == -2] = nodata or 0
    assert_same_bits(result, expected)
    if winners:
        offsets = np.tensordot(result_steps, np.indices(values.shape), 1).ravel()
        assert_same_bits(places, np.where(indices < 0, -1, offsets[indices]))


@pytest.mark.parametrize("seed", SEEDS)
@pytest.mark.parametrize("dtype", DTYPES, ids=str)
def test_drawn_problems(dtype, seed):
    """Each draw of a layout compiles a kernel, so many footprints share it."""
    rng = np.random.default_rng([seed, DTYPES.index(dtype)])
    for _ in range(2):
        ndim, bits = int(rng.integers(2, 5)), int(rng.choice(WIDTHS))
        planner = CpuPlanner(*((OUR_THREADS, SMALL_TILES) if rng.random() < 0.6 else (THIS_THREAD, Tuning())), bits)
        memory = Memory.drawn(rng.choice(["planar", "planar", "channels_last", "shuffled"]), ndim, rng)
        memory = memory._replace(steps=tuple(rng.choice([1] * 10 + [-1, 2], ndim).tolist()))
        shape = rng.integers(1, 7, ndim)
        shape[memory.order[rng.choice([-1, -1, -2])]] = rng.choice([3, 17, 70, 300, 600][: 7 - ndim])
        is_minimum, nodata = bool(rng.integers(2)), 0 if rng.random() < 0.3 else None
        winners = Winners.INDICES if dtype in FLOATS and rng.random() < 0.3 else Winners.NONE
        is_filtered = np.arange(ndim) != rng.choice([-1, memory.order[-1], memory.order[0]])
        for _ in range(8):
            values = awkward(shape, dtype, rng)
            if dtype in FLOATS and rng.random() < 0.5:
                values = rng.integers(-9, 9, shape).astype(dtype)
            footprint = np.expand_dims(drawn_footprint(rng, is_filtered.sum()), np.flatnonzero(~is_filtered).tolist())
            check(rng, planner, values, footprint, memory, is_minimum, nodata, winners)


@pytest.mark.parametrize("bits", WIDTHS)
def test_round_footprints_over_many_tiles(bits):
    rng, planner = np.random.default_rng(bits), CpuPlanner(OUR_THREADS, SMALL_TILES, bits)
    for footprint in (disk(1), disk(4), disk(17), disk(9) & ~np.pad(disk(8), 1), ball(3), np.ones((21, 40), bool)):
        shape = (5, 9, 400) if footprint.ndim == 3 else (45, 400)
        values = rng.standard_normal(shape).astype(np.float32)
        check(rng, planner, values, footprint, Memory.drawn("planar", len(shape), rng), is_minimum=False)


@pytest.mark.parametrize("special", [np.nan, -0.0])
def test_one_special_cell_anywhere(special):
    rng, planner, memory = np.random.default_rng(0), CpuPlanner(THIS_THREAD), Memory((0, 1), (0, 0), True)
    for cell in range(0, 3 * 70, 3):
        values = np.zeros((3, 70), np.float32)
        values.flat[cell] = special
        check(rng, planner, values, disk(2), memory, is_minimum=False)
