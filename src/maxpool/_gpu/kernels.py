# mypy: disable-error-code="untyped-decorator"
"""The forward and the backward kernel. `plan.py` says what sites and bundles are, and makes the tuples of numbers.

A program works on a block of BUNDLE channels by SITES sites. Forward's sites are outputs and backward's are input
cells, so each cell is written by its own thread and nothing needs an atomic.
"""

import triton
import triton.language as tl

from .._core.geometry import Axis
from .plan import Cycle


@triton.jit(do_not_specialize=["last_site"])
def forward(
    source: tl.tensor,
    target: tl.tensor,
    winners: tl.tensor,
    layouts: tl.tuple,
    last_site: tl.tensor,
    divisors: tl.tuple,
    axes: tl.tuple,
    reaches: tl.tuple,
    INDEX: tl.constexpr,
    CHANNELS_LAST: tl.constexpr,
    BUNDLE: tl.constexpr,
    SITES: tl.constexpr,
    ROW_UNROLL: tl.constexpr,
    COLUMN_UNROLL: tl.constexpr,
) -> None:
    """Scan each window's real taps in row-major order."""
    plane, row, column = _locate(last_site, divisors, INDEX, CHANNELS_LAST, BUNDLE, SITES)
    rows, columns = Axis(*_decode(axes[0], INDEX)), Axis(*_decode(axes[1], INDEX))
    row_reach, column_reach = _decode(reaches, INDEX)
    top, top_tap, height = _real_taps(row, rows)
    left, left_tap, width = _real_taps(column, columns)
    corner, down, right = _address(source, layouts[0], plane, top, left)

    # Taps and flat indices both grow evenly from a window's first real cell.
    if winners is not None and winners.dtype.element_ty == tl.uint8:
        first, per_row, per_column = top_tap * columns.kernel_size + left_tap, columns.kernel_size, 1
    else:
        first, per_row, per_column = top * columns.length + left, rows.dilation * columns.length, columns.dilation

    best = tl.full(corner.shape, float("-inf"), tl.float32).to(source.dtype.element_ty)
    winner = tl.full(corner.shape, 0, INDEX)
    for i in tl.range(row_reach, loop_unroll_factor=ROW_UNROLL):
        for j in tl.range(column_reach, loop_unroll_factor=COLUMN_UNROLL):
            step = down * rows.dilation * i + right * columns.dilation * j
            value = tl.load(corner + step, (i < height) & (j < width), other=float("-inf"))
            # A maximum instruction would lose the first tie's sign and the last NaN's bits.
            number = _comparable(value)
            wins = (number > _comparable(best)) | (number != number)
            best = tl.where(wins, value, best)
            winner = tl.where(wins, per_row * i + per_column * j, winner)

    tl.store(_address(target, layouts[1], plane, row, column)[0], best)
    if winners is not None:
        winner = tl.where((height > 0) & (width > 0), first + winner, -1)
        tl.store(_address(winners, layouts[2], plane, row, column)[0], winner)


@triton.jit(do_not_specialize=["last_site"])
def backward(
    target: tl.tensor,
    gradient: tl.tensor,
    winners: tl.tensor,
    layouts: tl.tuple,
    last_site: tl.tensor,
    divisors: tl.tuple,
    axes: tl.tuple,
    reaches: tl.tuple,
    cycles: tl.tuple,
    INDEX: tl.constexpr,
    CHANNELS_LAST: tl.constexpr,
    BUNDLE: tl.constexpr,
    SITES: tl.constexpr,
    ROW_UNROLL: tl.constexpr,
    COLUMN_UNROLL: tl.constexpr,
) -> None:
    """Ask each window that reads a cell, in row-major order, whether the cell won it."""
    plane, row, column = _locate(last_site, divisors, INDEX, CHANNELS_LAST, BUNDLE, SITES)
    rows, columns = Axis(*_decode(axes[0], INDEX)), Axis(*_decode(axes[1], INDEX))
    row_reach, column_reach = _decode(reaches, INDEX)
    row_cycle, column_cycle = Cycle(*_decode(cycles[0], INDEX)), Cycle(*_decode(cycles[1], INDEX))
    top, top_tap, height = _covering_windows(row, rows, row_cycle)
    left, left_tap, width = _covering_windows(column, columns, column_cycle)
    shares, share_down, share_right = _address(gradient, layouts[1], plane, top, left)
    names, name_down, name_right = _address(winners, layouts[2], plane, top, left)

    total = tl.full(shares.shape, 0, tl.float32)
    for i in tl.range(row_reach, loop_unroll_factor=ROW_UNROLL):
        for j in tl.range(column_reach, loop_unroll_factor=COLUMN_UNROLL):
            covers = (i < height) & (j < width)
            down, right = row_cycle.windows * i, column_cycle.windows * j
            share = tl.load(shares + (share_down * down + share_right * right), covers, other=0.0)
            winner = tl.load(names + (name_down * down + name_right * right), covers, other=0)
            if winners.dtype.element_ty == tl.uint8:
                own = (top_tap - row_cycle.taps * i) * columns.kernel_size + left_tap - column_cycle.taps * j
            else:
                own = row * columns.length + column
            # A sum that starts at +0.0 is never -0.0, so adding +0.0 leaves its bits alone.
            total += tl.where(winner.to(INDEX) == own, _comparable(share).to(tl.float32), 0.0)

    cells = _address(target, layouts[0], plane, row, column)[0]
    tl.store(cells, _rounded(total, target.dtype.element_ty))


@triton.jit
def _locate(
    last_site: tl.tensor,
    divisors: tl.tuple,
    INDEX: tl.constexpr,
    CHANNELS_LAST: tl.constexpr,
    BUNDLE: tl.constexpr,
    SITES: tl.constexpr,
) -> tl.tuple:
    """The plane, row and column of each cell that this program writes. Threads past the end repeat the last site."""
    if CHANNELS_LAST:
        channel, site = tl.arange(0, BUNDLE)[:, None], tl.arange(0, SITES)[None, :]
    else:
        # With two axes and no proof that either is contiguous, Triton 3.6 would spread a warp over the channels.
        cell = tl.arange(0, BUNDLE * SITES)
        channel, site = cell // SITES, cell % SITES
    rest, fastest = _divide(tl.minimum(tl.program_id(0).to(INDEX) * SITES + site, last_site), divisors[0])
    rest, middle = _divide(rest, divisors[1])
    batch, slowest = _divide(rest, divisors[2])
    if CHANNELS_LAST:
        bundle, row, column = fastest, slowest, middle
    else:
        bundle, row, column = slowest, middle, fastest
    return (batch, bundle, channel), row, column


@triton.jit
def _divide(number: tl.tensor, divisor: tl.tuple) -> tl.tuple:
    size, multiplier, shift = _decode(divisor, tl.uint32 if number.dtype == tl.int32 else tl.int64)
    if number.dtype == tl.int32:
        quotient = (tl.umulhi(number.to(tl.uint32) * 2, multiplier) >> shift).to(tl.int32)
    else:
        quotient = number // size
    return quotient, number - quotient * size.to(number.dtype)


@triton.jit
def _real_taps(window: tl.tensor, axis: tl.tuple) -> tl.tuple:
    """The cell and tap at which a window enters the input, and how many of its taps lie inside."""
    start = window * axis.stride - axis.before
    tap = _ceil_div(-start, axis.dilation)
    stop = tl.minimum(_ceil_div(axis.length - start, axis.dilation), axis.kernel_size)
    return start + tap * axis.dilation, tap, stop - tap


@triton.jit
def _covering_windows(cell: tl.tensor, axis: tl.tuple, cycle: tl.tuple) -> tl.tuple:
    """The first window that reads a cell, the tap by which it does, and how many windows do."""
    position = cell + axis.before
    # The last such window, if the row of windows had no end, reads the cell by the lowest tap.
    lowest_tap = position // cycle.spacing % cycle.taps * cycle.inverse % cycle.taps
    last = (position - lowest_tap * axis.dilation) // axis.stride
    earlier = tl.minimum(_ceil_div(axis.kernel_size - lowest_tap, cycle.taps), _ceil_div(last + 1, cycle.windows)) - 1
    first = last - earlier * cycle.windows
    count = tl.minimum(earlier + 1, _ceil_div(axis.size - first, cycle.windows))
    return first, lowest_tap + earlier * cycle.taps, tl.where(position % cycle.spacing == 0, count, 0)


@triton.jit
def _address(start: tl.tensor, layout: tl.tuple, plane: tl.tuple, row: tl.tensor, column: tl.tensor) -> tl.tuple:
    """A pointer to each cell, and the steps to the next row and the next column."""
    batch, bundle, channel = plane
    per_batch, per_bundle, per_row, per_column, unit, per_channel = _decode(layout, row.dtype)
    site = (batch * per_batch + bundle * per_bundle + row * per_row + column * per_column) * unit
    return start + site + channel * per_channel, per_row * unit, per_column * unit


@triton.jit
def _decode(numbers: tl.tuple, DTYPE: tl.constexpr) -> tl.tuple:
    """The plan writes each number n as 2n + 1."""
    return [(tl.cast(number, tl.uint64) >> 1).to(DTYPE) for number in numbers]


@triton.jit
def _ceil_div(numerator: tl.tensor, denominator: tl.tensor) -> tl.tensor:
    """The quotient rounded up, or 0 for a negative one."""
    return (tl.maximum(numerator, 0) + denominator - 1) // denominator


# Triton's interpreter neither compares nor rounds bfloat16 properly. Going by bits keeps the tested code and the
# compiled code the same.


@triton.jit
def _comparable(value: tl.tensor) -> tl.tensor:
    if value.dtype.is_bf16():
        value = (value.to(tl.uint16, bitcast=True).to(tl.uint32) << 16).to(tl.float32, bitcast=True)
    return value


@triton.jit
def _rounded(total: tl.tensor, DTYPE: tl.constexpr) -> tl.tensor:
    """Round to nearest, with ties to even."""
    if DTYPE.is_bf16():
        bits = total.to(tl.uint32, bitcast=True)
        bits = tl.where(total == total, bits + 0x7FFF + (bits >> 16 & 1), bits)
        total = (bits >> 16).to(tl.uint16).to(tl.bfloat16, bitcast=True)
    return total.to(DTYPE)
