"""What callers' type checkers make of `__init__.pyi`."""

import ast
import inspect
import subprocess
import sys
from pathlib import Path

import pytest

import maxpool

STUB = ast.parse(Path(maxpool.__file__).with_suffix(".pyi").read_text(encoding="utf-8"))
PROTOCOLS = {node.name: node for node in STUB.body if isinstance(node, ast.ClassDef)}
FUNCTIONS = {
    node.target.id: PROTOCOLS[node.annotation.id]
    for node in STUB.body
    if isinstance(node, ast.AnnAssign) and not node.target.id.startswith("_")
}

# To mypy, a module that it skips is `Any`, as one that is not installed is.
SETTINGS = f"""
[mypy]
strict = True
follow_imports = silent
mypy_path = {Path(maxpool.__file__).parents[1]}
[mypy-torch.*,dask.*,triton.*,llvmlite.*,rich.*]
follow_imports = skip
follow_imports_for_stubs = True
"""

# Only the modules that define the arrays: all of torch would take half a minute.
EXTRAS_SETTINGS = """
[mypy-torch,torch._C,torch._tensor,torch.nn,torch.nn.parameter,dask,dask.array,dask.array.core,dask.base]
follow_imports = silent
"""

NUMPY_CALLER = """
from typing import Any, assert_type
import numpy as np
from numpy.typing import NDArray
import maxpool

Floats = NDArray[np.float32]
Indices = NDArray[np.int64]
Masked = np.ma.MaskedArray[Any, np.dtype[np.uint8]]

def arrays(x: Floats, masked: Masked, anything: NDArray[Any], indices: Indices, flag: bool) -> None:
    assert_type(maxpool.max_pool2d(x, 2), Floats)
    assert_type(maxpool.max_pool2d(anything, 2), NDArray[Any])
    assert_type(maxpool.max_pool2d([[1.0]], 1), NDArray[Any])
    assert_type(maxpool.max_pool2d(x, (3, 2), padding=((0, 1), (1, 0)), out=x), Floats)
    assert_type(maxpool.max_pool1d(x, 2, return_indices=True), tuple[Floats, Indices])
    assert_type(maxpool.max_pool3d(x, 2, None, "same", 1, False, True), tuple[Floats, Indices])
    assert_type(maxpool.max_pool2d(x, 2, return_indices=flag), Floats | tuple[Floats, Indices])
    assert_type(maxpool.adaptive_max_pool2d(x, (2, None)), Floats)
    assert_type(maxpool.adaptive_max_pool2d(x, 1, True), tuple[Floats, Indices])
    assert_type(maxpool.max_pool2d_backward(x, indices, x.shape), Floats)
    assert_type(maxpool.max_unpool2d(x, indices, 2), Floats)
    assert_type(maxpool.output_shape(x.shape, 2), tuple[int, ...])
    assert_type(maxpool.min_pool1d(x, 2, axes=0, nodata=np.nan), Floats)
    assert_type(maxpool.min_pool2d(masked, 2, axes=(0, 1)), Masked)
    assert_type(maxpool.adaptive_max_pool2d(masked, 2, True), tuple[Masked, Indices])
    maxpool.max_pool2d(x, 2.0)  # type: ignore[call-overload]
"""

EXTRAS_CALLER = """
from dask.array.core import Array
from torch import Tensor
from torch.nn.parameter import Parameter

def others(x: Tensor, weight: Parameter, lazy: Array, flag: bool) -> None:
    assert_type(maxpool.max_pool2d(x, 2), Tensor)
    assert_type(maxpool.max_pool2d(weight, 2, out=x), Tensor)
    assert_type(maxpool.max_pool2d(x, 2, return_indices=True), tuple[Tensor, Tensor])
    assert_type(maxpool.adaptive_max_pool3d(x, 1), Tensor)
    assert_type(maxpool.max_pool2d_backward(x, x, x.shape), Tensor)
    assert_type(maxpool.max_unpool1d(x, x, 2), Tensor)
    assert_type(maxpool.max_pool2d(lazy, 2), Array)
    assert_type(maxpool.max_pool2d(lazy, 2, return_indices=True), tuple[Array, Array])
    maxpool.adaptive_max_pool2d(lazy, 1)  # type: ignore[call-overload]
"""


@pytest.mark.parametrize("name", FUNCTIONS)
def test_every_overload_has_the_parameters_of_the_function(name):
    real = inspect.signature(getattr(maxpool, name)).parameters.values()
    for overload in FUNCTIONS[name].body:
        arguments = overload.args
        assert [a.arg for a in arguments.args[1:]] == [p.name for p in real if p.kind is p.POSITIONAL_OR_KEYWORD]
        assert [a.arg for a in arguments.kwonlyargs] == [p.name for p in real if p.kind is p.KEYWORD_ONLY]
        defaults = [default for default in (*arguments.defaults, *arguments.kw_defaults) if default]
        assert len(defaults) == sum(p.default is not p.empty for p in real)


def test_the_stub_exports_the_public_names():
    imported = {alias.asname for node in STUB.body if isinstance(node, ast.ImportFrom) for alias in node.names}
    assert (imported - {None}) | set(FUNCTIONS) == {*maxpool.__all__, "ndimage", "nn"}


@pytest.mark.parametrize("with_extras", [False, True], ids=["without extras", "with torch and Dask"])
def test_callers_get_the_right_types(with_extras, tmp_path_factory):
    directory = tmp_path_factory.getbasetemp() / "typing"  # Shared, for the sake of mypy's cache.
    directory.mkdir(exist_ok=True)
    (directory / "caller.py").write_text(NUMPY_CALLER + EXTRAS_CALLER * with_extras)
    (directory / "mypy.ini").write_text(SETTINGS + EXTRAS_SETTINGS * with_extras, encoding="utf-8")
    result = subprocess.run([sys.executable, "-m", "mypy", "caller.py"], cwd=directory, capture_output=True, text=True)
    assert result.returncode == 0, result.stdout + result.stderr
