"""Replaces several files together: all of them, or none."""

from __future__ import annotations

import os
import shutil
import uuid
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path

from ..._atomic import naming, replacing
from ..console import say
from ..signals import uninterrupted


class Drafts(dict[str, Path]):
    """A draft for each name, as `replacing` gives one."""

    def __init__(self) -> None:
        self.side_files: dict[str, bytes | None] = {}
        """What small files will hold once the drafts take their places. None removes one."""


@contextmanager
def replacing_together(names: Sequence[str]) -> Iterator[Drafts]:
    with ExitStack() as afterwards, ExitStack() as renames:
        drafts = Drafts()
        drafts.update({name: renames.enter_context(replacing(name)) for name in names})
        yield drafts
        outdated = [name for name, content in drafts.side_files.items() if content is None]
        for name, content in drafts.side_files.items():
            if content is not None:
                with naming(name):
                    renames.enter_context(replacing(name)).write_bytes(content)
        # Now it is too late for a signal: it could leave new indices beside old values.
        afterwards.enter_context(uninterrupted())
        # The first name is renamed last, so it never has to be put back.
        for name in [*names[1:], *drafts.side_files]:
            afterwards.enter_context(_put_back_on_failure(name))
        for name in outdated:
            os.unlink(name)
    for name in outdated:
        say("note", f"removed {name}, which described the file that was replaced")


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
