"""The last step of two passes with indices. The second pass's indices name results of the first, and not input cells.

for each result:  index = the first pass's indices[index]
"""

from __future__ import annotations

from dataclasses import dataclass

from ..ir import loop, when
from .kernel import Arrays, Kernel
from .params import KernelParams
from .tasks import Task


@dataclass(frozen=True, kw_only=True)
class Lookup(Kernel):
    """The source has the first pass's indices, in planes without gaps. The winners are rewritten in place."""

    def write(self, params: KernelParams, task: Task, arrays: Arrays) -> None:
        depth, rows, columns = params.axes
        for input_plane, pooled_plane in task.planes():
            for row in task.rows():
                first = arrays.winners + pooled_plane + task.slice * depth.pooled_step + row * rows.pooled_step
                for channel in loop(0, params.channels):
                    table = arrays.source + input_plane + channel
                    for at in loop(channel, channel + columns.size * columns.pooled_step, columns.pooled_step):
                        with when(first[at] >= 0):
                            first[at] = table[first[at] * params.channels]
