"""The chi-square test, against a plain loop over cells and against its own promise."""

import numpy as np
import pytest
import scipy.sparse
import scipy.stats
from models.events import mass, routines
from numpy.testing import assert_allclose, assert_array_equal

from probclf import (
    BernoulliNB,
    ComplementNB,
    GeometricNB,
    MultinomialNB,
    PoissonNB,
    goodness_of_fit,
)
from probclf.exceptions import NotFittedError

MODELS = [
    BernoulliNB(),
    MultinomialNB(),
    MultinomialNB(alpha=0),
    PoissonNB(alpha=0),
    GeometricNB(alpha=0.5),
    GeometricNB(alpha=0, shifted=True),
    GeometricNB(alpha=20, shifted=True),
]


def expected_rows(model, seen, rows):
    """Return how many of `rows` should have each count, from 0 up, of each feature."""
    k = np.arange(600)[:, None]
    if isinstance(model, BernoulliNB):
        p = (np.sum(seen > 0, axis=0) + 1) / (len(seen) + 2)
        return len(rows) * scipy.stats.bernoulli.pmf(k, p)
    if isinstance(model, MultinomialNB):
        total = seen.sum(axis=0) + model.alpha
        lengths, n = np.unique(rows.sum(axis=1), return_counts=True)
        return (
            scipy.stats.binom.pmf(k[..., None], lengths, total[:, None] / total.sum()) @ n
        )
    return len(rows) * np.exp(mass(model, seen, k))


def pooled(observed, expected, least):
    cells = [[0, 0]]
    for k in range(len(expected)):
        if cells[-1][1] >= least:
            cells.append([0, 0])
        cells[-1] = [cells[-1][0] + np.sum(observed == k), cells[-1][1] + expected[k]]
    if cells[-1][1] < least and len(cells) > 1:
        cells[-2:] = [np.sum(cells[-2:], axis=0)]
    return np.transpose(cells)


@pytest.mark.parametrize("held_out", [False, True])
@pytest.mark.parametrize("model", MODELS, ids=repr)
def test_it_is_scipys_test_on_the_pooled_cells(model, held_out):
    rng = np.random.default_rng(1)
    y = rng.choice(3, 400, p=[0.7, 0.27, 0.03])
    X = routines(rng, y, 4)
    X[:, 0] = rng.poisson(14, 400)
    seen, test = (slice(200), slice(200, None)) if held_out else (slice(None),) * 2
    fitted = type(model)(**model.get_params()).fit(X[seen], y[seen])
    result = goodness_of_fit(
        fitted if held_out else model,
        scipy.sparse.csr_array(X[test]),
        y[test],
        held_out=held_out,
        min_expected=4.321,
    )
    assert not hasattr(model, "classes_")
    for c in range(3):
        rows = X[test][y[test] == c]
        expected = expected_rows(model, X[seen][y[seen] == c], rows)
        for j, column in enumerate(np.sign(rows.T) if model is MODELS[0] else rows.T):
            cells = pooled(column, expected[:, j], 4.321)
            lost = 0 if held_out else 1
            assert result.dof[c, j] == max(cells.shape[1] - 1 - lost, 0)
            if result.tested[c, j]:
                theirs = scipy.stats.chisquare(*cells, ddof=lost)
                assert_allclose([result.statistic[c, j], result.pvalue[c, j]], theirs, 1e-7)
    assert_array_equal(np.isnan(result.pvalue), ~result.tested)
    assert result.tested.any() == (held_out or model is not MODELS[0])


def test_the_true_family_is_rejected_at_the_stated_rate_and_another_always():
    rng = np.random.default_rng(0)
    y, steady, bursty = (
        [0] * 400,
        rng.poisson(3, (400, 600)),
        rng.geometric(0.3, (400, 600)),
    )
    for X, right, wrong in [
        (steady, PoissonNB(), GeometricNB()),
        (bursty - 1, GeometricNB(), PoissonNB()),
        (bursty + 2, GeometricNB(alpha=0, shifted=True), GeometricNB()),
    ]:
        assert 0.025 < np.mean(goodness_of_fit(right, X, y).pvalue < 0.05) < 0.075
        assert goodness_of_fit(wrong, X, y).pvalue.max() < 0.01


def test_large_counts_are_pooled_into_wide_cells():
    X = np.random.default_rng(0).geometric(1e-9, (100, 1))
    result = goodness_of_fit(GeometricNB(), X, [0] * 100)
    assert result.dof == 17
    assert result.pvalue > 0.05


def test_a_class_without_rows_is_not_tested():
    model = PoissonNB().fit([[1], [2]], ["a", "b"])
    result = goodness_of_fit(model, [[1], [3], [4]] * 30, ["b"] * 90, held_out=True)
    assert result.tested.tolist() == [[False], [True]]


def test_bad_input_is_refused():
    X, y = [[1, 0], [2, 1]], [0, 1]
    with pytest.raises(TypeError, match="model must be"):
        goodness_of_fit(ComplementNB(), X, y)
    with pytest.raises(ValueError, match=r"0\.5 at row 1, column 1"):
        goodness_of_fit(PoissonNB(), [[0, 0], [2, 0.5]], y)
    with pytest.raises(ValueError, match="min_expected"):
        goodness_of_fit(PoissonNB(), X, y, min_expected=0)
    with pytest.raises(NotFittedError):
        goodness_of_fit(PoissonNB(), X, y, held_out=True)
    with pytest.raises(ValueError, match=r"y holds \[7\]"):
        goodness_of_fit(PoissonNB().fit(X, y), X, [0, 7], held_out=True)
