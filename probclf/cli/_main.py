"""Choosing a subcommand, and turning its failure into one line and an exit status."""

import argparse
import os
import sys
from collections.abc import Sequence

import probclf
from probclf.cli import _demo

# Each has register(subcommands), which adds a parser and sets its default for `run`.
_COMMANDS = (_demo,)

# What a shell reports for a program that SIGINT or SIGPIPE has ended.
_INTERRUPTED, _PIPE_CLOSED = 130, 141


def main(argv: Sequence[str] | None = None) -> int:
    """Run the command line, and return its exit status.

    Parameters
    ----------
    argv : sequence of str, optional
        The arguments, without the program's name. By default those of the process.
    """
    options = _parser().parse_args(argv)
    try:
        options.run(options)
        sys.stdout.flush()
    except BrokenPipeError:
        # Python flushes once more as it exits, and would complain.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return _PIPE_CLOSED
    except KeyboardInterrupt:
        return _INTERRUPTED
    except (OSError, ValueError) as error:
        print(f"probclf {options.command}: error: {error}", file=sys.stderr)
        return 1
    return 0


def _parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(prog="probclf", description=probclf.__doc__)
    parser.add_argument(
        "--version", action="version", version=f"probclf {probclf.__version__}"
    )
    subcommands = parser.add_subparsers(title="commands", dest="command", required=True)
    for command in _COMMANDS:
        command.register(subcommands)
    return parser
