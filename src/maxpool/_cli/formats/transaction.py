"""Replaces several files together: all of them, or none."""

import os
import shutil
import uuid
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path
from typing import NamedTuple

from ..._atomic import naming, replacing
from ..console import say
from ..signals import uninterrupted


class Transaction(NamedTuple):
    drafts: dict[str, Path]  # For each output, the temporary file that will take its place.
    side_files: dict[str, bytes | None]  # What each will hold by then. None removes it.


@contextmanager
def replacing_together(names: Sequence[str]) -> Iterator[Transaction]:
    with ExitStack() as afterwards, ExitStack() as renames:
        transaction = Transaction({name: renames.enter_context(replacing(name)) for name in names}, {})
        yield transaction
        stale = [name for name, content in transaction.side_files.items() if content is None]
        for name, content in transaction.side_files.items():
            if content is not None:
                with naming(name):
                    renames.enter_context(replacing(name)).write_bytes(content)
        # Now it is too late for a signal: it could leave new indices beside old values.
        afterwards.enter_context(uninterrupted())
        # The first name is renamed last, so it never has to be restored.
        for name in [*names[1:], *transaction.side_files]:
            with naming(name):
                afterwards.enter_context(_restoring_on_failure(Path(os.path.realpath(name))))
        for name in stale:
            os.unlink(name)
    for name in stale:
        say("note", f"removed {name}, which described the file that was replaced")


@contextmanager
def _restoring_on_failure(path: Path) -> Iterator[None]:
    backup, existed = path.with_name(f".maxpool-{uuid.uuid4().hex[:12]}.old"), path.exists()
    try:
        with suppress(OSError):  # Some file systems have no hard links.
            os.link(path, backup)
        if path.is_file() and not backup.exists():
            shutil.copy2(path, backup)
        try:
            yield
        except OSError:
            with suppress(OSError):
                backup.replace(path) if existed else path.unlink()
            raise
    finally:
        backup.unlink(missing_ok=True)
