"""Computes a walk: the list of steps that the sliding window takes over one plane."""

from __future__ import annotations

import math
from collections import Counter
from dataclasses import dataclass
from enum import Enum
from itertools import product
from typing import Any, NamedTuple, TypeAlias

from numpy.typing import NDArray

from .._core.geometry import Axis, Shape, Window
from .._core.numpy_impl import worst

Cell: TypeAlias = tuple[int, int]


@dataclass(frozen=True)
class Step:
    """One window. Positions are (row, column).

    >>> maxpool.explain([[1, 5]], (1, 2)).steps[0]
    Step(output=(0, 0), cells=((0, 0), (0, 1)), values=(1, 5), winner=(0, 1), index=1, value=5, kept=True)

    Attributes:
        output: Its position in the output, or the position that it would have if it were kept.
        cells: The input cells that it reads, in row-major order. Padding and overhang are not cells.
        values: The numbers in those cells.
        winner: The cell that won; None if the window has no cell.
        index: The winner's `row * width + column`; -1 if the window has no cell.
        value: The result, as a Python float, int or bool.
        kept: False for a window that hangs over the edge while `ceil_mode` is off.
    """

    output: Cell
    cells: tuple[Cell, ...]
    values: tuple[float, ...]
    winner: Cell | None
    index: int
    value: float
    kept: bool


class Role(Enum):
    """What lies at a position of the drawn grid."""

    READ = "read"
    UNREAD = "unread"
    PADDING = "padding"
    OVERHANG = "overhang"


class Box(NamedTuple):
    """A rectangle of positions, which may reach outside the input."""

    rows: range
    columns: range

    @classmethod
    def of_shape(cls, shape: Shape) -> Box:
        return cls(range(shape[0]), range(shape[1]))

    @classmethod
    def around(cls, cell: Cell) -> Box:
        return cls(*(range(position, position + 1) for position in cell))

    @property
    def cells(self) -> list[Cell]:
        return list(product(self.rows, self.columns))

    def holds(self, cell: Cell) -> bool:
        return cell[0] in self.rows and cell[1] in self.columns


def ceil_axes(window: Window, shape: Shape) -> tuple[Axis, Axis]:
    """Return both axes in ceil mode, which has floor mode's windows and those that floor mode drops."""
    ceil = window._replace(ceil_mode=True)
    return ceil.axis(0, shape[0]), ceil.axis(1, shape[1])


class Walk:
    """Every step of `window` over a 2-D `plane`.

    `padded_box` is `input_box` with its padding. `drawn_box` adds the overhang, where a window reaches past that.
    `output_box` has the outputs, and `ceil_box` adds those that floor mode drops.
    """

    def __init__(self, plane: NDArray[Any], window: Window) -> None:
        self.plane, self.window = plane, window
        self._axes = ceil_axes(window, plane.shape)
        self._rows = plane.tolist()
        height, width = plane.shape
        self.input_box = Box.of_shape(plane.shape)
        self.padded_box = Box(self._padded(0, height), self._padded(1, width))
        self.drawn_box = Box(*map(_with_overhang, self.padded_box, self._axes))
        self.ceil_box = Box.of_shape(tuple(axis.size for axis in self._axes))
        self.output_box = Box.of_shape((window.size(0, height), window.size(1, width)))
        self.steps = tuple(self._step(output) for output in self.ceil_box.cells)
        self.gradient = Counter(step.winner for step in self.steps if step.kept and step.winner)
        self._read = {cell for step in self.steps if step.kept for cell in step.cells}

    @property
    def is_short(self) -> bool:
        """Whether the walk is small enough to draw the whole input at each step, rather than the window alone."""
        return len(self.steps) <= 25 and max(map(len, self.drawn_box)) <= 12

    @property
    def numbers(self) -> list[float]:
        return list(map(self.number, self.input_box.cells))

    def number(self, cell: Cell) -> float:
        number: float = self._rows[cell[0]][cell[1]]
        return number

    def role(self, cell: Cell) -> Role:
        if self.input_box.holds(cell):
            return Role.READ if cell in self._read else Role.UNREAD
        return Role.PADDING if self.padded_box.holds(cell) else Role.OVERHANG

    def step_at(self, output: Cell) -> Step:
        return self.steps[output[0] * len(self.ceil_box.columns) + output[1]]

    def outline(self, step: Step) -> Box:
        """The box that a step's window spans, including its dilation holes."""
        starts = [axis.start(position) for axis, position in zip(self._axes, step.output, strict=True)]
        return Box(*(range(start, start + axis.span) for axis, start in zip(self._axes, starts, strict=True)))

    def holes(self, step: Step) -> list[Cell]:
        """The positions that a dilated window steps over."""
        outline = self.outline(step)
        taps = Box(*(span[::dilation] for span, dilation in zip(outline, self.window.dilation, strict=True)))
        return [cell for cell in outline.cells if not taps.holds(cell)]

    def overhangs(self, step: Step) -> bool:
        rows, columns = self.outline(step)
        return not self.padded_box.holds((rows[-1], columns[-1]))

    def ties(self, step: Step) -> list[Cell]:
        """The cells that equal the winner, and lost only because of their position."""
        return [
            cell
            for cell, value in zip(step.cells, step.values, strict=True)
            if cell != step.winner and (value == step.value or math.isnan(value))
        ]

    def _padded(self, axis: int, length: int) -> range:
        before, after = self.window.sides(axis, length)
        return range(-before, length + after)

    def _step(self, output: Cell) -> Step:
        cells = tuple(product(self._axes[0].cells(output[0]), self._axes[1].cells(output[1])))
        values = tuple(map(self.number, cells))
        winner, best = None, worst(self.plane.dtype).item()
        for cell, value in zip(cells, values, strict=True):
            if winner is None or value > best or math.isnan(value):
                winner, best = cell, value
        index = -1 if winner is None else winner[0] * self.plane.shape[1] + winner[1]
        return Step(output, cells, values, winner, index, best, self.output_box.holds(output))


def _with_overhang(padded_box: range, axis: Axis) -> range:
    return range(padded_box.start, max(padded_box.stop, axis.length + axis.overhang))
