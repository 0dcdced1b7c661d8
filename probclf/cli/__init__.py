"""The ``probclf`` command. Each subcommand is a module, thin over the library."""

from probclf.cli._main import main

__all__ = ["main"]
