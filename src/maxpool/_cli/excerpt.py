"""The part of an input that `explain --slice` names, of which only the plane to be explained is read."""

import argparse
import re
from typing import Any

import numpy as np
from numpy.typing import NDArray

from .._arrays.slabs import Readable
from .._core.errors import Message, PoolingError

Subscript = tuple[int | slice, ...]


def parse_subscript(text: str) -> Subscript:
    entries: list[int | slice] = []
    for entry in text.replace(" ", "").strip("[]").split(","):
        if re.fullmatch(r"-?\d{1,18}", entry):
            entries.append(int(entry))
        elif re.fullmatch(r"(-?\d{1,18})?:(-?\d{1,18})?(:(-?[1-9]\d{0,17})?)?", entry):
            entries.append(slice(*(int(bound) if bound else None for bound in entry.split(":"))))
        else:
            template = "{text} is neither an index nor a slice; write it as in 0,:8,10:18"
            raise argparse.ArgumentTypeError(Message("not_subscript", template, text=repr(entry)))
    return tuple(entries)


class Excerpt:
    """`source[subscript]`, not yet read. `blank` has its shape and type, and takes no memory."""

    def __init__(self, source: Readable, subscript: Subscript) -> None:
        try:
            self.blank = np.asarray(np.broadcast_to(np.zeros((), source.dtype), source.shape)[subscript])
        except IndexError as error:
            text = "--slice does not suit input {shape}: {detail}"
            raise PoolingError(Message("bad_slice", text, shape=source.shape, detail=error)) from None
        self._source = source
        self._places = _subscripted([range(size) for size in source.shape], subscript)

    def axis_of(self, source_axis: int | None) -> int | None:
        """Where an axis of the source is in the excerpt; None if an index has removed it."""
        rank = len(self._places)
        kept = [dim for dim, place in enumerate(self._places) if isinstance(place, range)]
        if source_axis is None or len(kept) == rank or not -rank <= source_axis < rank:
            return source_axis
        return kept.index(source_axis % rank) if source_axis % rank in kept else None

    def repeating(self, plane: Subscript) -> NDArray[Any]:
        """An array of the excerpt's shape, in which every plane is this one."""
        places = [_as_range(place) for place in _subscripted(self._places, plane)]
        directions = tuple(slice(None, None, 1 if place.step > 0 else -1) for place in places)
        forwards = [place[direction] for place, direction in zip(places, directions, strict=True)]
        cells = self._source[tuple(slice(place.start, place.stop, place.step) for place in forwards)][directions]
        kept = tuple(slice(None) if isinstance(place, range) else 0 for place in self._places)
        return np.broadcast_to(cells[kept], self.blank.shape)


def _subscripted(places: list[int | range], subscript: Subscript) -> list[int | range]:
    """The subscript applied to the axes that no index has yet removed."""
    entries = iter(subscript)
    return [place[next(entries, slice(None))] if isinstance(place, range) else place for place in places]


def _as_range(place: int | range) -> range:
    return place if isinstance(place, range) else range(place, place + 1)
