"""The flags that say how to read a table, and how messages quote it."""

from typing import NamedTuple

DELIMITERS = {"comma": ",", "semicolon": ";", "tab": "\t", "space": " ", "bar": "|"}


class Dialect(NamedTuple):
    """The flags that settle an ambiguous table. `None` leaves the matter to the reader."""

    delimiter: str | None = None
    decimal: str | None = None
    encoding: str | None = None
    skip_rows: int | None = None
    skip_columns: int | None = None
    columns: str | None = None
    gap_value: float | None = None  # What an empty cell stands for. Without it, one is refused.
    wants_floats: bool = False
    skips_empty_rows: bool = False
    mixes_columns: bool = True  # Whether a window spans several columns, so that a row's number could win.


def quoted(text: str) -> str:
    """A short piece of the file, fit for a message: control characters are escaped."""
    return repr(text if len(text) <= 40 else text[:37] + "...")
