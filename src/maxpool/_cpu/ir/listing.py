"""The text of the function that is being written. Text is several times quicker to build than llvmlite's objects."""

from __future__ import annotations

import copy
import re
from contextvars import ContextVar
from typing import Any, Self

from .isa import InstructionSet

_VALUE = re.compile(r"%n\d+")


class Listing:
    def __init__(self, isa: InstructionSet) -> None:
        self.isa = isa
        self.epilogue: list[str] = []
        self.lines: list[str | list[str]] = ["entry:"]
        self.block = "entry"
        self.declarations: set[str] = set()
        self.variables: list[Any] = []
        self.scopes: list[dict[str, str]] = [{}]
        """For the function and each open branch or loop, the expressions already computed in it."""
        self.preheaders: list[tuple[list[str], dict[str, str]]] = []
        """For each open loop, outermost first, the lines that run just before it, and its scope."""
        self.depths: dict[str, int] = {}
        """The loop depth at which each value is computed."""
        self._names = 0

    def new_name(self) -> str:
        self._names += 1
        return f"n{self._names}"

    def new_value(self, depth: int) -> str:
        name = f"%{self.new_name()}"
        self.depths[name] = depth
        return name

    def reserve(self) -> list[str]:
        """A place for lines that are written later."""
        place: list[str] = []
        self.lines.append(place)
        return place

    def text(self) -> str:
        return "\n".join(line if isinstance(line, str) else "\n".join(line) for line in self.lines)

    def open_block(self, name: str) -> None:
        self.lines.append(f"{name}:")
        self.block = name


current: ContextVar[Listing] = ContextVar("listing")


class Value:
    """Something that the machine code holds in a register."""

    def __init__(self, type: str, name: str) -> None:
        self.type, self.name = type, name

    def __str__(self) -> str:
        return f"{self.type} {self.name}"

    def __bool__(self) -> bool:
        raise TypeError("this value is known only when the kernel runs; use `when` or `select`")

    def pinned(self) -> Self:
        """A copy with a live range of its own. LLVM keeps it in a register, even if it has spilled the original."""
        return self.renamed(fetch(f'call {self.type} asm sideeffect "", "=r,0"({self}) nounwind'))

    def renamed(self, name: str) -> Self:
        renamed = copy.copy(self)
        renamed.name = name
        return renamed


def do(instruction: str) -> None:
    current.get().lines.append(instruction)


def fetch(instruction: str) -> str:
    """Write an instruction that must stay where it is, and return the name of its result."""
    listing = current.get()
    name = listing.new_value(len(listing.preheaders))
    do(f"{name} = {instruction}")
    return name


def compute(instruction: str) -> str:
    """Write pure arithmetic, reusing common subexpressions and hoisting loop invariants. No LLVM pass does that."""
    listing = current.get()
    for scope in listing.scopes:
        if instruction in scope:
            return scope[instruction]
    depth = max((listing.depths[operand] for operand in _VALUE.findall(instruction)), default=0)
    if depth >= len(listing.preheaders):
        name, scope = fetch(instruction), listing.scopes[-1]
    else:
        name, (lines, scope) = listing.new_value(depth), listing.preheaders[depth]
        lines.append(f"{name} = {instruction}")
    scope[instruction] = name
    return name


def declare(signature: str) -> None:
    current.get().declarations.add(f"declare {signature}")
