"""Which objects count as NumPy arrays. No conversion may load data, round a number, or drop a mask or labels."""

import sys
from collections.abc import Iterator
from typing import Any

import numpy as np
from numpy.typing import NDArray

from .._core.errors import Message, PoolingError
from .._cpu import ELEMENTS

DEEPEST_NESTING = 32
_SCALARS = int | float | complex | str | bytes | np.generic | None

_DOWN_THE_COLUMNS = "and a 1d function with axes=0 to pool down its columns, with nodata=numpy.nan to skip gaps"
_ONE_OF_THEM = '{name}["an array\'s name"]'
# How to turn another library's object into an array, by the package that defines it and perhaps a class.
_CONVERSIONS = {
    "PIL": "numpy.asarray({name}), with channel_axis=-1 if it is in colour",
    "dask": "{name}.compute()",
    "h5py": "{name}[...], or dask.array.from_array({name}) to pool it piece by piece",
    "h5py.Group": f"{_ONE_OF_THEM}[...]",
    "jax.Tracer": "jax.lax.reduce_window inside jit, grad and vmap, which have no values to read",
    "netCDF4": "{name}[...], which masks its missing cells",
    "netCDF4.Dataset": f"{_ONE_OF_THEM}[...]",
    "pandas": f"{{name}}.to_numpy(), {_DOWN_THE_COLUMNS}",
    "polars": f"{{name}}.to_numpy(), {_DOWN_THE_COLUMNS}",
    "rasterio": "{name}.read(masked=True)",
    "scipy": "{name}.toarray()",
    "scipy.netcdf_variable": "{name}[...], with its _FillValue as nodata=",
    "torch": "{name}.detach().cpu().numpy()",
    "xarray": "{name}.values",
    "xarray.Dataset": f"{_ONE_OF_THEM}.values",
    "zarr": "{name}[...], or dask.array.from_zarr({name}) to pool it piece by piece",
    "zarr.Group": f"{_ONE_OF_THEM}[...]",
}


def accept(array: Any, name: str) -> NDArray[Any]:
    if type(array) is np.ndarray:
        plain = array
    elif type(array) in (np.memmap, np.matrix) or isinstance(array, np.generic):
        plain = np.asarray(array)
    elif isinstance(array, list | tuple):
        plain = _from_lists(array, name)
    else:
        raise _foreign(array, name)
    check_element(plain.dtype, name)
    return plain


def check_element(dtype: np.dtype[Any], name: str) -> None:
    if dtype not in _known_dtypes:
        if dtype.name not in ELEMENTS:
            integers, native = dtype.byteorder.strip("=") + "i8", dtype.newbyteorder("=").name
            times = f'{name}.view("{integers}") with nodata=-2**63 for NaT, and view the result as "{native}"'
            conversion = {"c": f"numpy.abs({name})", "M": times, "m": times}.get(dtype.kind, f"{name}.astype(float)")
            text = (
                "{name} holds {dtype}, but only floats of up to 64 bits, integers and bool can be pooled; "
                "convert it, as in {conversion}"
            )
            raise TypeError(Message("wrong_element", text, name=name, dtype=dtype, conversion=conversion))
        _known_dtypes.add(dtype)


# Looking up a dtype's name takes longer than pooling a small array.
_known_dtypes: set[np.dtype[Any]] = set()


def is_masked(array: object) -> bool:
    return "numpy.ma" in sys.modules and isinstance(array, np.ma.MaskedArray)


def _foreign(array: object, name: str) -> TypeError:
    if is_masked(array):
        text = "{name} is a masked array, whose mask would be lost here; use {conversion} for zeros there"
        return TypeError(Message("masked", text, name=name, conversion=f"{name}.filled(0)"))
    kind = type(array)
    package = kind.__module__.partition(".")[0]
    described = kind.__name__ if package == "builtins" else f"{package}.{kind.__name__}"
    conversion = _conversion(array, package).format(name=name)
    text = "{name} is of type {kind}, where a NumPy array or nested lists belong; use {conversion}"
    return TypeError(Message("foreign", text, name=name, kind=described, conversion=conversion))


def _conversion(array: Any, package: str) -> str:
    if package == "PIL" and getattr(array, "mode", None) in ("P", "PA"):
        return 'numpy.asarray({name}.convert("RGB")) with channel_axis=-1, as its own numbers only name its colours'
    if package == "pandas" and hasattr(array, "iloc") and _needs_floats(array):
        return f"{{name}}.to_numpy(float, na_value=numpy.nan), {_DOWN_THE_COLUMNS}"
    keys = [*(f"{package}.{kind.__name__}" for kind in type(array).__mro__), package]
    other = "numpy.asarray({name})" + f", {_DOWN_THE_COLUMNS}" * hasattr(type(array), "columns")
    return next((_CONVERSIONS[key] for key in keys if key in _CONVERSIONS), other)


def _needs_floats(table: Any) -> bool:
    """Nullable columns, or columns of several kinds, would come out as Python objects. Times have NaT."""
    kind = table.head(0).to_numpy().dtype.kind
    return bool(kind == "O" or (kind not in "mM" and table.isna().to_numpy().any()))


def _from_lists(lists: list[Any] | tuple[Any, ...], name: str) -> NDArray[Any]:
    leaves = list(_leaves(lists, name, depth=1))
    try:
        array = np.array(lists)
    except ValueError:
        text = "{name} is ragged: its lists differ in length or depth; make them all alike"
        raise PoolingError(Message("ragged", text, name=name)) from None
    integers = [int(leaf) for leaf in leaves if isinstance(leaf, int | np.integer)]
    if array.dtype.kind in "fO" and leaves and len(integers) == len(leaves):
        if min(integers) >= 0 and max(integers) < 2**64:
            return np.array(integers, np.uint64).reshape(array.shape)
        if min(integers) >= -(2**63) and max(integers) < 2**63:
            return np.array(integers, np.int64).reshape(array.shape)
        text = "{name} has integers from {least} to {most}, which no 64-bit type holds"
        raise PoolingError(Message("integers_too_wide", text, name=name, least=min(integers), most=max(integers)))
    if array.dtype.kind == "f":
        for leaf in leaves:
            is_integers = isinstance(leaf, np.ndarray) and leaf.dtype.kind in "iu"
            for number in leaf.ravel().tolist() if is_integers else [leaf]:
                if isinstance(number, int | np.integer) and int(float(number)) != int(number):
                    text = (
                        "{name} mixes {number} with numbers that make it a float, which would round it; "
                        "pass a NumPy array of the dtype that you mean"
                    )
                    raise PoolingError(Message("would_round", text, name=name, number=number))
    return array


def _leaves(lists: list[Any] | tuple[Any, ...], name: str, depth: int) -> Iterator[Any]:
    if depth > DEEPEST_NESTING:
        raise PoolingError(f"{name} has lists nested more than {DEEPEST_NESTING} deep; pass a NumPy array")
    for entry in lists:
        if isinstance(entry, list | tuple | range):
            yield from _leaves(list(entry), name, depth + 1)
        elif isinstance(entry, _SCALARS) or type(entry) in (np.ndarray, np.memmap):
            yield entry
        elif is_masked(entry):
            raise TypeError(f"{name} is a list of masked arrays; make them one with numpy.ma.stack({name})")
        elif depth == 1 and type(entry).__module__.partition(".")[0] == "torch":
            raise TypeError(
                f"{name} is a list of tensors; if it is a batch from a DataLoader, unpack it, as in images, labels = "
                f"{name}, and pool the images; else make them one with torch.stack({name})"
            )
        else:
            raise TypeError(f"in the lists of {name}, {_foreign(entry, 'entry')}")
