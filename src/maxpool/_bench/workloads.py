"""What is timed: the rows of `workloads.csv`, and the ways to call each."""

from __future__ import annotations

import csv
import math
from collections.abc import Collection, Mapping
from enum import StrEnum
from importlib.resources import files
from typing import NamedTuple

from .._core.arguments import parse_bins, parse_window
from .._core.errors import PoolingError, by
from .._core.geometry import Pooling, Shape
from .._core.request import Request

# The groups that make up the main table. The others hold shapes that the kernels were not tuned on, and the relatives.
TABLE_GROUPS = ("network", "channels_last", "wide", "dtype")


class Mode(StrEnum):
    VALUES = "values"
    INDICES = "indices"
    TRAINING = "training"


class Operation(StrEnum):
    POOL = "pool"
    ADAPTIVE = "adaptive"
    UNPOOL = "unpool"


class Workload(NamedTuple):
    """One call on a (batch, channels, ...) input. Each size has one entry for all pooled axes, or one for each.

    Adaptive pooling keeps its output size in `kernel`. Unpooling undoes the pooling that the other fields describe.
    A `causal` window is padded at the start alone. A `transposed` input has its last two axes swapped in memory.
    """

    name: str
    shape: Shape
    kernel_size: Shape
    stride: Shape
    padding: Shape = (0,)
    dilation: Shape = (1,)
    ceil_mode: bool = False
    channels_last: bool = False
    dtype: str = "float32"
    operation: Operation = Operation.POOL
    group: str = ""
    causal: bool = False
    transposed: bool = False

    @property
    def rank(self) -> int:
        return len(self.shape) - 2

    @property
    def is_float(self) -> bool:
        return "float" in self.dtype

    @property
    def element_bytes(self) -> int:
        return 1 if self.dtype == "bool" else int("".join(filter(str.isdigit, self.dtype))) // 8

    @property
    def input_bytes(self) -> int:
        return math.prod(self.shape) * self.element_bytes

    def per_axis(self, sizes: Shape) -> Shape:
        return sizes * self.rank if len(sizes) == 1 else sizes

    @property
    def padding_argument(self) -> int | Shape | tuple[tuple[int, int], ...]:
        if self.causal:
            return tuple((before, 0) for before in self.per_axis(self.padding))
        return as_argument(self.padding)

    @property
    def pooling(self) -> Pooling:
        if self.operation is Operation.ADAPTIVE:
            return Request(parse_bins(self.rank, self.kernel_size)).fit(self.shape)
        window = parse_window(
            self.rank, self.kernel_size, self.stride, self.padding_argument, self.dilation, self.ceil_mode
        )
        return Request(window).fit(self.shape)

    def has(self, mode: Mode) -> bool:
        if mode is Mode.VALUES:
            return True
        return self.operation is not Operation.UNPOOL and (mode is Mode.INDICES or self.is_float)

    def bytes_moved(self, mode: Mode) -> int:
        """The least that any implementation must read and write."""
        outputs = math.prod(self.pooling.output_shape)
        values = self.input_bytes + outputs * self.element_bytes
        if mode is Mode.TRAINING:
            return 2 * values
        has_indices = mode is Mode.INDICES or self.operation is Operation.UNPOOL
        return values + 8 * outputs * has_indices

    def describe_input(self) -> str:
        dtype = "" if self.dtype == "float32" else f" {self.dtype}"
        return by(self.shape) + dtype + " channels-last" * self.channels_last + " transposed" * self.transposed

    def describe_window(self) -> str:
        if self.operation is Operation.ADAPTIVE:
            return f"adaptive {by(self.per_axis(self.kernel_size))}"
        words = ["unpool"] * (self.operation is Operation.UNPOOL) + [f"k{by(self.kernel_size)}", f"s{by(self.stride)}"]
        words += [f"p{by(self.padding)}"] * any(self.padding) + [f"d{by(self.dilation)}"] * (max(self.dilation) > 1)
        return " ".join(words + ["ceil"] * self.ceil_mode + ["causal"] * self.causal)


def as_argument(sizes: Shape) -> int | Shape:
    """As a user would write it."""
    return sizes[0] if len(sizes) == 1 else sizes


def load() -> list[Workload]:
    text = files("maxpool._bench").joinpath("workloads.csv").read_text(encoding="utf-8")
    return [_parse(row) for row in csv.DictReader(text.splitlines())]


def select(names: Collection[str]) -> list[Workload]:
    """The rows with these names and the rows of the groups with these names, in the file's order."""
    workloads = load()
    groups = dict.fromkeys(workload.group for workload in workloads)
    rows = [workload.name for workload in workloads]
    for name in names:
        if name != "all" and name not in groups and name not in rows:
            raise PoolingError(
                f"no row or group is called {name!r}; use all, one of the groups {', '.join(groups)}, "
                "or a row that `maxpool bench --list` shows"
            )
    return [workload for workload in workloads if not {"all", workload.name, workload.group}.isdisjoint(names)]


def _parse(row: Mapping[str, str]) -> Workload:
    def sizes(column: str) -> Shape:
        return tuple(int(size) for size in row[column].split("x"))

    return Workload(
        name=row["name"],
        shape=sizes("shape"),
        kernel_size=sizes("kernel_size"),
        stride=sizes("stride"),
        padding=sizes("padding"),
        dilation=sizes("dilation"),
        ceil_mode=row["ceil_mode"] == "1",
        channels_last=row["layout"] == "channels_last",
        dtype=row["dtype"],
        operation=Operation(row["operation"]),
        group=row["group"],
    )
