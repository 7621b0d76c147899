"""What every view says about a walk."""

from __future__ import annotations

import math

from .._core.errors import by
from .._core.geometry import Window
from .labels import Labels
from .planes import Source
from .sizes import SizeWorking
from .walk import Box, Role, Step, Walk
from .words import Words

MOST_VALUES_LISTED = 16


class Lesson:
    """A walk, with the words and the labels to tell it."""

    def __init__(self, walk: Walk, source: Source, say: Words) -> None:
        self.walk, self.source, self.say = walk, source, say
        self.labels = Labels(walk)
        self.size = SizeWorking(walk.window, source.shape, source.channel_axis, say)

    def arguments(self) -> str:
        return written_arguments(self.walk.window, self.say)

    def notes(self) -> list[str]:
        """What the reader should know before the first step."""
        digits = self.labels.digits
        return [*self.origin(), *self._torch_note(), *([self.say("rounded", digits=digits)] if digits else [])]

    def _torch_note(self) -> list[str]:
        """Say so if torch would refuse this padding."""
        kernel, padding = self.walk.window.kernel, self.walk.window.padding
        if isinstance(padding, str) or any(before != after for before, after in padding):
            return [self.say("torch_pads_evenly")]
        most = tuple(size // 2 for size in kernel)
        is_too_much = any(before > limit for (before, _), limit in zip(padding, most, strict=True))
        return [self.say("torch_pads_less", most=_once_if_equal(most))] if is_too_much else []

    def origin(self) -> list[str]:
        """Which plane this is, if the input has several."""
        source, count = self.source, math.prod(self.source.stack_shape)
        note = self.say("plane", shape=source.shape, count=count, slice=source.written(), last=count - 1)
        return [note] if count > 1 else []

    def sized(self, heading: str, box: Box) -> str:
        return f"{self.say(heading)} ({by(map(len, box))})"

    def heading(self, number: int, step: Step, *, brief: bool = False) -> str:
        destination = self.say("output_at", cell=step.output) if step.kept else self.say("dropped")
        phrase = "brief_step" if brief else "step"
        return self.say(phrase, number=number, count=len(self.walk.steps), destination=destination)

    def maximum(self, step: Step) -> str:
        value = self.labels.short(step.value)
        if not step.values:
            return self.say("max_of_none", value=value)
        if len(step.values) > MOST_VALUES_LISTED:
            return self.say("max_of_many", count=len(step.values), value=value)
        return f"max({', '.join(map(self.labels.short, step.values))}) = {value}"

    def reasons(self, step: Step) -> list[str]:
        """Why the step gives what it gives."""
        say, value = self.say, self.labels.exact(step.value)
        reasons = [] if step.kept else [say("dropped_rule")]
        if step.winner is None:
            reasons.append(say("empty_rule" if step.kept else "would_be_empty", value=value))
        else:
            row, column = step.winner
            width, ties = len(self.walk.inside.columns), self.walk.ties(step)
            verdict = "wins" if step.kept else "would_win"
            reasons.append(say(verdict, value=value, row=row, column=column, width=width, index=step.index))
            if math.isnan(step.value):
                reasons.append(say("nans_rule" if ties else "nan_rule"))
            elif ties:
                reasons.append(say("tie_rule", count=len(ties) + 1))
        if step.kept and self.walk.hangs_over(step):
            reasons.append(say("kept_rule"))
        return reasons

    def summary(self, step: Step) -> str:
        """The reasons in a few words, for a walk with many steps."""
        if step.winner and not step.kept:
            return self.say("brief_would_win", value=self.labels.short(step.value))
        parts = [self.say("index", index=step.index)]
        if step.winner is None:
            parts.append(self.say("empty"))
        elif self.walk.ties(step):
            parts.append(self.say("tie"))
        return self.say("comma").join(parts)

    def marks(self) -> list[str]:
        """The marks that this walk's pictures use, by the phrases that name them."""
        walk = self.walk
        roles = set(map(walk.role, walk.frame.cells))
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


def written_arguments(window: Window, say: Words) -> str:
    """The window as a call spells it. In Chinese, each argument's name is also said in words."""
    arguments = {
        "kernel_size": _once_if_equal(window.kernel),
        "stride": _once_if_equal(window.stride),
        "padding": _written_padding(window),
        "dilation": _once_if_equal(window.dilation),
        "ceil_mode": window.ceil_mode,
    }
    return say("between_arguments").join(
        say("argument", words=say(f"{name}_name"), name=name, value=repr(value)) for name, value in arguments.items()
    )


def _once_if_equal(entries: tuple[object, ...]) -> object:
    return entries[0] if len(set(entries)) == 1 else entries


def _written_padding(window: Window) -> object:
    if isinstance(window.padding, str) or any(before != after for before, after in window.padding):
        return window.padding
    return _once_if_equal(tuple(before for before, _ in window.padding))
