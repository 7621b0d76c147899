"""Numbers as text: read as people save or paste them, and written so that they read back the same."""

from .dialect import DELIMITERS, Dialect
from .reading import MOST_BYTES, read_numbers, read_table
from .writing import SEPARATORS, text_of

__all__ = ["DELIMITERS", "MOST_BYTES", "SEPARATORS", "Dialect", "read_numbers", "read_table", "text_of"]
