"""Write docs/reference/ from the docstrings: a page for each public module.

A name is public if its module lists it in ``__all__``. A method or attribute that several
classes share is written once, on a page of its own.
"""

import importlib
import inspect
import pkgutil
import re
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, field, fields, is_dataclass
from functools import cached_property
from pathlib import Path
from types import ModuleType
from typing import Any

from numpydoc.docscrape import NumpyDocString, Parameter

import probclf
from probclf.families import Family, Univariate

FOLDER = Path(__file__).parents[1] / "reference"
BANNER = (
    "<!-- Written by docs/scripts/reference.py: edit the docstrings. -->\n<!-- fmt: off -->"
)
LISTS = ("Parameters", "Attributes", "Returns", "Yields", "Raises", "Warns")
SECTIONS = ("Summary", "Extended Summary", *LISTS, "Notes", "References", "Examples")
WIDTH = 92

Blocks = Iterator[str]


@dataclass(frozen=True)
class Member:
    """A method or property. Those of two classes are one if they are documented alike."""

    name: str
    doc: str
    is_method: bool
    value: Any = field(compare=False)


def public_modules() -> list[ModuleType]:
    """Return the package and its public modules."""
    names = sorted({module.name for module in pkgutil.iter_modules(probclf.__path__)})
    wanted = [name for name in names if not name.startswith("_")]
    return [probclf, *(importlib.import_module(f"probclf.{name}") for name in wanted)]


def members(cls: type) -> list[Member]:
    """Return the public methods and properties that a class has from this package."""
    found = []
    for name in dir(cls):
        owners = [base for base in cls.__mro__ if name in vars(base)]
        if name.startswith("_") or not owners[0].__module__.startswith("probclf"):
            continue
        value = getattr(cls, name)
        is_method = inspect.isfunction(value) or inspect.ismethod(value)
        if is_method or isinstance(value, property | cached_property):
            docs = (getattr(base, name).__doc__ for base in owners)
            doc = inspect.cleandoc(next(filter(None, docs), ""))
            found.append(Member(name, doc, is_method, value))
    return found


def signature(name: str, value: Any) -> str:
    """Return a call with its defaults. The types are in the text."""
    hidden = [f.name for f in fields(value) if not f.repr] if is_dataclass(value) else []
    parameters = [
        parameter.replace(annotation=parameter.empty)
        for parameter in inspect.signature(value).parameters.values()
        if parameter.name not in ("self", *hidden)
    ]
    call = re.sub(r"<class '(.*?)'>", r"\1", name + str(inspect.Signature(parameters)))
    first, *rest = call.split(", ")
    lines = [first]
    for piece in rest:
        if len(lines[-1]) + len(piece) + 3 > WIDTH:
            lines[-1] += ","
            lines.append(f"    {piece}")
        else:
            lines[-1] += f", {piece}"
    return "\n".join(["```python", *lines, "```"])


def markdown(lines: list[str]) -> str:
    """Return reStructuredText's literals and literal blocks as Markdown's."""
    return re.sub(r"::$", ":", "\n".join(lines).strip("\n").replace("``", "`"), flags=re.M)


def item(entry: Parameter) -> str:
    """Return one argument, attribute or result as an item of a list."""
    names = ", ".join(f"`{name}`" for name in entry.name.split(", ") if name)
    kind = markdown([entry.type])
    head = f"{names} ({kind})" if names and kind else names or kind
    text = markdown(entry.desc).replace("\n", "\n  ").replace("\n  \n", "\n\n")
    return f"- {head}: {text}" if text else f"- {head}"


def body(doc: NumpyDocString) -> Blocks:
    """Yield the sections of a docstring."""
    if unknown := [name for name in doc if doc[name] and name not in SECTIONS]:
        raise ValueError(f"the reference has no place for {unknown}, in {doc['Summary']}")
    yield markdown(doc["Summary"])
    yield markdown(doc["Extended Summary"])
    for section in LISTS:
        if doc[section]:
            yield f"**{section}**"
            yield "\n".join(map(item, doc[section]))
    yield markdown(doc["Notes"])
    yield markdown(doc["References"])
    for part in filter(None, "\n".join(doc["Examples"]).split("\n\n")):
        yield f"```pycon\n{part}\n```" if part.startswith(">>>") else markdown([part])


def function(title: str, name: str, value: Any, doc: str) -> Blocks:
    """Yield the entry of a function or method."""
    yield title
    yield signature(name, value)
    yield from body(NumpyDocString(doc))


def anchor(title: str) -> str:
    """Return the fragment that GitHub gives to a heading."""
    return re.sub(r"[^\w -]", "", title.lower()).replace(" ", "-")


class Reference:
    """The public names, and which of their members they share."""

    def __init__(self) -> None:
        self.modules = public_modules()
        # A name that the package only passes on belongs to its module, which comes later.
        self.home: dict[Any, ModuleType] = {
            value: module
            for module in self.modules
            for value in (getattr(module, name) for name in module.__all__)
            if callable(value)
        }
        users: dict[Member, list[str]] = defaultdict(list)
        for cls in filter(inspect.isclass, self.home):
            for member in self.own_members(cls):
                users[member].append(cls.__name__)
        self.shared = {member: names for member, names in users.items() if len(names) > 1}
        classifiers = [cls for cls in self.home if hasattr(cls, "predict_proba")]
        self.universal = set.intersection(*(set(dir(cls)) for cls in classifiers))

    def public_base(self, cls: type) -> type | None:
        """Return the nearest base class that has an entry."""
        return next((base for base in cls.__mro__[1:] if base in self.home), None)

    def own_members(self, cls: type) -> list[Member]:
        """Return the members that the entry of a base class does not cover."""
        if issubclass(cls, Family) and cls is not Univariate:
            return []  # only the constructor is public, and the hooks for a new family
        base = self.public_base(cls) or object
        return [member for member in members(cls) if not hasattr(base, member.name)]

    def is_usual(self, member: Member) -> bool:
        """Say whether this is the commonest of the shared members of its name."""
        namesakes = (other for other in self.shared if other.name == member.name)
        return member == max(namesakes, key=lambda other: len(self.shared[other]))

    def is_universal(self, member: Member) -> bool:
        """Say whether this is the usual form of a member that every classifier has."""
        return member.name in self.universal and self.is_usual(member)

    def title(self, member: Member) -> str:
        """Return the heading of a shared member."""
        where = "" if self.is_usual(member) else f" as in {self.shared[member][0]}"
        return member.name + where

    def link(self, value: Any) -> str:
        """Return a link to the entry of a class or function."""
        page = file_name(self.home[value])
        return f"[`{value.__name__}`]({page}#{anchor(value.__name__)})"

    def class_entry(self, cls: type) -> Blocks:
        """Yield a class, with its own methods and links to those that it shares."""
        name, every = cls.__name__, self.own_members(cls)
        own = [member for member in every if member not in self.shared]
        doc = NumpyDocString(inspect.cleandoc(cls.__doc__ or ""))
        doc["Attributes"] = with_properties(doc["Attributes"], own)
        yield f"## {name}"
        if issubclass(cls, Exception):
            yield "A " + " and ".join(f"`{base.__name__}`" for base in cls.__bases__) + "."
        elif not inspect.isabstract(cls):
            yield signature(name, cls)
        yield from body(doc)
        if base := self.public_base(cls):
            yield f"A subclass of {self.link(base)}."
        shared = [member for member in every if member.is_method and member in self.shared]
        links = []
        if hasattr(cls, "predict_proba"):
            links = ["[those of every classifier](shared.md#methods-of-every-classifier)"]
            shared = [member for member in shared if not self.is_universal(member)]
        links += [f"[`{m.name}`](shared.md#{anchor(self.title(m))})" for m in shared]
        if links:
            yield "**Shared methods:** " + ",\n".join(links)
        for member in own:
            if member.is_method:
                path = f"{name}.{member.name}"
                call = path if inspect.ismethod(member.value) else member.name
                yield from function(f"### {path}", call, member.value, member.doc)

    def names_of(self, module: ModuleType) -> list[Any]:
        """Return what a module's page holds: classes, then functions."""
        values = [value for value, home in self.home.items() if home is module]
        return sorted(values, key=lambda v: (not inspect.isclass(v), v.__name__.lower()))

    def module_page(self, module: ModuleType) -> Blocks:
        """Yield the page of a module."""
        yield f"# {module.__name__}"
        yield from body(NumpyDocString(inspect.cleandoc(module.__doc__ or "")))
        for value in self.names_of(module):
            if inspect.isclass(value):
                yield from self.class_entry(value)
            else:
                name = value.__name__
                yield from function(f"## {name}", name, value, inspect.getdoc(value) or "")

    def shared_page(self) -> Blocks:
        """Yield the members that several classes have."""
        yield "# Shared methods and attributes"
        yield "The entry of each class says which of these it has."
        ordered = sorted(self.shared, key=self.title)
        for universal in (True, False):
            yield f"## Methods of {'every classifier' if universal else 'some classes'}"
            for member in ordered:
                if member.is_method and self.is_universal(member) == universal:
                    title = f"### {self.title(member)}"
                    yield from function(title, member.name, member.value, member.doc)
        yield "## Attributes"
        yield "\n".join(
            item(Parameter(m.name, "", m.doc.splitlines()))
            for m in ordered
            if not m.is_method and self.is_usual(m)
        )

    def index_page(self) -> Blocks:
        """Yield every name, by module."""
        yield "# Reference"
        yield (
            "Every public name, from its docstring. One in bold also imports from `probclf`"
            " itself.\nWhat several classes have in common is under"
            " [shared methods and attributes](shared.md).\n"
            "`probclf.__version__` is the version, as a string."
        )
        for module in self.modules:
            yield f"## [{module.__name__}]({file_name(module)})"
            rows = ["| name | summary |", "|---|---|"]
            for value in self.names_of(module):
                bold = "**" * (getattr(probclf, value.__name__, None) is value)
                summary = markdown(value.__doc__.splitlines()[:1]).replace("|", r"\|")
                rows.append(f"| {bold}{self.link(value)}{bold} | {summary} |")
            yield "\n".join(rows)


def with_properties(listed: list[Parameter], own: list[Member]) -> list[Parameter]:
    """Complete a class's list of attributes from the docstrings of its properties."""
    docs = {member.name: member.doc.splitlines() for member in own if not member.is_method}
    names = {name for entry in listed for name in entry.name.split(", ")}
    return [
        *(entry._replace(desc=entry.desc or docs.get(entry.name, [])) for entry in listed),
        *(Parameter(name, "", doc) for name, doc in docs.items() if name not in names),
    ]


def file_name(module: ModuleType) -> str:
    """Return the name of a module's page."""
    return module.__name__.removeprefix("probclf.") + ".md"


def pages() -> dict[Path, str]:
    """Return the text of every page."""
    reference = Reference()
    blocks = {"README.md": reference.index_page(), "shared.md": reference.shared_page()}
    blocks |= {file_name(each): reference.module_page(each) for each in reference.modules}
    return {
        FOLDER / name: "\n\n".join([BANNER, *filter(None, page)]) + "\n"
        for name, page in blocks.items()
    }


if __name__ == "__main__":
    written = pages()
    FOLDER.mkdir(exist_ok=True)
    for path in set(FOLDER.glob("*.md")) - set(written):
        path.unlink()
    for path, text in written.items():
        path.write_text(text, "utf-8")
