"""Reading users' files, which must not take longer than training on them."""

import csv
import json
import tempfile
from collections.abc import Iterable, Sequence
from functools import partial
from pathlib import Path

import numpy as np

from .. import workloads
from ..calls import Call, Case


def read_news(name: str, library: str) -> Call:
    """Stream the posts of 20 Newsgroups."""
    rows = zip(*workloads.corpus("20news.train"), strict=True)
    return _reading("read_documents", name, ["text", "label"], rows)


def read_table(library: str) -> Call:
    """Stream a made-up table of six numeric and six categorical columns."""
    rng, n_rows = np.random.default_rng(0), int(200_000 * workloads.SCALE)
    numbers = rng.normal(100, 30, (6, n_rows)).round(2).tolist()
    words = rng.choice([f"level {i}" for i in range(10)], (7, n_rows)).tolist()
    header = [*(f"x{j}" for j in range(12)), "class"]
    return _reading("read_table", "table.csv", header, zip(*numbers, *words, strict=True))


def _reading(
    function: str, name: str, header: list[str], rows: Iterable[Sequence[object]]
) -> Call:
    import probclf.io

    folder = tempfile.TemporaryDirectory()  # it lasts as long as the call does
    with Path(folder.name, name).open("w", encoding="utf-8", newline="") as file:
        if name.endswith(".csv"):
            csv.writer(file).writerows([header, *rows])
        else:
            for row in rows:
                print(json.dumps(dict(zip(header, row, strict=True))), file=file)
    read = getattr(probclf.io, function)
    return lambda: sum(len(labels) for _, labels in read(Path(folder.name, name)))


CASES = [
    Case("Files: 20news as CSV", partial(read_news, "news.csv"), has_peer=False),
    Case("Files: 20news as JSON Lines", partial(read_news, "news.jsonl"), has_peer=False),
    Case("Files: a table of 200,000 x 12", read_table, has_peer=False),
]
