"""What every kernel is: a frozen record of what it is specialised on, which can write its own code."""

from __future__ import annotations

from dataclasses import dataclass, field
from typing import ClassVar, NamedTuple

from ..elements import Element
from ..job import Cut, Job, Task, tasks, unpack
from ..machine import BYTE, INT64, Index, Int, Pointer, write_function
from ..winners import Winners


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

    def specialise(self, job: Job) -> Job:
        """The job with constants in place of what this kernel is compiled for."""
        return job

    def cut(self, job: Job) -> Cut:
        """The slices and rows that tasks divide up, the thinnest band that is worth a task, and the least group."""
        return Cut(job.depth.size, job.rows.size, band=1, group=1)

    def scratch_bytes(self, job: Job) -> Index:
        return 0

    def write(self, job: Job, task: Task, arrays: Arrays) -> None:
        """Write the code for one task."""
        raise NotImplementedError

    def source(self) -> str:
        """The IR of a function that does the tasks from `begin` to `end`, and returns the first that it did not do."""

        def function(begin: Int, end: Int, table: Pointer, *pointers: Pointer) -> Index:
            kind = self.element.kind
            kinds = kind, kind, BYTE if self.winners is Winners.TAPS else INT64, BYTE
            arrays = Arrays(*map(Pointer.view, pointers, kinds))
            job, batch = unpack(table.view(INT64))
            job = self.specialise(job)
            for task in tasks(job.cut, batch, begin, end):
                self.write(job, task, arrays)
            return end

        return write_function(function, [Int, Int] + [Pointer] * 5)


def lanes_within(cells: int, most: int) -> int:
    """The longest vector, a power of two up to `most`, that does not run past this many cells."""
    return min(1 << cells.bit_length() - 1, most)


def lanes_around(cells: int) -> int:
    """The shortest vector, a power of two, that holds this many cells."""
    return 1 << (cells - 1).bit_length()
