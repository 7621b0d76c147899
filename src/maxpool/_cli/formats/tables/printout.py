"""Reads a printed list, NumPy array, tensor or MATLAB matrix. It is only ever scanned, never evaluated."""

import re
from collections.abc import Iterator, Sequence
from itertools import islice
from typing import Any

from numpy.typing import NDArray

from ...._core.errors import Message, PoolingError, by
from ...._core.geometry import Shape
from .dialect import Dialect, quoted
from .numbers import cut_printout, has_word, to_array
from .sheet import CELL, Line

DEEPEST_NESTING = 32

_CALL = r"(?:\w{1,20}\.)?(?:[Aa]rray|asarray|matrix|[A-Za-z]{0,6}[Tt]ensor)\("
# What print("input", x) and print(x.shape, x) put first. Before a single bracket, it could be a header's start.
_CAPTION = rf"(?:[^\W\d][^\[\]()]{{0,200}}|(?:torch\.Size)?\([\[\]0-9, ]++\)) (?={_CALL}|\[\[)"
_OPENING = rf"\s*+(?:Out\[[0-9]+\]:|{_CAPTION}|[^\[\]]{{0,200}}[=:])?\s*+(?P<calls>(?:{_CALL}\s*+)*+)"
_FIRST_LINE = re.compile(rf"{_OPENING}(?:$|(?=\[\s*+(?:$|[-+.0-9\[\]]|nan|inf|True|False|np\.)))")
_PRINTED_SHAPE = re.compile(r"\([0-9, ]++\)|[^\[\]]{0,40}(?:shape|size)\W{1,4}[0-9, ]++[)\]]+", re.IGNORECASE)
# NumPy 2 prints the members of a list as np.float32(1.5).
_TOKEN = re.compile(r"np\.\w++\((?P<scalar>[^()]*+)\)|[\[\],()]|[^\s\[\],()]++")
_FLAT_LISTS = re.compile(r"\[([^\[\]]*+)\]((?:[\s,]*+\[[^\[\]]*+\])*+)")
_MATRIX_ROW = re.compile(r"(?:\.\.\. *+\n|[^;\n])++")
_NUMPY_LINE_WIDTH = 75
_KEYWORD = r",\s*+\w++\s*+=\s*+(?:\([0-9,\s]*+\)|[^,()]++)\s*+"
_CLOSING = re.compile(rf"(\s*+(?:(?:{_KEYWORD})*+,?\s*+\)\s*+)*+;?\s*+)(.*)", re.DOTALL)


def find_printout(lines: Sequence[Line]) -> int | None:
    """Which of the lines opens a printout, if any does."""
    for at, line in enumerate(lines):
        if line is not lines[-1] and _PRINTED_SHAPE.fullmatch(line.text.strip()):
            continue
        opening = _FIRST_LINE.match(line.text.strip())
        if opening and (opening["calls"] or opening.end() < len(opening.string)):
            return at
        if not has_word(line.text) and re.search("[0-9]", line.text):
            break  # A table has begun, and its rows are no headings.
    return None


def read_printout(text: str, dialect: Dialect, notes: list[str]) -> NDArray[Any]:
    """The array that opens on the first line that is not empty."""
    printout = _Printout(text)
    tokens = printout.tokens()
    shape = printout.scan(tokens, next(tokens)[1], depth=1)
    if not printout.cells:
        raise printout.refusal(printout.start, "the printed array holds no numbers")
    printout.check_closing(notes)
    sheet = f"{CELL}{CELL.join(printout.cells)}\n"
    array = to_array(sheet, printout.place_of_cell, dialect._replace(decimal="."), notes, point_is_usual=True)
    return array.reshape(shape if len(shape) > 1 else (1, -1))


class _Printout:
    def __init__(self, text: str) -> None:
        self.text = text
        self.cells: list[str] = []
        if (opening := re.match(rf"{_OPENING}(?=\[\s*+[^]]|\[\])", text)) is None:
            raise self.refusal(len(text), "the printed array does not start with '['; it may be cut short")
        self.start, self.end, self.calls = opening.end(), 0, opening["calls"].count("(")

    def tokens(self) -> Iterator[tuple[str, int]]:
        """Each token or cell, and where it starts. Rows get the brackets that a nested list would have."""

        def between(start: int, end: int) -> Iterator[tuple[str, int]]:
            return ((token["scalar"] or token[0], token.start()) for token in _TOKEN.finditer(self.text, start, end))

        flat = None if self.calls else _FLAT_LISTS.match(self.text, self.start)
        if not flat or not (flat[2] or self._has_rows(flat[1])):
            yield from between(self.start, len(self.text))
            return
        yield "[", self.start
        if flat[2]:
            yield from between(*flat.span())
        for row in () if flat[2] else _MATRIX_ROW.finditer(self.text, *flat.span(1)):
            if tokens := [(token, at) for token, at in between(*row.span()) if not self.text.startswith("...\n", at)]:
                yield from [("[", tokens[0][1]), *tokens, ("]", row.end())]
        yield "]", flat.end() - 1

    def _has_rows(self, inside: str) -> bool:
        """Whether one pair of brackets holds MATLAB's rows, and not a flat list that Python or NumPy has wrapped."""
        first, *others = lines = re.split(r"\n+", inside.strip("\n"))
        if ";" in inside or not others or first.rstrip().endswith(","):
            return ";" in inside
        *widths, last = (len(line.split()) for line in lines)
        is_wrapped = len(set(widths)) == 1 and len(first) + len(first) / max(widths[0], 1) >= _NUMPY_LINE_WIDTH - 2
        is_numpy_s = len(first) < _NUMPY_LINE_WIDTH and all(len(line) == len(first) + 1 for line in others)
        if is_wrapped and last == widths[0] and (not is_numpy_s or "=" in self.text[: self.start]):
            advice = "end the first with ';' for a matrix, or double the brackets for one row"
            raise self.refusal(self.start, f"these lines may be a matrix, or one row that NumPy has wrapped; {advice}")
        return not is_wrapped or last > widths[0]

    def scan(self, tokens: Iterator[tuple[str, int]], start: int, depth: int) -> Shape:
        """Gather the cells of the list that has opened at `start`, and return its shape."""
        if depth > DEEPEST_NESTING:
            raise self.refusal(start, f"brackets may be nested at most {DEEPEST_NESTING} deep")
        length, previous, commas = 0, "[", set()
        members: Shape = ()
        for token, at in tokens:
            if token == "]":
                self.end = at + 1
                return (length, *members)
            if "..." in token:
                raise cut_printout(self._place(at))
            if token == "," and previous in ("[", ","):
                raise self.refusal(at, "a cell is empty; write a number there, or nan")
            if token != ",":
                commas |= {previous == ","} if length else set()
                if len(commas) > 1:
                    raise self.refusal(at, "some members of this list have a comma between them and some have none")
                shape = self.scan(tokens, at, depth + 1) if token == "[" else ()
                if length and shape != members:
                    text = "this list has {count} cell" + "s" * (shape != (1,)) + ", but those before it have {width}"
                    uneven = Message("uneven_lists", text, count=by(shape), width=by(members))
                    mixed = "numbers and lists stand side by side; nest every row equally deep"
                    raise self.refusal(at, uneven if shape and members else mixed)
                self.cells += [] if shape else [token]
                length, members = length + 1, shape
            previous = "," if token == "," else "member"
        raise self.refusal(start, "this '[' is never closed; the printout is cut short")

    def check_closing(self, notes: list[str]) -> None:
        """After the last bracket, refuse all but `, dtype=..., device=...)`, printed shapes and a console's prompts."""
        closing, rest = _CLOSING.findall(self.text, self.end)[0]
        if self.calls > closing.count(")") - closing.count("(") and ")" not in rest:
            raise self.refusal(len(self.text), "a ')' is missing; the printout is cut short")
        trailers = [line.strip() for line in rest.split("\n") if line.strip(", ")]
        if not all(_PRINTED_SHAPE.fullmatch(line) or re.match(r">>>|In \[[0-9 ]*+\]:", line) for line in trailers):
            cause = f"{quoted(rest.strip())} follows the array; give one printed array, as nothing is evaluated"
            raise self.refusal(self.end + len(closing), cause)
        if dtype := re.search(r"dtype\s*=\s*[^,()\s]+", closing):
            notes.append(f"skipped {quoted(dtype[0])}: the numbers are read as they are printed")
        notes += [f"skipped {quoted(line)} after the array" for line in trailers]

    def place_of_cell(self, cell: int) -> str:
        starts = (at for token, at in self.tokens() if token not in ("[", "]", ","))
        return self._place(next(islice(starts, cell, None)))

    def _place(self, at: int) -> str:
        at = min(at, len(self.text.rstrip("\n")))
        line, start = self.text.count("\n", 0, at), self.text.rfind("\n", 0, at)
        return Message("at_character", "line {line}, character {place}", line=line, place=at - start)

    def refusal(self, at: int, cause: str) -> PoolingError:
        return PoolingError(Message("at_place", "{place}: {reason}", place=self._place(at), reason=cause))
