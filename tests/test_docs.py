"""Hold the manual to the product: its code runs, its links resolve, and nothing is stale.

The blocks of a page run in order, in one namespace and an empty folder. A page claims an
output in a ``pycon`` block, or as ``print(...)  # the output``. A block fenced as
``csv NAME`` or ``text NAME`` is first written to that file.
"""

import doctest
import re
import runpy
from pathlib import Path

import pytest

import probclf

ROOT = Path(__file__).parents[1]
README = ROOT / "README.md"
PAGES = [README, *sorted(ROOT.glob("docs/*.md")), ROOT / "examples" / "README.md"]
# Its examples are the docstrings', which test_package.py runs.
REFERENCE = sorted(ROOT.glob("docs/reference/*.md"))

BLOCK = re.compile(r"^ *```(\w*) ?(\S*)\n(.*?)^ *```$", re.DOTALL | re.MULTILINE)
CLAIM = re.compile(r"^print\(.*\)  # (.*)", re.MULTILINE)
PATH = re.compile(r"(?<![\w/.])(?:\.ci|benchmarks|docs|examples|src|tests)/[\w/.-]*[\w/]")
LINK = re.compile(r"\]\(([^)#\s]*)#?([^)\s]*)\)")
FLAGS = doctest.ELLIPSIS | doctest.NORMALIZE_WHITESPACE


def each(pages):
    return pytest.mark.parametrize("page", pages, ids=lambda p: str(p.relative_to(ROOT)))


def read(page):
    return page.read_text("utf-8")


def prose(page):
    return BLOCK.sub("", read(page))


def anchors(page):
    headings = re.findall(r"^#+ (.*)", prose(page), re.MULTILINE)
    return {re.sub(r"[^\w -]", "", text.lower()).replace(" ", "-") for text in headings}


@each(PAGES)
@pytest.mark.usefixtures("scratch_folder")
def test_the_code_runs_and_prints_what_the_page_claims(page, capsys):
    text, namespace = read(page), {"__name__": "__main__"}
    for block in BLOCK.finditer(text):
        language, file, code = block.groups()
        line = text.count("\n", 0, block.start(3))
        if language == "python":
            exec(compile("\n" * line + code, page, "exec"), namespace)
            printed = capsys.readouterr().out.splitlines()
            for claim in CLAIM.findall(code):
                assert claim in printed
        elif language == "pycon":
            test = doctest.DocTestParser().get_doctest(code, {}, page.name, str(page), line)
            test.globs = namespace
            runner = doctest.DocTestRunner(verbose=False, optionflags=FLAGS)
            failed, attempted = runner.run(test, clear_globs=False)
            assert attempted
            assert not failed, capsys.readouterr().out
        elif file:
            Path(file).write_text(code, "utf-8")
        elif language == "console":
            assert page.name == "command-line.md", "cli/test_manual.py runs only that page"
        else:
            # Shell commands install, test or measure. Those of the README are run by
            # .ci/run, and the next test finds the files that the others name.
            assert language in ("sh", "text"), f"nothing runs the block at line {line}"


@each(PAGES)
def test_the_files_and_options_that_a_page_names_exist(page):
    text = read(page)
    assert not [path for path in PATH.findall(text) if not (ROOT / path).exists()]
    for script, arguments in re.findall(r"python (\S+\.py)([^`\n]*)", text):
        for option in re.findall(r" (--[\w-]+)", arguments):
            assert f'"{option}"' in read(ROOT / script)


@each([*PAGES, *REFERENCE])
def test_the_links_resolve(page):
    for path, anchor in LINK.findall(prose(page)):
        if "://" not in path:
            target = page.parent / path if path else page
            assert target.exists(), path
            assert not anchor or anchor in anchors(target), f"{path}#{anchor}"


def test_the_indexes_are_complete():
    for page in ROOT.glob("docs/*.md"):
        title = read(page).splitlines()[0].removeprefix("# ")
        assert f"| [{title}](docs/{page.name}) |" in read(README)
    for script in ROOT.glob("examples/*.py"):
        assert f"]({script.name})" in read(ROOT / "examples" / "README.md")


def test_the_table_of_what_models_can_do():
    section = read(ROOT / "docs" / "choosing.md").partition("## What each model can do")[2]
    rows = re.findall(r"^\| (`.*)\|$", section, re.MULTILINE)
    assert rows
    for models, *_, streams, explains, samples in (row.split("|") for row in rows):
        claimed = [bool(cell.strip()) for cell in (streams, explains, samples)]
        for name in re.findall(r"\w+", models):
            model = getattr(probclf, name)
            assert [hasattr(model, m) for m in ("merge", "explain", "sample")] == claimed


def test_the_chart_and_the_headline_follow_the_measurements():
    assert_fresh("speedups.py")


def test_the_reference_follows_the_docstrings():
    pytest.importorskip("numpydoc")
    assert sorted(assert_fresh("reference.py")) == REFERENCE


def assert_fresh(script):
    pages = runpy.run_path(str(ROOT / "docs" / "scripts" / script))["pages"]()
    stale = [p.name for p, text in pages.items() if not p.exists() or read(p) != text]
    assert not stale, f"run python docs/scripts/{script}"
    return pages
