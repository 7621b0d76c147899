"""Another commit of maxpool, imported beside this one, so that a gain over it is a ratio of one run."""

from __future__ import annotations

import subprocess
import sys
import zipfile
from functools import cache
from importlib import import_module
from io import BytesIO
from pathlib import Path
from types import ModuleType

from maxpool._cpu import vector_bits

PACKAGE = "maxpool_earlier"


def unpack(commit: str, folder: Path) -> Path:
    """Write the commit's source into the folder, under another name. Its own imports are all relative."""
    command = ["git", "archive", "--format=zip", f"--prefix={PACKAGE}/", "--end-of-options", f"{commit}:src/maxpool"]
    done = subprocess.run(command, cwd=Path(__file__).parents[1], capture_output=True)
    if done.returncode:
        raise ValueError(f"git cannot give the source of {commit!r}: {done.stderr.decode().strip()}")
    zipfile.ZipFile(BytesIO(done.stdout)).extractall(folder)
    return folder


@cache
def load(folder: Path | None) -> ModuleType | None:
    """The package that `unpack` wrote, at this process's vector width."""
    if folder is None:
        return None
    sys.path.append(str(folder))
    import_module(f"{PACKAGE}._cpu").limit_vector_bits(vector_bits())
    return import_module(PACKAGE)
