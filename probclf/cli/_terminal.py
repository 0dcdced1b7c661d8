"""What goes to standard error: notes, errors, and on a terminal a progress bar."""

import contextlib
import sys
from collections.abc import Iterator
from typing import Any

from probclf.cli._output import printable


def say(message: str) -> None:
    """Write one line, above the progress bar if there is one."""
    line = printable(" ".join(message.split("\n")))
    if tqdm := sys.modules.get("tqdm"):
        tqdm.tqdm.write(line, file=sys.stderr)
    else:
        print(line, file=sys.stderr)


@contextlib.contextmanager
def progress(title: str, is_wanted: bool = True, **options: Any) -> Iterator[Any]:
    """Give a tqdm bar that is erased at the end, or None away from a terminal."""
    if not (is_wanted and sys.stderr.isatty()):
        yield None
        return
    from tqdm import tqdm

    with tqdm(desc=printable(title), leave=False, unit_scale=True, **options) as bar:
        yield bar
