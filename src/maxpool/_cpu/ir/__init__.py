"""The vector layer: the only code that knows LLVM.

Python that runs inside `write_function` writes machine code instead of computing. Python's own loops unroll, while
`loop`, `repeat` and `when` run in the machine code. Plain integers stay plain, so one formula serves for a size that
is known now and for one that is known only at run time.
"""

from .compiler import can_compile, compile_function, compile_lock, host, limit_vector_bits, vector_bits
from .flow import Variable, current_isa, leave, loop, repeat, strips, vector_starts, when, write_function
from .isa import InstructionSet
from .scalars import Flag, Index, Int, as_int, ceil_div, clamp, constant, maximum, minimum, round_up, select, wrapped
from .vectors import BYTE, CACHE_LINE, INT64, LaneType, Pointer, Vector

__all__ = [
    "BYTE",
    "CACHE_LINE",
    "INT64",
    "Flag",
    "Index",
    "InstructionSet",
    "Int",
    "LaneType",
    "Pointer",
    "Variable",
    "Vector",
    "as_int",
    "can_compile",
    "ceil_div",
    "clamp",
    "compile_function",
    "compile_lock",
    "constant",
    "current_isa",
    "host",
    "leave",
    "limit_vector_bits",
    "loop",
    "maximum",
    "minimum",
    "repeat",
    "round_up",
    "select",
    "strips",
    "vector_bits",
    "vector_starts",
    "when",
    "wrapped",
    "write_function",
]
