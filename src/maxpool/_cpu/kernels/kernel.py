"""What every kernel is: a frozen record of what is compiled into it, which can write its own code."""

from __future__ import annotations

from dataclasses import dataclass
from typing import ClassVar, NamedTuple

from ..._core.request import Winners
from ..elements import Element
from ..ir import BYTE, INT64, Index, InstructionSet, Pointer, write_function
from .compare import Best, Comparator, comparator_of
from .missing import skipping_comparator_of
from .params import KernelArgs, KernelParams, Partition, unpack
from .tasks import Task, tasks


class Arrays(NamedTuple):
    source: Pointer
    target: Pointer
    winners: Pointer
    scratch: Pointer


@dataclass(frozen=True, kw_only=True)
class Kernel:
    element: Element
    winners: Winners
    exact: bool
    """Unless exact, a kernel compares floats the quick way, and reports where it saw a NaN or -0.0."""
    is_unrolled: ClassVar[bool] = False
    """Whether the window is compiled in, so that the number of variants is unbounded."""

    def __str__(self) -> str:
        """Its class and the fields that are set, for logs and tables."""
        fields = (f"{name}={value!r}" for name, value in vars(self).items() if value)
        return f"{type(self).__name__}({', '.join(fields)})"

    def specialise(self, params: KernelParams) -> KernelParams:
        """The params with constants in place of what this kernel is compiled for."""
        return params

    def partition(self, params: KernelParams) -> Partition:
        """The slices and rows that tasks divide up, the thinnest band that is worth a task, and the least group."""
        return Partition(params.depth.size, params.rows.size, band=1, group=1)

    def scratch_bytes(self, params: KernelParams) -> Index:
        return 0

    def compare(self, params: KernelParams, lanes: int) -> Comparator:
        """How cells are compared. `lanes` is the longest vector to be watched."""
        if self.element.has_missing:
            return skipping_comparator_of(self.element, self.exact)(self.element, lanes, params.nodata)
        return comparator_of(self.element, self.exact)(self.element, lanes)

    def store(self, compare: Comparator, arrays: Arrays, at: Index, best: Best) -> None:
        """Write a vector of results, and their winners if it has positions."""
        (arrays.target + at).store(compare.cells(best.key))
        if best.position is not None:
            (arrays.winners + at).store(compare.winners(best.key, best.position.to(arrays.winners.kind)))

    def write(self, params: KernelParams, task: Task, arrays: Arrays) -> None:
        """Write the code for one task."""
        raise NotImplementedError

    def source(self, isa: InstructionSet) -> str:
        """The IR of a function that takes `KernelArgs`, and returns 1 if it stops early and else 0."""

        def function(table: Pointer) -> Index:
            args, kind = KernelArgs.read(table), self.element.kind
            kinds = kind, kind, BYTE if self.winners is Winners.TAPS else INT64, BYTE
            arrays = Arrays(*map(Pointer.at, (args.source, args.target, args.winners, args.scratch), kinds))
            params, partition, batch = unpack(Pointer.at(args.params, INT64))
            params = self.specialise(params)
            for task in tasks(partition, batch, args):
                self.write(params, task, arrays)
            return 0

        return write_function(function, [Pointer], isa)


def lanes_within(cells: int, most: int) -> int:
    """The longest vector, a power of two up to `most`, that does not run past this many cells."""
    return min(1 << cells.bit_length() - 1, most)


def lanes_around(cells: int) -> int:
    """The shortest vector, a power of two, that holds this many cells."""
    return 1 << (cells - 1).bit_length()
