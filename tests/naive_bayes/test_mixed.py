"""MixedNB is the product of its columns' distributions."""

import io
import tracemalloc

import numpy as np
import pandas as pd
import pytest
import scipy.sparse
import scipy.stats
from models.tables import Exponential
from numpy.testing import assert_allclose, assert_array_equal
from real_data import data_path
from scipy.special import logsumexp
from sklearn.base import clone
from sklearn.model_selection import GridSearchCV

import probclf
from probclf import CategoricalNB, MixedNB, PoissonNB
from probclf.families import Bernoulli, Categorical, Discretized, Multinomial, Univariate
from probclf.naive_bayes import GaussianNB

FAMILIES = {"calls": "poisson", "wait": Exponential(), "age": Discretized("quantiles", 2)}


def customers(n=60, seed=0):
    """A made-up table, with a tenth of its cells missing."""
    rng = np.random.default_rng(seed)
    y = rng.permutation(n) % 3
    X = pd.DataFrame(
        {
            "plan": np.array(list("abcd"))[rng.binomial(3, (y + 1) / 4)],
            "spend": rng.normal(10 * y, 8),
            "calls": rng.poisson(1 + y),
            "wait": rng.exponential(1 + y),
            "age": rng.uniform(20, 50 + 10 * y),
        }
    )
    return X.mask(rng.random(X.shape) < 0.1), y


def by_hand(X, y, c):
    """Return the log density of each cell in class c, or NaN if it is missing."""
    own, stats = X[y == c], scipy.stats
    plans = own.plan.value_counts().reindex(list("abcd"), fill_value=0) + 1
    is_old = X.age > np.sort(X.age.dropna())[X.age.count() // 2 - 1]
    old = (is_old[y == c].sum() + 1) / (own.age.count() + 2)
    return np.column_stack(
        [
            np.log(X.plan.map(plans / plans.sum())),
            stats.norm.logpdf(X.spend, own.spend.mean(), own.spend.std(ddof=0)),
            stats.poisson.logpmf(X.calls, (own.calls.sum() + 1) / own.calls.count()),
            stats.expon.logpdf(X.wait, scale=own.wait.mean()),
            np.log(np.where(is_old, old, 1 - old)) + 0 * X.age,
        ]
    )


def test_the_density_and_its_shares_are_those_of_scipy():
    X, y = customers()
    model, cells = MixedNB(FAMILIES).fit(X, y), [by_hand(X, y, c) for c in range(3)]
    joint = np.nansum(cells, axis=2).T + np.log(1 / 3)
    assert_allclose(model.score_samples(X), logsumexp(joint, axis=1), rtol=1e-7)
    for i in range(6):
        why = model.explain(X.iloc[i], 2, against=0)
        expected = pd.Series(cells[2][i] - cells[0][i], X.columns).dropna()
        assert set(why.features) == set(expected.index)
        assert_allclose(why.shares, expected[why.features], rtol=1e-6)


@pytest.mark.parametrize(
    ("name", "twin"),
    [
        ("categorical", CategoricalNB(categories="seen", alpha=0.5)),
        ("gaussian", GaussianNB(var_smoothing=0)),
        ("poisson", PoissonNB(0.5)),
        ("bernoulli", probclf.BernoulliNB(alpha=0.5)),
        ("geometric", probclf.GeometricNB(0.5)),
        ("shifted", probclf.GeometricNB(0.5, shifted=True)),
        ("kernel", probclf.KernelNB()),
    ],
)
def test_one_family_throughout_is_that_model_and_skips_missing_cells(name, twin):
    y = np.arange(40) % 2
    X = np.random.default_rng(0).poisson([1, 9] + y[:, None]).astype(float)
    model = MixedNB(name, alpha=0.5).fit(X, y)
    assert model.families_ == {0: name, 1: name}
    assert_allclose(model.score_samples(X), twin.fit(X, y).score_samples(X))
    X[:10, 1] = X[10:, 0] = np.nan
    twin.fit(X[10:, 1:], y[10:])
    assert_allclose(model.fit(X, y).predict_proba(X[10:]), twin.predict_proba(X[10:, 1:]))


def test_families_go_by_name_by_position_or_in_order():
    X, y = customers()
    expected = MixedNB({"calls": "poisson"}, numeric="mdl").fit(X, y)
    assert [*expected.families_.values()] == ["categorical", "mdl", "poisson", "mdl", "mdl"]
    for families in ({2: "poisson"}, [Categorical(), None, "poisson", Discretized(), None]):
        model = MixedNB(families, numeric="mdl").fit(X, y)
        assert_array_equal(model.predict_proba(X), expected.predict_proba(X))


@pytest.mark.parametrize("numeric", ["gaussian", "kernel", "mdl", "categorical"])
def test_a_stream_may_start_with_nothing_in_a_column(numeric, tmp_path):
    X, y = customers()
    X.loc[:19, ["plan", "spend", "calls", "wait"]] = np.nan
    text, model = X.to_csv(index=False), MixedNB(FAMILIES, numeric=numeric)
    X = pd.read_csv(io.StringIO(text))
    streamed, parts = clone(model), []
    for chunk in pd.read_csv(io.StringIO(text), chunksize=7):
        streamed.partial_fit(chunk, y[chunk.index]).save(tmp_path / "model")
        streamed = probclf.load(tmp_path / "model")
        parts.append(clone(model).partial_fit(chunk, y[chunk.index]))
    expected = model.fit(X, y).predict_log_proba(X)
    for joined in (streamed, parts[0].merge(*parts[:0:-1])):
        assert_allclose(joined.predict_log_proba(X), expected, atol=1e-9)


def test_many_rows_are_summarized_in_blocks(threads):
    rng = np.random.default_rng(0)
    X, y = rng.poisson(3, (5000, 500)).astype("i1"), np.arange(5000) % 2
    threads(2)
    expected = PoissonNB().fit(X, y).predict_log_proba(X[:9])
    assert_allclose(MixedNB("poisson").fit(X, y).predict_log_proba(X[:9]), expected)
    X[4500, 7] = -1
    with pytest.raises(ValueError, match="at row 4500, column 7"):
        MixedNB("poisson").fit(X, y)


def test_sparse_rows_are_never_dense_as_a_whole():
    rng, n = np.random.default_rng(0), 20_000
    X = scipy.sparse.csr_array((np.ones(n), rng.integers(200, size=n), np.arange(n + 1)))
    tracemalloc.start()
    MixedNB("poisson").fit(X, np.arange(n) % 2).predict(X)
    _, peak = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    assert peak < 8 * n * 200 / 4


def test_a_column_cannot_change_its_family_in_a_stream():
    X, y = customers()
    for family in ("kernel", "categorical", "poisson", Exponential()):
        model = MixedNB().fit(X, y).set_params(families={"age": family})
        with pytest.raises(ValueError, match="Column 'age'"):
            model.partial_fit(X, y)
    with pytest.raises(ValueError, match="Column 'calls'"):
        MixedNB().fit(X, y).merge(MixedNB().fit(X.astype({"calls": "category"}), y))


def test_zeros_are_counted_over_all_columns_before_classes_are_compared():
    X = {"a": list("xxxy"), "b": [0, 0, 1, 2], "c": [0, 0, 0, 5], "d": [1, 2, 3, 9]}
    families = {"b": "categorical", "c": "poisson", "d": "quantiles"}
    query, y = {"a": "x", "b": 2, "c": 1, "d": 1}, [0, 0, 0, 1]
    limit = MixedNB(families, alpha=1e-12).fit(X, y).predict_proba(query)
    assert limit.min() > 1e-3
    assert_allclose(MixedNB(families, alpha=0).fit(X, y).predict_proba(query), limit)


def test_and_and_or_are_learned_and_xor_is_not():
    X = {"p": [False, False, True, True], "q": ["no", "yes", "no", "yes"]}
    for y in ([0, 0, 0, 1], [0, 1, 1, 1]):
        assert MixedNB(alpha=0).fit(X, y).predict(X).tolist() == y
    assert_allclose(MixedNB().fit(X, [0, 1, 1, 0]).predict_proba(X), 0.5)


def test_the_marginal_likelihood_is_the_sum_over_columns():
    X, y = {"a": list("xxxy"), "b": [True, None, False, True]}, [0, 0, 1, 1]
    expected = CategoricalNB().fit(X, y).log_marginal_likelihood_
    assert MixedNB().fit(X, y).log_marginal_likelihood_ == pytest.approx(expected)
    assert not hasattr(MixedNB().fit(*customers()), "log_marginal_likelihood_")


def test_top_features_estimate_the_divergence_between_classes():
    X = {"weak": [-1, 1, 0, 2], "strong": [-1, 1, 3, 5]}
    top = dict(MixedNB().fit(X, [0, 0, 1, 1]).top_features()[1])
    assert list(top) == ["strong", "weak"]
    assert top == pytest.approx({"strong": 4**2 / 2, "weak": 1 / 2}, rel=0.1)


def test_the_summary_shows_each_column_and_no_control_code(capsys):
    X = {"word": ["\x1b[2J", "", "c", "d"], "n": [1, 3, 2e3, 6e3], "age": [1, 2, 3, 4]}
    model = MixedNB({"n": Exponential(), "age": Discretized("quantiles", 2)})
    model.partial_fit(X | {"void": [None] * 4}, ["no", "no", "yes", "yes"]).summary(2)
    assert [line.split() for line in capsys.readouterr().out.splitlines()] == [
        ["no", "yes"],
        ["prior", "0.5", "0.5"],
        ["word:", "categorical"],
        ["''", "0.333", "0.167"],
        [r"'\x1b[2J'", "0.333", "0.167"],
        ["(2", "more)"],
        ["n:", "Exponential"],
        ["rate", "0.5", "0.00025"],
        ["age:", "quantiles"],
        ["(-inf,", "2.5]", "0.75", "0.25"],
        ["(2.5,", "inf]", "0.25", "0.75"],
        ["void:", "always", "missing"],
    ]


def test_a_grid_search_chooses_among_families():
    X, y = customers()
    grid = {"numeric": ["gaussian", Discretized("quantiles", 1)]}
    search = GridSearchCV(MixedNB(), grid, cv=3).fit(X.drop(columns="plan"), y)
    assert search.best_params_ == {"numeric": "gaussian"}


class Pareto(Univariate):
    def __init__(self, least):
        self.least = least

    def terms(self, x):
        return [np.log(x / self.least)]

    def estimate(self, count, logs):
        return {"shape": count / logs}

    def log_density(self, x, shape):
        return np.log(shape / x) - shape * np.log(x / self.least)


def test_a_plain_class_of_your_own_saves_and_merges(tmp_path):
    X, y = {"x": [3, 4, 20, 90]}, [0, 0, 1, 1]
    MixedNB(Pareto(2)).fit(X, y).save(tmp_path / "model")
    model = probclf.load(tmp_path / "model").merge(MixedNB(Pareto(2)).fit(X, y))
    shape = scipy.stats.pareto.fit([3, 4], floc=0, fscale=2)[0]
    assert model.tables_["x"]["shape"][0] == pytest.approx(shape)
    with pytest.raises(ValueError, match="differ in families"):
        model.merge(MixedNB(Pareto(1)).fit(X, y))
    with pytest.raises(ValueError, match=r"Column 'x'.* restore the arguments"):
        model.set_params(families=Pareto(1)).partial_fit(X, y)
    with pytest.raises(NotImplementedError, match="give it `generate`"):
        model.sample()


def test_a_value_that_a_family_cannot_take_is_named():
    good, bad, y = {"x": [3, 4, 20, 90]}, {"x": [3, np.nan, -4, 9]}, [0, 0, 1, 1]
    for family, message in (
        (Pareto(2), r"Column 'x'.* -4"),
        ("poisson", "-4.0 at row 2, column 'x'"),
    ):
        model = MixedNB(family).fit(good, y)
        for use in (model.predict, lambda X: model.partial_fit(X, y)):  # noqa: B023
            with pytest.raises(ValueError, match=message):
                use(bad)
    with pytest.raises(ValueError, match=r"at row 0, column 'x'.* only 0 and 1"):
        MixedNB(Bernoulli(binarize=None)).fit(good, y)


@pytest.mark.parametrize(
    ("params", "message"),
    [
        ({"families": {"agee": "mdl"}}, "'agee', which X does not have"),
        ({"families": {9: "mdl"}}, "9, which X does not have"),
        ({"families": {"age": "mdl", 4: "mdl"}}, "both by name and by position"),
        ({"families": {"age": "normal"}}, r"families\['age'\] must be.*'gaussian'"),
        ({"families": {"age": Exponential}}, "an instance of a family"),
        ({"families": {"calls": Multinomial()}}, "needs many columns"),
        ({"families": {"plan": "gaussian"}}, "Column 'plan'.* text"),
        ({"families": ["mdl"]}, "1 entries for 5 columns"),
        ({"numeric": None}, "numeric must be"),
        ({"alpha": -1}, "alpha"),
    ],
)
def test_bad_arguments_are_refused(params, message):
    with pytest.raises(ValueError, match=message):
        MixedNB(**params).fit(*customers())


@pytest.mark.parametrize("arguments", [("width",), ("quantiles", 0), ("mdl", 5)])
def test_a_bad_discretiser_is_refused(arguments):
    with pytest.raises(ValueError, match=r"method|n_bins"):
        Discretized(*arguments)


def test_the_census_as_read_csv_gives_it():
    X = pd.read_csv(data_path("tables/adult.csv"))
    y, n = X.pop("class"), 32_561
    model = MixedNB(numeric="mdl").fit(X[:n], y[:n])
    assert model.score(X[n:], y[n:]) == pytest.approx(0.843, abs=0.002)
