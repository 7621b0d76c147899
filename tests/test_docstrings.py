"""Each public function and class has an example in its docstring, and the example gives what it shows."""

import doctest
import inspect

import pytest

import maxpool
from maxpool import _teaching, ndimage, nn, reference

EXPORTED = [getattr(module, name) for module in (maxpool, ndimage, nn, reference, _teaching) for name in module.__all__]
PUBLIC = {f"{each.__module__}.{each.__name__}": each for each in EXPORTED if callable(each)} | {"maxpool": maxpool}


@pytest.mark.parametrize("name", PUBLIC)
def test_example(name, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(inspect.getmodule(maxpool.set_num_threads), "_cap", None)
    names = {"maxpool": maxpool} | vars(inspect.getmodule(PUBLIC[name]))
    examples = doctest.DocTestParser().get_doctest(inspect.getdoc(PUBLIC[name]), names, name, None, 0)
    failed, attempted = doctest.DocTestRunner(verbose=False).run(examples)
    assert (failed, attempted > 0) == (0, True)
