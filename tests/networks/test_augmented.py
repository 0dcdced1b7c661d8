"""TAN and AODE, against counting and summing by brute force."""

import itertools

import numpy as np
import pandas as pd
import polars as pl
import pytest
import scipy.sparse
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal
from real_data import data_path
from scipy.special import logsumexp
from sklearn.metrics import mutual_info_score

from probclf import AODE, CategoricalNB, MixedNB, TreeAugmentedNB, leave_one_out

both = pytest.mark.parametrize("kind", [TreeAugmentedNB, AODE])
seeds = given(st.integers(0, 2**32))
few = settings(max_examples=10)
SIZES = (2, 4, 3, 2, 3)


def chained(seed, n=200, gaps=0.0):
    """Made-up codes, in which each column often follows an earlier one."""
    rng = np.random.default_rng(seed)
    y, X = rng.integers(3, size=n), rng.integers(SIZES, size=(n, 5))
    for j in range(1, 5):
        follows = rng.random(n) < 0.5
        X[follows, j] = (X[:, rng.integers(j)] + y)[follows] % SIZES[j]
    return np.where(rng.random(X.shape) < gaps, np.nan, X), y


def share(rows, j, v, added):
    seen = rows[~np.isnan(rows[:, j]), j]
    return ((seen == v).sum() + added) / (len(seen) + added * SIZES[j])


@few
@seeds
def test_the_tree_is_the_best_of_all_trees(seed):
    X, y = chained(seed, gaps=0.1)
    model, expected = TreeAugmentedNB().fit(X, y), np.zeros((5, 5))
    for i, j, c in itertools.product(range(5), range(5), range(3)):
        rows = X[(y == c) & ~np.isnan(X[:, i] + X[:, j])]
        expected[i, j] += (i != j) * mutual_info_score(*rows.T[[i, j]]) * len(rows) / len(y)
    assert_allclose(model.mutual_information_, expected, atol=1e-13)

    def reaches_the_root(parents, j):
        for _ in parents:
            j = parents[j]
        return j == 0

    trees = [(0, *rest) for rest in itertools.product(range(5), repeat=4)]
    trees = [t for t in trees if all(reaches_the_root(t, j) for j in range(5))]
    ours = sum(expected[j, p] for j, p in model.parents_.items() if p is not None)
    assert ours == pytest.approx(max(expected[range(5), t].sum() for t in trees))


@few
@seeds
@pytest.mark.parametrize("alpha", [0, 0.5])
def test_tan_sums_missing_cells_out_exactly(alpha, seed):
    model = TreeAugmentedNB(alpha=alpha, root=seed % 5).fit(*chained(seed, gaps=0.1))
    assert model.parents_[seed % 5] is None
    grid = np.indices(SIZES).reshape(5, -1).T
    joint = model.predict_joint_log_proba(grid)
    queries = np.where([*np.ndindex(*[2] * 5)], np.nan, grid[seed % len(grid)])
    expected = [logsumexp(joint[((grid == q) | np.isnan(q)).all(1)], 0) for q in queries]
    assert_allclose(model.predict_joint_log_proba(queries), expected, atol=1e-10)
    unseen = np.nan_to_num(queries, nan=7)
    assert_array_equal(model.predict_proba(unseen), model.predict_proba(queries))


@few
@seeds
def test_aode_leaves_missing_cells_out(seed):
    X, y = chained(seed, gaps=0.3)
    queries = np.vstack([X[:5], np.full(5, np.nan)])
    for query, got in zip(queries, AODE().fit(X, y).predict_proba(queries), strict=True):
        seen, expected = np.flatnonzero(~np.isnan(query)), np.bincount(y).astype(float)
        for c in range(3 * bool(len(seen))):
            rows, total = X[y == c], 0
            for i in seen:
                given = [rows if j == i else rows[rows[:, i] == query[i]] for j in range(5)]
                total += np.prod([share(given[j], j, query[j], 1 / SIZES[j]) for j in seen])
            expected[c] *= total
        assert_allclose(got, expected / expected.sum())


@both
def test_alpha_zero_is_the_limit_even_for_impossible_rows(kind):
    X, y = chained(0, n=30)
    grid = np.indices(SIZES).reshape(5, -1).T
    model = kind(alpha=0).fit(X, y)
    assert np.isneginf(model.score_samples(grid)).any()
    p = model.predict_proba(grid)
    assert_allclose(p, kind(alpha=1e-12).fit(X, y).predict_proba(grid), atol=1e-7)
    assert p[p < 1e-9].max() == 0


@both
@pytest.mark.parametrize(
    "values", [(0, 1), (-1, 1), (0.25, 1e9), ("a", "b"), (False, True)]
)
def test_xor_is_solved_however_it_is_written(kind, values):
    X = list(itertools.product(values, repeat=2)) * 5
    assert kind().fit(X, [0, 1, 1, 0] * 5).score(X, [0, 1, 1, 0] * 5) == 1


@both
def test_one_column_is_naive_bayes_and_idle_columns_are_ignored(kind):
    X, y = chained(1)
    naive = CategoricalNB(alpha=0.25 if kind is AODE else 1).fit(X[:, [1]], y)
    assert_allclose(
        kind().fit(X[:, [1]], y).predict_proba([[2]]), naive.predict_proba([[2]])
    )
    idle = np.tile([3, np.nan, 1e9], (len(y), 1))
    padded = np.hstack([idle, X, idle])
    expected = kind().fit(X, y).predict_proba(X)
    assert_allclose(kind().fit(padded, y).predict_proba(padded), expected)
    assert_allclose(kind().fit(idle, y).predict_proba(idle[:1])[0], np.bincount(y) / len(y))


def test_many_columns_and_rows_are_counted_as_numpy_does():
    rng = np.random.default_rng(0)
    X, y, w = rng.integers(3, size=(5000, 40)), rng.integers(2, size=5000), rng.random(5000)
    counts = AODE().fit(X, y, w)._fitted.statistics
    for i, j in itertools.permutations(range(0, 40, 3), 2):
        expected = np.bincount(9 * y + 3 * X[:, i] + X[:, j], w)
        assert_allclose(counts.between(i, j).ravel(), expected)


def people(n=400):
    rng = np.random.default_rng(0)
    y = rng.integers(2, size=n)
    town = np.array(["Ayr", "Ely", "Rye", None])[(rng.integers(3, size=n) + y) % 4]
    kg = np.where(rng.random(n) < 0.1, np.nan, rng.normal(60 + 20 * y, 8))
    return pd.DataFrame({"town": town, "kg": kg, "age": rng.integers(20, 40, n) + 9 * y}), y


@both
def test_frames_are_cut_as_naive_bayes_cuts_them(kind):
    X, y = people()
    model, naive = kind().fit(X, y), MixedNB(numeric="mdl").fit(X, y)
    assert model.categories_["town"].tolist() == ["Ayr", "Ely", "Rye"]
    for name in ("kg", "age"):
        ends = [float(key.split(", ")[1][:-1]) for key in naive.tables_[name]]
        assert_allclose(model.cuts_[name], ends[:-1])
    other = pl.from_pandas(X)
    assert_array_equal(kind().fit(other, y).predict_proba(other), model.predict_proba(X))
    assert len(kind(numeric="quantiles").fit(X, y).cuts_["kg"]) == 9
    assert not kind(numeric="categorical").fit(X, y).cuts_
    seen = kind(numeric="categorical").fit([[0], [1]], [0, 1])
    assert_allclose(seen.predict_proba([[-1]]), 0.5)
    drawn, _ = model.sample(50, random_state=0)
    assert set(drawn[:, 0]) == {"Ayr", "Ely", "Rye"}


@both
def test_numbers_stream_exactly_with_given_cuts_and_warn_without(kind):
    X, y = people()
    whole = kind().fit(X, y)
    parts = np.array_split(X.fillna({"town": "Z"}).town.argsort().to_numpy()[::-1], 5)
    streamed, shards = kind(cuts=whole.cuts_), []
    for rows in parts:
        streamed.partial_fit(X.iloc[rows], y[rows])
        shards.append(kind(cuts=whole.cuts_).fit(X.iloc[rows], y[rows]))
    for model in (streamed, shards[0].merge(*shards[1:])):
        assert_allclose(model.predict_proba(X), whole.predict_proba(X))
    first = kind().fit(X[:200], y[:200])
    with pytest.raises(ValueError, match=r"'kg'.*different points"):
        first.merge(whole)
    with pytest.warns(UserWarning, match=r"\['kg', 'age'\] keep the cuts"):
        first.partial_fit(X[200:], y[200:])
    with pytest.raises(ValueError, match="only codes from 0 to 9"):
        kind().fit([[0], [1]], [0, 1]).partial_fit([[2.5]], [1])


def test_leaving_rows_out_chooses_the_cuts_anew():
    X, y = people(60)
    groups = np.arange(60) % 20
    got, out = leave_one_out(AODE(), X, y, groups), groups == 7
    assert_allclose(got[out], AODE().fit(X[~out], y[~out]).predict_log_proba(X[out]))


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"alpha": -1}, "alpha"),
        ({"numeric": "gaussian"}, "numeric must be"),
        ({"root": "height"}, "root names the column 'height'"),
        ({"cuts": [1, 2]}, "cuts must map"),
        ({"cuts": {"cm": [1]}}, "cuts names the column 'cm'"),
        ({"cuts": {"kg": [2, 1]}}, "rising"),
        ({"cuts": {"town": [1]}}, "'town'.*text"),
    ],
)
def test_bad_arguments_are_refused(arguments, message):
    with pytest.raises((TypeError, ValueError), match=message):
        TreeAugmentedNB(**arguments).fit(*people())


@both
def test_a_table_beyond_memory_is_refused(kind):
    X = np.tile(np.arange(50_000)[:, None], 20)
    with pytest.raises(ValueError, match=r"20 columns.* GB.*has 50,000"):
        kind(numeric="categorical").fit(X, X[:, 0] % 2)
    with pytest.raises(ValueError, match=r"1,000,000 columns.* GB"):
        kind().fit(scipy.sparse.eye(2, 10**6), [0, 1])


@pytest.mark.parametrize(("kind", "accuracy"), [(TreeAugmentedNB, 0.875), (AODE, 0.895)])
def test_satimage(kind, accuracy):
    X = pd.read_csv(data_path("tables/satimage.csv"))
    y = X.pop("class")
    score = kind().fit(X[:4435], y[:4435]).score(X[4435:], y[4435:])
    assert score == pytest.approx(accuracy, abs=0.002)
