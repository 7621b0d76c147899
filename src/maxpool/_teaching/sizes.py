"""Shows how the output's size is calculated. It needs only the input's shape."""

from __future__ import annotations

import numpy as np

from .._core.errors import by
from .._core.geometry import Axis, Shape, Window, ceil_div, pooled_dims, with_plane
from .._core.request import Request
from .words import Words

AXIS_NAMES = ("depth", "height", "width")
LONGEST_SEARCHED = 2**16
MOST_RUNS_NAMED = 16


def size_working(window: Window, shape: Shape, channel_axis: int | None = None, lang: str = "en") -> list[str]:
    """Calculate the output's size line by line, for a window of one to three axes. An invalid pooling raises.

    >>> from maxpool._core.arguments import parse_window
    >>> size_working(parse_window(1, 2, None, 0, 1, False), (7,))[1]
    'width: floor((7 + 0 - 2) / 2) + 1 = floor(5 / 2) + 1 = 3'
    """
    words = Words(lang)
    Request(window, channel_axis=channel_axis).fit(shape)
    calculation = SizeCalculation(window, shape, channel_axis, words)
    return [*calculation.formulas(), *calculation.remarks()]


class SizeCalculation:
    """The calculation of the output's size, for a window that fits the input."""

    def __init__(self, window: Window, shape: Shape, channel_axis: int | None, words: Words) -> None:
        self._window, self._shape, self._words = window, shape, words
        self._dims = pooled_dims(shape, window.rank, channel_axis)
        self._axes = self._axes_of(window)
        self._names = AXIS_NAMES[-window.rank :]

    def formulas(self) -> list[str]:
        """Give the general formula, and then its calculation for each axis."""
        words = self._words
        if isinstance(self._window.padding, str):
            lines, formula = [words("same_formula")], self._same_formula
        else:
            lines, formula = [words("formula", rounding=self._rounding)], self._formula
            if any(axis.span != axis.kernel_size for axis in self._axes):
                lines.append(words("span_formula", spans=by(axis.span for axis in self._axes)))
        return lines + [
            words("of_axis", axis=words(name), calculation=formula(n)) for n, name in enumerate(self._names)
        ]

    def remarks(self) -> list[str]:
        """Say what the output's shape is, what the other `ceil_mode` would give, and which cells no window reads."""
        output = self._output_shape(self._window)
        return [self._words("shapes", input=self._shape, output=output), self._other_mode(output), *self._unread()]

    @property
    def _rounding(self) -> str:
        return "ceil" if self._window.ceil_mode else "floor"

    def _axes_of(self, window: Window) -> list[Axis]:
        return [window.axis(n, self._shape[dim]) for n, dim in enumerate(self._dims)]

    def _output_shape(self, window: Window) -> Shape | None:
        sizes = tuple(axis.size for axis in self._axes_of(window))
        return with_plane(self._shape, self._dims, sizes) if min(sizes) > 0 else None

    def _formula(self, n: int) -> str:
        axis, rounding = self._axes[n], self._rounding
        before, after = self._window.sides(n, axis.length)
        padding = f"{before} + {after}" if before or after else "0"
        room = axis.length + before + after - axis.span
        calculation = (
            f"{rounding}(({axis.length} + {padding} - {axis.span}) / {axis.stride}) + 1"
            f" = {rounding}({room} / {axis.stride}) + 1"
        )
        if self._window.ceil_mode and ceil_div(room, axis.stride) == axis.size:
            return self._words("starts_outside", calculation=f"{calculation} = {axis.size + 1}", size=axis.size)
        return f"{calculation} = {axis.size}"

    def _same_formula(self, n: int) -> str:
        axis = self._axes[n]
        before, after = self._window.sides(n, axis.length)
        calculation = f"ceil({axis.length} / {axis.stride}) = {axis.size}"
        return self._words("same_sides", calculation=calculation, before=before, after=after)

    def _other_mode(self, output: Shape | None) -> str:
        mode = not self._window.ceil_mode
        other = self._output_shape(self._window._replace(ceil_mode=mode))
        if other is None:
            return self._words("none_fits")
        if other == output:
            return self._words("other_same", mode=mode)
        return self._words("other_ceil" if mode else "other_floor", output=other)

    def _unread(self) -> list[str]:
        words = self._words
        unread = [_unread_runs(axis) for axis in self._axes]
        if any(runs == [range(axis.length)] for axis, runs in zip(self._axes, unread, strict=True)):
            return [words("none_read")]
        positions = [self._name_runs(name, runs) for name, runs in zip(self._names, unread, strict=True) if runs]
        lines = [words("never_read", positions=words("between_axes").join(positions))] if positions else []
        if any(_has_gaps(axis) and not _is_searched(axis) for axis in self._axes):
            lines.append(words("not_searched"))
        return lines or [words("all_read")]

    def _name_runs(self, axis_name: str, runs: list[range]) -> str:
        words, count = self._words, sum(run.stop - run.start for run in runs)
        names: list[str] = []
        for run in runs[:MOST_RUNS_NAMED]:
            names += [words("run", first=run[0], last=run[-1])] if run[2:] else map(str, run)
        is_cut = len(runs) > MOST_RUNS_NAMED
        listing = words("comma").join([*names, "..."] if is_cut else names)
        positions = words(f"{axis_name}_{'one' if count == 1 else 'many'}", positions=listing)
        return words("in_all", positions=positions, count=count) if is_cut else positions


def _has_gaps(axis: Axis) -> bool:
    return axis.span > axis.kernel_size or axis.stride > axis.kernel_size


def _is_searched(axis: Axis) -> bool:
    return max(axis.length, axis.size) <= LONGEST_SEARCHED


def _unread_runs(axis: Axis) -> list[range]:
    """Find the runs of cells that no window reads. On a very long axis, find only the run after the last window."""
    if not (_has_gaps(axis) and _is_searched(axis)):
        return [range(axis.length + axis.overhang, axis.length)] if axis.overhang < 0 else []
    unread = np.ones(axis.length, bool)
    for window in range(axis.size):
        if cells := axis.cells(window):
            unread[cells.start : cells.stop : cells.step] = False
    edges = np.flatnonzero(np.diff(unread, prepend=False, append=False)).tolist()
    return list(map(range, edges[::2], edges[1::2]))
