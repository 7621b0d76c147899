"""The text of the function that is being written. Text is several times quicker to build than llvmlite's objects."""

from __future__ import annotations

import copy
from contextvars import ContextVar
from typing import Any, Self


class Listing:
    def __init__(self) -> None:
        self.lines = ["entry:"]
        self.block = "entry"
        self.declarations: set[str] = set()
        self.variables: list[Any] = []
        self._names = 0

    def new_name(self) -> str:
        self._names += 1
        return f"n{self._names}"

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
        raise TypeError("this value is known only when the kernel runs; use `when` or `choose`")

    def renamed(self, name: str) -> Self:
        twin = copy.copy(self)
        twin.name = name
        return twin


def do(instruction: str) -> None:
    current.get().lines.append(instruction)


def compute(instruction: str) -> str:
    """Write an instruction, and return the name of its result."""
    name = f"%{current.get().new_name()}"
    do(f"{name} = {instruction}")
    return name


def declare(signature: str) -> None:
    current.get().declarations.add(f"declare {signature}")
