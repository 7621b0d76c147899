"""The tunable constants. They decide only the speed: any positive value gives the same results.

A cost counts instructions. Each constant's last word says where it comes from:

    fitted      chosen by timing the benchmark's drawn classes on a Zen 4 or 5, at both vector widths
    timed       the time of the thing itself on that processor, at about ten instructions a nanosecond
    hardware    a size that today's x86 processors share
    limit       a bound on code size, memory or waiting, which no timing would show

To fit one again, compare `python -m benchmarks.tune CLASS` with the same command and `--set name=value`.
"""

from __future__ import annotations

from dataclasses import dataclass

KB, MB = 1 << 10, 1 << 20


@dataclass(frozen=True, kw_only=True, eq=False)
class Tuning:
    # Costs that several kernels share.
    cache_line_split: float = 2  # extra instructions for a vector that straddles two cache lines; fitted
    round_trip: float = 1.5  # factor for going through scratch memory, when reads and writes do not overlap; fitted
    ordered_round_trip: float = 1.2  # the same in OrderedSeparable, which has more work to hide it behind; fitted
    spilled_plane: float = 1.8  # factor for planes that do not fit the registers, in Packed; fitted
    short_loops: float = 1.15  # factor for loops over a window's taps, whose ends are mispredicted; fitted
    extra_row: float = 0.15  # extra share of the time for each further uncached row that is read at once; fitted
    strided_reads: float = 1.2  # factor for reading wide rows in another order than that of memory; fitted
    many_streams: float = 2  # factor for reading far more rows at once than the hardware prefetcher follows; fitted
    interim_byte: float = 0.4  # instructions for a byte of an array between two passes; fitted

    # Compiling and choosing.
    compile_cost: float = 1 << 26  # instructions that a kernel must save before it is compiled; timed
    search_cost: float = 1 << 22  # instructions that comparing all schedules of a problem takes; timed
    min_speedup: float = 1.1  # factor by which a new kernel must beat one that is compiled; limit
    steady_calls: int = 3  # calls in a row after which a size gets its best kernel, whatever that saves; limit
    most_kernels: int = 2048  # kernels after which no more windows are compiled in, since code is never freed; limit

    # Input with a NaN or -0.0.
    bytes_per_redone: int = MB  # bytes of a problem for each block that is redone by itself; fitted
    most_redone: int = 32  # blocks that are redone one by one; limit

    # Tasks and threads.
    smallest_task: int = 64 * KB  # bytes; fitted
    largest_task: int = 512 * KB  # bytes; fitted
    fewest_tasks: int = 8  # tasks, so that a thread which starts late still finds work; fitted
    bytes_per_spinning_thread: int = 128 * KB  # bytes that repay a thread of torch's pool; fitted
    bytes_per_sleeping_thread: int = MB  # bytes that repay waking a thread of ours; fitted
    long_call: float = 1 << 28  # instructions from which a call runs on another thread, so that Ctrl-C works; limit
    long_window_row: int = 1 << 22  # cells from which one row of one window checks for Ctrl-C; limit

    # Caches and prefetching.
    l2_bytes: int = MB  # smaller problems are not prefetched; hardware
    l3_bytes: int = 8 * MB  # the share of the last cache that a call can count on; fitted
    page_bytes: int = 4 * KB  # the hardware prefetcher follows one stream in a page; hardware
    prefetch_bytes: int = 8 * KB  # how far ahead input is prefetched; fitted
    streams: int = 8  # long rows that the hardware prefetcher follows at once; fitted
    stream_bytes: int = KB  # a row of this length is such a stream; fitted

    # Horizontal tiles, in Sliding and Separable.
    tile_channels: int = 4  # channels that are deinterleaved, here and in Copying; limit
    tile_taps: int = 32  # taps of a row; limit
    tile_loads: int = 12  # vectors; limit

    # Sliding and ChannelsLast.
    unrolled_taps: int = 9  # taps or stride along any axis; limit
    unrolled_code: int = 400  # instructions of unrolled code; limit
    rows_together: int = 4  # output rows in one unrolled group; fitted
    strip_bytes: int = 8 * KB  # input that the tiles of a strip share in L1; fitted
    band_bytes: int = 128 * KB  # input of a block; fitted
    sliding_part_bytes: int = 64 * KB  # longer rows are cut into parts; fitted
    wide_row_bytes: int = 256  # in wider rows, going down a strip is a strided read; fitted

    # Separable and OrderedSeparable.
    separable_depth: int = 4  # taps in depth; limit
    unrolled_rows: int = 6  # taller windows use van Herk's scans; fitted
    plain_taps: int = 5  # wider windows use running maxima; fitted
    strip_vectors: int = 4  # vectors that go down the rows side by side; fitted
    block_bytes: int = 16 * KB  # scratch memory that stays in L1; fitted
    separable_part_bytes: int = 4 * KB  # longer rows are cut into parts; fitted
    side_by_side_bytes: int = 1536  # narrow planes are pooled as one of this width; fitted

    # Packed. Each size of plane compiles anew, which fewer planes or wider rows would never repay.
    packed_planes: int = 64  # the fewest planes of a problem, and the most in registers; limit
    packed_width: int = 32  # cells; limit
    packed_taps: int = 7  # taps along any axis; limit
    packed_code: int = 1000  # instructions of unrolled code; limit

    # General and Reducing.
    gathered_planes: int = 8  # lanes that are loaded one by one; fitted
    parallel_vectors: int = 4  # independent comparisons that hide each other's latency; fitted
    reduced_channels: int = 8  # channels, each of which takes registers of its own; limit
    short_window_loads: int = 32  # windows of more vectors are read as one stream; fitted

    # Footprint.
    filter_vectors: int = 8  # vectors that go through a stage's taps side by side; fitted
    widening_taps: int = 4  # taps by which one stage lengthens a run; fitted
    stage_taps: int = 1  # taps that take as long as a stage's own store and loop; fitted
    filter_tile_bytes: int = 8 * KB  # longer rows are cut into tiles; fitted
    ring_bytes: int = 512 * KB  # the slices that a tile keeps, so that they stay in L2; hardware
    wide_slice_bytes: int = KB  # a row of this length is a slice by itself; fitted
    slice_bytes: int = 24 * KB  # a slice of shorter rows; fitted
    halos_in_a_task: int = 16  # a task's depth over the footprint's, whose slices are read twice; fitted
    paired_taps: int = 64  # taps among which pairs are sought, in quadratic time; limit
    filter_channels: int = 64  # cells of a pixel up to which pixels are taken as one row; fitted

    # Gradients.
    backward_taps: int = 49  # taps of a window; limit
    unspilled_terms: int = 36  # terms of a tile, past which its sums no longer stay in registers; fitted
    backward_stride: int = 5  # the largest stride of an unrolled gradient; limit

    # Plans of several kernels.
    several_steps: float = 1 << 17  # instructions below which Python would cost more than such a plan saves; timed
    largest_interim: int = 1024 * MB  # bytes between two passes; limit
    piece_bytes: int = MB  # a piece of a view with its results, for each thread, so that it stays in L2; hardware
    largest_piece: int = 256 * MB  # bytes; a piece holds whole windows, and past this nothing is copied; limit
    piece_cost: float = 1 << 15  # instructions that Python spends on a piece; timed
    shuffled_step: int = 8  # cells between a view's pixels, up to which they are loaded together; fitted
    gathered_lanes: int = 16  # cells that a copy loads one by one; fitted
    transposed_rows: int = 64  # rows of a block that is transposed; fitted
    copied_cells: int = 1 << 14  # cells of any other block of a copy; fitted
