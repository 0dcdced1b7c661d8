"""What each plot draws, read back from its axes."""

import sys

import numpy as np
import pandas as pd
import pytest
from matplotlib.figure import Figure
from numpy.testing import assert_allclose
from scipy import stats
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import confusion_matrix

import probclf
from probclf import GaussianClassifier, Loss, decision, plot

RNG = np.random.default_rng(0)
Y = np.array(["$\\bad$", "_b"])[np.arange(80) % 2]
X = RNG.normal(np.arange(80)[:, None] % 2 * 2, 1, (80, 2))
FRAME = pd.DataFrame(X, columns=["width", "$\\height$"])
P = probclf.GaussianNB().fit(X, Y).predict_proba(X)


@pytest.fixture
def ax():
    return Figure(dpi=20).subplots()


def legend(ax):
    return [entry.get_text() for entry in ax.get_legend().get_texts()]


@pytest.mark.parametrize(
    ("name", "arguments"),
    [
        ("decision_regions", [probclf.GaussianNB().fit(FRAME, Y), FRAME, Y]),
        ("densities", [GaussianClassifier().fit(FRAME, Y), "$\\height$"]),
        ("mean_posterior", [probclf.GaussianNB(), FRAME, Y]),
        ("roc", [Y, P, Y[0]]),
        ("reliability", [Y, P]),
        ("reject_curve", [Y, P]),
        ("confusion", [Y, Y[::-1]]),
        ("explanation", [probclf.BernoulliNB().fit(FRAME, Y).explain(FRAME[:1])]),
    ],
)
def test_it_draws_on_the_given_axes_with_labels_as_plain_text(name, arguments, ax):
    assert getattr(plot, name)(*arguments, ax=ax) is ax
    assert ax.get_xlabel()
    assert ax.get_ylabel() or ax.get_title()
    ax.figure.draw_without_rendering()  # which would fail on those names as mathematics


def test_without_matplotlib_the_error_names_the_extra(monkeypatch):
    monkeypatch.setitem(sys.modules, "matplotlib", None)
    with pytest.raises(ImportError, match=r"probclf\[plot\]"):
        plot.roc(Y, P)


def test_regions_follow_the_loss_and_contours_the_covariance(ax):
    model = GaussianClassifier.from_parameters([[0, 0], [2, 0]], 0.25)
    plot.decision_regions(model, loss=[[0, 1], [np.exp(4), 0]], ax=ax)
    lines = [c for c in ax.collections if getattr(c, "filled", True) is False]
    assert_allclose(lines[0].allsegs[0][0][:, 0], 1.5, atol=0.01)
    for distance, (ring,) in zip([1, 2], lines[-1].allsegs, strict=True):
        assert_allclose(np.hypot(*(ring - [2, 0]).T), distance / 2, atol=1e-3)


def test_regions_of_another_librarys_model_inside_a_rule(ax):
    model = probclf.MinimumRiskClassifier(LogisticRegression(), Loss.reject(0.2))
    plot.decision_regions(model.fit(FRAME, Y), FRAME, ax=ax)
    assert legend(ax)[1:] == ["decide  _b", "decide reject"]
    with pytest.raises(ValueError, match="pass X"):
        plot.decision_regions(model, ax=ax)
    with pytest.raises(ValueError, match="has 4 features"):
        plot.decision_regions(probclf.GaussianNB().fit(np.c_[X, X], Y), ax=ax)


@pytest.mark.parametrize("covariance", ["diagonal", "full"])
def test_densities_are_the_marginals(covariance, ax):
    plot.densities(GaussianClassifier(covariance, priors=[0.2, 0.8]).fit(X, Y), 1, ax=ax)
    x, height = ax.lines[1].get_data()
    assert_allclose(
        height, 0.8 * stats.norm(X[1::2, 1].mean(), X[1::2, 1].std()).pdf(x), 1e-6
    )
    posterior = ax.figure.axes[1].lines[1].get_ydata()
    assert_allclose(posterior, height / (height + ax.lines[0].get_ydata()))


def test_thresholds_are_where_the_action_changes(ax):
    plot.densities(GaussianClassifier.from_parameters([0, 0], [1, 4]), ax=ax)
    crossing = np.sqrt(8 * np.log(2) / 3)
    assert_allclose(
        [line.get_xdata()[0] for line in ax.lines[3:]], [-crossing, crossing], 1e-3
    )


def test_counts_are_drawn_at_whole_numbers(ax):
    counts = [[1, 0], [1, 0], [5, 0], [7, 0]]
    plot.densities(
        probclf.PoissonNB(alpha=0).fit(np.array(counts)[:, :1], [0, 0, 1, 1]), ax=ax
    )
    x, height = ax.lines[1].get_data()
    assert_allclose(height, stats.poisson(6).pmf(x) / 2)
    with pytest.raises(ValueError, match="cannot marginalise"):
        plot.densities(probclf.PoissonNB().fit(counts, [0, 0, 1, 1]), ax=ax)


def test_the_posterior_of_a_mean_narrows_as_the_root_of_its_rows(ax):
    plot.mean_posterior(
        GaussianClassifier(), X, Y, "_b", 1, covariance=4, steps=[1, 16], ax=ax
    )
    for n, line in zip([1, 16], ax.lines, strict=True):
        x, height = line.get_data()
        assert_allclose(height, stats.norm(X[1::2, 1][:n].mean(), 2 / n**0.5).pdf(x))


def test_the_marked_points_are_the_least_cost_and_the_rule(ax):
    loss = [[0, 1], [9, 0]]
    point = decision.roc_curve(Y, P).least_cost(loss)
    marked = plot.roc(Y, P, loss=loss, ax=ax).lines[1].get_xydata()
    assert_allclose(marked, [[point.false_alarm, point.hit]])
    ax.clear()
    taken = decision.decide(P, Loss.reject(0.2), np.unique(Y))
    cost = decision.realized_risk(Y, taken, Loss.reject(0.2)).value
    marked = plot.reject_curve(Y, P, cost=0.2, ax=ax).lines[0].get_xydata()
    assert_allclose(marked, [[np.mean(taken == "reject"), cost]])


def test_curves_on_one_axes_differ_in_more_than_colour(ax):
    for label in ("a", "b"):
        plot.reliability(Y, P, label=label, ax=ax)
    curves = [line for line in ax.lines if "calibration" in line.get_label()]
    assert len({c.get_color() for c in curves}) == len({c.get_ls() for c in curves}) == 2


def test_confusion_has_a_row_for_each_true_class(ax):
    y, said, weights = RNG.integers(3, size=(3, 200))
    image = plot.confusion(y, said, sample_weight=weights, ax=ax).images[0].get_array()
    assert_allclose(
        image, confusion_matrix(y, said, sample_weight=weights, normalize="true")
    )
    many = np.arange(1500)
    assert_allclose(plot.confusion(many, many, ax=ax).images[1].get_array(), np.eye(500))


def test_the_bars_of_an_explanation_sum_to_its_score(ax):
    counts = RNG.poisson(2, (20, 30))
    why = probclf.MultinomialNB().fit(counts, np.arange(20) % 3).explain(counts[0])
    bars = plot.explanation(why, 5, ax=ax).patches
    assert len(bars) == 7
    assert sum(bar.get_width() for bar in bars) == pytest.approx(why.score)
    certain = probclf.MultinomialNB(alpha=0).fit([[1, 1], [0, 1]], [0, 1]).explain([1, 1])
    assert np.isfinite(plot.explanation(certain, ax=ax).get_xlim()).all()
