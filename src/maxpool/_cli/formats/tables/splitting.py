"""Finds what stands between a table's cells, and splits its lines there."""

import csv
import re
from collections.abc import Sequence
from functools import partial
from itertools import takewhile

from ...._core.errors import PoolingError
from .dialect import quoted
from .numbers import has_word, is_number
from .sheet import CELL, Line, sheet_of, substituted

_SAMPLED_LINES = 200
_DECIMAL = re.compile(r"(?<!\w)[0-9]++,[0-9]")


def find_delimiter(lines: Sequence[Line], decimal: str | None) -> str:
    """The delimiter of most rows of numbers. Titles and headers count only if there are no such rows."""
    numeric = [line for line in lines[-_SAMPLED_LINES:] if re.search("[0-9]", line.text)]
    sample = [line for line in numeric if not has_word(line.text)] or numeric or lines[-_SAMPLED_LINES:]
    texts = [re.sub(r'"[^"]*+"', "0", line.text) for line in sample]

    def most(pattern: str) -> bool:
        return 2 * sum(re.search(pattern, text) is not None for text in texts) >= len(texts)

    def filled(delimiter: str) -> list[tuple[int, str]]:
        return [(at, cell.strip()) for text in texts for at, cell in enumerate(text.split(delimiter)) if cell.strip()]

    candidates = [each for each in ";|\t" if most(re.escape(each)) and len(dict(filled(each))) > 1]
    # Remarks may hold any of them, so one that separates numbers comes first.
    delimiter = max(candidates, key=lambda each: any(is_number(cell) for _, cell in filled(each)), default=None)
    if delimiter == "\t" and not most(r", *+\t"):
        is_mixed = any(not is_number(cell) and all(map(is_number, cell.split())) for _, cell in filled(delimiter))
        return " " if is_mixed else delimiter  # Typed tables mix tabs and spaces.
    if delimiter not in (None, "\t"):
        return delimiter

    words = [word for text in texts for word in text.rstrip("; ").split()]
    with_commas = [word for word in words if "," in word]
    is_spaced = most(r"\S\s++\S")
    if not with_commas:
        return " " if len(words) > len(texts) else ","
    if most(r"\s,|,\s") or not all(map(is_number, with_commas)):
        return "," if most(",") or not is_spaced else " "
    if not is_spaced and any('"' in line.text for line in sample):
        return ","
    if decimal:
        return " " if is_spaced or decimal == "," else ","

    # Each comma could be a decimal mark. The header may show whether it is.
    headings = list(takewhile(lambda text: has_word(text) and not _DECIMAL.search(text), (text for _, text in lines)))
    has_labels = not all(map(is_number, words))
    if not is_spaced:
        if not headings or "," in headings[-1] or has_labels or not any(map(_DECIMAL.search, texts)):
            return ","
        ambiguity = "may be one number or two; use --decimal comma for one, or --delimiter comma for two"
    elif not most(",") or not all(is_number(cell) for at, cell in filled(",") if at or not has_labels):
        return " "
    elif headings and ", " not in headings[-1] and headings[-1].count(",") == texts[-1].count(",") > 0:
        return ","
    else:
        ambiguity = "may have spaces between cells or within one; use --delimiter space or --delimiter comma"
    raise PoolingError(f"line {sample[-1].number}: {quoted(sample[-1].text)} {ambiguity}")


def split(text: str, delimiter: str) -> str:
    """The text as a sheet."""
    if delimiter != ";":
        text = substituted(r";(?<!\n;)[^\S\n]*+(?=\n)", "", text)  # MATLAB ends each row so.
    if delimiter == " " or re.search(r'[^\S\n]|"', text.replace(delimiter, "")):
        return sheet_of(text, partial(split_line, delimiter))
    return text.replace("\n", "\n" + CELL).replace(CELL + "\n", "\n")[:-1].replace(delimiter, CELL)


def split_line(delimiter: str, text: str) -> list[str]:
    if delimiter == " ":
        # Web pages put no-break spaces between cells, and spreadsheets between thousands.
        parts = [] if text.isascii() else re.split(r"[ \t]+", text.strip())
        text = " ".join(parts if len(parts) > 1 and all(map(is_number, parts)) else text.split())
    if '"' not in text:
        return list(map(str.strip, text.split(delimiter)))
    try:
        cells = next(csv.reader([text], delimiter=delimiter, skipinitialspace=True))
    except csv.Error as error:
        raise PoolingError(f"{quoted(text)}: {error}") from None
    if text.count('"') % 2:
        cells[-1] = '"' + cells[-1]  # A quote that never closes makes no number.
    return list(map(str.strip, cells))
