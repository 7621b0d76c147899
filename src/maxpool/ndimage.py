"""SciPy's maximum and minimum filters and its morphology, with the same arguments and the same numbers, much faster.

>>> from maxpool import ndimage
>>> ndimage.maximum_filter([0, 0, 7, 0, 0], size=3)
array([0, 7, 7, 7, 0])

The input is a NumPy array, a masked array, a tensor, a Dask array or an xarray object, and the result is of its kind.

size        A box: one length for all filtered axes, or one for each.
footprint   A window of any shape, given as an array whose nonzero cells belong to it. See `disk` and `ball`.
structure   For a binary function, its footprint. For a grey one it must be all zeros.
output      The result's dtype, or an array to write the result to, which may be the input.
mode        What lies past the edges: "reflect", "mirror", "nearest", "wrap", or "constant" for `cval`.
origin      Moves the window towards the axis's start.
axes        The filtered axes, by default all. The other arguments list their entries in the same order.
nodata      The value of missing cells, which never win and stay missing. With it, NaN is missing too.
iterations  How often a binary dilation or erosion is repeated. Below 1, it repeats until nothing changes.
"""

from __future__ import annotations

import sys
import warnings
from collections.abc import Sequence
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import ArrayLike, NDArray

from ._adapters import is_labelled
from ._core.arguments import Axes, Marker
from ._core.errors import PoolingError, brief
from ._ndimage import arrays
from ._ndimage.arguments import Arguments, number
from ._ndimage.jobs import DILATION, MAXIMUM, MINIMUM, Operation

__all__ = [
    "ball",
    "binary_closing",
    "binary_dilation",
    "binary_erosion",
    "binary_opening",
    "black_tophat",
    "disk",
    "grey_closing",
    "grey_dilation",
    "grey_erosion",
    "grey_opening",
    "maximum_filter",
    "maximum_filter1d",
    "minimum_filter",
    "minimum_filter1d",
    "morphological_gradient",
    "white_tophat",
]

Size: TypeAlias = int | Sequence[int] | None
Cells: TypeAlias = ArrayLike | None
Mode: TypeAlias = str | Sequence[str]

_MAXIMUM, _DILATION, _EROSION = Operation((MAXIMUM,)), Operation((DILATION,)), Operation((MINIMUM,))
_OPENING, _CLOSING = Operation((MINIMUM, DILATION)), Operation((DILATION, MINIMUM))
_GRADIENT = Operation(_DILATION.steps, minus=_EROSION.steps)
_WHITE_TOPHAT, _BLACK_TOPHAT = Operation((), minus=_OPENING.steps), Operation(_CLOSING.steps, minus=())


def disk(radius: float) -> NDArray[np.bool_]:
    """The footprint of the cells that lie no farther than `radius` from the middle, in two axes.

    >>> disk(1).astype(int).tolist()
    [[0, 1, 0], [1, 1, 1], [0, 1, 0]]
    """
    return _ball_footprint(radius, 2)


def ball(radius: float) -> NDArray[np.bool_]:
    """The footprint of the cells that lie no farther than `radius` from the middle, in three axes.

    >>> ball(1).sum(axis=(1, 2))
    array([1, 5, 1])
    """
    return _ball_footprint(radius, 3)


# The formatter would give each of SciPy's parameters a line of its own.
# fmt: off
def maximum_filter(
    input: Any, size: Size = None, footprint: Cells = None, output: Any = None,
    mode: Mode = "reflect", cval: float = 0.0, origin: Size = 0, *, axes: Axes = None, nodata: Marker = None,
) -> Any:
    """The maximum of the window around each cell.

    >>> maximum_filter([1, 5, 2, 0, 3], size=3)
    array([5, 5, 5, 3, 3])
    """
    return _apply(input, _MAXIMUM, Arguments(size, footprint, None, output, mode, cval, origin, axes, nodata))


def minimum_filter(
    input: Any, size: Size = None, footprint: Cells = None, output: Any = None,
    mode: Mode = "reflect", cval: float = 0.0, origin: Size = 0, *, axes: Axes = None, nodata: Marker = None,
) -> Any:
    """The minimum of the window around each cell.

    >>> minimum_filter([4, 5, 2, 6, 7], size=3)
    array([4, 2, 2, 2, 6])
    """
    return _apply(input, _EROSION, Arguments(size, footprint, None, output, mode, cval, origin, axes, nodata))


def maximum_filter1d(
    input: Any, size: int, axis: int | str = -1, output: Any = None,
    mode: str = "reflect", cval: float = 0.0, origin: int = 0, *, nodata: Marker = None,
) -> Any:
    """The largest of the `size` cells around each cell, along one axis.

    >>> maximum_filter1d([[1, 5, 2, 0]], 3, axis=1)
    array([[5, 5, 5, 2]])
    """
    return _apply(input, _MAXIMUM, Arguments([size], None, None, output, [mode], cval, [origin], [axis], nodata))


def minimum_filter1d(
    input: Any, size: int, axis: int | str = -1, output: Any = None,
    mode: str = "reflect", cval: float = 0.0, origin: int = 0, *, nodata: Marker = None,
) -> Any:
    """The smallest of the `size` cells around each cell, along one axis.

    >>> minimum_filter1d([[4, 5, 6, 2]], 3, axis=1)
    array([[4, 4, 2, 2]])
    """
    return _apply(input, _EROSION, Arguments([size], None, None, output, [mode], cval, [origin], [axis], nodata))


def grey_dilation(
    input: Any, size: Size = None, footprint: Cells = None, structure: Cells = None, output: Any = None,
    mode: Mode = "reflect", cval: float = 0.0, origin: Size = 0, *, axes: Axes = None, nodata: Marker = None,
) -> Any:
    """Grow what is bright: the maximum under the mirrored window, so that a lone peak takes the footprint's shape.

    >>> grey_dilation([0, 0, 7, 0, 0], footprint=[1, 1, 0])
    array([0, 7, 7, 0, 0])
    """
    return _apply(input, _DILATION, Arguments(size, footprint, structure, output, mode, cval, origin, axes, nodata))


def grey_erosion(
    input: Any, size: Size = None, footprint: Cells = None, structure: Cells = None, output: Any = None,
    mode: Mode = "reflect", cval: float = 0.0, origin: Size = 0, *, axes: Axes = None, nodata: Marker = None,
) -> Any:
    """Shrink what is bright: the minimum under the window.

    >>> grey_erosion([0, 7, 7, 7, 0], size=3)
    array([0, 0, 7, 0, 0])
    """
    return _apply(input, _EROSION, Arguments(size, footprint, structure, output, mode, cval, origin, axes, nodata))


def grey_opening(
    input: Any, size: Size = None, footprint: Cells = None, structure: Cells = None, output: Any = None,
    mode: Mode = "reflect", cval: float = 0.0, origin: Size = 0, *, axes: Axes = None, nodata: Marker = None,
) -> Any:
    """Remove bright details that the footprint does not fit into: `dilation(erosion(input))`.

    >>> grey_opening([1, 9, 1, 5, 5, 5], size=3)
    array([1, 1, 1, 5, 5, 5])
    """
    return _apply(input, _OPENING, Arguments(size, footprint, structure, output, mode, cval, origin, axes, nodata))


def grey_closing(
    input: Any, size: Size = None, footprint: Cells = None, structure: Cells = None, output: Any = None,
    mode: Mode = "reflect", cval: float = 0.0, origin: Size = 0, *, axes: Axes = None, nodata: Marker = None,
) -> Any:
    """Fill dark details that the footprint does not fit into: `erosion(dilation(input))`.

    >>> grey_closing([9, 1, 9, 5, 5, 5], size=3)
    array([9, 9, 9, 5, 5, 5])
    """
    return _apply(input, _CLOSING, Arguments(size, footprint, structure, output, mode, cval, origin, axes, nodata))


def morphological_gradient(
    input: Any, size: Size = None, footprint: Cells = None, structure: Cells = None, output: Any = None,
    mode: Mode = "reflect", cval: float = 0.0, origin: Size = 0, *, axes: Axes = None, nodata: Marker = None,
) -> Any:
    """The outlines: `dilation(input) - erosion(input)`. Integers saturate.

    >>> morphological_gradient([1, 1, 1, 5, 5, 5], size=3)
    array([0, 0, 4, 4, 0, 0])
    """
    return _apply(input, _GRADIENT, Arguments(size, footprint, structure, output, mode, cval, origin, axes, nodata))


def white_tophat(
    input: Any, size: Size = None, footprint: Cells = None, structure: Cells = None, output: Any = None,
    mode: Mode = "reflect", cval: float = 0.0, origin: Size = 0, *, axes: Axes = None, nodata: Marker = None,
) -> Any:
    """The small bright details, without their background: `input - opening(input)`. Integers saturate.

    >>> white_tophat([1, 9, 1, 5, 5, 5], size=3)
    array([0, 8, 0, 0, 0, 0])
    """
    return _apply(input, _WHITE_TOPHAT, Arguments(size, footprint, structure, output, mode, cval, origin, axes, nodata))


def black_tophat(
    input: Any, size: Size = None, footprint: Cells = None, structure: Cells = None, output: Any = None,
    mode: Mode = "reflect", cval: float = 0.0, origin: Size = 0, *, axes: Axes = None, nodata: Marker = None,
) -> Any:
    """The small dark details, without their background: `closing(input) - input`. Integers saturate.

    >>> black_tophat([9, 1, 9, 5, 5, 5], size=3)
    array([0, 8, 0, 0, 0, 0])
    """
    return _apply(input, _BLACK_TOPHAT, Arguments(size, footprint, structure, output, mode, cval, origin, axes, nodata))


def binary_dilation(
    input: Any, structure: Cells = None, iterations: int = 1, mask: Cells = None, output: Any = None,
    border_value: int = 0, origin: Size = 0, brute_force: bool = False, *, axes: Axes = None,
) -> Any:
    """Grow the nonzero cells by `structure`, a cross by default. Only cells under `mask` may change.

    >>> binary_dilation([0, 0, 1, 0, 0]).astype(int)
    array([0, 1, 1, 1, 0])
    """
    return _apply(input, _DILATION, _binary(structure, iterations, mask, output, border_value, origin, axes))


def binary_erosion(
    input: Any, structure: Cells = None, iterations: int = 1, mask: Cells = None, output: Any = None,
    border_value: int = 0, origin: Size = 0, brute_force: bool = False, *, axes: Axes = None,
) -> Any:
    """Keep the cells around which all of `structure`, a cross by default, lies on nonzero cells.

    >>> binary_erosion([0, 1, 1, 1, 0]).astype(int)
    array([0, 0, 1, 0, 0])
    """
    return _apply(input, _EROSION, _binary(structure, iterations, mask, output, border_value, origin, axes))


def binary_opening(
    input: Any, structure: Cells = None, iterations: int = 1, output: Any = None, origin: Size = 0,
    mask: Cells = None, border_value: int = 0, brute_force: bool = False, *, axes: Axes = None,
) -> Any:
    """Remove specks: `iterations` erosions, and then as many dilations.

    >>> binary_opening([1, 0, 1, 1, 1, 0]).astype(int)
    array([0, 0, 1, 1, 1, 0])
    """
    return _apply(input, _OPENING, _binary(structure, iterations, mask, output, border_value, origin, axes))


def binary_closing(
    input: Any, structure: Cells = None, iterations: int = 1, output: Any = None, origin: Size = 0,
    mask: Cells = None, border_value: int = 0, brute_force: bool = False, *, axes: Axes = None,
) -> Any:
    """Fill holes: `iterations` dilations, and then as many erosions, which clear the edge. `grey_closing` keeps it.

    >>> binary_closing([0, 1, 0, 1, 0]).astype(int)
    array([0, 1, 1, 1, 0])
    """
    return _apply(input, _CLOSING, _binary(structure, iterations, mask, output, border_value, origin, axes))
# fmt: on


def _binary(structure: Any, iterations: Any, mask: Any, output: Any, border: Any, origin: Any, axes: Any) -> Arguments:
    return Arguments(None, structure, None, output, "constant", border, origin, axes, None, iterations, mask, True)


def _apply(input: Any, operation: Operation, given: Arguments) -> Any:
    if given.size is not None and given.footprint is not None:
        warnings.warn("ignoring size because footprint is set", UserWarning, stacklevel=3)
        given = given._replace(size=None)
    # Plain import statements, because `torch.compile` can run those.
    if (torch := sys.modules.get("torch")) is not None and isinstance(input, torch.Tensor):
        from ._ndimage import tensors

        return tensors.apply(input, operation, given)
    if (dask_array := sys.modules.get("dask.array")) is not None and isinstance(input, dask_array.Array):
        from ._ndimage import lazy

        return lazy.apply(input, operation, given)
    if is_labelled(input):
        from ._ndimage import labelled

        return labelled.apply(input, operation, given, _apply)
    return arrays.apply(input, operation, given)


def _ball_footprint(radius: float, rank: int) -> NDArray[np.bool_]:
    radius = number("radius", radius)
    largest = 2 ** (30 // rank - 1)  # About a gigabyte of cells.
    if not 0 <= radius <= largest or radius % 0.5:
        raise PoolingError(f"radius={brief(radius)} gives no footprint; use a whole or half number from 0 to {largest}")
    squares = np.arange(-radius, radius + 1) ** 2
    inner = squares if rank == 2 else squares[:, None] + squares
    return np.asarray(inner <= (radius**2 - squares).reshape([-1] + [1] * (rank - 1)))
