"""Reads a printed list, NumPy array or tensor. It is only ever scanned, never evaluated."""

from __future__ import annotations

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import islice
from typing import Any

from numpy.typing import NDArray

from ...._core.errors import PoolingError
from .dialect import Line, counted, quoted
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


def read_printout(lines: Sequence[Line], notes: list[str]) -> NDArray[Any]:
    """The array that opens on the first line."""
    printout = _Printout(lines)
    cells, shape, end = printout.scan()
    if not cells:
        raise PoolingError(f"line {lines[0].number}: the printed array holds no numbers")
    printout.check_closing(end, notes)
    array = to_array(cells, printout.place_of_cell, ".", notes, point_is_usual=True)
    return array.reshape(shape if len(shape) > 1 else (1, -1))


@dataclass
class _List:
    """A bracket that is still open."""

    start: int
    length: int = 0
    has_commas: bool | None = None


class _Printout:
    def __init__(self, lines: Sequence[Line]) -> None:
        self.lines = lines
        self.text = "\n".join(line.text for line in lines)
        label = re.compile(rf"\s*+{_LABEL}(?P<calls>(?:{_CALL}\s*+)*+)(?=\[\s*+[^]]|\[\])").match(self.text)
        if label is None:
            raise PoolingError(
                f"line {lines[0].number}: the printed array does not start with '['; it may be cut short"
            )
        self.start, self.calls = label.end(), label["calls"].count("(")

    def scan(self) -> tuple[list[str], tuple[int, ...], int]:
        """The cells in order, their shape, and where the last bracket ends."""
        cells: list[str] = []
        sizes: dict[int, int] = {}
        # Flat lists printed one under another, with no bracket around them, are the rows of this one.
        open_lists = [_List(self.start)]
        depth_of_cells = None
        previous, end = "[", len(self.text)
        for token in self._tokens():
            sign, at, depth = token[0], token.start(), len(open_lists)
            if depth == 1 and previous != "[" and not (depth_of_cells == 2 and not self.calls and sign in ("[", ",")):
                break
            if sign == ",":
                if previous in ("[", ","):
                    raise self._refusal(at, "a cell is empty; write a number there, or nan if it has no value")
            elif sign == "]":
                closed = open_lists.pop()
                if sizes.setdefault(depth, closed.length) != closed.length:
                    members = counted(closed.length, "cell" if depth == depth_of_cells else "row")
                    raise self._refusal(
                        closed.start, f"this list has {members}, but those before it have {sizes[depth]}"
                    )
                end = token.end()
            elif "..." in sign:
                raise cut_printout(self._place(at))
            else:
                self._add_member(open_lists[-1], at, after_comma=previous == ",")
                if sign == "[":
                    open_lists.append(_List(at))
                else:
                    cells.append(token["scalar"] or sign)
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
        starts = (token.start() for token in self._tokens() if token[0] not in ("[", "]", ","))
        return self._place(next(islice(starts, cell, None)))

    def _tokens(self) -> Iterator[re.Match[str]]:
        return _TOKEN.finditer(self.text, self.start)

    def _place(self, at: int) -> str:
        line = self.lines[self.text.count("\n", 0, at)]
        character = at - self.text.rfind("\n", 0, at)
        return f"line {line.number}, character {character}"

    def _refusal(self, at: int, cause: str) -> PoolingError:
        return PoolingError(f"{self._place(at)}: {cause}")
