"""What every kernel is: a frozen record of what it is specialised on, which can write its own code."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import ClassVar, NamedTuple

from ..._core.request import Winners
from ..elements import Element
from ..machine import BYTE, INT64, Index, Pointer, Target, write_function
from ..params import BlockShape, KernelArgs, KernelParams, Partition, Task, tasks, unpack
from ..problem import Problem
from .missing import skipping_order_of
from .order import Order, order_of

UNALIGNED = 3
"""What a load costs that straddles two vectors in memory, in instructions."""
ROUND_TRIP = 1.5
"""What it costs to go through scratch memory: the input is not read while the result is written."""


class Arrays(NamedTuple):
    source: Pointer
    target: Pointer
    winners: Pointer
    scratch: Pointer


@dataclass(frozen=True)
class Kernel:
    element: Element
    winners: Winners
    exact: bool = field(default=False, kw_only=True)
    """Unless exact, a kernel may compare floats the quick way, and give up at a task where that could be wrong."""
    is_unrolled: ClassVar[bool] = False
    """Whether the window is compiled in, so that there is no end to the variants."""

    @classmethod
    def offers(cls, problem: Problem) -> Iterator[Offer]:
        """The variants that can take this problem, if any."""
        raise NotImplementedError

    @classmethod
    def stand_in(cls, problem: Problem) -> Offer | None:
        """A variant that serves so many problems that it is soon compiled already."""
        return None

    def block_shape(self, problem: Problem) -> BlockShape:
        return BlockShape()

    def specialise(self, params: KernelParams) -> KernelParams:
        """The params with constants in place of what this kernel is compiled for."""
        return params

    def cut(self, params: KernelParams) -> Partition:
        """The slices and rows that tasks divide up, the thinnest band that is worth a task, and the least group."""
        return Partition(params.depth.size, params.rows.size, band=1, group=1)

    def scratch_bytes(self, params: KernelParams) -> Index:
        return 0

    def order(self, params: KernelParams, lanes: int) -> Order:
        """How cells are compared. `lanes` is the longest vector to be watched."""
        if self.element.has_missing:
            return skipping_order_of(self.element, self.exact)(self.element, lanes, params.nodata)
        return order_of(self.element, self.exact)(self.element, lanes)

    def write(self, params: KernelParams, task: Task, arrays: Arrays) -> None:
        """Write the code for one task."""
        raise NotImplementedError

    def source(self, target: Target) -> str:
        """The IR of a function that takes `KernelArgs`, and returns 1 if it gives up and else 0."""

        def function(table: Pointer) -> Index:
            args, kind = KernelArgs.read(table), self.element.kind
            kinds = kind, kind, BYTE if self.winners is Winners.TAPS else INT64, BYTE
            arrays = Arrays(*map(Pointer.at, (args.source, args.target, args.winners, args.scratch), kinds))
            params, batch = unpack(Pointer.at(args.params, INT64))
            params = self.specialise(params)
            for task in tasks(params.cut, batch, args):
                self.write(params, task, arrays)
            return 0

        return write_function(function, [Pointer], target)


class Offer(NamedTuple):
    kernel: Kernel
    instructions: float
    """Roughly how many the whole problem takes. A load that straddles vectors, or a cache miss, counts as several."""


def lanes_within(cells: int, most: int) -> int:
    """The longest vector, a power of two up to `most`, that does not run past this many cells."""
    return min(1 << cells.bit_length() - 1, most)


def lanes_around(cells: int) -> int:
    """The shortest vector, a power of two, that holds this many cells."""
    return 1 << (cells - 1).bit_length()
