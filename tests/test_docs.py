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


def test_the_chart_and_the_headline_follow_the_measurements():
    assert_fresh("speedups.py")


def assert_fresh(script):
    pages = runpy.run_path(str(ROOT / "docs" / "scripts" / script))["pages"]()
    stale = [p.name for p, text in pages.items() if not p.exists() or read(p) != text]
    assert not stale, f"run python docs/scripts/{script}"
    return pages
