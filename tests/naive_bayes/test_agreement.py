"""The three count models beside scikit-learn's, alone and inside its meta-estimators."""

import functools
import pickle

import numpy as np
import pytest
import scipy.sparse
import sklearn.exceptions
import sklearn.naive_bayes
from models import counts
from numpy.testing import assert_allclose, assert_array_equal
from real_data import corpus
from sklearn.base import clone
from sklearn.calibration import CalibratedClassifierCV
from sklearn.ensemble import BaggingClassifier, StackingClassifier, VotingClassifier
from sklearn.feature_extraction.text import TfidfTransformer
from sklearn.model_selection import GridSearchCV, cross_validate
from sklearn.multiclass import OneVsRestClassifier
from sklearn.pipeline import make_pipeline

import probclf

NAMES = ["MultinomialNB", "BernoulliNB", "ComplementNB"]
LIBRARIES = probclf, sklearn.naive_bayes
PREDICTIONS = "predict_proba", "predict_log_proba", "predict_joint_log_proba"


def both(name, **params):
    return [getattr(library, name)(**params) for library in LIBRARIES]


def problem(n_classes=3):
    rng = np.random.default_rng(0)
    y = rng.integers(0, n_classes, 150)
    X = scipy.sparse.csr_matrix(counts(rng, y, 12))
    noisy = np.where(rng.random(150) < 0.3, rng.permutation(y), y)
    return X, noisy, rng.gamma(1, 1, 150)


def assert_agree(ours, theirs, X):
    assert_array_equal(ours.predict(X), theirs.predict(X))
    for method in PREDICTIONS:
        assert_allclose(getattr(ours, method)(X), getattr(theirs, method)(X), 0, 1e-9)
    for name, value in vars(theirs).items():
        if name.endswith("_"):
            assert_allclose(getattr(ours, name), value, 1e-10, 1e-12, err_msg=name)


@pytest.mark.parametrize("n_classes", [1, 2, 5])
@pytest.mark.parametrize(
    ("name", "params"),
    [
        *((n, p) for n in NAMES for p in ({}, {"alpha": 1e-3}, {"fit_prior": False})),
        ("MultinomialNB", {"alpha": np.linspace(0.1, 2, 12)}),
        ("ComplementNB", {"alpha": np.linspace(0.1, 2, 12), "norm": True}),
        ("BernoulliNB", {"binarize": 1.5}),
    ],
)
def test_attributes_and_predictions(name, params, n_classes):
    X, y, weights = problem(n_classes)
    ours, theirs = both(name, **params)
    assert ours.get_params().keys() - {"estimate"} == theirs.get_params().keys()
    assert_agree(ours.fit(X, y), theirs.fit(X, y), X)
    for model in (ours, theirs):
        model.partial_fit(X[:50].toarray(), y[:50], sample_weight=weights[:50])
    assert_agree(ours, theirs, X)
    assert ours.score(X, y, weights) == pytest.approx(theirs.score(X, y, weights))


@pytest.mark.parametrize("name", NAMES[:2])
def test_a_prior_that_does_not_sum_to_one(name):
    X, y, _ = problem()
    ours, theirs = (model.fit(X, y) for model in both(name, class_prior=[5, 3, 2]))
    assert_agree(ours, theirs, X)
    assert_allclose(
        ours.score_samples(X), ours.with_priors([0.5, 0.3, 0.2]).score_samples(X)
    )


@pytest.mark.parametrize("name", NAMES)
def test_force_alpha(name):
    X, y, _ = problem()
    ours, theirs = both(name, alpha=0, force_alpha=False)
    for model in (ours, theirs):
        with pytest.warns(UserWarning, match="alpha too small"):
            model.fit(X, y)
    assert_allclose(ours.feature_log_prob_, theirs.feature_log_prob_, atol=1e-12)


@functools.cache
def newsgroups():
    (train, y), (test, truth) = corpus("20news.train"), corpus("20news.test")
    words = probclf.CountVectorizer()
    return words.fit_transform(train), y, words.transform(test), truth


@pytest.mark.parametrize("name", NAMES)
def test_twenty_newsgroups(name):
    X, y, queries, truth = newsgroups()
    ours, theirs = (model.fit(X, y) for model in both(name))
    assert_array_equal(ours.feature_count_, theirs.feature_count_)
    assert_array_equal(ours.predict(queries), theirs.predict(queries))
    got, expected = ours.predict_log_proba(queries), theirs.predict_log_proba(queries)
    assert_allclose(got, expected, rtol=0, atol=1e-9)
    if name == "MultinomialNB":
        assert f"{ours.score(queries, truth):.2%}" == "77.28%"


# From 1.10 on, scikit-learn calibrates logits, which magnify the last bit of a p near 1.
TOLERANCES = {"calibrated": 1e-3, "calibrated once": 1e-3}
WRAPPERS = {
    "pipeline": lambda model: make_pipeline(TfidfTransformer(), model),
    "search": lambda model: GridSearchCV(
        model, {"alpha": [0.1, 30]}, scoring="neg_log_loss", cv=2
    ),
    "calibrated": lambda model: CalibratedClassifierCV(model, cv=2),
    "calibrated once": lambda model: CalibratedClassifierCV(model, cv=2, ensemble=False),
    "one against the rest": OneVsRestClassifier,
    "bagging": lambda model: BaggingClassifier(model, 3, random_state=0),
    "voting": lambda model: VotingClassifier([("only", model)], voting="soft"),
    "stacking": lambda model: StackingClassifier([("only", model)], cv=2),
}


@pytest.mark.parametrize("name", NAMES)
@pytest.mark.parametrize("wrapper", WRAPPERS)
def test_inside_a_meta_estimator(wrapper, name):
    X, y, _ = problem()
    ours, theirs = (WRAPPERS[wrapper](model).fit(X, y) for model in both(name))
    atol = TOLERANCES.get(wrapper, 1e-6)
    assert_allclose(ours.predict_proba(X), theirs.predict_proba(X), atol=atol)


@pytest.mark.parametrize("name", NAMES)
@pytest.mark.parametrize("wrapper", ["search", "calibrated", "calibrated once", "voting"])
@pytest.mark.parametrize("routing", [False, True])
def test_weights_reach_the_model(wrapper, name, routing):
    X, y, weights = problem()
    with sklearn.config_context(enable_metadata_routing=routing):
        models = both(name)
        for model in models if routing else ():
            model.set_fit_request(sample_weight=True).set_score_request(sample_weight=True)
        ours, theirs = (WRAPPERS[wrapper](model) for model in models)
        for wrapped in (ours, theirs):
            if wrapper == "search":
                wrapped.set_params(scoring=None)
            wrapped.fit(X, y, sample_weight=weights)
        atol = TOLERANCES.get(wrapper, 1e-6)
        assert_allclose(ours.predict_proba(X), theirs.predict_proba(X), atol=atol)
        assert not np.allclose(
            ours.predict_proba(X), clone(ours).fit(X, y).predict_proba(X)
        )


def test_weights_are_routed_by_alias_to_the_fit_and_to_the_score():
    X, y, weights = problem()
    scores = []
    with sklearn.config_context(enable_metadata_routing=True):
        for model in both("MultinomialNB"):
            if "enable_metadata_auto_requests" in sklearn.get_config():  # from 1.10 on
                make_pipeline(model).fit(X, y, sample_weight=weights)
                assert_allclose(model.class_count_.sum(), weights.sum())
            else:
                with pytest.raises(sklearn.exceptions.UnsetMetadataPassedError):
                    make_pipeline(model).fit(X, y, sample_weight=weights)
            model.set_fit_request(sample_weight="a").set_score_request(sample_weight="b")
            params = {"a": weights, "b": weights[::-1]}
            scores.append(cross_validate(model, X, y, cv=3, params=params)["test_score"])
    assert_allclose(*scores)


def test_a_bad_request_is_refused():
    model = probclf.MultinomialNB()
    with pytest.raises(RuntimeError, match="enable_metadata_routing"):
        model.set_fit_request(sample_weight=True)
    with sklearn.config_context(enable_metadata_routing=True):
        with pytest.raises(TypeError, match="groups"):
            model.set_fit_request(groups=True)
        with pytest.raises(ValueError, match="alias"):
            model.set_fit_request(sample_weight="not a name")


@pytest.mark.parametrize("wrong", ["beta", "fit_prior__beta"])
def test_a_refused_set_params_sets_nothing(wrong):
    model = probclf.MultinomialNB()
    with pytest.raises(ValueError, match=f"Invalid parameter '{wrong}'"):
        model.set_params(alpha=2, **{wrong: 1})
    assert model.alpha == 1


def test_a_subclass_may_pass_arguments_on():
    class Tagged(probclf.MultinomialNB):
        def __init__(self, tag=None, **others):
            super().__init__(**others)
            self.tag = tag

    assert clone(Tagged("a")).get_params() == {"tag": "a"}


def test_the_error_of_an_unfitted_model_is_both_libraries_and_pickles():
    with pytest.raises(sklearn.exceptions.NotFittedError) as caught:
        probclf.MultinomialNB().predict([[1]])
    error = pickle.loads(pickle.dumps(caught.value))
    assert isinstance(error, probclf.exceptions.NotFittedError)
    assert isinstance(error, sklearn.exceptions.NotFittedError)
