"""XNNPACK, through a one-node LiteRT model whose input already lies in the interpreter's own buffer."""

from __future__ import annotations

from typing import Any

import flatbuffers
from ai_edge_litert import schema_py_generated as schema
from ai_edge_litert.interpreter import Interpreter

from ..._core.geometry import AnyAxis, Axis, Shape, ceil_div
from ..problem import Problem, Setup, Unsupported
from ..workloads import Operation

TYPES = {"float32": schema.TensorType.FLOAT32, "int8": schema.TensorType.INT8, "uint8": schema.TensorType.UINT8}
SCHEMA_VERSION = 3


def set_up(problem: Problem) -> list[Setup]:
    problem.require_values_on_cpu()
    workload = problem.workload
    if workload.operation is Operation.UNPOOL or workload.rank != 2 or not workload.channels_last:
        raise Unsupported("it pools channels-last images alone")
    if workload.dtype not in TYPES:
        raise Unsupported("it pools float32 and 8-bit integers alone")
    rows, columns = map(_plain, workload.pooling.axes)
    is_padded = any(axis.before or axis.overhang > 0 for axis in (rows, columns))
    mirror = (slice(None), slice(None), *(_direction(axis) if is_padded else slice(None) for axis in (rows, columns)))
    options = schema.Pool2DOptionsT()
    options.padding = schema.Padding.SAME if is_padded else schema.Padding.VALID
    options.filterHeight, options.filterWidth = rows.kernel_size, columns.kernel_size
    options.strideH, options.strideW = rows.stride, columns.stride
    input = problem.in_memory_order(problem.inputs[0][mirror])
    output_shape = tuple(problem.result_shape[axis] for axis in problem.memory_order)
    model = _model(options, input.shape, output_shape, workload.dtype)
    interpreter = Interpreter(model_content=model, num_threads=problem.threads)
    interpreter.allocate_tensors()
    interpreter.set_tensor(0, input)
    return [Setup(interpreter.invoke, lambda _: [interpreter.get_tensor(1).transpose(problem.logical_order)[mirror]])]


def _plain(axis: AnyAxis) -> Axis:
    if not isinstance(axis, Axis) or axis.dilation > 1:
        raise Unsupported("LiteRT has neither dilated nor adaptive pooling")
    return axis


def _direction(axis: Axis) -> slice:
    """LiteRT can only ask for "same" padding, with the odd cell at the end, though XNNPACK itself takes any.

    Where a row has the odd cell at the start, as ResNet does, XNNPACK gets the mirror image, made outside the timing.
    That is the same work, where a separate padding step would count against it.
    """
    extra_at_end = max(axis.overhang, 0) - axis.before
    if axis.size != ceil_div(axis.length, axis.stride) or abs(extra_at_end) > 1:
        raise Unsupported('LiteRT has no padding but "same" and "valid"')
    return slice(None, None, -1 if extra_at_end < 0 else 1)


def _model(options: Any, input_shape: Shape, output_shape: Shape, dtype: str) -> bytes:
    code = schema.OperatorCodeT()
    code.builtinCode = code.deprecatedBuiltinCode = schema.BuiltinOperator.MAX_POOL_2D
    operator = schema.OperatorT()
    operator.builtinOptionsType, operator.builtinOptions = schema.BuiltinOptions.Pool2DOptions, options
    graph = schema.SubGraphT()
    graph.tensors, graph.operators = [_tensor(input_shape, dtype), _tensor(output_shape, dtype)], [operator]
    graph.inputs = operator.inputs = [0]
    graph.outputs = operator.outputs = [1]
    model = schema.ModelT()
    model.version, model.operatorCodes, model.subgraphs = SCHEMA_VERSION, [code], [graph]
    model.buffers = [schema.BufferT()]
    builder = flatbuffers.Builder()
    builder.Finish(model.Pack(builder), file_identifier=b"TFL3")
    return bytes(builder.Output())


def _tensor(shape: Shape, dtype: str) -> Any:
    tensor = schema.TensorT()
    tensor.shape, tensor.type = list(shape), TYPES[dtype]
    if dtype != "float32":
        # LiteRT hands 8-bit tensors to XNNPACK only if they are quantised.
        tensor.quantization = schema.QuantizationParametersT()
        tensor.quantization.scale, tensor.quantization.zeroPoint = [1.0], [0]
    return tensor
