"""Formats numbers for display. Long floats are rounded, but never so far that a loser looks like the winner."""

from __future__ import annotations

import math

import numpy as np

from .walk import Walk

LONGEST_UNROUNDED = 8
FEWEST_DIGITS = 3


class Formatter:
    """Writes the numbers of one walk. `digits` is how many significant digits floats keep, or None for all."""

    def __init__(self, walk: Walk) -> None:
        self._dtype = walk.plane.dtype
        self._exact: dict[float, str] = {}
        numbers = walk.numbers
        self.digits: int | None = None
        if self._dtype.kind == "f" and any(len(self.exact(number)) > LONGEST_UNROUNDED for number in numbers):
            contests = {(value, step.value) for step in walk.steps for value in step.values if value < step.value}
            self.digits = FEWEST_DIGITS
            while any(float(self.short(loser)) >= float(self.short(winner)) for loser, winner in contests):
                self.digits += 1
            if all(self.short(number) == self.exact(number) for number in numbers):
                self.digits = None
        self.width = max(len(self.short(number)) for number in numbers)

    def exact(self, number: float) -> str:
        """Write a number with the fewest digits that identify it in the plane's dtype."""
        if not isinstance(number, float) or not math.isfinite(number):
            return str(number)
        if number.is_integer() and abs(number) < 1e15:
            return f"{number:.0f}"
        if number not in self._exact:
            self._exact[number] = str(float(np.format_float_scientific(self._dtype.type(number))))
        return self._exact[number]

    def short(self, number: float) -> str:
        exact = self.exact(number)
        if self.digits is None or not isinstance(number, float):
            return exact
        # A short integer part is kept whole, since 1235 is easier to read than 1.23e+03.
        whole_digits = len(f"{abs(number):.0f}")
        digits = max(self.digits, whole_digits) if whole_digits <= LONGEST_UNROUNDED else self.digits
        return min(exact, f"{number:.{digits}g}", key=len)
