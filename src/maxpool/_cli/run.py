"""`maxpool run`: runs a script or a module as `python` would, under `patch(compile=True)`."""

from __future__ import annotations

import argparse
import atexit
import builtins
import io
import os
import pkgutil
import runpy
import sys
from collections.abc import Callable, Sequence
from importlib.machinery import ModuleSpec, SourceFileLoader
from importlib.util import find_spec
from types import ModuleType
from typing import TYPE_CHECKING, Any

from .._core.errors import PoolingError
from .._patch import patch
from .console import say

if TYPE_CHECKING:
    from .._torch.patch import Patch

NOT_FOUND = 2


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.usage = "%(prog)s [-h] (SCRIPT | -m MODULE) [ARGS ...]"
    parser.add_argument("script", metavar="SCRIPT", help="a Python file, or a folder or zip file with a __main__.py")
    parser.add_argument("-m", metavar="MODULE", help="a module to run in place of a script")
    parser.add_argument("args", nargs="*", default=(), metavar="ARGS", help="the program's own arguments")


def names_a_program(words: Sequence[str]) -> bool:
    """All that follows the program's name is its own, flags included, so argparse sees only the other cases."""
    return bool(words) and list(words) != ["-m"] and (words[0].startswith("-m") or words[0][:1] != "-")


def run(arguments: argparse.Namespace) -> None:
    """Only `--` or a dash in front of the name gets a program past `names_a_program` and through argparse."""
    raise PoolingError(f"the program's name must come first; write: maxpool run .{os.sep}{arguments.script}")


def run_program(words: Sequence[str]) -> int:
    patches: list[Patch] = []
    # The program may set OMP_NUM_THREADS and the like before it imports torch.
    _once_imported("torch", lambda: patches.append(patch(compile=True)))
    atexit.register(_report, patches, os.getpid())
    main = sys.modules["__main__"] = ModuleType("__main__")
    vars(main).update(__builtins__=builtins, __annotations__={})
    try:
        if not words[0].startswith("-m"):
            return _run_path(main, *words)
        module, *arguments = words[1:] if words[0] == "-m" else (words[0][2:], *words[1:])
        _set_up(["-m", *arguments], os.getcwd())
        runpy._run_module_as_main(module)  # type: ignore[attr-defined]
    except SystemExit:
        raise
    except BaseException as error:
        _print_without_our_frames(error)
        raise
    return 0


def _run_path(main: ModuleType, path: str, *arguments: str) -> int:
    whole_path = os.path.join(os.getcwd(), path)
    if pkgutil.get_importer(whole_path) is not None:
        _set_up([path, *arguments], whole_path, is_needed=True)
        runpy._run_module_as_main("__main__", alter_argv=False)  # type: ignore[attr-defined]
        return 0
    try:
        with open(whole_path, "rb") as file:
            source = file.read()
    except OSError as error:
        atexit.unregister(_report)
        say("error", f"can't open file {whole_path!r}: [Errno {error.errno}] {error.strerror}")
        return NOT_FOUND
    _set_up([path, *arguments], os.path.dirname(os.path.realpath(path)))
    vars(main).update(__file__=whole_path, __cached__=None, __loader__=SourceFileLoader("__main__", whole_path))
    exec(pkgutil.read_code(io.BytesIO(source)) or compile(source, whole_path, "exec", dont_inherit=True), vars(main))
    return 0


def _set_up(argv: list[str], folder: str, is_needed: bool = False) -> None:
    """The program's folder takes the place of ours on the path. With PYTHONSAFEPATH, Python puts neither there."""
    sys.argv[:] = argv
    if not sys.flags.safe_path:
        sys.path[0] = folder
    elif is_needed:
        sys.path.insert(0, folder)


def _print_without_our_frames(error: BaseException) -> None:
    """The error then goes on in silence, for Python to end the process as it does for any."""
    frames = error.__traceback__
    while frames is not None and frames.tb_frame.f_globals is globals():
        frames = frames.tb_next
    sys.excepthook(type(error), error.with_traceback(frames), frames)
    sys.excepthook = lambda *_: None


def _report(patches: Sequence[Patch], process: int) -> None:
    if os.getpid() != process:
        return
    taken, left = (patches[0].taken, patches[0].left) if patches else (0, {})
    reasons = ", ".join(f"{reason} {count}" for reason, count in left.items())
    ending = f" ({reasons})" if reasons else "" if patches else "; the program did not import torch"
    say("note", f"{taken} pooling call{'s' * (taken != 1)} taken, {sum(left.values())} left to torch{ending}")


def _once_imported(name: str, action: Callable[[], None]) -> None:
    if name in sys.modules:
        action()
    else:
        sys.meta_path.insert(0, _Watcher(name, action))


class _Watcher:
    """An import finder that finds nothing by itself, and acts once one module has been loaded."""

    def __init__(self, name: str, action: Callable[[], None]) -> None:
        self.name, self.action, self.is_asking = name, action, False

    def find_spec(self, name: str, *_: object) -> ModuleSpec | None:
        if name != self.name or self.is_asking:
            return None
        self.is_asking = True
        try:
            spec = find_spec(name)
        finally:
            self.is_asking = False
        if spec is not None and spec.loader is not None:
            self._follow(spec.loader)
        return spec

    def _follow(self, loader: Any) -> None:
        def exec_module(module: ModuleType) -> None:
            del loader.exec_module
            loader.exec_module(module)
            sys.meta_path.remove(self)
            self.action()

        loader.exec_module = exec_module
