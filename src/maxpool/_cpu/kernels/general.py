"""Any geometry and any strides: each window reads its real taps in turn. Vectors run over channels, if there are any."""

from __future__ import annotations

from dataclasses import dataclass

from ..job import Job, Spacing, Task
from ..machine import Index, Kind, Pointer, Vector, choose, loop, vector_starts, when
from ..winners import Winners
from .kernel import Arrays, Kernel
from .order import Best, Order, Running, order_of
from .windows import Window, windows_of_row


@dataclass(frozen=True)
class General(Kernel):
    spacings: tuple[Spacing, ...]
    label: Kind | None
    lanes: int
    over_columns: bool
    """Vectors run over columns instead, each of which is a window's whole width."""

    def specialise(self, job: Job) -> Job:
        job = job.spaced(self.spacings)
        return job._replace(channels=1) if self.over_columns else job

    def write(self, job: Job, task: Task, arrays: Arrays) -> None:
        order = order_of(self.element, exact=True)
        for row in task.rows():
            columns = vector_starts(job.columns.size, self.lanes if self.over_columns else 1)
            for window in windows_of_row(job, self.winners, task.slice, row, columns):
                has_cells, input_offset, pooled_offset = window.has_cells, window.input_offset, window.pooled_offset
                for input_plane, pooled_plane in task.planes():
                    for channel in vector_starts(job.channels, 1 if self.over_columns else self.lanes):
                        running = Running(self._labelled(order.lowest(self.lanes), window.label))
                        with when(has_cells):
                            self._scan(window, arrays.source + (input_plane + input_offset + channel), order, running)
                        key, label = running.best
                        at = pooled_plane + pooled_offset + channel
                        (arrays.target + at).store(order.cells(key))
                        if label is not None:
                            none = Vector.filled(arrays.winners.kind, self.lanes, -1)
                            (arrays.winners + at).store(choose(has_cells, label.to(none.kind), none))

    def _scan(self, window: Window, corner: Pointer, order: Order, running: Running) -> None:
        columns = window.job.columns
        for row, label in window.rows(corner):
            for tap in loop(0, window.width):
                cells = (row + tap * (columns.dilation * columns.input_step)).load(self.lanes)
                running.best = order.pick(running.best, self._labelled(order.key(cells), label + tap * window.weights[2]))

    def _labelled(self, key: Vector, label: Index) -> Best:
        if self.label is None:
            return Best(key)
        labels = Vector.filled(self.label, self.lanes, label)
        indexes_columns = self.over_columns and self.winners is Winners.INDICES
        return Best(key, labels + Vector.of(self.label, range(self.lanes)) if indexes_columns else labels)
