"""Print TextClassifier beside scikit-learn and fastText on 20 Newsgroups, on one thread.

Each contender runs in a process of its own. fastText is left out if it is not installed.
"""

import argparse
import importlib.util
import multiprocessing
import os
import pickle
import re
import statistics
import tempfile
import time
from functools import partial
from pathlib import Path
from typing import Any, Self

# Set before NumPy loads.
os.environ.update(OPENBLAS_NUM_THREADS="1", OMP_NUM_THREADS="1", PROBCLF_NUM_THREADS="1")

import numpy as np
from suite import workloads
from suite.cases.text import text_classifier
from suite.memory import extra_megabytes

ROW = "{:<36}{:>10}{:>9}{:>11}{:>14}{:>10}{:>9}"


class FastText:
    """fastText as an estimator. Lower-casing and parting punctuation count as its time."""

    def __init__(self, **params: Any) -> None:
        self.params = params

    def fit(self, texts: list[str], labels: list[str]) -> Self:
        """Train on shuffled lines: its gradient steps follow the order of the file."""
        import fasttext

        self.classes, codes = np.unique(labels, return_inverse=True)
        order = np.random.default_rng(0).permutation(len(texts))
        with tempfile.NamedTemporaryFile("w", encoding="utf-8") as file:
            file.writelines(f"__label__{codes[i]} {_line(texts[i])}\n" for i in order)
            file.flush()
            self.model = fasttext.train_supervised(
                file.name, thread=1, verbose=0, **self.params
            )
        return self

    def predict(self, texts: list[str]) -> Any:
        """Return the most probable labels."""
        labels, _ = self.model.predict([*map(_line, texts)])
        return self.classes[[int(best.removeprefix("__label__")) for (best,) in labels]]

    def save(self, path: Path) -> None:
        """Write its model file."""
        self.model.save_model(str(path))


def _line(text: str) -> str:
    return re.sub(r"\W+", " ", text.lower())


CONTENDERS = {
    "TextClassifier, counts": partial(text_classifier, "counts", "probclf"),
    "TextClassifier, blend": partial(text_classifier, "blend", "probclf"),
    "sklearn, words + MultinomialNB": partial(text_classifier, "counts", "sklearn"),
    "sklearn, three views + LinearSVC": partial(text_classifier, "blend", "sklearn"),
}
if importlib.util.find_spec("fasttext"):
    CONTENDERS |= {
        "fastText, dim 20, 5 epochs": partial(FastText, dim=20, lr=1, epoch=5),
        "fastText, dim 20, 50 epochs, bigrams": partial(
            FastText, dim=20, lr=1, epoch=50, wordNgrams=2
        ),
    }


def measure(name: str) -> str:
    """Return the table's row for one contender."""
    (train, y), (test, truth) = map(workloads.corpus, ("20news.train", "20news.test"))
    model, clock, predicted = CONTENDERS[name](), [], []

    def run() -> None:
        clock.append(time.perf_counter())
        model.fit(train, y).predict(test[:1])
        clock.append(time.perf_counter())
        predicted.extend(model.predict(test))
        clock.append(time.perf_counter())

    def latency(text: str) -> float:
        start = time.perf_counter()
        model.predict([text])
        return time.perf_counter() - start

    megabytes = extra_megabytes(run)
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "model")
        model.save(path) if hasattr(model, "save") else path.write_bytes(
            pickle.dumps(model)
        )
        size = path.stat().st_size
    return ROW.format(
        name,
        f"{100 * np.mean(np.array(predicted) == truth):.1f}",
        *(f"{seconds:.2f}" for seconds in np.diff(clock)),
        f"{1e6 * statistics.median(map(latency, test[::25])):.0f}",
        f"{size / 1e6:.0f}",
        f"{megabytes:.0f}",
    )


def main() -> None:
    """Run the contenders that the command line selects."""
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("pattern", nargs="?", default="", help="run only those that match")
    pattern = parser.parse_args().pattern
    print(f"data: {workloads.SOURCE}")
    print(
        ROW.format(
            "", "accuracy", "train s", "predict s", "one text, us", "file MB", "peak MB"
        )
    )
    with multiprocessing.get_context("spawn").Pool(1, maxtasksperchild=1) as pool:
        for name in filter(partial(re.search, pattern), CONTENDERS):
            print(pool.apply(measure, [name]), flush=True)


if __name__ == "__main__":
    main()
