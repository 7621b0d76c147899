"""Finds what stands between a table's cells, and splits its lines there."""

from __future__ import annotations

import csv
import re
from collections.abc import Sequence
from functools import partial

from ...._core.errors import PoolingError
from .dialect import quoted
from .grid import CELL, Grid, Line, substituted
from .numbers import is_gap, is_number

_QUOTED = re.compile(r'"[^"]*+"')
_LETTERS = re.compile(r"[^\W\d_]++")
_EXPONENT = re.compile(r"(?<=[0-9.])[eE]")
_LETTERS_OF_NUMBERS = {"nan", "inf", "infinity", "true", "false"}
_SPACED = re.compile(r"[\w.]\s++[-+.\w]")
_LOOSE_COMMA = re.compile(r"\s,|,\s")
_SAMPLED_LINES = 200


def has_word(text: str) -> bool:
    return any(letters.lower() not in _LETTERS_OF_NUMBERS for letters in _LETTERS.findall(_EXPONENT.sub("", text)))


def find_delimiter(lines: Sequence[Line], decimal: str | None) -> str:
    """The sign that most rows of numbers show. Titles and headers have no say while there are such rows."""
    sample = lines[-_SAMPLED_LINES:]
    numeric = [line for line in sample if re.search("[0-9]", line.text)]
    sample = [line for line in numeric if not has_word(line.text)] or sample
    texts = [_QUOTED.sub("0", line.text).strip() for line in sample]
    inner = [text.strip(";,| \t") for text in texts]

    def most(pattern: str | re.Pattern[str]) -> bool:
        return 2 * sum(re.search(pattern, text) is not None for text in inner) >= len(inner)

    for sign in "\t;":
        if _has_columns([line.text.split(sign) for line in sample]) and not most(_LOOSE_COMMA):
            return sign
    labelled = [line.text.split(",")[1:] for line in numeric[-20:]]
    if labelled and all(has_word(line.text.partition(",")[0]) for line in numeric[-20:]) and _has_columns(labelled):
        return ","  # The spaces are within labels, such as 4 Jan 2024.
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
    if most(_SPACED) or (any(map(_SPACED.search, inner)) and not any("," in text for text in inner)):
        if decimal is None:
            _check_spaces(sample, inner)
        return " "
    return " " if decimal == "," and not any('"' in line.text for line in sample) else ","


def _has_columns(rows: Sequence[Sequence[str]]) -> bool:
    """Whether numbers stand in several columns, even if no row has two."""
    filled = [(at, cell) for row in rows for at, cell in enumerate(map(str.strip, row)) if not is_gap(cell)]
    is_regular = len(set(map(len, rows))) == 1 and all(is_number(cell) for _, cell in filled)
    return is_regular and len({at for at, _ in filled}) > 1


def _check_spaces(sample: Sequence[Line], texts: Sequence[str]) -> None:
    """Refuse a table whose spaces may as well stand between thousands."""
    if any("," in text for text in texts) and all(is_number(cell) for text in texts for cell in text.split(",")):
        raise PoolingError(
            f"line {sample[0].number}: {quoted(sample[0].text)} is ambiguous, as its spaces may stand between cells "
            "or between thousands; use --delimiter space or --delimiter comma"
        )


def split(text: str, delimiter: str) -> Grid:
    if delimiter != ";":
        text = substituted(r";(?<!\n;)[^\S\n]*+(?=\n)", "", text)  # MATLAB ends each row so.
    if delimiter == " " or re.search(r'[^\S\n]|"', text.replace(delimiter, "")):
        return Grid.of(text, partial(_split_line, delimiter))
    return Grid(text.replace("\n", "\n" + CELL).replace(CELL + "\n", "\n")[:-1].replace(delimiter, CELL))


def _split_line(delimiter: str, text: str) -> list[str]:
    if delimiter == " ":
        text = _with_plain_spaces(text)
    if '"' not in text:
        return list(map(str.strip, text.split(delimiter)))
    try:
        cells = next(csv.reader([text], delimiter=delimiter, skipinitialspace=True))
    except csv.Error as error:
        raise PoolingError(f"{quoted(text)}: {error}") from None
    if text.count('"') % 2:
        cells[-1] = '"' + cells[-1]  # A quote that never closes makes no number.
    return list(map(str.strip, cells))


def _with_plain_spaces(text: str) -> str:
    """One space between cells. Web pages use no-break spaces for that, and spreadsheets for thousands."""
    if not text.isascii() and len(parts := re.split(r"[ \t]+", text.strip())) > 1 and all(map(is_number, parts)):
        return " ".join(parts)
    return " ".join(text.split())
