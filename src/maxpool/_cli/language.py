"""The language of the walk and the working."""

from __future__ import annotations

import argparse
import sys

from .._teaching import LANGUAGES
from .console import note


def add_language_flag(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--lang", choices=LANGUAGES, default="en", help="English or Chinese (default: en)")


def printable(lang: str) -> str:
    """`lang`, or English where standard output would turn it into escapes."""
    if lang == "zh" and not "最大池化".encode(sys.stdout.encoding or "utf-8", errors="ignore"):
        note(f"{sys.stdout.encoding} output has no Chinese, so this is in English; set PYTHONIOENCODING=utf-8")
        return "en"
    return lang
