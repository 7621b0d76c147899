"""`maxpool apply` into a folder: each input under its own name, and a bad one does not stop the others."""

import os
from collections.abc import Callable, Sequence

from .._core.errors import PoolingError
from .console import FAILURES, error_text, grouping_notes, progress, say
from .formats.outputs import SUFFIXES
from .signals import raise_deferred


def is_folder(output: str, inputs: Sequence[str]) -> bool:
    if output != "-" and (output.endswith(("/", os.sep)) or os.path.isdir(output)):
        return True
    if len(inputs) > 1 and (output == "-" or output.lower().endswith(SUFFIXES)):
        raise PoolingError(f"{len(inputs)} inputs need a folder for their results; name one, as in -o pooled/")
    return len(inputs) > 1


def pool_into_folder(inputs: Sequence[str], folder: str, pool_file: Callable[[str, str], None]) -> None:
    outputs = [os.path.join(folder, os.path.basename(name)) for name in inputs]
    _check_names(inputs, outputs)
    os.makedirs(folder, exist_ok=True)
    failures = 0
    with grouping_notes(), progress("Files", len(inputs)) as advance:
        for name, output in zip(inputs, outputs, strict=True):
            raise_deferred()
            try:
                pool_file(name, output)
            except FAILURES as error:
                failures += 1
                message = error_text(error)
                say("error", message if message.startswith(f"{name}: ") else f"{name}: {message}")
            advance(1)
    if failures:
        raise PoolingError(f"{failures} of {len(inputs)} inputs could not be pooled")


def _check_names(inputs: Sequence[str], outputs: Sequence[str]) -> None:
    if "-" in inputs:
        raise PoolingError("standard input has no name to save its result under; give -o the name of a file")
    originals, taken = set(map(_identity, inputs)) - {None}, dict[str, str]()
    for name, output in zip(inputs, outputs, strict=True):
        if _identity(output) in originals:
            raise PoolingError(f"{output} is an input, and would be replaced; give -o another folder")
        # Many file systems take names that differ only in case for one.
        if (place := os.path.realpath(output).casefold()) in taken:
            raise PoolingError(f"{taken[place]} and {name} would both go to {output}; pool them into two folders")
        taken[place] = name


def _identity(name: str) -> tuple[int, int] | None:
    if not os.path.isfile(name):
        return None
    status = os.stat(name)
    return status.st_dev, status.st_ino
