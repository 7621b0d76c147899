"""Reads a printed list, NumPy array, tensor or MATLAB matrix. It is only ever scanned, never evaluated."""

from __future__ import annotations

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import islice
from typing import Any

from numpy.typing import NDArray

from ...._core.errors import PoolingError
from .dialect import Dialect, counted, quoted
from .grid import CELL, Line
from .numbers import cut_printout, to_array
from .splitting import has_word

DEEPEST_NESTING = 32

_CALL = r"(?:\w{1,20}\.)?(?:[Aa]rray|asarray|matrix|[A-Za-z]{0,6}[Tt]ensor)\("
# What print("input", x) and print(x.shape, x) put first. Before a single bracket, it could be a header's start.
_CAPTION = rf"(?:[^\W\d][^\[\]()]{{0,200}}|(?:torch\.Size)?\([\[\]0-9, ]++\)) (?={_CALL}|\[\[)"
_LABEL = rf"(?:Out\[[0-9]+\]:|{_CAPTION}|[^\[\]]{{0,200}}[=:])?\s*+"
_OPENING = re.compile(
    rf"(?P<label>{_LABEL})(?P<calls>(?:{_CALL}\s*+)*+)(?:$|(?=\[\s*+(?:$|[-+.0-9\[\]]|nan|inf|True|False|np\.)))"
)
_PRINTED_SHAPE = re.compile(r"\([0-9, ]++\)|[^\[\]]{0,40}(?:shape|size)\W{1,4}[0-9, ]++[)\]]+", re.IGNORECASE)
_PROMPT = re.compile(r">>>|In \[[0-9 ]*+\]:")
# NumPy 2 prints the members of a list as np.float32(1.5).
_TOKEN = re.compile(r"np\.\w++\((?P<scalar>[^()]*+)\)|[\[\],()]|[^\s\[\],()]++")
_ONE_PAIR = re.compile(r"\[([^\[\]]*+)\](?![\s,]*+\[)")
_MATRIX_ROW = re.compile(r"(?:\.\.\. *+\n|[^;\n])++")
_NUMPY_LINE_WIDTH = 75
_KEYWORD = r",\s*+\w++\s*+=\s*+(?:\([0-9,\s]*+\)|[^,()]++)\s*+"
_CLOSING = re.compile(rf"\s*+(?:(?:{_KEYWORD})*+,?\s*+\)\s*+)*+;?\s*+")


def find_printout(lines: Sequence[Line]) -> int | None:
    """Which of the lines opens a printout, if any does."""
    for at, line in enumerate(lines):
        if line is not lines[-1] and _PRINTED_SHAPE.fullmatch(line.text.strip()):
            continue
        opening = _OPENING.match(line.text.strip())
        if opening and (opening["calls"] or opening.end() < len(opening.string)):
            return at
        if not has_word(line.text) and re.search("[0-9]", line.text):
            break  # A table has begun, and its rows are no headings.
    return None


def read_printout(lines: Sequence[Line], dialect: Dialect, notes: list[str]) -> NDArray[Any]:
    """The array that opens on the first line."""
    printout = _Printout(lines, notes)
    cells, shape, end = printout.scan()
    if not cells:
        raise PoolingError(f"line {lines[0].number}: the printed array holds no numbers")
    printout.check_closing(end, notes)
    marked = f"{CELL}{CELL.join(cells)}\n"
    array = to_array(marked, printout.place_of_cell, dialect._replace(decimal="."), notes, point_is_usual=True)
    return array.reshape(shape if len(shape) > 1 else (1, -1))


def _has_rows(inside: str, is_assigned: bool, notes: list[str]) -> bool:
    """Whether one pair of brackets holds MATLAB's rows, and not a flat list that Python or NumPy has wrapped."""
    first, *others = lines = inside.strip("\n").split("\n")
    if ";" in inside or not others or first.rstrip().endswith(","):
        return ";" in inside
    *widths, last = (len(line.split()) for line in lines)
    is_full = len(first) + len(first) / max(widths[0], 1) >= _NUMPY_LINE_WIDTH - 2
    if not is_full or len(set(widths)) > 1 or last > widths[0]:
        return True
    if last < widths[0]:
        return False
    if is_assigned or len(first) >= _NUMPY_LINE_WIDTH:
        notes.append("read each line as a row; if it is one row that was wrapped, join the lines")
        return True
    notes.append("read it as one row that NumPy has wrapped; if each line is a row, end the first with ';'")
    return False


@dataclass
class _List:
    """A bracket that is still open."""

    start: int
    length: int = 0
    has_commas: bool | None = None


class _Printout:
    def __init__(self, lines: Sequence[Line], notes: list[str]) -> None:
        self.lines = lines
        self.text = "\n".join(line.text for line in lines)
        label = re.compile(rf"\s*+{_LABEL}(?P<calls>(?:{_CALL}\s*+)*+)(?=\[\s*+[^]]|\[\])").match(self.text)
        if label is None:
            raise PoolingError(
                f"line {lines[0].number}: the printed array does not start with '['; it may be cut short"
            )
        self.start, self.calls = label.end(), label["calls"].count("(")
        self.matrix = None if self.calls else _ONE_PAIR.match(self.text, self.start)
        if self.matrix and not _has_rows(self.matrix[1], is_assigned="=" in label[0], notes=notes):
            self.matrix = None

    def scan(self) -> tuple[list[str], tuple[int, ...], int]:
        """The cells in order, their shape, and where the last bracket ends."""
        cells: list[str] = []
        sizes: dict[int, int] = {}
        # Flat lists printed one under another, with no bracket around them, are the rows of this one.
        open_lists = [_List(self.start)]
        depth_of_cells = None
        previous, end = "[", len(self.text)
        for sign, at in self._tokens():
            depth = len(open_lists)
            if depth == 1 and previous != "[" and not (depth_of_cells == 2 and not self.calls and sign in ("[", ",")):
                break
            if sign == ",":
                if previous in ("[", ","):
                    raise self._refusal(at, "a cell is empty; write a number there, or nan")
            elif sign == "]":
                closed = open_lists.pop()
                if sizes.setdefault(depth, closed.length) != closed.length:
                    members = counted(closed.length, "cell" if depth == depth_of_cells else "row")
                    raise self._refusal(
                        closed.start, f"this list has {members}, but those before it have {sizes[depth]}"
                    )
                end = at + 1
            elif "..." in sign:
                raise cut_printout(self._place(at))
            else:
                self._add_member(open_lists[-1], at, after_comma=previous == ",")
                if sign == "[":
                    open_lists.append(_List(at))
                else:
                    cells.append(sign)
                    depth_of_cells = depth_of_cells or depth
                if len(open_lists) > DEEPEST_NESTING + 1:
                    raise self._refusal(at, f"brackets may be nested at most {DEEPEST_NESTING} deep")
                if depth_of_cells and (depth >= depth_of_cells if sign == "[" else depth != depth_of_cells):
                    raise self._refusal(at, "numbers and lists stand side by side; nest every row equally deep")
            previous = sign
        if len(open_lists) > 1:
            raise self._refusal(open_lists[-1].start, "this '[' is never closed; the printout is cut short")
        if cells and 0 in sizes.values():
            raise self._refusal(self.start, "an empty list stands among the numbers")
        outermost = (open_lists[0].length,) if open_lists[0].length > 1 else ()
        return cells, outermost + tuple(size for _, size in sorted(sizes.items())), end

    def _add_member(self, owner: _List, at: int, after_comma: bool) -> None:
        if owner.length == 1:
            owner.has_commas = after_comma
        if owner.length and owner.has_commas != after_comma:
            raise self._refusal(at, "some members of this list have a comma between them and some have none")
        owner.length += 1

    def check_closing(self, end: int, notes: list[str]) -> None:
        """After the last bracket, refuse all but `, dtype=..., device=...)`, printed shapes and a console's prompts."""
        closing = _CLOSING.match(self.text, end)
        assert closing is not None, "the pattern matches an empty text too"
        missing = self.calls - (closing[0].count(")") - closing[0].count("("))
        rest = self.text[closing.end() :]
        if missing > 0 and ")" not in rest:
            raise self._refusal(len(self.text), "a ')' is missing; the printout is cut short")
        trailers = [line.strip() for line in rest.split("\n") if line.strip(", ")]
        if not all(_PRINTED_SHAPE.fullmatch(line) or _PROMPT.match(line) for line in trailers):
            raise self._refusal(
                closing.end(), f"{quoted(rest)} follows the array; give one printed array, as nothing is evaluated"
            )
        if dtype := re.search(r"dtype\s*=\s*[^,()\s]+", closing[0]):
            notes.append(f"skipped {quoted(dtype[0])}: the numbers are read as they are printed")
        notes += [f"skipped {quoted(line)} after the array" for line in trailers]

    def place_of_cell(self, cell: int) -> str:
        starts = (at for sign, at in self._tokens() if sign not in ("[", "]", ","))
        return self._place(next(islice(starts, cell, None)))

    def _tokens(self) -> Iterator[tuple[str, int]]:
        """Each sign or cell, and where it starts. A matrix's rows get the brackets that a list's would have."""

        def between(start: int, end: int) -> list[tuple[str, int]]:
            return [(token["scalar"] or token[0], token.start()) for token in _TOKEN.finditer(self.text, start, end)]

        if not self.matrix:
            yield from between(self.start, len(self.text))
            return
        yield "[", self.start
        for row in _MATRIX_ROW.finditer(self.text, *self.matrix.span(1)):
            if tokens := [(sign, at) for sign, at in between(*row.span()) if not self.text.startswith("...\n", at)]:
                yield from [("[", tokens[0][1]), *tokens, ("]", row.end())]
        yield "]", self.matrix.end(1)

    def _place(self, at: int) -> str:
        line = self.lines[self.text.count("\n", 0, at)]
        character = at - self.text.rfind("\n", 0, at)
        return f"line {line.number}, character {character}"

    def _refusal(self, at: int, cause: str) -> PoolingError:
        return PoolingError(f"{self._place(at)}: {cause}")
