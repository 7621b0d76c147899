"""Chooses the sentences that explain a walk. The text, the SVG and the page all use them."""

from __future__ import annotations

import math

from .._core.errors import by
from .._core.geometry import Window
from .formatting import Formatter
from .planes import PlaneLocation
from .sizes import SizeCalculation
from .walk import Box, Role, Step, Walk
from .words import Words

MOST_VALUES_LISTED = 16


class Lesson:
    """A walk, with the language and the number format in which it is explained."""

    def __init__(self, walk: Walk, location: PlaneLocation, words: Words) -> None:
        self.walk, self.location, self.words = walk, location, words
        self.formatter = Formatter(walk)
        self.size = SizeCalculation(walk.window, location.shape, location.channel_axis, words)

    def arguments(self) -> str:
        return format_arguments(self.walk.window, self.words)

    def notes(self) -> list[str]:
        """What the reader should know before the first step."""
        digits = self.formatter.digits
        return [*self.plane_note(), *self._torch_note(), *([self.words("rounded", digits=digits)] if digits else [])]

    def _torch_note(self) -> list[str]:
        """Say so if torch would refuse this padding."""
        kernel_size, padding = self.walk.window.kernel_size, self.walk.window.padding
        if isinstance(padding, str) or any(before != after for before, after in padding):
            return [self.words("torch_pads_evenly")]
        most = tuple(size // 2 for size in kernel_size)
        is_too_much = any(before > limit for (before, _), limit in zip(padding, most, strict=True))
        return [self.words("torch_pads_less", most=_once_if_equal(most))] if is_too_much else []

    def plane_note(self) -> list[str]:
        """Say which plane this is, if the input has several."""
        location, count = self.location, math.prod(self.location.batch_shape)
        note = self.words("plane", shape=location.shape, count=count, slice=location.as_code(), last=count - 1)
        return [note] if count > 1 else []

    def with_shape(self, heading: str, box: Box) -> str:
        return f"{self.words(heading)} ({by(map(len, box))})"

    def heading(self, number: int, step: Step, *, brief: bool = False) -> str:
        destination = self.words("output_at", cell=step.output) if step.kept else self.words("dropped")
        phrase = "brief_step" if brief else "step"
        return self.words(phrase, number=number, count=len(self.walk.steps), destination=destination)

    def maximum(self, step: Step) -> str:
        value = self.formatter.short(step.value)
        if not step.values:
            return self.words("max_of_none", value=value)
        if len(step.values) > MOST_VALUES_LISTED:
            return self.words("max_of_many", count=len(step.values), value=value)
        return f"max({', '.join(map(self.formatter.short, step.values))}) = {value}"

    def reasons(self, step: Step) -> list[str]:
        """Explain which cell wins, and which rule decides it."""
        words, value = self.words, self.formatter.exact(step.value)
        reasons = [] if step.kept else [words("dropped_rule")]
        if step.winner is None:
            reasons.append(words("empty_rule" if step.kept else "would_be_empty", value=value))
        else:
            row, column = step.winner
            width, ties = len(self.walk.input_box.columns), self.walk.ties(step)
            verdict = "wins" if step.kept else "would_win"
            reasons.append(words(verdict, value=value, row=row, column=column, width=width, index=step.index))
            if math.isnan(step.value):
                reasons.append(words("nans_rule" if ties else "nan_rule"))
            elif ties:
                reasons.append(words("tie_rule", count=len(ties) + 1))
        if step.kept and self.walk.overhangs(step):
            reasons.append(words("kept_rule"))
        return reasons

    def summary(self, step: Step) -> str:
        """Give the reasons in a few words, for a walk with many steps."""
        if step.winner and not step.kept:
            return self.words("brief_would_win", value=self.formatter.short(step.value))
        parts = [self.words("index", index=step.index)]
        if step.winner is None:
            parts.append(self.words("empty"))
        elif self.walk.ties(step):
            parts.append(self.words("tie"))
        return self.words("comma").join(parts)

    def marks(self) -> list[str]:
        """List the marks that this walk uses, for the legend. Each mark's name is also the key of its phrase."""
        walk = self.walk
        roles = set(map(walk.role, walk.drawn_box.cells))
        used = {
            "window": any(step.kept for step in walk.steps),
            "dropped": not all(step.kept for step in walk.steps),
            "winner": any(step.winner for step in walk.steps if step.kept),
            "would_be_winner": any(step.winner for step in walk.steps if not step.kept),
            "tie": any(map(walk.ties, walk.steps)),
            "padding": Role.PADDING in roles,
            "overhang": Role.OVERHANG in roles,
            "hole": bool(walk.holes(walk.steps[0])),
            "unread": Role.UNREAD in roles,
        }
        return [mark for mark, is_used in used.items() if is_used]


def format_arguments(window: Window, words: Words) -> str:
    """Write the window as keyword arguments. In Chinese, each keyword follows its Chinese name."""
    arguments = {
        "kernel_size": _once_if_equal(window.kernel_size),
        "stride": _once_if_equal(window.stride),
        "padding": _padding_argument(window),
        "dilation": _once_if_equal(window.dilation),
        "ceil_mode": window.ceil_mode,
    }
    return words("between_arguments").join(
        words("argument", meaning=words(f"{name}_name"), name=name, value=repr(value))
        for name, value in arguments.items()
    )


def _once_if_equal(entries: tuple[object, ...]) -> object:
    return entries[0] if len(set(entries)) == 1 else entries


def _padding_argument(window: Window) -> object:
    if isinstance(window.padding, str) or any(before != after for before, after in window.padding):
        return window.padding
    return _once_if_equal(tuple(before for before, _ in window.padding))
