"""The package's imports follow the table of layers in the manual."""

import ast
import re
from pathlib import Path

import probclf

ROOT = Path(__file__).parents[1]
PACKAGE = Path(probclf.__file__).parent


def parts_imported_by(path):
    for node in ast.walk(ast.parse(path.read_text("utf-8"))):
        if isinstance(node, ast.ImportFrom):
            names = [f"{node.module}.{alias.name}" for alias in node.names]
        else:
            names = (
                [alias.name for alias in node.names] if isinstance(node, ast.Import) else []
            )
        yield from (name.split(".")[1] for name in names if name.startswith("probclf."))


def test_imports_point_one_way():
    manual = (ROOT / "docs/contributing.md").read_text("utf-8")
    table = manual.partition("| in `probclf/` | job |")[2].partition("\n\n")[0]
    order = re.findall(r"`(\w+)`", "".join(re.findall(r"(?m)^\|[^|]*", table)))
    for path in PACKAGE.rglob("*.py"):
        part = path.relative_to(PACKAGE).parts[0].removesuffix(".py")
        if part not in ("__init__", "__main__", "cli"):  # these are above everything
            allowed = set(order[order.index(part) :])
            assert set(parts_imported_by(path)) <= allowed, path
