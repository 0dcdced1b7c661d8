"""Checking the options of any command."""

import argparse
from collections.abc import Callable
from typing import Any


def at_least(low: int) -> Callable[[str], int]:
    """Return the type of an option that is a whole number from `low` up."""

    def parse(typed: str) -> int:
        if not (typed.isdecimal() and int(typed) >= low):
            raise argparse.ArgumentTypeError(
                f"{typed!r} is not a whole number of at least {low}"
            )
        return int(typed)

    return parse


def given(options: argparse.Namespace, *names: str) -> dict[str, Any]:
    """Return those of some options that the user gave."""
    values = {name: getattr(options, name, None) for name in names}
    return {k: v for k, v in values.items() if v is not False and v not in (None, [])}


def refuse(options: argparse.Namespace, what: str, *names: str) -> None:
    """Raise if an option is given that would have no effect."""
    for name in given(options, *names):
        raise ValueError(f"--{name.replace('_', '-')} does not apply to {what}")
