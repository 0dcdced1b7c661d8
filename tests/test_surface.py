"""The public names and signatures are a promise, which ``surface.txt`` lists.

To change it on purpose, run ``python tests/test_surface.py``, and read the diff.
"""

import dataclasses
import importlib
import inspect
import pkgutil
from pathlib import Path

import pytest

import probclf
from probclf.families import Family

PINNED = Path(__file__).with_name("surface.txt")
FAMILY_HOOKS = {"terms", "estimate", "log_density", "generate"}


def public_modules():
    found = pkgutil.walk_packages(probclf.__path__, "probclf.")
    names = sorted({module.name for module in found if "._" not in module.name})
    return [*map(importlib.import_module, names), probclf]


def signature(function):
    """Spell out the arguments, less the fields that a dataclass keeps out of its repr."""
    fields = dataclasses.fields(function) if dataclasses.is_dataclass(function) else ()
    hidden = {"self", *(field.name for field in fields if not field.repr)}
    parameters = inspect.signature(function).parameters.values()
    bare = [p.replace(annotation=p.empty) for p in parameters if p.name not in hidden]
    return str(inspect.Signature(bare))


def members(cls):
    """Yield the methods and attributes of a class. Of a family, only hooks are public."""
    ours = [base for base in cls.__mro__ if base.__module__.startswith("probclf")]
    names = {name for base in ours for name in vars(base)}
    if dataclasses.is_dataclass(cls):
        names |= {field.name for field in dataclasses.fields(cls)}
    if issubclass(cls, Family):
        names &= FAMILY_HOOKS
    for name in sorted(name for name in names if not name.startswith("_")):
        member = getattr(cls, name, None)
        yield name + signature(member) if inspect.isroutine(member) else name


def surface():
    """Yield a line for each public name."""
    homes = {}
    for module in public_modules():
        for name in sorted(module.__all__):
            path, value = f"{module.__name__}.{name}", getattr(module, name)
            if not callable(value):
                yield path
            elif homes.setdefault(value, path) != path:
                yield f"{path} = {homes[value]}"
            elif inspect.isclass(value) and issubclass(value, Exception):
                yield f"{path}: {', '.join(base.__name__ for base in value.__bases__)}"
            else:
                yield path + signature(value)
                if inspect.isclass(value):
                    yield from (f"    {member}" for member in members(value))


def test_the_surface_is_as_pinned():
    pytest.importorskip("dask")
    assert list(surface()) == PINNED.read_text("utf-8").splitlines()


if __name__ == "__main__":
    PINNED.write_text("\n".join([*surface(), ""]), "utf-8")
