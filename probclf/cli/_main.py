"""Choosing a subcommand, and turning its failure into one line and an exit status."""

import argparse
import os
import sys
import warnings
from collections.abc import Sequence
from typing import Any, NoReturn

import probclf
from probclf.cli import _demo, _evaluate, _explain, _info, _merge, _predict, _train
from probclf.cli._output import printable
from probclf.cli._terminal import say

# Each has SUMMARY, configure(parser) and run(options).
_COMMANDS = (_train, _predict, _evaluate, _explain, _merge, _info, _demo)

# What a shell reports for a program that SIGINT or SIGPIPE has ended.
_INTERRUPTED, _PIPE_CLOSED = 130, 141


def main(argv: Sequence[str] | None = None) -> int:
    """Run the command line, and return its exit status.

    Parameters
    ----------
    argv : sequence of str, optional
        The arguments, without the program's name. By default those of the process.
    """
    options = _parse(sys.argv[1:] if argv is None else argv)
    try:
        with warnings.catch_warnings():
            warnings.simplefilter("default", UserWarning)
            warnings.showwarning = lambda message, *_, **__: say(f"note: {message}")
            options.run(options)
        sys.stdout.flush()
    except BrokenPipeError:
        _discard_output()
        return _PIPE_CLOSED
    except KeyboardInterrupt:
        return _INTERRUPTED
    except (OSError, ValueError, ImportError, MemoryError) as error:
        say(f"probclf {options.command}: error: {_cause(error)}")
        try:
            sys.stdout.flush()
        except OSError:
            _discard_output()
        return 1
    return 0


class _Parser(argparse.ArgumentParser):
    def __init__(self, **settings: Any) -> None:
        # Any new option could break a script that abbreviates an old one.
        super().__init__(allow_abbrev=False, **settings)

    def error(self, message: str) -> NoReturn:
        super().error(printable(message))  # it may quote the name of a file


def _parse(argv: Sequence[str]) -> argparse.Namespace:
    parser = _Parser(prog="probclf", description=probclf.__doc__)
    parser.add_argument(
        "--version", action="version", version=f"probclf {probclf.__version__}"
    )
    commands = parser.add_subparsers(
        title="commands", dest="command", metavar="COMMAND", required=True
    )
    for module in _COMMANDS:
        name = module.__name__.rpartition("_")[2]
        command = commands.add_parser(name, help=module.SUMMARY, description=module.SUMMARY)
        command.set_defaults(run=module.run, command=name)
        module.configure(command)
    if argv and argv[0] in commands.choices:
        # Only a parser with no subcommands lets options stand between MODEL and DATA.
        return commands.choices[argv[0]].parse_intermixed_args(argv[1:])
    if not argv:
        parser.exit(2, parser.format_help())
    return parser.parse_args(argv)


def _cause(error: Exception) -> str:
    if isinstance(error, OSError) and error.strerror:
        return f"{error.filename}: {error.strerror}" if error.filename else error.strerror
    return "out of memory" if isinstance(error, MemoryError) else str(error)


def _discard_output() -> None:
    """Python flushes once more as it exits, and would complain."""
    os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
