"""Checks what callers pass, and turns it into the geometry's terms."""

from __future__ import annotations

import marshal
import math
import operator
from collections.abc import Sequence
from typing import Any, Literal, SupportsIndex, TypeAlias, cast

import numpy as np

from .errors import Message, PoolingError, brief, by
from .geometry import Bins, SamePadding, Shape, Sides, Spreading, Window, pooled_dims, span_of
from .nodata import NoData
from .request import Request, Winners
from .tracers import is_compiling, is_symbolic

Size: TypeAlias = SupportsIndex | Sequence[SupportsIndex]
Padding: TypeAlias = SupportsIndex | Sequence[Size] | Literal["valid", "same", "same_lower"]
OutputSize: TypeAlias = SupportsIndex | Sequence[SupportsIndex | None] | None
UnpoolSizes: TypeAlias = tuple[Size, Size | None, Padding, Size | None]  # kernel_size, stride, padding, output_size
Axes: TypeAlias = SupportsIndex | str | Sequence[SupportsIndex | str] | None
Marker: TypeAlias = float | np.number[Any] | np.bool_ | None
Where: TypeAlias = tuple[int | None, Shape | None]  # channel_axis, axes

LARGEST_SIZE = 2**31 - 1
MOST_AXES = 64


def parse_request(
    rank: int,
    sizes: tuple[Any, ...],
    return_indices: object,
    channel_axis: Any,
    axes: Any = None,
    nodata: Any = None,
    is_minimum: bool = False,
) -> Request:
    """`sizes` are the arguments of `parse_window`, or the one of `parse_bins`."""
    window = parse_bins(rank, *sizes) if len(sizes) == 1 else parse_window(rank, *sizes)
    winners = Winners.INDICES if parse_flag("return_indices", return_indices) else Winners.NONE
    return Request(window, winners, *parse_axes(rank, channel_axis, axes), parse_nodata(nodata), is_minimum)


def spelling(arguments: tuple[Any, ...]) -> bytes | None:
    """A cache key for plain arguments. They cannot be their own key, because `True == 1 == 1.0`."""
    try:
        return marshal.dumps(arguments, 2)  # Later versions spell one value in several ways.
    except ValueError:
        return None


def is_plain(argument: object) -> bool:
    """Whether it is built of Python's own types alone. Only for those is `spelling` a safe key."""
    if type(argument) is tuple or type(argument) is list:
        return all(map(is_plain, argument))
    return type(argument) in (int, bool, float, str, type(None))


def parse_window(
    rank: int, kernel_size: Size, stride: Size | None, padding: Padding, dilation: Size, ceil_mode: bool
) -> Window:
    sizes = _sizes("kernel_size", kernel_size, rank)
    strides, dilations, sides = _strides(stride, sizes), _sizes("dilation", dilation, rank), _padding(padding, rank)
    if not isinstance(sides, str):
        for (before, after), taps, step in zip(sides, sizes, dilations, strict=True):
            if max(before, after) >= (span := span_of(taps, step)):
                text = (
                    "padding={padding} is too much for kernel_size={kernel} with dilation={dilation}: a window would "
                    "lie wholly in the padding; use at most {most} on that axis, or a larger kernel_size"
                )
                values = {"padding": brief(padding), "kernel": sizes, "dilation": dilations}
                raise PoolingError(Message("too_much_padding", text, **values, most=span - 1))
    return Window(sizes, strides, sides, dilations, parse_flag("ceil_mode", ceil_mode))


def parse_bins(rank: int, output_size: OutputSize) -> Bins:
    sizes = _per_axis("output_size", output_size, rank)
    return Bins(tuple(None if size is None else _size("output_size", size, output_size, least=0) for size in sizes))


def parse_flag(name: str, value: object) -> bool:
    if value is True or value is False:
        return value
    if isinstance(value, (np.bool_, int, np.integer)) and value in (0, 1):
        return bool(value)
    raise TypeError(Message("not_flag", "{name} must be True or False, not {value}", name=name, value=brief(value)))


def parse_channel_axis(channel_axis: SupportsIndex | None) -> int | None:
    return None if channel_axis is None else _integer("channel_axis", channel_axis, channel_axis)


def parse_axes(rank: int, channel_axis: SupportsIndex | None, axes: Axes) -> Where:
    if axes is None:
        return parse_channel_axis(channel_axis), None
    if channel_axis is not None:
        raise PoolingError("axes= and channel_axis= both say which axes are pooled; leave one of them out")
    entries = axis_entries(axes)
    if len(entries) != rank:
        raise PoolingError(
            f"axes={brief(axes)} names {len(entries)} {'axis' if len(entries) == 1 else 'axes'}, but {rank}-D pooling "
            f"takes {rank}; the 1d, 2d and 3d in a function's name is the number of axes that it pools"
        )
    return None, tuple([_integer("axes", entry, axes) for entry in entries])


def axis_entries(axes: Axes) -> tuple[Any, ...]:
    entries = _entries("axes", axes)
    return (axes,) if entries is None else entries


def rank_of(axes: Axes) -> int:
    """How many axes `output_shape` pools."""
    return 2 if axes is None else min(max(len(axis_entries(axes)), 1), 3)


def parse_nodata(nodata: Any) -> NoData | None:
    if nodata is None:
        return None
    value = (
        nodata.item() if isinstance(nodata, np.generic) or (type(nodata) is np.ndarray and not nodata.ndim) else nodata
    )
    if not isinstance(value, (int, float)):
        raise TypeError(f"nodata must be one number, such as -9999 or float('nan'), not {brief(nodata)}")
    return NoData(value)


def parse_shape(name: str, shape: Sequence[SupportsIndex]) -> Shape:
    entries = _entries(name, shape)
    if entries is None:
        raise TypeError(f"{name} must be a sequence of integers such as an array's .shape, not {brief(shape)}")
    sizes = tuple(_integer(name, size, shape) for size in entries)
    if any(size < 0 for size in sizes):
        text = "{name}={value} has a negative size; give every axis its real size"
        raise PoolingError(Message("negative_size", text, name=name, value=brief(shape)))
    if any(type(size) is int and size.bit_length() > 64 for size in sizes if not is_compiling()):
        text = "{name}={value} has a size that no array can have; give every axis its real size"
        raise PoolingError(Message("impossible_size", text, name=name, value=brief(shape)))
    return sizes


def gradient_spreading(rank: int, pooled_shape: Shape, input_shape: Shape, where: Where) -> Spreading:
    dims = pooled_dims(input_shape, rank, *where)
    spreading = Spreading(pooled_shape, dims, tuple(input_shape[dim] for dim in dims), adds=True)
    if len(pooled_shape) != len(input_shape) or spreading.result_shape != input_shape:
        raise PoolingError(
            f"grad_output {pooled_shape} cannot come from input_shape={input_shape}: they may differ only at the "
            f"pooled axes {dims}; give the shape, and the channel_axis or axes, that were pooled"
        )
    return spreading


def unpool_spreading(rank: int, sizes: UnpoolSizes, pooled_shape: Shape, where: Where) -> Spreading:
    kernel_size, stride, padding, output_size = sizes
    # The padding has no limit here, as the dilation that allowed it is not among the arguments.
    kernel_size = _sizes("kernel_size", kernel_size, rank)
    strides, sides = _strides(stride, kernel_size), _padding(padding, rank)
    dims = pooled_dims(pooled_shape, rank, *where)
    if output_size is not None:
        return Spreading(pooled_shape, dims, _given_plane(output_size, pooled_shape, dims, where), adds=False)
    if isinstance(sides, str):
        raise PoolingError(f"padding={brief(padding)} does not tell the unpooled size; give output_size")
    plane = tuple(
        (pooled_shape[dim] - 1) * step + taps - before - after
        for dim, taps, step, (before, after) in zip(dims, kernel_size, strides, sides, strict=True)
    )
    if min(plane) < 1:
        raise PoolingError(f"input {pooled_shape} would unpool to the sizes {plane}; use less padding, or output_size")
    return Spreading(pooled_shape, dims, plane, adds=False)


def _given_plane(output_size: Size, pooled_shape: Shape, dims: tuple[int, ...], where: Where) -> Shape:
    """As in torch, only the pooled axes of a whole shape count: SegNet gives that of a layer with other channels."""
    rank, entries = len(dims), _entries("output_size", output_size)
    sizes = parse_shape("output_size", (output_size,) if entries is None else entries)
    if len(sizes) == rank:
        return sizes
    if len(sizes) == 1:
        return sizes * rank
    if len(sizes) == len(pooled_shape):
        return tuple(sizes[dim] for dim in dims)
    if len(sizes) == rank + 2 and where == (None, None):
        return sizes[2:]  # Torch takes a batch's shape for a single image too.
    raise PoolingError(
        f"output_size={brief(output_size)} does not suit input {pooled_shape}; give the {rank} pooled "
        f"{'sizes' if rank > 1 else 'size'}, or the whole shape of the array that was pooled"
    )


def _strides(stride: Size | None, default: Shape) -> Shape:
    return default if stride is None or _entries("stride", stride) == () else _sizes("stride", stride, len(default))


def _padding(padding: Padding, rank: int) -> tuple[Sides, ...] | SamePadding:
    if isinstance(padding, str):
        if padding == "same":
            return "same"
        if padding == "same_lower":
            return "same_lower"
        if padding != "valid":
            text = (
                "padding={padding} is unknown; use 'valid', 'same', 'same_lower' or integers. For a border that is "
                "read, such as 'wrap' or 'reflect', use maxpool.ndimage.maximum_filter with mode="
            )
            raise PoolingError(Message("unknown_padding", text, padding=brief(padding)))
        padding = 0
    if type(padding) is int and 0 <= padding <= LARGEST_SIZE:
        return ((padding, padding),) * rank
    return tuple(_sides(entry, padding) for entry in _per_axis("padding", padding, rank))


def _sides(entry: object, padding: Padding) -> Sides:
    pair = _entries("padding", entry)
    if pair is None:
        pair = (entry, entry)
    if len(pair) != 2:
        text = "padding={padding} has {count} sides on one axis; use (before, after) for each axis"
        raise PoolingError(Message("padding_sides", text, padding=brief(padding), count=len(pair)))
    return _size("padding", pair[0], padding, least=0), _size("padding", pair[1], padding, least=0)


def _sizes(name: str, argument: Size, rank: int) -> Shape:
    if type(argument) is int and 1 <= argument <= LARGEST_SIZE:
        return (argument,) * rank
    return tuple([_size(name, entry, argument, least=1) for entry in _per_axis(name, argument, rank)])


def _per_axis(name: str, argument: object, rank: int) -> tuple[Any, ...]:
    entries = _entries(name, argument)
    if entries is None:
        return (argument,) * rank
    if len(entries) == rank:
        return entries
    if len(entries) == 1:
        return entries * rank
    way_out = f"one integer or {rank}, one for each pooled axis" if rank > 1 else "one integer"
    if name == "padding":
        way_out += f", or a pair (before, after) for each, as in {((0, 1),) * rank}"
    text = "{name}={value} has {count} entries; {rank}-D pooling takes " + way_out
    raise PoolingError(Message("entries", text, name=name, value=brief(argument), count=len(entries), rank=rank))


def _entries(name: str, argument: Any) -> tuple[Any, ...] | None:
    """The entries of a sequence, or None for anything else."""
    is_sequence = isinstance(argument, (tuple, list, range))
    if not is_sequence and not _is_array(argument):
        return None
    if not is_sequence and len(argument.shape) > 1 and name == "kernel_size":
        raise PoolingError(
            f"kernel_size is a {by(argument.shape)} footprint, but only boxes are pooled; "
            f"for the box around it, use kernel_size={tuple(argument.shape)}, and for the footprint itself, "
            "maxpool.ndimage.maximum_filter with footprint="
        )
    # The entries are counted before they are read. The slice is needed because `len` overflows on a huge range.
    if (len(argument[: MOST_AXES + 1]) if is_sequence else math.prod(argument.shape)) > MOST_AXES:
        raise PoolingError(f"{name}={brief(argument)} has more than {MOST_AXES} entries; give one for each axis")
    return tuple(argument if is_sequence else argument.tolist())


def _is_array(argument: Any) -> bool:
    return not isinstance(argument, int) and hasattr(argument, "tolist") and getattr(argument, "ndim", 0) > 0


def _size(name: str, entry: object, argument: object, least: int) -> int:
    size = _integer(name, entry, argument)
    if not least <= size <= LARGEST_SIZE:
        text = "{name}={value} is out of range; use integers from {least} to {most}"
        raise PoolingError(
            Message("out_of_range", text, name=name, value=brief(argument), least=least, most=LARGEST_SIZE)
        )
    return size


def _integer(name: str, entry: Any, argument: object) -> int:
    if type(entry) is int:
        return entry
    if is_symbolic(entry):
        return cast(int, entry)
    # `operator.index` can accept a bool, so those of Python, NumPy and torch are refused first.
    if isinstance(entry, bool) or str(getattr(entry, "dtype", "")).endswith("bool"):
        raise _not_integer(name, argument, "bool")
    try:
        return operator.index(entry)
    except TypeError:
        raise _not_integer(name, argument, type(entry).__name__) from None


def _not_integer(name: str, argument: object, kind: str) -> TypeError:
    text = "{name}={value} holds a {kind}; use integers"
    return TypeError(Message("not_integer", text, name=name, value=brief(argument), kind=kind))
