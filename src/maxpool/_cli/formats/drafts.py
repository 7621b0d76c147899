"""Replaces several files together: all of them, or none."""

from __future__ import annotations

import os
import shutil
import uuid
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path

from ..._atomic import naming, replacing
from ..signals import uninterrupted


@contextmanager
def replacing_together(names: Sequence[str]) -> Iterator[dict[str, Path]]:
    """A draft for each name, as `replacing` gives one."""
    with ExitStack() as afterwards, ExitStack() as renames:
        yield {name: renames.enter_context(replacing(name)) for name in names}
        # Now it is too late for a signal: it could leave new indices beside old values.
        afterwards.enter_context(uninterrupted())
        # The first name is renamed last, so it never has to be put back.
        for name in names[1:]:
            afterwards.enter_context(_put_back_on_failure(name))


@contextmanager
def _put_back_on_failure(name: str) -> Iterator[None]:
    path = Path(os.path.realpath(name))
    old = path.with_name(f".maxpool-{uuid.uuid4().hex[:12]}.old")
    existed = path.exists()
    try:
        if path.is_file():
            try:
                os.link(path, old)
            except OSError:
                with naming(name):
                    shutil.copy2(path, old)
        try:
            yield
        except OSError:
            with suppress(OSError):
                if existed:
                    old.replace(path)
                else:
                    path.unlink()
            raise
    finally:
        old.unlink(missing_ok=True)
