"""OpenCV's `dilate`, which is max pooling with stride 1. It takes one image at a time, and writes in place."""

from __future__ import annotations

import cv2
import numpy as np

from ..._core.geometry import Axis
from ..problem import Array, Problem, Setup, Unsupported
from ..workloads import Operation


def set_up(problem: Problem) -> list[Setup]:
    problem.require_values_on_cpu()
    workload = problem.workload
    axes = [axis for axis in workload.pooling.axes if isinstance(axis, Axis) and axis.stride == 1]
    if workload.operation is not Operation.POOL or workload.rank != 2 or len(axes) != 2:
        raise Unsupported("it pools images with stride 1 alone")
    if workload.dtype == "bfloat16" or any(axis.size > axis.length for axis in axes):
        raise Unsupported("it has no bfloat16, and no result larger than the input")
    rows, columns = axes
    cv2.setNumThreads(problem.threads)
    element = np.zeros((rows.span, columns.span), np.uint8)
    element[:: rows.dilation, :: columns.dilation] = 1
    anchor = (columns.before, rows.before)
    result = problem.empty(workload.shape)
    pairs = list(zip(_images(problem, problem.inputs[0]), _images(problem, result), strict=True))

    def dilate() -> None:
        for source, target in pairs:
            cv2.dilate(source, element, target, anchor)

    return [Setup(dilate, lambda _: [result[..., : rows.size, : columns.size]])]


def _images(problem: Problem, array: Array) -> Array:
    return problem.in_memory_order(array) if problem.workload.channels_last else array.reshape(-1, *array.shape[2:])
