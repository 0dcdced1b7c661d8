"""Time and peak memory at sizes that no test could afford. Each trial is a process.

All but "genes" run on seeded, synthetic data. "nonzeros" writes 11 GB to a temporary
folder, and "genes" needs PROBCLF_DATA.
"""

import argparse
import multiprocessing
import resource
import tempfile
import time
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

import numpy as np
import scipy.sparse
from suite import workloads
from suite.calls import estimator

import probclf


def stream(n_documents: int) -> str:
    """Stream documents of 12 words, in 20 classes, whose bigrams never stop being new."""
    rng = np.random.default_rng(0)
    letters = rng.integers(ord("a"), ord("z") + 1, (50_000, 8), dtype=np.uint8)
    letters[:, -1] = ord(" ")
    spent = 0.0

    def batches() -> Iterator[tuple[list[str], np.ndarray]]:
        nonlocal spent
        for seed in range(n_documents // 100_000):
            start = time.perf_counter()
            tokens, y = workloads.zipf_tokens(100_000, 12, 20, len(letters), seed)
            texts = [text.decode() for text in letters[tokens].reshape(-1).view("S96")]
            spent += time.perf_counter() - start
            yield texts, y

    model = probclf.TextClassifier("counts", max_features=500_000)
    for texts, y in batches():
        model.partial_fit(texts, y)
    accuracy = model.score(texts[:10_000], y[:10_000])
    return f"{accuracy:.1%} right on rows it saw; making the text took {spent:.0f} s"


def classes() -> str:
    """Fit 100,000 classes over a million features, on 500,000 documents of 100 tokens."""
    model = probclf.MultinomialNB(alpha=0.01)
    for seed in range(5):
        tokens, y = workloads.zipf_tokens(100_000, 100, 100_000, 1_000_000, seed)
        starts = np.arange(0, tokens.size + 1, 100, dtype=np.int32)
        X = scipy.sparse.csr_array(
            (np.ones(tokens.size, np.int8), tokens.ravel(), starts), (len(y), 1_000_000)
        )
        model.partial_fit(X, y)
    return f"{model.score(X[:1000], y[:1000]):.1%} right on rows it saw"


def nonzeros() -> str:
    """Fit and predict on a mapped matrix of 2.2 billion non-zeros: one block, repeated."""
    tokens, y = workloads.zipf_tokens(10_000, 1000, 20, 100_000, seed=0)
    copies = 2**31 // tokens.size + 2
    n = copies * tokens.size
    with tempfile.TemporaryDirectory() as folder:
        columns = np.memmap(Path(folder, "columns"), np.int32, "w+", shape=n)
        values = np.memmap(Path(folder, "values"), np.int8, "w+", shape=n)
        columns.reshape(copies, -1)[:], values[:] = tokens.ravel(), 1
        # The constructor would widen the columns to the type of the pointers, in memory.
        X = scipy.sparse.csr_array((copies * len(y), 100_000))
        X.data, X.indices, X.indptr = values, columns, np.arange(0, n + 1, 1000)
        start = time.perf_counter()
        model = probclf.MultinomialNB().fit(X, np.tile(y, copies))
        fitted = time.perf_counter()
        answers = model.predict(X).reshape(copies, -1)
        done = time.perf_counter()
    expected = np.zeros((20, 100_000))
    np.add.at(expected, (y[:, None], tokens), copies)
    right = np.array_equal(model.feature_count_, expected) and (answers == answers[0]).all()
    return (
        f"{n:,} non-zeros, {'exact' if right else 'WRONG'}; fit {fitted - start:.1f} s,"
        f" predict {done - fitted:.1f} s; the peak includes the mapped pages"
    )


def genes(library: str) -> str:
    """Tell the genus of 1,000 16S genes from their 8-mers, having seen the other 9,049."""
    texts, labels = (np.array(it, object) for it in workloads.corpus("rdp16s.all"))
    test, train = np.split(np.random.default_rng(0).permutation(len(labels)), [1000])
    kmers = estimator(library, "CountVectorizer", analyzer="char", ngram_range=(8, 8))
    model = estimator(library, "MultinomialNB", alpha=0.001)
    start = time.perf_counter()
    model.fit(kmers.fit_transform(texts[train]), labels[train])
    accuracy = model.score(kmers.transform(texts[test]), labels[test])
    return f"{accuracy:.1%} right; {time.perf_counter() - start:.2f} s without the reading"


TRIALS: dict[str, list[tuple[Any, ...]]] = {
    "stream": [(stream, 1_000_000), (stream, 10_000_000)],
    "classes": [(classes,)],
    "genes": [(genes, "probclf"), (genes, "sklearn")],
    "nonzeros": [(nonzeros,)],
}


def measure(trial: Callable[..., str], *arguments: Any) -> str:
    """Run a trial on one thread, and describe it."""
    probclf.set_num_threads(1)
    start = time.perf_counter()
    outcome = trial(*arguments)
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * 1024 / 1e6
    name = " ".join([trial.__name__, *map(str, arguments)])
    return f"{name:<18}{time.perf_counter() - start:7.1f} s{peak:8.0f} MB   {outcome}"


def main() -> None:
    """Run the trials that the command line names."""
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("trials", nargs="+", choices=TRIALS)
    names = parser.parse_args().trials
    if "genes" in names and not workloads.DATA:
        parser.error("genes needs PROBCLF_DATA")
    for name in names:
        for trial in TRIALS[name]:
            with multiprocessing.get_context("spawn").Pool(1) as process:
                print(process.apply(measure, trial), flush=True)


if __name__ == "__main__":
    main()
