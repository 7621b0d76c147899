"""Kernels compile for processors and systems that the tests do not run on, and call nothing outside themselves."""

import dataclasses
import re

import llvmlite.binding as llvm
import numpy as np
import pytest

from maxpool._cpu import Winners
from maxpool._cpu.machine import Target, compile_lock
from maxpool._cpu.worker import worker_source
from tests.cpu.harness import Case, Memory, check
from tests.support import BFLOAT16, run_python

TARGETS = {
    "Arm Linux": Target("aarch64-unknown-linux-gnu", "generic", "+neon"),
    "Apple silicon": Target("arm64-apple-darwin", "apple-m1", ""),
    "Windows, SSE2": Target("x86_64-pc-windows-msvc", "x86-64", ""),
    "Windows, AVX2": Target("x86_64-pc-windows-msvc", "haswell", "+avx2"),
    "Windows, AVX-512": Target("x86_64-pc-windows-msvc", "icelake-server", "+avx2,+avx512vbmi"),
}
# Among them the longest unrolled code, which has the largest stack frames.
PROBLEMS = [
    ((1, 64, 9, 9), "float32", {"output_size": 4}, "planar", Winners.INDICES),
    ((1, 2, 9, 150), "float32", {"kernel_size": 5, "stride": 1, "padding": 2}, "planar", Winners.TAPS),
    ((1, 1, 16, 300), "float64", {"kernel_size": 8}, "planar", Winners.NONE),
    ((1, 3, 9, 90), "uint8", {"kernel_size": 3, "stride": 2}, "channels_last", Winners.INDICES),
    ((1, 70, 5, 5, 5), "float16", {"kernel_size": 3, "stride": 2}, "channels_last", Winners.TAPS),
    ((1, 2, 20, 90), BFLOAT16, {"kernel_size": 9, "stride": 1}, "planar", Winners.TAPS),
    ((1, 2, 20, 90), "int64", {"output_size": 3}, "planar", Winners.INDICES),
    ((1, 40, 9, 9), "float32", {"output_size": 4}, "channels_last", Winners.INDICES),
]
CALL = re.compile(r"^\s*(?:callq?|blr?)\s.*|chkstk|\b_*mem(?:set|cpy|move)\b", re.MULTILINE)


def assembly(source, target):
    with compile_lock:
        llvm.initialize_all_targets()
        llvm.initialize_all_asmprinters()
        module = llvm.parse_assembly(source)
        module.triple = target.triple
        return target.machine().emit_assembly(module)


@pytest.mark.parametrize("target", TARGETS.values(), ids=TARGETS)
def test_no_kernel_needs_an_outside_symbol(target, use_width):
    use_width(target.vector_bits)
    rng, names = np.random.default_rng(0), set()
    for shape, dtype, arguments, layout, winners in PROBLEMS:
        case = Case(shape, np.dtype(dtype), arguments, Memory.drawn(layout, len(shape), rng))
        for plan in check(case, winners, rng):
            names.add(plan.kernel_name)
            for kernel in {plan.kernel, dataclasses.replace(plan.kernel, exact=True)}:
                assert not CALL.findall(assembly(kernel.source(), target)), kernel
    assert names == {"packed", "sliding", "wide", "reducing", "general", "gather", "scatter"}


@pytest.mark.parametrize("target", TARGETS.values(), ids=TARGETS)
def test_the_threads_loop_calls_only_its_kernel(target):
    calls = CALL.findall(assembly(worker_source(), target))
    assert calls
    assert all(re.fullmatch(r"\s*(callq\s+\*.*|blr\s+x\d+)", call) for call in calls)


@pytest.mark.parametrize(
    ("features", "bits"), [("+neon", 128), ("+avx2,+avx512f,-avx512vbmi", 256), ("+avx512vbmi", 512)]
)
def test_the_width_follows_the_processor(features, bits):
    assert Target("", "", features).vector_bits == bits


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
