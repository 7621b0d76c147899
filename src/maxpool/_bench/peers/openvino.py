"""OpenVINO: a one-node model that shares its input and output with NumPy, computing in float32."""

from __future__ import annotations

from functools import cache
from typing import Any

import numpy as np
import openvino
from openvino import opset1, opset8

from ..problem import Array, Problem, Setup, Unsupported
from ..workloads import Operation, Workload


def set_up(problem: Problem) -> list[Setup]:
    problem.require_values_on_cpu()
    workload = problem.workload
    if workload.operation is Operation.UNPOOL:
        raise Unsupported("it has no unpooling")
    result = problem.empty(problem.result_shape)
    source, target = (_share(problem.in_memory_order(array), workload) for array in (problem.inputs[0], result))
    parameter = opset8.parameter(source.shape, source.element_type)
    if workload.channels_last:
        # Its operations are written for planar data; its own layout conversion inserts these same transposes.
        planar = opset8.transpose(parameter, np.array(problem.logical_order))
        output = opset8.transpose(_pool(planar, workload), np.array(problem.memory_order)).output(0)
    else:
        output = _pool(parameter, workload)
    options = {
        "PERFORMANCE_HINT": "LATENCY",
        "INFERENCE_PRECISION_HINT": "f32",
        "INFERENCE_NUM_THREADS": problem.threads,
        "NUM_STREAMS": 1,
        # Pinning would tie the calling thread, which the other contenders share, to one core.
        "ENABLE_CPU_PINNING": False,
        "ENABLE_HYPER_THREADING": True,
    }
    request = _core().compile_model(openvino.Model([output], [parameter]), "CPU", options).create_infer_request()
    request.set_input_tensor(source)
    request.set_output_tensor(target)

    def infer() -> list[Array]:
        request.infer(share_inputs=True, share_outputs=True)
        return [result]  # which also keeps alive the memory that the request writes to

    return [Setup(infer)]


@cache
def _core() -> Any:
    return openvino.Core()


def _share(array: Array, workload: Workload) -> Any:
    if workload.dtype == "bfloat16":
        return openvino.Tensor(array, openvino.Shape(array.shape), openvino.Type.bf16)
    return openvino.Tensor(array, shared_memory=True)


def _pool(input: Any, workload: Workload) -> Any:
    sizes = (workload.kernel_size, workload.stride, workload.padding, workload.dilation)
    kernel_size, stride, padding, dilation = (list(workload.per_axis(size)) for size in sizes)
    if workload.operation is Operation.ADAPTIVE:
        if max(kernel_size) == 1:
            return opset8.reduce_max(input, np.array(workload.pooling.dims), keep_dims=True).output(0)
        return opset8.adaptive_max_pool(input, np.array(kernel_size, np.int32), "i32").output(0)
    rounding = "ceil" if workload.ceil_mode else "floor"
    if max(dilation) == 1:
        # The first version of the operation computes no indices.
        return opset1.max_pool(input, stride, padding, padding, kernel_size, rounding).output(0)
    return opset8.max_pool(input, stride, dilation, padding, padding, kernel_size, rounding).output(0)
