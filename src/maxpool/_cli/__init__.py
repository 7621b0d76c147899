"""The command `maxpool`."""

from .dispatch import main

__all__ = ["main"]
