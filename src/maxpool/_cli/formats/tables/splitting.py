"""Finds what stands between a table's cells, and splits its lines there."""

from __future__ import annotations

import csv
import re
from collections.abc import Sequence

from ...._core.errors import PoolingError
from .dialect import Line, Row, quoted
from .numbers import is_number

_QUOTED = re.compile(r'"[^"]*+"')
_LETTERS = re.compile(r"[^\W\d_]++")
_EXPONENT = re.compile(r"(?<=[0-9.])[eE]")
_LETTERS_OF_NUMBERS = {"nan", "inf", "infinity", "true", "false"}
_GAP = re.compile(r"[\w.]\s++[-+.\w]")
_LOOSE_COMMA = re.compile(r"\s,|,\s")
_SAMPLED_LINES = 200


def has_word(text: str) -> bool:
    return any(letters.lower() not in _LETTERS_OF_NUMBERS for letters in _LETTERS.findall(_EXPONENT.sub("", text)))


def find_delimiter(lines: Sequence[Line], decimal: str | None) -> str:
    """The sign that most rows of numbers show. Titles and headers have no say while there are such rows."""
    sample = lines[-_SAMPLED_LINES:]
    sample = [line for line in sample if re.search("[0-9]", line.text) and not has_word(line.text)] or sample
    texts = [_QUOTED.sub("0", line.text).strip() for line in sample]
    inner = [text.strip(";,| \t") for text in texts]

    def most(pattern: str | re.Pattern[str]) -> bool:
        return 2 * sum(re.search(pattern, text) is not None for text in inner) >= len(inner)

    if most(";"):
        return ";"
    if most(r"\|"):
        return "|"
    if most(_LOOSE_COMMA):
        return ","
    if most("\t"):
        # Typed tables mix tabs and spaces.
        cells = (cell.strip() for text in inner for cell in text.split("\t"))
        return " " if any(" " in cell and not is_number(cell) for cell in cells) else "\t"
    if most(_GAP) or (any(map(_GAP.search, inner)) and not any("," in text for text in inner)):
        if decimal is None:
            _check_gaps(sample, inner)
        return " "
    return " " if decimal == "," and not any('"' in line.text for line in sample) else ","


def _check_gaps(sample: Sequence[Line], texts: Sequence[str]) -> None:
    """Refuse a table whose spaces may as well stand between thousands."""
    if any("," in text for text in texts) and all(is_number(cell) for text in texts for cell in text.split(",")):
        raise PoolingError(
            f"line {sample[0].number}: {quoted(sample[0].text)} is ambiguous, as its spaces may stand between cells "
            "or between thousands; use --delimiter space or --delimiter comma"
        )


def split(line: Line, delimiter: str) -> Row:
    text = line.text
    if delimiter != ";":
        text = re.sub(r";\s*+$", "", text)  # MATLAB ends each row so.
    if delimiter == " ":
        text = _with_plain_spaces(text)
    if '"' not in text:
        cells = text.split(delimiter)
    else:
        try:
            cells = next(csv.reader([text], delimiter=delimiter, skipinitialspace=True))
        except csv.Error as error:
            raise PoolingError(f"line {line.number}: {error}") from None
        if text.count('"') % 2:
            cells[-1] = '"' + cells[-1]  # A quote that never closes makes no number.
    return Row(line.number, [cell.strip() for cell in cells])


def _with_plain_spaces(text: str) -> str:
    """One space between cells. Web pages use no-break spaces for that, and spreadsheets for thousands."""
    parts = re.split(r"[ \t]+", text.strip())
    if len(parts) > 1 and all(map(is_number, parts)):
        return " ".join(parts)
    return " ".join(text.split())
