"""Classifiers as networks, and the tree as a plot."""

import numpy as np
import pandas as pd
import pytest
from models.tables import codes
from numpy.testing import assert_allclose

import probclf
from probclf import (
    AODE,
    BayesianNetwork,
    BernoulliNB,
    CategoricalNB,
    MixedNB,
    MultinomialNB,
    TreeAugmentedNB,
)
from probclf.plot import tree

y = np.random.default_rng(0).integers(3, size=90)
X = codes(np.random.default_rng(0), y, 5).astype(int)
WORDS = pd.DataFrame(np.array(["x", "y", "z"])[X], columns=list("abcde")).mask(
    np.random.default_rng(1).random(X.shape) < 0.25
)


@pytest.mark.parametrize(
    ("model", "rows"),
    [
        (TreeAugmentedNB(), WORDS),
        (TreeAugmentedNB(alpha=0, root=2, class_prior=[1, 2, 5]), X),
        (TreeAugmentedNB(), WORDS.assign(f=np.nan, g="same")),
        (CategoricalNB(min_categories=4, fit_prior=False), WORDS),
        (CategoricalNB(alpha=0), X),
        (BernoulliNB(), X % 2),
        (MixedNB(), WORDS),
        (MixedNB("bernoulli"), X % 2),
    ],
)
def test_the_network_gives_the_same_posteriors(model, rows):
    network = BayesianNetwork.from_classifier(model.fit(rows, y))
    records = pd.DataFrame(rows).dropna(axis=1, how="all").to_dict("records")[:20]
    got = [[*network.query("class", record).values()] for record in records]
    assert_allclose(got, model.predict_proba(rows)[:20], atol=1e-12)


@pytest.mark.parametrize("model", [TreeAugmentedNB(), MixedNB(numeric="mdl")])
def test_intervals_become_named_states(model, tmp_path):
    model.fit({"kg": [10.5] * 9 + [20.5] * 9}, ["cat"] * 9 + ["dog"] * 9)
    BayesianNetwork.from_classifier(model, "pet").save(tmp_path / "pets")
    network = probclf.load(tmp_path / "pets")
    assert network.states_ == {"pet": ("cat", "dog"), "kg": ("(-inf, 15.5]", "(15.5, inf]")}
    assert network.query("pet", {"kg": "(15.5, inf]"})["dog"] == pytest.approx(10 / 11)


@pytest.mark.parametrize("model", [AODE(), MultinomialNB(), MixedNB()])
def test_other_models_are_refused(model):
    with pytest.raises(TypeError, match="not a network of discrete tables"):
        BayesianNetwork.from_classifier(model.fit(X, y))


def test_the_class_needs_a_name_of_its_own():
    with pytest.raises(ValueError, match="a feature is named 'a'"):
        BayesianNetwork.from_classifier(CategoricalNB().fit(WORDS, y), "a")


def test_the_plot_joins_each_feature_to_its_parent():
    from matplotlib.figure import Figure

    model = TreeAugmentedNB().fit(WORDS, y)
    ax = tree(model, ax=Figure().subplots())
    names = {t.get_position()[1]: t.get_text() for t in ax.texts if t.get_text().isalpha()}
    drawn = {names[line.get_ydata()[-1]]: names[line.get_ydata()[0]] for line in ax.lines}
    assert drawn | {"a": None} == model.parents_
    with pytest.raises(TypeError, match="TreeAugmentedNB"):
        tree(AODE().fit(X, y))
