"""Each public function and class has an example in its docstring, and the example gives what it shows."""

import doctest
import inspect

import pytest

import maxpool
from maxpool import _functional, _patch, _teaching, nn, reference

EXPORTED = [getattr(module, name) for module in (maxpool, nn, reference, _teaching) for name in module.__all__]
MODULES = (_functional.__name__, _patch.__name__, _teaching.__name__, nn.__name__, reference.__name__)
PUBLIC = {
    f"{each.__module__}.{each.__name__}": each
    for each in EXPORTED
    if getattr(each, "__module__", "").startswith(MODULES)
} | {"maxpool": maxpool}


@pytest.mark.parametrize("name", PUBLIC)
def test_example(name, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    names = {"maxpool": maxpool} | vars(inspect.getmodule(PUBLIC[name]))
    examples = doctest.DocTestParser().get_doctest(inspect.getdoc(PUBLIC[name]), names, name, None, 0)
    failed, attempted = doctest.DocTestRunner(verbose=False).run(examples)
    assert (failed, attempted > 0) == (0, True)
