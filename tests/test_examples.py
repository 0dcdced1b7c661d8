"""Run every script in examples/."""

import gzip
import json
import runpy
import sys
from pathlib import Path
from types import SimpleNamespace

import pytest
from real_data import data_path

FOLDER = Path(__file__).parents[1] / "examples"
NEWSGROUPS, GENUS = FOLDER / "newsgroups.py", FOLDER / "genus.py"
# Those two need data, and have tests of their own.
SELF_CONTAINED = sorted({*FOLDER.glob("*.py")} - {NEWSGROUPS, GENUS})

pytestmark = pytest.mark.usefixtures("scratch_folder")


@pytest.fixture
def run_script(monkeypatch, capsys):
    def run(path, *arguments):
        monkeypatch.setattr(sys, "argv", [str(path), *map(str, arguments)])
        runpy.run_path(str(path), run_name="__main__")
        return capsys.readouterr().out

    return run


@pytest.mark.parametrize("script", SELF_CONTAINED, ids=lambda path: path.name)
def test_an_example_runs_and_shows_something(script, run_script):
    assert run_script(script)


@pytest.fixture
def messages(tmp_path):
    rows = [f"ham,lunch at {hour}\nspam,win {hour} prizes" for hour in range(10, 40)]
    (path := tmp_path / "messages.csv").write_text("\n".join(["label,text", *rows]))
    return path


@pytest.mark.parametrize(
    ("name", "expected"),
    [
        ("spam_filter.py", "decide: catches 100.0% of spam"),
        ("ticket_router.py", "Routing all of them costs 0.000"),
        ("learning_curves.py", "100.0%"),
    ],
)
def test_an_example_reads_a_file_of_texts(name, expected, run_script, messages):
    assert expected in run_script(FOLDER / name, messages)


def test_the_examples_draw(run_script, messages, tmp_path):
    run_script(FOLDER / "spam_table.py", "--plot", "maps.png")
    run_script(FOLDER / "learning_curves.py", messages, "--plot", "curves.png")
    assert {path.name for path in tmp_path.glob("*.png")} == {"maps.png", "curves.png"}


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
