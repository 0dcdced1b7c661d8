"""The Viterbi search, against the definition of a segment's probability and brute force."""

import functools
import itertools
import math

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from models.events import mass

from probclf import (
    BernoulliNB,
    GeometricNB,
    MultinomialNB,
    PoissonNB,
    TransactionRecognizer,
)
from probclf.sequences import _search

ESTIMATORS = [
    BernoulliNB(alpha=0.3),
    MultinomialNB(alpha=0.3),
    PoissonNB(alpha=0.3),
    GeometricNB(alpha=0.3),
    GeometricNB(alpha=0.3, shifted=True),
]
each_model = pytest.mark.parametrize("estimator", ESTIMATORS, ids=repr)
runs = st.text("abc", min_size=1, max_size=7)
training = st.lists(st.lists(runs, min_size=1, max_size=3), min_size=1, max_size=3)


@functools.cache
def n_runs_that_use(m, n):
    return sum((-1) ** i * math.comb(m, i) * (m - i) ** n for i in range(m + 1))


def log_probability(estimator, seen, x):
    """Return log P(one ordering of the counts x | class), from the class's counts."""
    alpha, n = estimator.alpha, len(seen)

    def log_length(surplus, of_seen):
        stop = (n + alpha) / (of_seen + n + 2 * alpha)
        return math.log(stop) + surplus * math.log1p(-stop)

    if isinstance(estimator, MultinomialNB):
        p = (seen.sum(axis=0) + alpha) / (seen.sum() + 3 * alpha)
        return x @ np.log(p) + log_length(sum(x) - 1, seen.sum() - n)
    if isinstance(estimator, BernoulliNB):
        p, m = ((seen > 0).sum(axis=0) + alpha) / (n + 2 * alpha), np.count_nonzero(x)
        of_set = np.where(x, p, 1 - p).prod() / (1 - np.prod(1 - p))
        length = log_length(sum(x) - m, seen.sum() - np.count_nonzero(seen))
        return math.log(of_set) + length - math.log(n_runs_that_use(int(m), sum(x)))
    of_counts, of_nothing = mass(estimator, seen, np.array([x, [0] * 3])).sum(axis=1)
    orderings = math.factorial(sum(x)) // math.prod(map(math.factorial, x))
    return of_counts - math.log1p(-math.exp(of_nothing)) - math.log(orderings)


def count(run):
    return tuple(run.count(symbol) for symbol in "abc")


def fitted(estimator, classes, **options):
    """Return a recognizer, and the function from a run to its joint score in each class."""
    labels = [c for c, runs in enumerate(classes) for _ in runs]
    recognizer = TransactionRecognizer(estimator, symbols="abc", **options)
    recognizer.fit(list(itertools.chain(*classes)), labels)
    seen = [np.array([*map(count, runs)]) for runs in classes]

    @functools.cache
    def joint(x):
        return [
            log_probability(estimator, s, x) + np.log(len(s) / len(labels)) for s in seen
        ]

    return recognizer, lambda run: joint(count(run))


def total(recognizer, stream, score):
    segments = recognizer.segment(stream)
    assert [s.start for s in segments] + [len(stream)] == [0] + [s.stop for s in segments]
    return sum(score(stream[s.start : s.stop])[s.label] for s in segments)


@each_model
@settings(max_examples=20)
@given(training, st.text("abc", min_size=1, max_size=8), st.none() | st.integers(1, 4))
def test_it_equals_exhaustive_search(estimator, classes, stream, max_length):
    recognizer, score = fitted(estimator, classes, max_length=max_length)
    n, best = len(stream), -np.inf
    for k in range(n):
        for cuts in itertools.combinations(range(1, n), k):
            parts = [stream[a:b] for a, b in itertools.pairwise([0, *cuts, n])]
            if max(map(len, parts)) <= (max_length or n):
                best = max(best, sum(max(score(part)) for part in parts))
    assert total(recognizer, stream, score) == pytest.approx(best)
    assert max(s.stop - s.start for s in recognizer.segment(stream)) <= (max_length or n)


@each_model
@pytest.mark.parametrize("seed", range(3))
def test_pruning_and_pieces_lose_nothing_in_a_longer_stream(estimator, seed, monkeypatch):
    monkeypatch.setattr(_search, "_PIECE", 20)
    rng = np.random.default_rng(seed)

    def run(base):
        return "".join(rng.permutation([*base, *rng.choice(list(base), rng.integers(3))]))

    bases = ["aaaaabbb", "bbcc", "ccca"]
    recognizer, score = fitted(estimator, [[run(b) for _ in range(9)] for b in bases])
    stream = "".join(run(base) for base in rng.choice(bases, 5))
    best = [0]
    for u in range(1, len(stream) + 1):
        best.append(max(best[t] + max(score(stream[t:u])) for t in range(u)))
    assert total(recognizer, stream, score) == pytest.approx(best[-1])
    symbols = np.array(["abc".index(s) for s in stream], np.int32)
    assert recognizer._fitted.search.run(symbols, 99)[2] == pytest.approx(best[-1])


@each_model
def test_the_ordered_runs_of_a_class_sum_to_one(estimator):
    # This holds the definition above, and through it the search, to being a probability.
    seen = np.array([[1, 0, 0]] * 30 + [[1, 1, 0], [2, 0, 1]])
    total = 0
    for x in itertools.product(range(9), repeat=3):
        if 0 < sum(x) < 9:
            orderings = math.factorial(sum(x)) / math.prod(map(math.factorial, x))
            total += orderings * math.exp(log_probability(estimator, seen, x))
    assert total == pytest.approx(
        1, abs=5e-3 if isinstance(estimator, GeometricNB) else 1e-4
    )


@each_model
@pytest.mark.parametrize("alpha", [0, 0.1])
def test_plain_transactions_are_found(estimator, alpha):
    kinds = {"view": "orr", "mail": "aass", "quit": "xy"}
    estimator = type(estimator)(**estimator.get_params() | {"alpha": alpha})
    recognizer = TransactionRecognizer(estimator).fit([*kinds.values()] * 9, [*kinds] * 9)
    truth = ["mail", "view", "quit", "view", "mail"] * 200
    stream = "".join(kinds[label] for label in truth)
    segments = recognizer.segment(stream)
    found = [s.label for s in segments for _ in range(s.start, s.stop)]
    assert found == [label for label in truth for _ in kinds[label]]
    if getattr(estimator, "shifted", False):  # it alone knows that a run must be complete
        assert [s.label for s in segments] == truth
    assert recognizer.segment("oaxrsy")[-1].stop == 6  # impossible without smoothing


def test_a_multinomial_segment_has_no_longest_length():
    recognizer = TransactionRecognizer().fit(["aaaaaaaa", "bbb"], [0, 1])
    assert recognizer.segment("a" * 5000) == [(0, 5000, 0)]
