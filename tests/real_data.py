"""The real corpora, for the tests that need them."""

import functools
import gzip
import json
import os
from pathlib import Path

import pytest


def data_path(name):
    if not os.environ.get("PROBCLF_DATA"):
        pytest.skip("needs the real data: set PROBCLF_DATA")
    return Path(os.environ["PROBCLF_DATA"], name)


@functools.cache
def corpus(name):
    """Return the texts and labels of a corpus such as "20news.train"."""
    with gzip.open(data_path(f"text/{name}.jsonl.gz")) as file:
        records = [json.loads(line) for line in file]
    return [r["text"] for r in records], [r["label"] for r in records]
