"""The command `maxpool`."""

from .run import main

__all__ = ["main"]
