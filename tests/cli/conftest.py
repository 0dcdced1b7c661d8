"""Made-up mail and a made-up table, and the command run in this process."""

import csv
import json
import random
from pathlib import Path
from types import SimpleNamespace

import pytest

from probclf import MixedNB, TextClassifier
from probclf.cli import main

WORDS = {
    "ham": "lunch noon meeting station café tomorrow",
    "spam": "free prize winner cash claim now",
    "007": "martini shaken agent secret villain now",
}


def mail(seed, size):
    rng, everything = random.Random(seed), " ".join(WORDS.values()).split()
    labels = rng.choices(list(WORDS), [3, 2, 1], k=size)
    texts = [
        " ".join(rng.choices(WORDS[label].split(), k=2) + rng.choices(everything, k=4))
        for label in labels
    ]
    return texts, labels


def loans(seed, size):
    rng = random.Random(seed)
    labels = rng.choices(["<=50K", ">50K"], k=size)
    X = {
        "income": [round(rng.gauss(900 + 600 * (y == ">50K"), 400), 2) for y in labels],
        "job": [rng.choice(["clerk", "nurse" if y == ">50K" else "cook"]) for y in labels],
    }
    return X, labels


def write_csv(path, **columns):
    with Path(path).open("w", encoding="utf-8", newline="") as file:
        csv.writer(file).writerows([columns, *zip(*columns.values(), strict=True)])


@pytest.fixture(scope="session")
def library():
    """The data, and what the library makes of it."""
    it = SimpleNamespace(train=mail(0, 90), test=mail(1, 60), loans=loans(0, 60))
    it.text = TextClassifier("counts").fit(*it.train)
    it.table = MixedNB().fit(*it.loans)
    return it


@pytest.fixture
def run(library, tmp_path, monkeypatch, capsys):
    """Give the command, in a folder that holds the data and the library's models."""
    monkeypatch.chdir(tmp_path)
    for name in ("train", "test"):
        texts, labels = getattr(library, name)
        write_csv(f"{name}.csv", label=labels, text=texts)
    write_csv("loans.csv", **library.loans[0], label=library.loans[1])
    library.text.save("text.model")
    library.table.save("table.model")

    def run(line, *more, status=0):
        assert main([*line.split(), *more]) == status, capsys.readouterr()
        out, err = capsys.readouterr()
        assert not status or len(err.splitlines()) == 1 + err.count("note: ")
        objects = list(map(json.loads, out.splitlines())) if "jsonl" in line else None
        return SimpleNamespace(out=out, err=err, objects=objects)

    return run
