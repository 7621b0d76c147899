"""onnxruntime: a one-node graph with bound input and output. Graph optimisation helps some rows and slows others."""

from __future__ import annotations

import math
from collections.abc import Sequence
from typing import Any

import numpy as np
import onnxruntime
from onnx import NodeProto, helper

from ..._core.geometry import Axis
from ..problem import Array, Problem, Setup, Unsupported
from ..workloads import Operation, Workload

# Fixed, since the newest that onnx can write may be newer than onnxruntime can read.
OPSET, IR_VERSION = 19, 9
FATAL_ONLY = 4


def set_up(problem: Problem) -> list[Setup]:
    problem.require_values_on_cpu()
    if problem.workload.dtype == "bfloat16":
        raise Unsupported("it has no bfloat16 pooling on the CPU")
    onnxruntime.disable_telemetry_events()
    onnxruntime.set_default_logger_severity(FATAL_ONLY)
    inputs = {"input": problem.in_memory_order(problem.inputs[0])}
    if problem.workload.operation is Operation.UNPOOL:
        inputs["indices"] = _indices_into_whole_result(problem)
    levels = onnxruntime.GraphOptimizationLevel
    return [_session(problem, inputs, level) for level in (levels.ORT_ENABLE_ALL, levels.ORT_DISABLE_ALL)]


def _session(problem: Problem, inputs: dict[str, Array], level: Any) -> Setup:
    result = problem.empty(problem.result_shape)
    output = problem.in_memory_order(result)
    graph = helper.make_graph(
        _nodes(problem), "pool", [_describe(*item) for item in inputs.items()], [_describe("output", output)]
    )
    model = helper.make_model(graph, ir_version=IR_VERSION, opset_imports=[helper.make_opsetid("", OPSET)])
    options = onnxruntime.SessionOptions()
    options.graph_optimization_level = level
    options.intra_op_num_threads = problem.threads
    options.inter_op_num_threads = 1
    options.log_severity_level = FATAL_ONLY
    session = onnxruntime.InferenceSession(model.SerializeToString(), options, providers=["CPUExecutionProvider"])
    binding = session.io_binding()
    for name, array in inputs.items():
        binding.bind_cpu_input(name, array)
    binding.bind_output("output", "cpu", 0, output.dtype, output.shape, output.ctypes.data)

    def run() -> list[Array]:
        session.run_with_iobinding(binding)
        return [result]  # which also keeps alive the memory that the session writes to

    return Setup(run)


def _nodes(problem: Problem) -> Sequence[NodeProto]:
    if not problem.workload.channels_last:
        return [_pool(problem.workload, "input", "output")]
    # ONNX pools planar data alone. The optimiser folds these transposes into its own layouts where it can.
    return [
        helper.make_node("Transpose", ["input"], ["planar"], perm=problem.logical_order),
        _pool(problem.workload, "planar", "pooled"),
        helper.make_node("Transpose", ["pooled"], ["output"], perm=problem.memory_order),
    ]


def _pool(workload: Workload, input: str, output: str) -> NodeProto:
    axes = [axis for axis in workload.pooling.axes if isinstance(axis, Axis)]
    if len(axes) < workload.rank:
        raise Unsupported("ONNX has no pooling with uneven bins")
    window: dict[str, Any] = {
        "kernel_shape": [axis.kernel_size for axis in axes],
        "strides": [axis.stride for axis in axes],
        "pads": [axis.before for axis in axes] * 2,
    }
    if workload.operation is Operation.UNPOOL:
        return helper.make_node("MaxUnpool", [input, "indices"], [output], **window)
    if workload.dtype == "float32" and all(axis == Axis(axis.length, 1, axis.length, axis.stride) for axis in axes):
        return helper.make_node("GlobalMaxPool", [input], [output])
    dilations = [axis.dilation for axis in axes]
    return helper.make_node("MaxPool", [input], [output], dilations=dilations, ceil_mode=workload.ceil_mode, **window)


def _indices_into_whole_result(problem: Problem) -> Array:
    """ONNX counts from the start of the tensor, and torch from the start of each plane."""
    batch, channels, *plane = problem.result_shape
    starts = np.arange(batch * channels).reshape(batch, channels, *[1] * len(plane)) * math.prod(plane)
    return np.ascontiguousarray(problem.inputs[1] + starts)


def _describe(name: str, array: Array) -> Any:
    return helper.make_tensor_value_info(name, helper.np_dtype_to_tensor_dtype(array.dtype), array.shape)
