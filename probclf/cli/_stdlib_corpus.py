"""Labelled text that needs no download: the functions of Python's standard library."""

import ast
import sysconfig
import tokenize
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

PACKAGES = (
    *("asyncio", "email", "http", "importlib", "logging"),
    *("multiprocessing", "tkinter", "unittest", "urllib", "xml"),
)
MIN_LINES = 5


class Function(NamedTuple):
    """A function's source, labelled by its package."""

    package: str
    file: str
    name: str
    source: str


def load() -> tuple[list[Function], list[Function]]:
    """Return functions to train on, and those of every third file to test on.

    Neighbours in a file share their names, so a split by function would flatter a model.
    Installations differ: a package that is absent, or has too few files, is left out.
    """
    root = Path(sysconfig.get_path("stdlib"))
    train: list[Function] = []
    test: list[Function] = []
    for package in PACKAGES:
        files = [
            functions
            for path in sorted((root / package).rglob("*.py"))
            if {"test", "tests"}.isdisjoint(path.relative_to(root).parts)
            and (functions := _read(path, root))
        ]
        if len(files) > 1:
            for position, functions in enumerate(files):
                (test if position % 3 == 1 else train).extend(functions)
    if len({function.package for function in train}) < 2:
        raise FileNotFoundError(
            f"the demo reads the standard library's .py files, and {root} has too few:"
            " use a Python that was installed with them"
        )
    return train, test


def _read(path: Path, root: Path) -> list[Function]:
    """Return a file's functions of `MIN_LINES` or more; none if it is not valid Python."""
    try:
        with tokenize.open(path) as file:
            lines = file.readlines()
        module = ast.parse("".join(lines))
    except (OSError, SyntaxError, ValueError):
        return []
    place = path.relative_to(root)
    return [
        Function(place.parts[0], place.as_posix(), name, "".join(lines[span]))
        for name, span in _definitions(module)
        if len(lines[span]) >= MIN_LINES
    ]


def _definitions(scope: ast.Module | ast.ClassDef) -> Iterator[tuple[str, slice]]:
    """Yield the name and the lines of each function and method."""
    for node in scope.body:
        if isinstance(node, ast.FunctionDef | ast.AsyncFunctionDef):
            yield node.name, slice(node.lineno - 1, node.end_lineno)
        elif isinstance(node, ast.ClassDef):
            for name, span in _definitions(node):
                yield f"{node.name}.{name}", span
