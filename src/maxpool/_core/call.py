"""A request bound to one shape, layout and element type. All is decided here, so a call only allocates and runs."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from functools import lru_cache
from typing import Any, NamedTuple, Protocol

from .geometry import MOST_TAPS_IN_A_BYTE, Order, Shape, Spreading, dense_strides
from .request import Request, Winners

KEPT_CALLS = 1024

fit = lru_cache(4)(Request.fit)
"""It is cached because a bound call and then its planner fit the same request."""


class ArraySpec(NamedTuple):
    """An array's element type and where its cells lie. Strides count elements, and a type goes by its NumPy name."""

    element: str
    shape: Shape
    strides: Shape


class Plan(Protocol):
    def run(self, source: Any, target: Any, winners: Any, /) -> bool:
        """Compute `target`. False means that an index lies outside its plane."""


class Planner(Protocol):
    """A device's kernels. `cells` is the input, or its gradient; winners have the pooled values' strides."""

    def forward(self, request: Request, cells: ArraySpec, pooled_strides: Shape) -> Plan: ...

    def backward(self, request: Request, cells: ArraySpec, pooled_strides: Shape) -> Plan: ...

    def spread(self, spreading: Spreading, cells: ArraySpec, pooled_strides: Shape) -> Plan: ...


@dataclass(frozen=True, eq=False)
class Backend:
    """All that differs between the kinds of array that kernels run on."""

    planner: Planner
    allocator: Callable[[Shape, Shape], Callable[[Any], Any]]
    """For a shape and dense strides, a function from a dtype to a new array."""
    handle: Callable[[Any], Any]
    """An array as plans take it: on the CPU, its address."""
    winner_types: Mapping[Winners, Any]


class BoundPooling:
    def __init__(
        self, backend: Backend, request: Request, input: ArraySpec, order: Order, out_strides: Shape | None = None
    ) -> None:
        """Results lie in this order of axes, unless they go to an array that has `out_strides`."""
        self.pooling, request = fit(request, input.shape), request.for_element(input.element)
        # A tap's number has no value to spare for "all were missing".
        if request.winners is Winners.TAPS and (request.nodata or self.pooling.taps > MOST_TAPS_IN_A_BYTE):
            request = request._replace(winners=Winners.INDICES)
        self.backend, self.request, self.input, self.gradient_order = backend, request, input, order
        self.pooled_shape = self.pooling.output_shape
        self.pooled_strides = out_strides or dense_strides(self.pooled_shape, order)
        self.winner_type = backend.winner_types.get(request.winners)
        self._new = backend.allocator(self.pooled_shape, self.pooled_strides)
        self._handle = backend.handle
        self._run = backend.planner.forward(request, input, self.pooled_strides).run
        self._backward: BoundSpreading | None = None

    def run(self, input: Any, out: Any = None) -> Any:
        """The values, or the values and their winners."""
        handle, values = self._handle, self._new(input.dtype) if out is None else out
        if self.winner_type is None:
            self._run(handle(input), handle(values), 0)
            return values
        winners = self._new(self.winner_type)
        self._run(handle(input), handle(values), handle(winners))
        return values, winners

    def backward(self) -> BoundSpreading:
        """The call that computes the input's gradient from the values' gradient and their winners."""
        if self._backward is None:
            result = self.input._replace(strides=dense_strides(self.input.shape, self.gradient_order))
            plan = self.backend.planner.backward(self.request, result, self.pooled_strides)
            self._backward = BoundSpreading(self.backend, plan, result, self.pooled_strides)
        return self._backward


class BoundSpreading:
    """Sends values, which must have `pooled_strides`, back to the cells that won."""

    def __init__(self, backend: Backend, plan: Plan, result: ArraySpec, pooled_strides: Shape) -> None:
        self.pooled_strides = pooled_strides
        self._new, self._handle, self._run = backend.allocator(result.shape, result.strides), backend.handle, plan.run

    @staticmethod
    def of(backend: Backend, spreading: Spreading, element: str, order: Order) -> BoundSpreading:
        result = ArraySpec(element, spreading.result_shape, dense_strides(spreading.result_shape, order))
        pooled_strides = dense_strides(spreading.pooled_shape, order)
        return BoundSpreading(
            backend, backend.planner.spread(spreading, result, pooled_strides), result, pooled_strides
        )

    def run(self, values: Any, winners: Any) -> Any:
        """None if an index lies outside its plane."""
        handle, result = self._handle, self._new(values.dtype)
        return result if self._run(handle(values), handle(result), handle(winners)) else None
