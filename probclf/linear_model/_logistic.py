"""The logistic regression estimator: its arguments and their checks."""

import math
from collections.abc import Mapping
from numbers import Real
from typing import Any, Literal, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray

from probclf._classifier.additive import Linear
from probclf._support.errors import warn
from probclf._types import Codes, Floats, Labels, MatrixLike, Seed
from probclf._validation.arguments import (
    check_amount,
    check_choice,
    check_flag,
    check_whole,
    weights_or_ones,
)
from probclf._validation.features import Features
from probclf._validation.labels import encode_labels
from probclf._validation.matrix import as_rows
from probclf.linear_model._fit import Settings, fit
from probclf.linear_model._model import LogisticModel

_SOLVERS: tuple[str, ...] = (
    "lbfgs",
    "liblinear",
    "newton-cg",
    "newton-cholesky",
    "sag",
    "saga",
)
_SOLVERS += ("auto", "newton-cd", "newton-cd-gram")  # since scikit-learn 1.10


class LogisticRegression(Linear[LogisticModel]):
    """Logistic regression, binary or multinomial, with an L2 penalty or none.

    It minimises ``C * (weighted log loss) + |coef_| ** 2 / 2``: the MAP estimate under a
    Gaussian prior of variance C on each weight. The features need no scaling.

    Parameters
    ----------
    penalty : {"l2", None}, optional
        None is the same as ``C=np.inf``. L1 and elastic net are refused.
    C : float, default=1.0
        The variance of the prior. ``np.inf`` gives maximum likelihood.
    alpha : float, default=1.0
        1 / C, as scikit-learn 1.10 has it. Set one of the two at most.
    l1_ratio : float, default=0.0
        Must be 0.
    dual : bool, default=False
        For ``solver="liblinear"``. The answer does not depend on it.
    tol : float, default=1e-4
        Stop once about this share of the objective is left to gain. Below the default the
        share falls as the cube of `tol`, so that a tight one gives accurate weights too.
    fit_intercept : bool, default=True
    intercept_scaling : float, default=1
        For ``solver="liblinear"``: the value of the constant feature.
    class_weight : dict or "balanced", optional
        A factor for the weight of each class's rows. "balanced" evens out their totals.
    random_state : optional
        The fit draws nothing at random, so the answer does not depend on it.
    solver : str, default="lbfgs"
        Any of scikit-learn's. One method serves them all; "liblinear" means, as it does
        there, two classes and an intercept that is penalised like a weight.
    max_iter : int, default=100
        The most rounds of L-BFGS. A round measures the curvature, and takes up to 24 steps.
    verbose : int, default=0
        If positive, print the objective after each round.
    warm_start : bool, default=False
        Start from the last fit, if it had as many classes and features.
    n_jobs : optional
        Has no effect, as in scikit-learn: see `probclf.set_num_threads`.
    estimate : {"map", "predictive"}, default="map"
        Predict with the most probable weights, or average over their posterior by
        Laplace's approximation: in full up to 1,000 weights, and beyond by its diagonal.

    Attributes
    ----------
    classes_ : ndarray of shape (n_classes,)
    coef_ : ndarray of shape (n_classes, n_features), or (1, n_features) for two classes
    intercept_ : ndarray of shape (n_classes,), or (1,) for two classes
    n_iter_ : ndarray of shape (1,)
    n_features_in_ : int
    feature_names_in_ : ndarray of shape (n_features,)

    Examples
    --------
    >>> from probclf import LogisticRegression
    >>> X, y = [[0], [1], [2], [3], [4], [5]], [0, 0, 1, 0, 1, 1]
    >>> LogisticRegression().fit(X, y).predict_proba([[5]]).round(3)
    array([[0.128, 0.872]])
    >>> LogisticRegression(estimate="predictive").fit(X, y).predict_proba([[5]]).round(3)
    array([[0.212, 0.788]])
    """

    _fitted_type = LogisticModel

    def __init__(
        self,
        penalty: str | None = "deprecated",
        *,
        C: float = 1.0,
        alpha: float = 1.0,
        l1_ratio: float | None = 0.0,
        dual: bool = False,
        tol: float = 1e-4,
        fit_intercept: bool = True,
        intercept_scaling: float = 1,
        class_weight: Mapping[Any, float] | Literal["balanced"] | None = None,
        random_state: Seed = None,
        solver: str = "lbfgs",
        max_iter: int = 100,
        verbose: int = 0,
        warm_start: bool = False,
        n_jobs: int | None = None,
        estimate: Literal["map", "predictive"] = "map",
    ) -> None:
        self.penalty = penalty
        self.C = C
        self.alpha = alpha
        self.l1_ratio = l1_ratio
        self.dual = dual
        self.tol = tol
        self.fit_intercept = fit_intercept
        self.intercept_scaling = intercept_scaling
        self.class_weight = class_weight
        self.random_state = random_state
        self.solver = solver
        self.max_iter = max_iter
        self.verbose = verbose
        self.warm_start = warm_start
        self.n_jobs = n_jobs
        self.estimate = estimate

    @property
    def n_iter_(self) -> NDArray[np.int32]:
        """The number of rounds that the search took."""
        return np.array([self._require_fitted().n_steps], np.int32)

    def fit(
        self, X: MatrixLike, y: ArrayLike, sample_weight: ArrayLike | None = None
    ) -> Self:
        """Find the most probable weights.

        Parameters
        ----------
        X : array, sparse matrix or frame of shape (n_rows, n_features)
        y : array-like of shape (n_rows,)
            Strings or whole numbers.
        sample_weight : array-like of shape (n_rows,), optional
            A row of weight w counts as w copies of it.

        Warns
        -----
        ConvergenceWarning
            If `max_iter` rounds were too few, or if there is no penalty and the rows are
            separable, so that no finite weights are best.

        Examples
        --------
        >>> from probclf import LogisticRegression
        >>> model = LogisticRegression(penalty=None)
        >>> model.fit([[0], [0], [1], [1]], [0, 1, 0, 1], [1, 1, 1, 3]).coef_.round(3)
        array([[1.099]])
        """
        settings = self._settings()
        rows = as_rows(X, "reals")
        features = Features.of(X, rows)
        classes, labels = encode_labels(y, rows.n_rows)
        if self.solver == "liblinear" and len(classes) > 2:
            raise ValueError('solver="liblinear" takes only two classes: leave solver out')
        weights = _row_weights(sample_weight, self.class_weight, classes, labels)
        past = self._fitted if check_flag(self.warm_start, "warm_start") else None
        self._fitted = fit(rows, features, classes, labels, weights, settings, past)
        return self

    def decision_function(self, X: MatrixLike) -> Floats:
        """Return ``X @ coef_.T + intercept_``; for the predictive, its log probabilities.

        Parameters
        ----------
        X : array, sparse matrix or frame of shape (n_rows, n_features)

        Returns
        -------
        ndarray of shape (n_rows, n_classes), or the log odds, of shape (n_rows,)

        Examples
        --------
        >>> from probclf import LogisticRegression
        >>> model = LogisticRegression().fit([[0], [1], [2]], ["a", "b", "c"])
        >>> model.decision_function([[2]]).round(2)
        array([[-0.66,  0.08,  0.58]])
        """
        model, rows = self._read(X)
        if len(model.classes) == 2:
            return model.posterior.log_odds(rows)
        return model.posterior.joint(rows)

    def _settings(self) -> Settings:
        remedy = "For maximum likelihood, set C=np.inf."
        check_choice(self.estimate, "estimate", ("map", "predictive"), remedy)
        return Settings(
            self._checked_penalty(),
            check_flag(self.fit_intercept, "fit_intercept"),
            self._checked_constant(),
            check_amount(self.tol, "tol"),
            check_whole(self.max_iter, "max_iter", 0),
            check_amount(self.verbose, "verbose") > 0,
            self.estimate == "predictive",
        )

    def _checked_penalty(self) -> float:
        """Return 1 / C, having checked all that defines the prior."""
        if self.penalty in ("l1", "elasticnet") or self.l1_ratio not in (0, None):
            raise ValueError(
                f"L1 and elastic net are not supported (penalty={self.penalty!r},"
                f" l1_ratio={self.l1_ratio!r}): use the L2 penalty, with l1_ratio=0, or"
                " scikit-learn's saga solver"
            )
        if self.penalty not in ("deprecated", "l2", None):
            raise ValueError(f'penalty must be "l2" or None; got {self.penalty!r}')
        if not (isinstance(self.C, Real) and float(self.C) > 0):
            raise ValueError(f"C must be a number above 0, or np.inf; got {self.C!r}")
        alpha = check_amount(self.alpha, "alpha")
        if alpha != 1 and self.C != 1:
            raise ValueError(f"alpha is 1 / C: set one of them, not {alpha} and {self.C}")
        strength = min(alpha / float(self.C), 1e250)
        if self.penalty is None and strength not in (0, 1):
            warn("Setting penalty=None will ignore the C or alpha given: drop one of them")
        return 0.0 if self.penalty is None else strength

    def _checked_constant(self) -> float | None:
        """Return the feature that liblinear would add, having checked the solver."""
        check_choice(self.solver, "solver", _SOLVERS)
        dual = check_flag(self.dual, "dual")
        if self.solver != "liblinear":
            if dual:
                raise ValueError('dual=True needs solver="liblinear": leave dual out')
            if self.intercept_scaling != 1:
                warn('intercept_scaling has no effect unless solver="liblinear"')
            return None
        if self.estimate == "predictive":
            raise ValueError('estimate="predictive" has a free intercept: leave solver out')
        if not check_amount(self.intercept_scaling, "intercept_scaling"):
            raise ValueError("intercept_scaling must be above 0")
        return float(self.intercept_scaling) if self.fit_intercept else None


def _row_weights(
    sample_weight: Any, class_weight: Any, classes: Labels, labels: Codes
) -> Floats:
    """Return each row's own weight times its class's."""
    weights = weights_or_ones(sample_weight, len(labels))
    if class_weight is None:
        return weights
    if isinstance(class_weight, str) and class_weight == "balanced":
        mass = np.bincount(labels, weights)
        share = weights / np.where(mass, mass, 1)[labels]
        return np.asarray(share * (mass.sum() / np.count_nonzero(mass)))
    if not isinstance(class_weight, Mapping):
        raise ValueError(
            f'class_weight must be a dict, "balanced" or None; got {class_weight!r}'
        )
    names = classes.tolist()
    # A fold may lack a class. An unknown label beside a class left out is a misspelling.
    if (unknown := class_weight.keys() - names) and names - class_weight.keys():
        raise ValueError(f"class_weight names {list(unknown)[:5]}, which y does not hold")
    factors = [check_amount(class_weight.get(c, 1), f"class_weight[{c!r}]") for c in names]
    with np.errstate(over="ignore"):
        weights = weights * np.take(factors, labels)
        if not 0 < weights.sum() < math.inf:
            raise ValueError(
                "class_weight leaves the rows no weight, or one that overflows"
            )
    return np.asarray(weights)
