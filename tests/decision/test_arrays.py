"""The functions on plain arrays, against scikit-learn, SciPy and brute force."""

import numpy as np
import pandas as pd
import pytest
import scipy.stats
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal
from sklearn import metrics
from sklearn.calibration import calibration_curve

from probclf import decision
from probclf.decision import Loss

seeds = st.integers(0, 2**32)


def detector(seed, n=60):
    """Labels, tied scores and whole weights."""
    rng = np.random.default_rng(seed)
    y = rng.permutation(n) % 3 == 0
    return y, rng.normal(y, 1).round(1), rng.integers(1, 4, n)


def posteriors(seed, n=200, k=4):
    """Labels that are drawn from their probabilities."""
    rng = np.random.default_rng(seed)
    p = rng.dirichlet([0.4] * k, n)
    return (rng.random((n, 1)) > p.cumsum(axis=1)).sum(axis=1), p


def test_columns_are_named_by_argument_frame_or_loss():
    p, loss = [[0.2, 0.8]], Loss([[0, 1], [20, 0]], classes=["ham", "spam"])
    assert decision.decide(p, loss).tolist() == ["ham"]
    assert decision.decide([[0.99, 0.01]], loss, ["spam", "ham"]).tolist() == ["spam"]
    assert decision.decide(pd.DataFrame(p, columns=["z", "a"])).tolist() == ["a"]
    with pytest.raises(ValueError, match="could be in either order"):
        decision.decide(p, Loss(np.eye(2), classes=["spam", "ham"]))


@given(seeds)
def test_shifted_priors_are_bayes_rule_again(seed):
    rng = np.random.default_rng(seed)
    likelihoods, (old, new) = rng.random((5, 3)), rng.random((2, 3))
    before, after = (
        likelihoods * prior / (likelihoods @ prior)[:, None] for prior in (old, new)
    )
    assert_allclose(decision.shift_priors(before, old, 7 * new), after)
    by_label = dict(zip("cba", new[::-1], strict=True))
    assert_allclose(decision.shift_priors(before, old, by_label, list("abc")), after)


def test_true_probabilities_cost_what_they_expect():
    y, p = posteriors(0, 40_000)
    for loss in (None, Loss.reject(0.2), np.random.default_rng(0).normal(size=(3, 4))):
        expected = decision.expected_risk(p, loss)
        realized = decision.realized_risk(
            y, decision.decide(p, loss), loss, confidence=0.999
        )
        assert realized.low < expected.value < realized.high
        assert float(expected) == pytest.approx(
            decision.conditional_risk(p, loss).min(1).mean()
        )
    assert decision.calibration_error(y, p) < 0.01


def test_the_interval_covers_a_rare_and_dear_error():
    rng, loss = np.random.default_rng(0), [[0, 1], [20, 0]]
    truth = 20 * 0.005 + 0.05
    hits = 0
    for cells in rng.choice(4, (300, 200), p=[0.5, 0.05, 0.005, 0.445]):
        risk = decision.realized_risk(cells % 2, cells // 2, loss)
        hits += risk.low <= truth <= risk.high
    assert hits >= 0.95 * 300


def test_the_interval_of_an_error_rate_is_near_wilsons():
    risk = decision.realized_risk([0] * 1000, [0] * 900 + [1] * 100)
    wilson = scipy.stats.binomtest(100, 1000).proportion_ci(method="wilson")
    assert_allclose([risk.low, risk.high], wilson, atol=2e-4)
    assert risk.standard_error == pytest.approx(np.sqrt(0.1 * 0.9 / 1000))


@given(seeds)
def test_weights_are_copies(seed):
    y, p = posteriors(seed, k=2)
    w = np.random.default_rng(seed).integers(0, 3, len(y))
    for function, arguments in [
        (decision.expected_risk, [p]),
        (decision.realized_risk, [y, p.argmax(axis=1)]),
        (decision.detection_rates, [y, p.argmax(axis=1)]),
        (decision.reliability, [y, p]),
        (decision.reject_curve, [y, p]),
        (lambda *a, **k: decision.roc_curve(*a, **k).thresholds, [y, p]),
    ]:
        copies = function(*(a.repeat(w, axis=0) for a in arguments))
        assert_allclose(function(*arguments, sample_weight=w), copies)


@given(seeds)
def test_the_roc_curve_is_scikit_learns(seed):
    y, scores, w = detector(seed)
    theirs = metrics.roc_curve(y, scores, sample_weight=w, drop_intermediate=False)
    names = np.where(y, "alarm", "quiet")
    for roc in (
        decision.roc_curve(y, scores, sample_weight=w),
        decision.roc_curve(names, np.c_[scores, -scores], "alarm", sample_weight=w),
    ):
        assert_allclose([roc.false_alarm, roc.hit, roc.thresholds], theirs)
        assert roc.area == pytest.approx(metrics.roc_auc_score(y, scores, sample_weight=w))


@given(seeds, st.booleans())
def test_no_threshold_beats_the_least_cost_point(seed, flip):
    y, scores, _ = detector(seed)
    labels, loss = y != flip, [[0.5, 3], [7, -1]]
    point = decision.roc_curve(labels, scores, positive=not flip).least_cost(loss)
    costs = {
        t: decision.realized_risk(labels, (scores >= t) != flip, loss).value
        for t in [*set(scores), np.inf]
    }
    assert point.risk == pytest.approx(costs[point.threshold])
    assert point.risk == pytest.approx(min(costs.values()))
    rates = decision.detection_rates(y, scores >= point.threshold)
    assert (rates.false_alarm, rates.hit) == pytest.approx((point.false_alarm, point.hit))


def test_other_priors_move_the_least_cost_point():
    roc = decision.roc_curve([0, 1, 0, 1], [0.1, 0.3, 0.4, 0.8])
    assert roc.least_cost(priors=[0.9, 0.1]) == pytest.approx((0.8, 0, 0.5, 0.05))
    assert roc.least_cost(priors={1: 9, 0: 1}) == pytest.approx((0.3, 0.5, 1, 0.05))


@given(seeds)
def test_both_thresholds_are_the_bayes_rule(seed):
    rng = np.random.default_rng(seed)
    loss, priors = rng.random((2, 2)) + 1 - np.eye(2), rng.random(2)
    likelihoods = rng.random((50, 2))
    p = likelihoods * priors / (likelihoods @ priors)[:, None]
    second = decision.decide(p, loss) == 1
    theta = decision.likelihood_ratio_threshold(loss, priors)
    assert_array_equal(likelihoods[:, 0] / likelihoods[:, 1] > theta, ~second)
    assert_array_equal(p[:, 1] > decision.probability_threshold(loss), second)
    named = Loss(loss[::-1], actions=["bin", "keep"])
    assert decision.likelihood_ratio_threshold(named, priors) == theta


def test_rates_and_d_prime():
    y, scores, w = detector(0)
    table = metrics.confusion_matrix(y, scores > 0, sample_weight=w, normalize="true")
    rates = decision.detection_rates(y, scores > 0, sample_weight=w)
    assert_allclose(rates, [table[1, 1], table[1, 0], table[0, 1], table[0, 0]])
    assert decision.detection_rates(y, scores > 0, False, sample_weight=w) == rates[::-1]
    cuts = np.array([-1, 0, 4])
    hit, false_alarm = scipy.stats.norm(3, 2).sf(cuts), scipy.stats.norm(0, 2).sf(cuts)
    assert_allclose(decision.d_prime(hit, false_alarm), 1.5)
    assert decision.d_prime([1, 1, 0], [0.5, 1, 0]).tolist() == [np.inf, 0, 0]


@given(seeds, st.integers(1, 20))
def test_reliability_is_scikit_learns_curve(seed, bins):
    y, p = posteriors(seed)
    right, top = p.argmax(axis=1) == y, p.max(axis=1)
    frequency, probability = calibration_curve(right, top, n_bins=bins)
    for ours in (
        decision.reliability(y, p, range(4), bins=bins),
        decision.reliability(right, top, bins=bins),
    ):
        assert_allclose([ours.frequency, ours.probability], [frequency, probability])
        assert ours.error == pytest.approx(ours.count @ abs(frequency - probability) / 200)


def test_the_reject_curve_passes_through_every_reject_rule():
    y, p = posteriors(0)
    for cost in (0.01, 0.2, 0.9):
        curve, loss = decision.reject_curve(y, p, cost=cost), Loss.reject(cost)
        taken, i = decision.decide(p, loss), curve.thresholds.searchsorted(1 - cost)
        assert curve.risk[i] == pytest.approx(decision.realized_risk(y, taken, loss).value)
        assert curve.rejected[i] == np.mean(taken == "reject")


P = [[0.2, 0.8], [0.6, 0.4]]


@pytest.mark.parametrize(
    ("name", "arguments", "message"),
    [
        ("decide", [[0.2, 0.8]], "must be rows x classes"),
        ("decide", [np.log(P)], "pass their exponentials"),
        ("decide", [[[0.2, 0.8], [0.2, 0.2]]], "row 1 sums to 0.4"),
        ("decide", [[[0.2, 0.8], [np.nan, 1]]], "NaN at row 1"),
        ("decide", [np.empty((0, 2))], "is empty"),
        ("decide", [P, None, "abc"], "classes must be a sequence"),
        ("decide", [P, None, list("abc")], "3 classes, and probabilities has 2"),
        ("shift_priors", [P, [0, 1], [1, 1]], "old is 0 for the class 0"),
        ("shift_priors", [[[1, 0]], [1, 1], [0, 1]], "possible in row 0"),
        ("shift_priors", [P, [1, 1], [-1, 2]], "new must be finite and not negative"),
        ("realized_risk", [["a", "b"], ["a"]], "actions has 1 entries for 2 rows"),
        ("realized_risk", [["a", "b"], [0, 1]], "mixes strings and numbers"),
        ("realized_risk", [["a", "b"], ["a", "c"], np.eye(2)], "'c' at row 1"),
        ("realized_risk", [[1, 2], [1, 2], np.eye(3)], "pass classes"),
        ("realized_risk", [[0, np.nan], [0, 1]], "holds nan"),
        ("probability_threshold", [Loss.reject(0.1)], "loss has 3 actions"),
        ("probability_threshold", [np.eye(2)], "the cheaper in one class"),
        ("likelihood_ratio_threshold", [[[0, 0], [1, 1]], [1, 1]], "the cheaper in one"),
        ("roc_curve", [[0, 1, 2], [1, 2, 3]], "one against the rest"),
        ("roc_curve", [[1, 1], [1, 2]], "rows of two classes"),
        ("roc_curve", [[0, 1], [1, 2, 3]], "scores has shape"),
        ("roc_curve", [[0, 1], [1, np.nan]], "NaN at row 1"),
        ("roc_curve", [[0, 1], [1, 2], "spam"], "positive='spam'"),
        ("detection_rates", [[0, 1], [0, "reject"]], "'reject' at row 1"),
        ("d_prime", [84, 16], "from 0 to 1"),
        ("calibration_error", [["a", "a"], P], "pass classes"),
        ("calibration_error", [["a", "c"], P, ["a", "b"]], "'c' at row 1"),
    ],
)
def test_bad_input(name, arguments, message):
    with pytest.raises(ValueError, match=message):
        getattr(decision, name)(*arguments)
