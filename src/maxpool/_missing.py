"""The error for a name that the package does not have."""

from __future__ import annotations

import re
import sys

_MODULE = re.compile(r"(AdaptiveMaxPool|MaxPool|MinPool|MaxUnpool)[123]d")


def no_such_name(name: str) -> Exception:
    """For the package's `__getattr__` to raise."""
    message = f"module 'maxpool' has no attribute {name!r}"
    if not _MODULE.fullmatch(name):
        return AttributeError(message)
    message += f"; the torch modules are in maxpool.nn, so write: from maxpool.nn import {name}"
    # An import statement would replace an AttributeError's words with its own, while `hasattr` needs that type.
    asker = sys._getframe(1).f_back
    is_import = asker is not None and asker.f_code.co_name == "_handle_fromlist"
    return ImportError(message) if is_import else AttributeError(message)
