"""Runs plans on arrays that lie against unreadable pages, and holds them to the reference by bits."""

import ctypes
import math
import mmap
import os
from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from maxpool import reference
from maxpool._core.arguments import parse_request
from maxpool._core.call import ArraySpec
from maxpool._core.geometry import MOST_TAPS_IN_A_BYTE
from maxpool._core.request import Winners
from maxpool._cpu import CpuPlanner
from tests.support import FLOATS, assert_same_bits, awkward, bits

POISON = 0xA5
WIDTHS = [int(bits) for bits in os.environ.get("MAXPOOL_TEST_WIDTHS", "128 256 512").split()]
SEEDS = range(int(os.environ.get("MAXPOOL_TEST_SEEDS", "1")))


def guarded_bytes(count, at_end):
    """Poisoned memory that starts, or ends, at a page which kills the process if touched."""
    inner = count + -count % mmap.PAGESIZE
    memory = np.frombuffer(mmap.mmap(-1, inner + 2 * mmap.PAGESIZE), np.uint8)
    memory.fill(POISON)
    if os.name == "posix":
        for guard in (memory.ctypes.data, memory.ctypes.data + mmap.PAGESIZE + inner):
            assert ctypes.CDLL(None).mprotect(ctypes.c_void_p(guard), ctypes.c_size_t(mmap.PAGESIZE), 0) == 0
    start = mmap.PAGESIZE + (inner - count) * at_end
    return memory[start : start + count]


class Memory(NamedTuple):
    """How an (N, C, ...) array lies: the order of its axes, the gaps that it leaves along each, and its steps."""

    order: tuple
    gaps: tuple
    at_end: bool
    steps: tuple = (1,) * 5
    """Of an input, which may be thinned or mirrored."""

    @staticmethod
    def drawn(layout, ndim, rng):
        order = {
            "planar": range(ndim),
            "channels_last": [0, *range(2, ndim), 1],
            "shuffled": rng.permutation(ndim).tolist(),
        }[layout]
        gaps = rng.choice([0, 0, 3], ndim) * (rng.random() < 0.25)
        return Memory(tuple(order), tuple(gaps.tolist()), bool(rng.integers(2)))

    def dense(self):
        return Memory(self.order, (0,) * len(self.gaps), self.at_end)

    def new(self, shape, dtype):
        """A poisoned array whose first or last cell touches a guard page, and all the memory that it spans."""
        dtype, strides, step = np.dtype(dtype), [0] * len(shape), np.dtype(dtype).itemsize
        for dim in reversed(self.order):
            strides[dim] = step
            step *= shape[dim] + self.gaps[dim]
        span = dtype.itemsize + sum((size - 1) * stride for size, stride in zip(shape, strides, strict=True))
        memory = guarded_bytes(span, self.at_end)
        return np.ndarray(shape, dtype, memory, strides=strides), memory

    def holding(self, values):
        steps = self.steps[: values.ndim]
        shape = [(size - 1) * abs(step) + 1 for size, step in zip(values.shape, steps, strict=True)]
        array = self.new(shape, values.dtype)[0][tuple(slice(None, None, step) for step in steps)]
        array[...] = values
        return array


class Case(NamedTuple):
    shape: tuple
    dtype: np.dtype
    arguments: dict
    memory: Memory
    is_minimum: bool = False
    nodata: float | None = None

    @property
    def rank(self):
        return len(self.shape) - 2

    @property
    def is_adaptive(self):
        return "output_size" in self.arguments

    def request(self, winners=Winners.NONE):
        defaults = {"kernel_size": None, "stride": None, "padding": 0, "dilation": 1, "ceil_mode": False}
        sizes = self.arguments if self.is_adaptive else defaults | self.arguments
        return (
            parse_request(self.rank, tuple(sizes.values()), False, None, None, self.nodata, self.is_minimum)
            ._replace(winners=winners)
            .for_element(np.dtype(self.dtype).name)
        )

    @property
    def pooling(self):
        return self.request().fit(self.shape)

    def expected(self, input):
        name = f"{'adaptive_' * self.is_adaptive}{'min' if self.is_minimum else 'max'}_pool{self.rank}d"
        return getattr(reference, name)(
            input, **self.arguments, return_indices=True, channel_axis=1, nodata=self.nodata
        )


def steps(array):
    return tuple(stride // array.itemsize for stride in array.strides)


def spec(array):
    return ArraySpec(array.dtype.name, array.shape, steps(array))


def kernel_name(plan):
    """The class of a plan's one kernel, or of a plan that has several."""
    plan = getattr(plan, "plan", plan)
    return type(plan.kernels[0] if len(plan.kernels) == 1 else plan).__name__


def contents(case, rng):
    """Numbers that the quick comparison can finish; the same with one NaN; and all that is awkward."""
    for cells in _numbers(case, rng):
        if case.nodata is not None:
            cells[rng.random(case.shape) < rng.choice([0.1, 0.6, 0.97])] = case.nodata
        yield cells


def _numbers(case, rng):
    if case.dtype not in FLOATS:
        return [awkward(case.shape, case.dtype, rng), rng.integers(0, 128, case.shape).astype(case.dtype)]
    plain = rng.integers(-20, 20, case.shape).astype(case.dtype)
    with_nan = plain.copy()
    with_nan[tuple(rng.integers(case.shape))] = np.nan
    return [plain, with_nan, awkward(case.shape, case.dtype, rng, nan=False), awkward(case.shape, case.dtype, rng)]


class Offers(NamedTuple):
    """Stands in for a planner, and leaves the choice among all plans to `choose`."""

    planner: CpuPlanner
    choose: Callable

    def forward(self, request, cells, strides):
        plans = self.planner.forward_plans(request, cells, strides)
        if "float" in cells.element:
            search = self.planner.search()
            plans += search.one_kernel(search.problem(request, cells, strides).exactly())
        return self.choose(plans)

    def backward(self, request, cells, strides):
        if request.winners is Winners.INDICES:
            return self.planner.backward(request, cells, strides)
        return self.choose(self.planner.backward_plans(request, cells, strides))


def check(case, winners, rng, planner):
    """Check a forward plan and, if it records winners, the backward one. Returns the plans."""
    pooling, plans = case.pooling, []
    if winners is Winners.TAPS and (pooling.taps > MOST_TAPS_IN_A_BYTE or case.nodata is not None):
        winners = Winners.INDICES
    pooled_memory = case.memory if winners is Winners.NONE else case.memory.dense()
    for cells in contents(case, rng):
        input, (expected, indices) = case.memory.holding(cells), case.expected(cells)
        values, around = pooled_memory.new(expected.shape, case.dtype)
        won, _ = pooled_memory.new(expected.shape, np.uint8 if winners is Winners.TAPS else np.int64)
        plans = plans or [planner.forward(case.request(winners), spec(input), steps(values))]
        assert plans[0].run(input.ctypes.data, values.ctypes.data, won.ctypes.data)
        assert_same_bits(values, expected)
        if winners is not Winners.NONE:
            found = won if winners is Winners.INDICES else np.where(indices < 0, -1, indices_of(won, pooling))
            assert_same_bits(found, indices)
        bits(values)[...] = int.from_bytes([POISON] * values.itemsize)
        assert (around == POISON).all(), "the kernel wrote between the result's cells"
    if winners is not Winners.NONE and case.dtype in FLOATS:
        plans.append(_check_backward(case, case.request(winners), won, indices, rng, planner))
    return plans


def _check_backward(case, request, won, indices, rng, planner):
    memory = case.memory.dense()
    # Of very different sizes, so that a sum in another order has other bits.
    cells = (rng.standard_normal(won.shape) * 10.0 ** rng.integers(-3, 3, won.shape)).astype(case.dtype)
    cells[rng.random(won.shape) < 0.05] = rng.choice([-0.0, np.inf, np.nan])
    gradient, (result, _) = memory.holding(cells), memory.new(case.shape, case.dtype)
    plan = planner.backward(request, spec(result), steps(gradient))
    assert plan.run(gradient.ctypes.data, result.ctypes.data, won.ctypes.data)
    expected = getattr(reference, f"max_pool{case.rank}d_backward")(cells, indices, case.shape, channel_axis=1)
    assert_same_bits(result, expected, any_nan=True)
    return plan


def indices_of(taps, pooling):
    indices = np.zeros(taps.shape, np.int64)
    numbers = np.unravel_index(np.minimum(taps, pooling.taps - 1), [axis.kernel_size for axis in pooling.axes])
    for dim, axis, tap in zip(pooling.dims, pooling.axes, numbers, strict=True):
        starts = np.reshape([*map(axis.start, range(axis.size))], [-1] + [1] * (len(pooling.input_shape) - 1 - dim))
        indices = indices * axis.length + starts + tap * axis.dilation
    return np.where(taps < math.prod(axis.kernel_size for axis in pooling.axes), indices, -2)
