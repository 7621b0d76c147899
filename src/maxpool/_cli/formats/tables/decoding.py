"""From a table's bytes to its text, with each typographic sign spelled one way."""

from __future__ import annotations

import json
import re
from contextlib import suppress

from ...._core.errors import PoolingError

# Unicode's own normal forms will not do: they turn a superscript into a digit, and so 10² into 102.
_PLAIN_SIGNS: dict[int, str | int | None] = {
    **{code: code - 0xFEE0 for code in range(0xFF01, 0xFF5F)},  # Full-width ASCII.
    **dict.fromkeys(map(ord, "\N{ZERO WIDTH NO-BREAK SPACE}\N{ZERO WIDTH SPACE}\x1a")),
    **dict.fromkeys(map(ord, "\N{MINUS SIGN}\N{EN DASH}"), "-"),
    **dict.fromkeys(map(ord, "\N{NARROW NO-BREAK SPACE}\N{THIN SPACE}"), "\N{NO-BREAK SPACE}"),
    **dict.fromkeys(map(ord, "\N{LEFT DOUBLE QUOTATION MARK}\N{RIGHT DOUBLE QUOTATION MARK}"), '"'),
    **dict.fromkeys(map(ord, "\r\N{LINE SEPARATOR}"), "\n"),
    ord("\N{IDEOGRAPHIC SPACE}"): " ",
    ord("\N{IDEOGRAPHIC COMMA}"): ",",
    ord("\N{LEFT BLACK LENTICULAR BRACKET}"): "[",
    ord("\N{RIGHT BLACK LENTICULAR BRACKET}"): "]",
    ord("\N{HORIZONTAL ELLIPSIS}"): "...",
    ord("\N{INFINITY}"): "inf",
}

_TERMINAL_COLOUR = re.compile(r"\x1b\[[0-9;]*+m")
_CONTROL_CHARACTER = re.compile(r"[\x00-\x08\x0e-\x19]")


def decode(data: bytes, encoding: str | None) -> str:
    if encoding is None and (marked := json.detect_encoding(data)) != "utf-8":
        encoding = marked.removesuffix("-sig")
    try:
        text = data.decode(encoding) if encoding else _decode_unmarked(data)
    except UnicodeDecodeError as error:
        raise PoolingError(
            f"byte {error.start + 1} is not valid {encoding}: the file is cut short, or needs another --encoding"
        ) from None
    text = _TERMINAL_COLOUR.sub("", text).replace("\r\n", "\n").translate(_PLAIN_SIGNS)
    if found := _CONTROL_CHARACTER.search(text):
        line = text.count("\n", 0, found.start()) + 1
        raise PoolingError(
            f"line {line} holds the control character {found[0]!r}, so this is not a text table; "
            "it may be a truncated image, or have a format that cannot be read"
        )
    return text


def _decode_unmarked(data: bytes) -> str:
    for encoding in ("utf-8", "gbk"):
        with suppress(UnicodeDecodeError):
            return data.decode(encoding)
    # Digits are the same in every Western code page, and a wrong letter in a heading does no harm.
    return data.decode("cp1252", errors="replace")
