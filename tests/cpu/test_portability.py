"""Kernels compile for processors and systems that the tests do not run on. The tests read the assembly."""

import functools
import re

import llvmlite.binding as llvm
import numpy as np
import pytest

from maxpool._core.call import ArraySpec
from maxpool._core.filters import Filter
from maxpool._core.geometry import dense_strides
from maxpool._core.request import Winners
from maxpool._cpu import THIS_THREAD, CpuPlanner
from maxpool._cpu.ir import InstructionSet, compile_lock, compiler, vector_bits
from maxpool._cpu.kernels.kernel import Kernel
from maxpool._cpu.runtime.queue import worker_source
from maxpool._cpu.schedule.footprints import FilterPlan
from maxpool.ndimage import disk
from tests.cpu.harness import Case
from tests.cpu.processors import PROCESSORS, ZEN_4
from tests.support import BFLOAT16, run_python

MACHINES = [(name, system) for name, (systems, _, _) in PROCESSORS.items() for system in systems]
# Among them the longest unrolled code, which has the largest stack frames.
PLANAR, CHANNELS_LAST, TURNED = (0, 1, 2, 3), (0, 2, 3, 1), (0, 1, 3, 2)
PROBLEMS = [
    ((1, 64, 9, 9), "float32", {"output_size": 4}, PLANAR, Winners.INDICES),
    ((64, 8, 4, 4), "float32", {"kernel_size": 2}, PLANAR, Winners.NONE),
    ((1, 2, 9, 150), "float32", {"kernel_size": 5, "stride": 1, "padding": 2}, PLANAR, Winners.TAPS),
    ((1, 3, 9, 90), "uint8", {"kernel_size": 3, "stride": 2}, CHANNELS_LAST, Winners.INDICES),
    ((1, 70, 9, 9), "float16", {"kernel_size": 3, "stride": 2}, CHANNELS_LAST, Winners.TAPS),
    ((1, 1, 40, 40, 90), BFLOAT16, {"kernel_size": 13, "stride": 1}, range(5), Winners.INDICES),
    ((1, 1, 200, 300), "float64", {"kernel_size": 21, "stride": 1}, PLANAR, Winners.NONE),
    ((1, 1, 30, 200), "float32", {"kernel_size": 4}, PLANAR, Winners.NONE, True, -9999),
    ((1, 2, 20, 900), "int64", {"output_size": 3}, PLANAR, Winners.INDICES),
    ((1, 5000, 1, 40), "int16", {"output_size": 1}, CHANNELS_LAST, Winners.NONE),
    ((1, 3, 1, 9000), "float16", {"output_size": 1}, CHANNELS_LAST, Winners.NONE),
    ((1, 1, 600, 600), "float16", {"kernel_size": 5, "stride": 1}, TURNED, Winners.NONE),
]
CALL = re.compile(r"^\s*(?:callq?|blr?)\s.*|chkstk|\b_*mem(?:set|cpy|move)\b", re.MULTILINE)
# Instructions and registers that give a feature away.
SIGNS = {
    "ssse3": r"\b(pshufb|palignr|pabs)",
    "sse4.1": r"\b(pm(ax|in)(sb|uw|[su]d)|p?blend|pinsr[bdq]|pextr[bdq]|pmov[sz]x|ptest|pmulld)",
    "sse4.2": r"\bpcmpgtq",
    "avx": r"^\s*v\w+\s|%ymm",
    "avx2": r"\b(vpbroadcast|vperm[dq]\b|vpermp|v\w+i128)",
    "fma": r"\bvfn?m(add|sub)",
    "bmi": r"\b(andn[lq]|bextr|tzcnt)",
    "bmi2": r"\b(sarx|sh[lr]x|rorx|mulx|bzhi)",
    "avx512f": r"%zmm|%k[0-7]|%[xy]mm(1[6-9]|[23]\d)|\bvpternlog|\bvperm[it]2",
    "avx512vbmi": r"\bvperm([it]2)?b\b",
}
ARM_EXTENSIONS = r"\b([zp]\d+[./]|addvl|ptrue|cnt[bhwd]\b|ldadd|swpa|ldapr)"
LEGACY_SSE = r"^\s*[^v\s.#]\w*\s.*%xmm"


@functools.cache
def kernels_for(bits):
    """Those of each problem's cheapest plan, quick and exact, and of one plan of each other kind."""
    planner, found, others = CpuPlanner(THIS_THREAD, vector_bits=bits), set(), {}
    for shape, dtype, arguments, order, winners, *rule in PROBLEMS:
        request = Case(shape, dtype, arguments, None, *rule).request(winners)
        cells = ArraySpec(np.dtype(dtype).name, shape, dense_strides(shape, order))
        pooled = dense_strides(request.fit(shape).output_shape, sorted(order) if order == TURNED else order)
        contests = [planner.forward_plans(request, cells, pooled)]
        if "float" in cells.element:
            contests.append(planner.search().one_kernel(planner.search().problem(request, cells, pooled).exactly()))
        if winners is Winners.TAPS:
            contests.append(planner.backward_plans(request, cells, pooled))
        for plans in contests:
            found.update(min(plans, key=lambda plan: plan.cost).kernels)
            others |= {type(kernel): kernel for plan in plans for kernel in plan.kernels}
    for element, has_winners, step in ("uint8", False, 1), ("float32", False, 1), ("float16", True, 2):
        cells = ArraySpec(element, (9, 900), (900 * step, step))
        filter = Filter(disk(2), ((2, 2), (2, 2)), ("wrap", "constant"), 0)
        found.add(FilterPlan(planner, filter, cells, (900, 1), has_winners).launcher(has_winners).kernel)
    return found | {others[kind] for kind in others.keys() - set(map(type, found))}


def kinds_of(base):
    """The classes below this one that write code."""
    kinds = {kind for child in base.__subclasses__() for kind in kinds_of(child)}
    return kinds or {base}


@functools.cache
def assembly(source, target):
    """Many processors share a target, and so their code."""
    with compile_lock:
        llvm.initialize_all_targets()
        llvm.initialize_all_asmprinters()
        return target.machine().emit_assembly(llvm.parse_assembly(source))


@functools.cache
def source_of(kernel, target):
    return kernel.source(target)


def assert_runs_on(code, target, features):
    if target.is_arm:
        assert not re.findall(ARM_EXTENSIONS, code)
        return
    for feature, signs in SIGNS.items():
        assert feature in features or not re.findall(signs, code, re.MULTILINE), feature
    assert not (re.search(SIGNS["avx"], code, re.MULTILINE) and re.findall(LEGACY_SSE, code, re.MULTILINE))


@pytest.mark.parametrize(("name", "system"), MACHINES)
def test_every_kernel_suits_the_processor(name, system):
    _, features, bits = PROCESSORS[name]
    target = InstructionSet.of(system, frozenset(features))
    assert target.vector_bits == bits
    kernels = kernels_for(bits)
    assert {type(kernel) for kernel in kernels} == kinds_of(Kernel)
    for kernel in kernels:
        code = assembly(source_of(kernel, target), target)
        assert not CALL.findall(code), kernel
        assert_runs_on(code, target, features)
    code = assembly(worker_source(target), target)
    assert_runs_on(code, target, features)
    assert [bool(re.fullmatch(r"\s*(callq\s+\*.*|blr\s+x\d+)", call)) for call in CALL.findall(code)] == [True]


def test_the_checks_catch_what_a_processors_name_brings():
    source = """define void @f(ptr %p, <16 x i8> %a, <16 x i8> %b) {
        %v = shufflevector <16 x i8> %a, <16 x i8> %b,
            <8 x i32> <i32 0, i32 16, i32 17, i32 18, i32 4, i32 5, i32 6, i32 7>
        store <8 x i8> %v, ptr %p
        ret void
    }"""
    named = InstructionSet("x86_64-unknown-linux-gnu", "znver3", "", 256)
    with pytest.raises(AssertionError, match="insertq"):
        assert_runs_on(assembly(source, named), named, PROCESSORS["znver3"][1])


@pytest.mark.parametrize("bits", [128, 256, 512])
def test_the_width_can_be_limited_and_the_name_is_never_asked(bits, monkeypatch):
    monkeypatch.setattr(llvm, "get_process_triple", lambda: "x86_64-unknown-linux-gnu")
    monkeypatch.setattr(llvm, "get_host_cpu_features", lambda: dict.fromkeys(ZEN_4, True))
    monkeypatch.delattr(llvm, "get_host_cpu_name")
    try:
        compiler.limit_vector_bits(bits)
        assert vector_bits() == bits
        assert ("avx512" in compiler.host().features) == (bits == 512)
    finally:
        compiler.limit_vector_bits(512)


def test_a_host_that_forbids_executable_memory_gets_the_same_results_and_one_warning():
    run_python(
        """
        import warnings, llvmlite.binding as llvm, numpy as np, maxpool

        def refuse(*arguments):
            raise OSError("no executable memory")

        llvm.check_jit_execution = llvm.parse_assembly = refuse
        cells = np.array([[1, 2, 0], [4, np.nan, 3]], np.float32)
        with warnings.catch_warnings(record=True) as caught:
            warnings.simplefilter("always")
            values, indices = maxpool.max_pool2d(cells, (2, 1), return_indices=True)
            gradient = maxpool.max_pool2d_backward(np.ones_like(values), indices, cells.shape)
            out = maxpool.adaptive_max_pool1d(cells, 2, out=np.empty((2, 2), np.float32))
        np.testing.assert_array_equal(values, [[4, np.nan, 3]])
        np.testing.assert_array_equal(out, [[2, 2], [np.nan, np.nan]])
        assert (indices.tolist(), gradient.tolist()) == ([[3, 4, 5]], [[0, 0, 0], [1, 1, 1]])
        assert len(caught) == 1 and "executable memory" in str(caught[0].message)
        """
    )
