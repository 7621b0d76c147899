"""What each format's reader is given, and what it gives back."""

from contextlib import ExitStack, suppress
from pathlib import Path
from tempfile import TemporaryFile
from typing import IO, Any, NamedTuple

import numpy as np

from ..._arrays.slabs import Readable
from ..._core.errors import Message, PoolingError
from ..._core.nodata import NoData
from .metadata import COLOURS, Metadata
from .tables import Dialect


class Choices(NamedTuple):
    """What the flags say about how to read."""

    dialect: Dialect
    wants_classes: bool = False
    marks_missing: bool = False  # Whether the file's missing cells come masked, or as exactly its no-data value.


class Input(NamedTuple):
    file: IO[bytes]
    name: str  # What messages call it.
    path: Path | None  # Where side files would lie. A pipe has none.
    choices: Choices
    notes: list[str]
    cleanup: ExitStack  # Closes when the cells are no longer needed.

    def temporary_file(self) -> IO[bytes]:
        return self.cleanup.enter_context(TemporaryFile())

    def usable_nodata(self, value: float | None, dtype: np.dtype[Any]) -> float | None:
        """The file's no-data value as its cells hold it."""
        with suppress(PoolingError):
            if value is not None and (held := NoData(value).held_by(dtype.name)):
                return held.value
        if value is not None and self.choices.marks_missing:
            self.notes.append(f"ignored its no-data value {value}, which no {dtype.name} cell can hold")
        return None


class Source(NamedTuple):
    cells: Readable
    axes: str | None = None  # A letter for each axis of a raster. Arrays and tables have none.
    metadata: Metadata = Metadata()
    is_table: bool = False
    path: Path | None = None
    is_fortran: bool = False
    is_partial: bool = False  # Whether the file holds more than these cells, which pooling it in place would lose.

    @property
    def is_grey_stack(self) -> bool:
        return self.axes is not None and len(self.axes) > 2 and COLOURS not in self.axes

    def channel_axis(self, asked: int | None) -> int | None:
        """An image knows where its colours are, or that it has none."""
        if self.axes is None or self.is_grey_stack:
            return asked
        if asked not in (None, -1, max(len(self.axes) - 1, 2)):
            text = "an image has its channels last, not at --channel-axis {axis}; leave the flag out"
            raise PoolingError(Message("image_channels", text, axis=asked))
        return -1 if COLOURS in self.axes else None
