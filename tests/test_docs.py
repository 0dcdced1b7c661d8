"""Run what the documentation shows: every page's code, and every script in examples/.

A page's ``python`` blocks run in order, in one namespace, and the output of its ``pycon``
blocks must match. Fence a fragment that cannot run as ``py``.
"""

import doctest
import gzip
import json
import re
import runpy
import sys
from pathlib import Path
from types import SimpleNamespace

import pytest
from real_data import data_path

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]
EXAMPLES = sorted(ROOT.glob("examples/*.py"))
NEWSGROUPS = ROOT / "examples" / "newsgroups.py"
GENUS = ROOT / "examples" / "genus.py"

# These need data, and have tests of their own.
NEED_DATA = {NEWSGROUPS, GENUS}

BLOCK = re.compile(r"^```(python|pycon)\n(.*?)^```$", re.DOTALL | re.MULTILINE)

pytestmark = pytest.mark.usefixtures("scratch_folder")


@pytest.fixture
def run_script(monkeypatch, capsys):
    def run(path, *arguments):
        monkeypatch.setattr(sys, "argv", [str(path), *map(str, arguments)])
        monkeypatch.syspath_prepend(path.parent)
        runpy.run_path(str(path), run_name="__main__")
        return capsys.readouterr().out

    return run


def name(path):
    return path.name


@pytest.mark.parametrize(
    "page", [page for page in PAGES if BLOCK.search(page.read_text("utf-8"))], ids=name
)
def test_the_code_of_a_page_runs(page):
    text, namespace = page.read_text("utf-8"), {"__name__": "__main__"}
    for block in BLOCK.finditer(text):
        language, code = block.groups()
        line = text.count("\n", 0, block.start(2))
        if language == "python":
            exec(compile("\n" * line + code, page, "exec"), namespace)
        else:
            test = doctest.DocTestParser().get_doctest(code, {}, page.name, str(page), line)
            test.globs = namespace
            flags = doctest.ELLIPSIS | doctest.NORMALIZE_WHITESPACE
            runner = doctest.DocTestRunner(verbose=False, optionflags=flags)
            assert not runner.run(test, clear_globs=False).failed


@pytest.mark.parametrize("script", sorted(set(EXAMPLES) - NEED_DATA), ids=name)
def test_an_example_runs_and_shows_something(script, run_script, tmp_path):
    assert run_script(script) or any(tmp_path.iterdir())


def test_the_genus_example_learns_made_up_genes(run_script, tmp_path):
    genes = [("Alpha", "acgtacggtcaacgt"), ("Beta", "ttgacctgagttgca")] * 10
    lines = [json.dumps({"label": genus, "text": gene}) for genus, gene in genes]
    (path := tmp_path / "genes.jsonl").write_text("\n".join(lines))
    assert "over 10 folds: 100.0%" in run_script(GENUS, path)


POSTS = {
    "train": [("rec.autos", "Brakes and tyres"), ("sci.space", "Orbit of the fusée")],
    "test": [("rec.autos", "tyres"), ("rec.autos", "orbit"), ("sci.space", "fusée")],
}


def test_newsgroups_from_a_folder_per_group(run_script, tmp_path):
    for part, posts in POSTS.items():
        for number, (group, text) in enumerate(posts):
            folder = tmp_path / f"20news-bydate-{part}" / group
            folder.mkdir(parents=True, exist_ok=True)
            (folder / str(number)).write_text(text, "latin-1")
            (folder / ".DS_Store").write_bytes(b"\0")
    assert "Accuracy: 66.67%" in run_script(NEWSGROUPS, tmp_path)


def test_newsgroups_from_json_lines(run_script, tmp_path):
    for part, posts in POSTS.items():
        with gzip.open(tmp_path / f"20news.{part}.jsonl.gz", "wt") as file:
            for group, text in posts:
                print(json.dumps({"label": group, "text": text}), file=file)
    assert "Accuracy: 66.67%" in run_script(NEWSGROUPS, tmp_path)


def test_newsgroups_from_a_stand_in_for_the_loader(run_script, monkeypatch):
    def fetch(*, subset):
        groups, texts = zip(*POSTS[subset], strict=True)
        names = sorted(set(groups))
        target = [names.index(group) for group in groups]
        return SimpleNamespace(data=list(texts), target=target, target_names=names)

    monkeypatch.setattr("sklearn.datasets.fetch_20newsgroups", fetch)
    assert "Accuracy: 66.67%" in run_script(NEWSGROUPS)


def test_newsgroups_says_what_a_folder_lacks(run_script, tmp_path, capsys):
    with pytest.raises(SystemExit):
        run_script(NEWSGROUPS, tmp_path)
    assert "holds no 20news.train.jsonl.gz" in capsys.readouterr().err


def test_newsgroups_on_the_real_posts(run_script):
    assert "Accuracy: 77.28%" in run_script(NEWSGROUPS, data_path("text"))
