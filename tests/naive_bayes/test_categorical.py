"""CategoricalNB against scikit-learn, and where it goes beyond."""

import numpy as np
import pytest
import scipy.stats
import sklearn.naive_bayes
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal

from probclf import CategoricalNB
from probclf._kernels import tables as kernel
from probclf._kernels.rows import dense_rows

CORNERS = [[0, 0], [0, 1], [1, 0], [1, 1]]


@pytest.mark.parametrize(
    "params",
    [
        {},
        {"alpha": 0.01, "fit_prior": False},
        {"class_prior": [0.2, 0.5, 0.3], "min_categories": 9},
        {"min_categories": [1, 12, 3, 2000]},
    ],
)
def test_it_agrees_with_scikit_learn(params):
    rng = np.random.default_rng(0)
    X, y = rng.integers([1, 2, 7, 1000], size=(300, 4)), rng.integers(3, size=300)
    weights = rng.uniform(0.1, 2, 300)
    ours = CategoricalNB(**params).fit(X, y, weights)
    theirs = sklearn.naive_bayes.CategoricalNB(**params).fit(X, y, weights)
    for name in ("category_count_", "feature_log_prob_"):
        for got, expected in zip(getattr(ours, name), getattr(theirs, name), strict=True):
            assert_allclose(got, expected, atol=1e-12)
    for name in ("n_categories_", "class_count_", "class_log_prior_"):
        assert_allclose(getattr(ours, name), getattr(theirs, name))
    queries = rng.integers(theirs.n_categories_, size=(100, 4))
    for name in ("predict_proba", "predict_joint_log_proba"):
        assert_allclose(getattr(ours, name)(queries), getattr(theirs, name)(queries))


def test_many_rows_give_the_same_on_any_number_of_threads(threads):
    rng = np.random.default_rng(0)
    X, y = rng.integers(5, size=(150_000, 15), dtype="i1"), rng.integers(2, size=150_000)
    X[-1, 3], weights = 9, rng.random(len(y))
    counts = []
    for n in (1, 3):
        threads(n)
        counts.append(CategoricalNB().fit(X, y, weights).category_count_[3])
    assert_array_equal(*counts)
    assert_allclose(counts[0].ravel(), np.bincount(y * 10 + X[:, 3], weights, 20))


@pytest.mark.parametrize("order", "CF")
def test_the_kernels_agree_with_numpy(simd, order):
    rng = np.random.default_rng(0)
    cells = [0, -0.0, 1, 2, 5, 0.5, 1e-320, 2**31 - 1, 2**32 + 1, 2.0**53, 1e300, np.nan]
    X = np.asarray(rng.choice(cells, (701, 3)), order=order)
    X[:, 0] = rng.choice([0, 5, np.nan], 701)
    starts = np.array([0, 2, 2, 8])
    known = (np.floor(X) == X) & (np.diff(starts) > X)
    expected = np.where(known, X + starts[:-1], 8)
    assert_array_equal(kernel.places(dense_rows(X, "gaps"), starts), expected)
    seen = np.zeros((3, 8), np.uint8)
    kernel.mark_codes(dense_rows(X, "gaps"), None, seen)
    assert seen[:2].tolist() == [[1, 1, 0, 0, 0, 0, 1, 0], [1, 1, 1, 1, 0, 0, 1, 1]]
    X[650, 1] = -2
    with pytest.raises(ValueError, match=r"Negative.* row 650, column 1"):
        kernel.places(dense_rows(X, "gaps"), starts)


def test_and_and_or_are_learned_and_xor_is_not():
    for y in ([0, 0, 0, 1], [0, 1, 1, 1]):
        assert CategoricalNB(alpha=0).fit(CORNERS, y).predict(CORNERS).tolist() == y
    for alpha in (0, 1):
        xor = CategoricalNB(alpha=alpha).fit(CORNERS, [0, 1, 1, 0])
        assert_allclose(xor.predict_proba(CORNERS), 0.5)


def test_the_equivalent_sample_size_is_shared_among_the_categories():
    X = {"three": list("aabc"), "two": list("xxxy")}
    model = CategoricalNB(equivalent_sample_size=6).fit(X, [0] * 4)
    three, two = map(np.exp, model.feature_log_prob_)
    assert_allclose(three, [[0.4, 0.3, 0.3]])
    assert_allclose(two, [[0.6, 0.4]])


def test_the_marginal_likelihood_is_dirichlet_multinomial():
    model = CategoricalNB(alpha=0.5).fit({"x": [*"aabc", None]}, [0] * 5)
    mass = scipy.stats.dirichlet_multinomial.pmf([2, 1, 1], [0.5] * 3, 4)
    assert model.log_marginal_likelihood_ == pytest.approx(np.log(mass / 12))


def test_a_missing_cell_is_summed_out_and_so_is_an_unseen_one():
    X = [["a", 0], ["b", 2], ["b", None], [None, 1], ["c", 2]]
    model = CategoricalNB().fit(X, [0, 0, 1, 1, 1])
    total = np.exp(model.predict_joint_log_proba([["b", v] for v in range(3)])).sum(axis=0)
    for unknown in (None, np.nan, 3, 0.5, 10**30):
        assert_allclose(np.exp(model.predict_joint_log_proba([["b", unknown]]))[0], total)
    assert_allclose(model.predict_proba([["z", None]]), [[0.4, 0.6]])


def test_a_row_that_every_class_rules_out_gets_the_limit():
    X, y, query = [[0, 0], [0, 0], [0, 1], [1, 2]], [0, 0, 0, 1], [[0, 2]]
    limit = CategoricalNB(alpha=1e-12).fit(X, y).predict_proba(query)
    assert_allclose(CategoricalNB(alpha=0).fit(X, y).predict_proba(query), limit)


def test_a_row_of_no_weight_adds_no_category():
    for X in ([["a"], ["b"], ["c"]], [[0], [1], [7]], np.array([[0], [1], [0.5]])):
        model = CategoricalNB().fit(X, [0, 1, 1], [1, 1, 0])
        assert model.n_categories_.tolist() == [2]


COLUMNS = st.sampled_from([[0, 1, 4, 9], [0, 2, 3, 2.5], list("dacb"), [False, True]])


@given(st.data(), st.lists(COLUMNS, min_size=1, max_size=3), st.sampled_from([None, 3]))
@pytest.mark.filterwarnings("ignore:These columns")
def test_levels_may_arrive_in_any_order(data, columns, least):
    row = st.tuples(*(st.sampled_from([None, *levels]) for levels in columns))
    X = data.draw(st.lists(row, min_size=2, max_size=8))
    y = np.arange(len(X)) % 3
    whole, streamed = (CategoricalNB(min_categories=least) for _ in range(2))
    parts = [CategoricalNB(min_categories=least) for _ in X]
    for i, part in enumerate(parts):
        streamed.partial_fit([X[i]], y[[i]])
        part.partial_fit([X[i]], y[[i]])
    whole.fit(X, y)
    for model in (streamed, parts[-1].merge(*parts[:-1])):
        for name in ("categories_", "category_count_"):
            for got, expected in zip(
                getattr(model, name), getattr(whole, name), strict=True
            ):
                assert_array_equal(got, expected)
        assert_allclose(model.score_samples(X), whole.score_samples(X), atol=1e-14)


def test_whole_numbers_are_labels_once_a_stream_has_had_fractions():
    model = CategoricalNB().fit([[0.5]], [0]).partial_fit([[-1], [3e6]], [0, 1])
    assert model.categories_[0].tolist() == [-1, 0.5, 3e6]


def test_samples_are_in_the_terms_of_the_data():
    X, y = (
        CategoricalNB(alpha=0).fit([["a", 3], ["b", 0]], [0, 1]).sample(9, random_state=0)
    )
    assert X.tolist() == [[["a", 3], ["b", 0]][label] for label in y]


def test_top_features_are_ranked_by_their_mean_say():
    model = CategoricalNB().fit({"noise": list("abab"), "tell": list("xxyy")}, [0, 0, 1, 1])
    divergence = scipy.stats.entropy([3, 1], [1, 3])
    assert model.top_features(2)[0] == [("tell", pytest.approx(divergence)), ("noise", 0)]


@pytest.mark.parametrize("form", [list, np.array])
def test_whole_numbers_that_are_no_codes_name_the_remedy(form):
    for value in (-1, 2**20 + 1):
        X = form([[0, 0], [0, value]])
        with pytest.raises(ValueError, match=f'Column 1.* {value}.*categories="seen"'):
            CategoricalNB().fit(X, [0, 1])
        assert CategoricalNB(categories="seen").fit(X, [0, 1]).score(X, [0, 1]) == 1
    with pytest.raises(ValueError, match=r"Negative values.* row 1, column 1"):
        CategoricalNB().fit(CORNERS, [0, 0, 1, 1]).predict(form([[0, 0], [0, -1]]))


@pytest.mark.parametrize(
    ("params", "message"),
    [
        ({"alpha": -1}, "alpha"),
        ({"alpha": [1, 1]}, "alpha"),
        ({"alpha": 2, "equivalent_sample_size": 2}, "not both"),
        ({"equivalent_sample_size": np.nan}, "equivalent_sample_size"),
        ({"categories": "all"}, "categories"),
        ({"min_categories": 0}, "min_categories"),
        ({"min_categories": 2.5}, "min_categories"),
        ({"min_categories": [2, 2, 2]}, "min_categories"),
        ({"fit_prior": "no"}, "fit_prior"),
    ],
)
def test_bad_arguments_are_refused(params, message):
    with pytest.raises(ValueError, match=message):
        CategoricalNB(**params).fit(CORNERS, [0, 0, 1, 1])


@pytest.mark.parametrize(("learned", "asked"), [("f4", "f8"), ("f8", "f4")])
def test_a_fraction_is_one_category_in_either_width(learned, asked):
    X, y = np.array([[0.1], [0.1], [0.7]]), [0, 0, 1]
    model = CategoricalNB(alpha=0).fit(X.astype(learned), y)
    assert model.predict_proba(X.astype(asked)).tolist() == [[1, 0], [1, 0], [0, 1]]
    assert_allclose(model.predict_proba([[0.1001], [1e300]]), [[2 / 3, 1 / 3]] * 2)
