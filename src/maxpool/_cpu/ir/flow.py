"""Functions, loops and branches, and the variables that live across them."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from typing import Any, Generic, TypeVar, overload

from .isa import InstructionSet
from .listing import Listing, Value, current, do, fetch
from .scalars import Flag, Index, Int, as_flag, as_int, maximum, minimum
from .subnormals import keep_subnormals
from .vectors import BYTE, Pointer

Held = TypeVar("Held", bound=Value | int)

_ATTRIBUTES = 'nounwind "no-builtins" "probe-stack"="inline-asm"'


class Variable(Generic[Held]):
    """A value that loops and branches may replace. It lasts until the end of the loop or branch that made it."""

    @overload
    def __init__(self: Variable[Index], value: Index) -> None: ...
    @overload
    def __init__(self, value: Held) -> None: ...
    def __init__(self, value: Any) -> None:
        self.value: Held = value
        current.get().variables.append(self)


def write_function(body: Callable[..., Index], parameters: Sequence[type[Int | Pointer]], isa: InstructionSet) -> str:
    """The IR of a function that returns an integer. `@FUNCTION` stands for its name; its pointers point at bytes."""
    listing = Listing(isa)
    arguments = [Int(f"%a{at}") if kind is Int else Pointer(BYTE, f"%a{at}") for at, kind in enumerate(parameters)]
    token = current.set(listing)
    try:
        keep_subnormals()
        _return(body(*arguments))
    finally:
        current.reset(token)
    heading = f"define i64 @FUNCTION({', '.join(map(str, arguments))}) {_ATTRIBUTES} {{"
    return "\n".join([heading, listing.text(), "}", *sorted(listing.declarations)])


def current_isa() -> InstructionSet:
    """The instruction set of the function that is being written."""
    return current.get().isa


def leave(result: Index) -> None:
    """Return from the function here."""
    listing = current.get()
    _return(result)
    listing.open_block(listing.new_name())


def _return(result: Index) -> None:
    for instruction in current.get().epilogue:
        do(instruction)
    do(f"ret {as_int(result)}")


@contextmanager
def when(flag: Flag | bool) -> Iterator[None]:
    if flag is True:
        yield
        return
    branch = _Branch(flag)
    yield
    do(f"br label %{branch.after}")
    branch.rejoin()


def repeat(condition: Callable[[], Flag | bool]) -> Iterator[None]:
    """Write the body once, as a native loop that runs while the condition holds."""
    listing, branch = current.get(), _Branch(condition())
    # Invariants are hoisted into a preheader, so that nothing is computed for a loop that is skipped.
    listing.preheaders.append((listing.reserve(), listing.scopes[-1]))
    preheader, head = listing.block, listing.new_name()
    do(f"br label %{head}")
    listing.open_block(head)
    phis = listing.reserve()
    carried = [start.renamed(listing.new_value(len(listing.preheaders))) for start in branch.values]
    for variable, value in zip(listing.variables, carried, strict=True):
        variable.value = value
    yield
    do(f"br {as_flag(condition())}, label %{head}, label %{branch.after}")
    listing.preheaders.pop()
    for variable, start, value in zip(listing.variables, branch.values, carried, strict=False):
        phis.append(f"{value.name} = {_phi(start, preheader, _held(variable), listing.block)}")
        if variable.value is value:
            variable.value = start
    branch.rejoin()


def loop(start: Index, stop: Index, step: Index = 1) -> Iterator[Index]:
    """Write the body once, as a native loop over `range(start, stop, step)`."""
    if isinstance(start, int) and isinstance(stop, int) and isinstance(step, int) and start < stop <= start + step:
        yield start
        return
    counter = Variable(start)
    for _ in repeat(lambda: counter.value < stop):
        yield counter.value
        counter.value += step
    current.get().variables.remove(counter)


def vector_starts(count: Index, lanes: int) -> Iterator[Index]:
    """Cover `count` cells, at least `lanes`, with whole vectors: the last overlaps the one before it."""
    last = count - lanes
    for start in loop(0, count, lanes):
        yield start if lanes == 1 else minimum(start, last)


def strips(count: Index, lanes: int, vectors: int) -> Iterator[list[Index]]:
    """Like `vector_starts`, but `vectors` at a time. `count` must reach into the last of them, and fill one vector."""
    width = lanes * vectors
    last_strip, last_vector = maximum(count - width, 0), minimum(count, width) - lanes if vectors > 1 else 0
    for start in loop(0, count, width):
        at = minimum(start, last_strip)
        yield [*(at + number * lanes for number in range(vectors - 1)), at + last_vector]


class _Branch:
    """Code that runs only if a flag is set. Afterwards each variable has the value from the path that was taken."""

    def __init__(self, flag: Flag | bool) -> None:
        listing = current.get()
        self.values = [_held(variable) for variable in listing.variables]
        self.before, body, self.after = listing.block, listing.new_name(), listing.new_name()
        do(f"br {as_flag(flag)}, label %{body}, label %{self.after}")
        listing.open_block(body)
        listing.scopes.append({})

    def rejoin(self) -> None:
        listing = current.get()
        last_block = listing.block
        listing.open_block(self.after)
        listing.scopes.pop()
        del listing.variables[len(self.values) :]
        for variable, skipped in zip(listing.variables, self.values, strict=True):
            if (taken := _held(variable)).name != skipped.name:
                variable.value = taken.renamed(fetch(_phi(skipped, self.before, taken, last_block)))


def _phi(one: Value, one_block: str, other: Value, other_block: str) -> str:
    return f"phi {one.type} [{one.name}, %{one_block}], [{other.name}, %{other_block}]"


def _held(variable: Variable[Value | int]) -> Value:
    return as_int(variable.value) if isinstance(variable.value, int) else variable.value
