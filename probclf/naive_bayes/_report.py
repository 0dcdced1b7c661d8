"""A model's estimates as text, with a column for each class."""

import itertools
from typing import Any

from probclf._types import Floats


def format_table(
    classes: list[Any], prior: Floats, sections: dict[str, dict[Any, Floats]], max_rows: int
) -> str:
    """Lay out the prior and then each section: a heading, and named rows of numbers."""

    def row(name: str, values: Floats) -> list[str]:
        return [name, *(_number(value) for value in values)]

    lines = [["", *map(_shown, classes)], row("prior", prior)]
    for heading, table in sections.items():
        lines.append([_shown(heading)])
        shown = itertools.islice(table.items(), max_rows)
        lines += [row(f"  {_shown(name)}", values) for name, values in shown]
        if len(table) > max_rows:
            lines.append([f"  ({len(table) - max_rows:,} more)"])
    first, *widths = (
        max(map(len, cells)) for cells in itertools.zip_longest(*lines, fillvalue="")
    )
    return "\n".join(
        "  ".join([name.ljust(first), *map(str.rjust, cells, widths)]).rstrip()
        for name, *cells in lines
    )


def _number(value: float) -> str:
    return f"{value:.0f}" if 1e3 <= abs(value) < 1e15 else f"{value:.3g}"


def _shown(name: Any) -> str:
    """Return a name as it is, or quoted if it is blank or could control a terminal."""
    text = str(name)
    return text if text and text.isprintable() and text == text.strip() else repr(text)
