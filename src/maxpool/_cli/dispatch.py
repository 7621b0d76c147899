"""Runs the command that was asked for, and turns whatever stops it into one line and an exit status."""

import argparse
import errno
import sys
import warnings
from collections.abc import Sequence
from typing import NoReturn

from .._atomic import naming
from .._bench import command as bench
from . import apply, explain, run, shape, stdout
from .console import FAILURES, error_text, say
from .flags import flag_words
from .formats.sidefiles import folder_listing
from .parser import Parser
from .signals import exiting_cleanly

# The last two are what a shell reports for a process that SIGINT or SIGPIPE ended.
REFUSED, MISUSED, INTERRUPTED, PIPE_CLOSED = 1, 2, 130, 141

_COMMANDS = {
    "apply": (apply, "pool an array, a raster, a stack, an image or a table"),
    "explain": (explain, "show each step of the window's walk"),
    "shape": (shape, "work out the output's shape"),
    "run": (run, "run a Python program with torch's pooling on our kernels"),
    "bench": (bench, "time this machine against the libraries that are installed"),
}
_EXAMPLES = """examples:
  maxpool explain -k 3 --ceil-mode
  maxpool apply photo.jpg -k 2 -o small.png
  maxpool apply *.jpg -k 2 -o small/
  maxpool apply cells.tif -k all --axes Z -o projection.tif
  maxpool apply table.csv -k 3x2 --stride 1
  maxpool shape 1x64x112x112 -k 3 --stride 2"""


def main(argv: Sequence[str] | None = None) -> int:
    """Run `maxpool` with these arguments, by default the process's, and return its exit status."""
    words = sys.argv[1:] if argv is None else list(argv)
    if words[:1] == ["run"] and run.names_a_program(words[1:]):
        # The program's output, warnings, signals and errors must be Python's own, and not those set up below.
        return run.run_program(words[1:])
    stdout.prepare()
    folder_listing.cache_clear()
    try:
        with warnings.catch_warnings(), exiting_cleanly():
            warnings.showwarning = lambda message, *_, **__: say("warning", flag_words(str(message)))
            status = _run(words)
            with naming(stdout.STANDARD_OUTPUT):
                sys.stdout.flush()
            return status
    except KeyboardInterrupt:
        say("error", "interrupted")
        return INTERRUPTED
    except FAILURES as error:
        if isinstance(error, OSError):
            stdout.drop_unwritable()
            if _is_closed_pipe(error):
                return PIPE_CLOSED
        say("error", error_text(error))
    return REFUSED


def _run(words: Sequence[str]) -> int:
    parser = _parser()
    try:
        arguments = parser.parse_args(words)
    except SystemExit as stop:
        return MISUSED if stop.code else 0
    if arguments.command is None:
        parser.print_help(sys.stderr)
        return MISUSED
    _COMMANDS[arguments.command][0].run(arguments)
    return 0


class _PrintVersion(argparse.Action):
    def __call__(self, parser: argparse.ArgumentParser, *_: object, **__: object) -> NoReturn:
        from importlib.metadata import version  # Slower to import than the rest of the command.

        print("maxpool", version("maxpool"))
        parser.exit()


def _parser() -> argparse.ArgumentParser:
    parser = Parser(
        prog="maxpool",
        description="Exact, fast max pooling.",
        epilog=_EXAMPLES,
        formatter_class=argparse.RawDescriptionHelpFormatter,
    )
    parser.add_argument("--version", action=_PrintVersion, nargs=0, help="show the version and exit")
    commands = parser.add_subparsers(dest="command", metavar="COMMAND", title="commands")
    for name, (module, purpose) in _COMMANDS.items():
        module.add_arguments(commands.add_parser(name, help=purpose, description=f"{purpose[0].upper()}{purpose[1:]}."))
    return parser


def _is_closed_pipe(error: OSError) -> bool:
    """Windows reports one as EINVAL, which is also what it says of a bad file name."""
    is_printed = error.filename in (None, stdout.STANDARD_OUTPUT)
    return error.errno == errno.EPIPE or (sys.platform == "win32" and error.errno == errno.EINVAL and is_printed)
