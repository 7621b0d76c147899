"""Vectors of any lane type and length, and the memory that they come from. LLVM splits those that are too wide."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Literal, NamedTuple

from .listing import Value, compute, current, declare, do, fetch
from .scalars import Flag, Index, Int, as_int, wrapped


class LaneType(NamedTuple):
    """The type of one lane."""

    family: Literal["int", "uint", "float"]
    bits: int

    def __repr__(self) -> str:
        return f"{self.family}{self.bits}"

    @property
    def size(self) -> int:
        return self.bits // 8

    @property
    def ir(self) -> str:
        return {16: "half", 32: "float", 64: "double"}[self.bits] if self.family == "float" else f"i{self.bits}"


BIT, BYTE, INT64 = LaneType("uint", 1), LaneType("uint", 8), LaneType("int", 64)
CACHE_LINE = 64


class Vector(Value):
    """Comparisons give masks, which are vectors of `BIT`. An integer operand is broadcast to every lane."""

    def __init__(self, kind: LaneType, lanes: int, name: str) -> None:
        super().__init__(f"<{lanes} x {kind.ir}>", name)
        self.kind, self.lanes = kind, lanes

    @staticmethod
    def of(kind: LaneType, numbers: Sequence[int]) -> Vector:
        """Constant integers, wrapped to the lane's width."""
        lanes = ", ".join(f"{kind.ir} {wrapped(number, kind.bits)}" for number in numbers)
        return Vector(kind, len(numbers), f"<{lanes}>")

    @staticmethod
    def filled(kind: LaneType, lanes: int, bits: Index) -> Vector:
        """The same bits in every lane."""
        whole = LaneType("uint", kind.bits)
        if isinstance(bits, int):
            return Vector.of(whole, [bits] * lanes).view(kind)
        single = Vector(INT64, 1, compute(f"bitcast {bits} to <1 x i64>"))
        return single.to(whole).shuffle([0] * lanes).view(kind)

    @staticmethod
    def joined(parts: Sequence[Vector]) -> Vector:
        """One, two, four... vectors of one length, end to end."""
        if (half := len(parts) // 2) == 0:
            return parts[0]
        first = Vector.joined(parts[:half])
        return first.shuffle(range(2 * first.lanes), Vector.joined(parts[half:]))

    def __add__(self, other: Vector | Index) -> Vector:
        return self._with("fadd" if self.kind.family == "float" else "add", other)

    def __sub__(self, other: Vector | Index) -> Vector:
        return self._with("fsub" if self.kind.family == "float" else "sub", other)

    def __mul__(self, other: Vector | Index) -> Vector:
        return self._with("mul", other)

    def __and__(self, other: Vector | Index) -> Vector:
        return self._with("and", other)

    def __or__(self, other: Vector | Index) -> Vector:
        return self._with("or", other)

    def __xor__(self, other: Vector | Index) -> Vector:
        return self._with("xor", other)

    def __lshift__(self, bits: int) -> Vector:
        return self._with("shl", bits)

    def __rshift__(self, bits: int) -> Vector:
        return self._with("ashr" if self.kind.family == "int" else "lshr", bits)

    def __gt__(self, other: Vector | Index) -> Vector:
        return self._is({"float": "fcmp ogt", "int": "icmp sgt", "uint": "icmp ugt"}[self.kind.family], other)

    def __lt__(self, other: Vector | Index) -> Vector:
        return self._operand(other) > self

    def equals(self, other: Vector | Index) -> Vector:
        return self._is("fcmp oeq" if self.kind.family == "float" else "icmp eq", other)

    def unordered(self, other: Vector) -> Vector:
        """Where either is NaN."""
        return self._is("fcmp uno", other)

    def max(self, later: Vector | Index) -> Vector:
        """The larger of the two, and self on a tie: one instruction on x86. It loses a later NaN."""
        later = self._operand(later)
        return (later > self).select(later, self)

    def min(self, later: Vector | Index) -> Vector:
        later = self._operand(later)
        return (later < self).select(later, self)

    def select(self, yes: Vector, no: Vector | Index) -> Vector:
        """Blend two vectors, lane by lane, by this mask."""
        return yes.renamed(compute(f"select {self}, {yes}, {yes._operand(no)}"))

    def only(self, vector: Vector) -> Vector:
        """The vector's lanes where this mask is set, and zeros. LLVM would blend, which takes longer than an AND."""
        whole = LaneType("int", vector.kind.bits)
        return (self.to(whole).opaque() & vector.view(whole)).view(vector.kind)

    def add_where(self, mask: Vector, other: Vector) -> Vector:
        """A masked addition, which is one instruction in AVX-512. This vector must hold no -0.0."""
        return mask.select(self + other, self) if current.get().isa.vector_bits == 512 else self + mask.only(other)

    def any(self) -> Flag:
        """Whether this mask has a lane set."""
        bits = compute(f"bitcast {self} to i{self.lanes}")
        return Flag(compute(f"icmp ne i{self.lanes} {bits}, 0"))

    def shuffle(self, picks: Sequence[int | None], following: Vector | None = None) -> Vector:
        """The picked lanes of this vector and of one that follows it. `None` leaves a lane to the compiler."""
        order = ", ".join("i32 undef" if pick is None else f"i32 {pick}" for pick in picks)
        second = f"{self.type} undef" if following is None else following
        return Vector(self.kind, len(picks), compute(f"shufflevector {self}, {second}, <{len(picks)} x i32> <{order}>"))

    def opaque(self) -> Vector:
        """An optimisation barrier. LLVM would merge shuffles into slower ones, or treat integers as floats."""
        if current.get().isa.processor != "x86-64-v3" or self.lanes * self.kind.bits not in (128, 256):
            return self
        return self.renamed(compute(f'call {self.type} asm "", "=x,0"({self}) readnone nounwind'))

    def pinned(self) -> Vector:
        """Force the value to be computed here. LLVM would sink it to its use, and spill the operands meanwhile."""
        isa = current.get().isa
        if not isa.is_x86 or not 128 <= self.lanes * self.kind.bits <= isa.vector_bits:
            return self
        return self.renamed(fetch(f'call {self.type} asm sideeffect "", "=v,0"({self}) nounwind'))

    def part(self, start: int, lanes: int) -> Vector:
        return self if lanes == self.lanes else self.shuffle(range(start, start + lanes))

    def view(self, kind: LaneType) -> Vector:
        """The same bits, as another kind of the same width."""
        return self._cast("bitcast", kind)

    def reinterpret(self, kind: LaneType) -> Vector:
        """The same bits, as lanes of another width."""
        lanes = self.lanes * self.kind.bits // kind.bits
        return Vector(kind, lanes, compute(f"bitcast {self} to <{lanes} x {kind.ir}>"))

    def to(self, kind: LaneType) -> Vector:
        """These numbers at another width."""
        if self.kind.family == "float":
            return self._cast("fptrunc" if kind.bits < self.kind.bits else "fpext", kind)
        widening = "sext" if self.kind.family == "int" or self.kind == BIT else "zext"
        return self._cast("trunc" if kind.bits < self.kind.bits else widening, kind)

    def item(self) -> Int:
        """The first lane's integer."""
        return Int(compute(f"extractelement {self.to(INT64)}, i32 0"))

    def _cast(self, operation: str, kind: LaneType) -> Vector:
        if kind.ir == self.kind.ir:
            return Vector(kind, self.lanes, self.name)
        return Vector(kind, self.lanes, compute(f"{operation} {self} to <{self.lanes} x {kind.ir}>"))

    def _operand(self, other: Vector | Index) -> Vector:
        return other if isinstance(other, Vector) else Vector.filled(self.kind, self.lanes, other)

    def _with(self, operation: str, other: Vector | Index) -> Vector:
        return self.renamed(compute(f"{operation} {self}, {self._operand(other).name}"))

    def _is(self, relation: str, other: Vector | Index) -> Vector:
        return Vector(BIT, self.lanes, compute(f"{relation} {self}, {self._operand(other).name}"))


class Pointer(Value):
    """The address of cells of one kind. Nothing need be aligned."""

    def __init__(self, kind: LaneType, name: str) -> None:
        super().__init__("ptr", name)
        self.kind = kind

    def __add__(self, cells: Index) -> Pointer:
        return self if cells == 0 else self.renamed(compute(f"getelementptr {self.kind.ir}, {self}, {as_int(cells)}"))

    def view(self, kind: LaneType) -> Pointer:
        return Pointer(kind, self.name)

    def load(self, lanes: int, *, to_rewrite: bool = False) -> Vector:
        """`to_rewrite` stops LLVM from turning load, compare and store into a masked store, which is slow on AMD."""
        qualifier = "volatile " * to_rewrite
        return Vector(self.kind, lanes, fetch(f"load {qualifier}<{lanes} x {self.kind.ir}>, {self}, align 1"))

    def store(self, vector: Vector) -> None:
        do(f"store {vector}, {self}, align 1")

    def gather(self, offsets: Sequence[Index]) -> Vector:
        """A lane from each of these cells."""
        vector = Vector(self.kind, len(offsets), "undef")
        for lane, offset in enumerate(offsets):
            cell = fetch(f"load {self.kind.ir}, {self + offset}, align 1")
            vector = vector.renamed(compute(f"insertelement {vector}, {self.kind.ir} {cell}, i32 {lane}"))
        return vector

    def scatter(self, offsets: Sequence[Index], vector: Vector) -> None:
        for lane, offset in enumerate(offsets):
            (self + offset).store(vector.part(lane, 1))

    def prefetch(self, cells: int = 1, into_l1: bool = False) -> None:
        """Prefetch the cache lines of this many cells. Any address is safe.

        L2 allows more outstanding misses than L1, and so reads memory up to twice as fast.
        """
        declare("void @llvm.prefetch.p0(ptr, i32, i32, i32)")
        for cell in range(0, cells, CACHE_LINE // self.kind.size):
            do(f"call void @llvm.prefetch.p0({self + cell}, i32 0, i32 {2 + into_l1}, i32 1)")

    def __getitem__(self, at: Index) -> Int:
        """An entry of a table of 64-bit integers."""
        return Int(fetch(f"load i64, {self + at}, align 1"))

    def __setitem__(self, at: Index, entry: Index) -> None:
        do(f"store {as_int(entry)}, {self + at}, align 1")

    def atomic_load(self) -> Int:
        """Load a 64-bit integer that other threads write."""
        return Int(fetch(f"load atomic i64, {self} acquire, align 8"))

    def atomic_update(self, operation: Literal["add", "xchg"], operand: Index) -> Int:
        """Change a 64-bit integer atomically, and return its old value."""
        return Int(fetch(f"atomicrmw {operation} {self}, {as_int(operand)} acq_rel"))

    def call(self, *arguments: Index | Pointer) -> Int:
        """Call the function at this address."""
        values = (argument if isinstance(argument, Pointer) else as_int(argument) for argument in arguments)
        return Int(fetch(f"call i64 {self.name}({', '.join(map(str, values))})"))

    @staticmethod
    def at(address: Int, kind: LaneType = BYTE) -> Pointer:
        return Pointer(kind, compute(f"inttoptr {address} to ptr"))
