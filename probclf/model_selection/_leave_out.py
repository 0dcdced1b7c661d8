"""The posterior of each training row under a model that has not seen it."""

from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from probclf._classifier.summary import Summary
from probclf._classifier.wrapping import unfitted
from probclf._posterior import normalize
from probclf._types import Floats, MatrixLike
from probclf._validation.arguments import check_flag, equal
from probclf._validation.labels import encode_labels
from probclf._validation.subsets import take_rows
from probclf.families._left_out import LeftOut, left_out_scores
from probclf.model_selection._held_out import has_likelihoods
from probclf.model_selection._refits import check_groups, leaving_out, refits, streams


def leave_one_out(
    model: Any,
    X: MatrixLike,
    y: ArrayLike,
    groups: ArrayLike | None = None,
    *,
    keep_columns: bool = False,
) -> Floats:
    """Return each row's log posterior under the model fitted on all the other rows.

    It is exact, and for most models needs no refits. Related rows, such as the posts of one
    thread, vouch for each other and make the result too hopeful: pass them as `groups`.

    Parameters
    ----------
    model : probclf classifier
        Only its arguments matter. It need not be fitted, and is not changed.
    X : array, sparse matrix or frame of shape (n_rows, n_features)
    y : array-like of shape (n_rows,)
    groups : array-like of shape (n_rows,), optional
        A label for each row. Rows with the same one are left out together.
    keep_columns : bool, default=False
        The formulas for counts and for presence drop the columns that only the rows left
        out use, as a vectorizer fitted without them would. True keeps those.

    Returns
    -------
    ndarray of shape (n_rows, n_classes)
        The columns follow the sorted labels. A class with no other row gets -inf.

    Examples
    --------
    >>> import numpy as np
    >>> from probclf import MultinomialNB
    >>> X, y = [[2, 0], [1, 0], [0, 1], [0, 3]], ["ham", "ham", "spam", "spam"]
    >>> np.exp(leave_one_out(MultinomialNB(), X, y))[0].round(3)
    array([0.889, 0.111])
    >>> MultinomialNB().fit(X[1:], y[1:]).predict_proba(X[:1]).round(3)
    array([[0.889, 0.111]])
    """
    check_flag(keep_columns, "keep_columns")
    whole = unfitted(model, "model").fit(X, y)
    learned, rows = whole._read(X)
    classes, labels = encode_labels(y, None)
    if len(labels) < 2:
        raise ValueError("X has one row, so leaving it out leaves nothing to learn from")
    codes = None if groups is None else check_groups(groups, len(labels))

    if isinstance(learned, Summary):
        if equal(learned, model._fitted):  # then its scorer may be compiled already
            learned = model._fitted
        possible = None if isinstance(learned.prior, str) else learned.prior > 0
        left = LeftOut(rows, labels, None, codes, keep_columns, possible)
        if (log_posteriors := _by_formula(learned, left)) is not None:
            return log_posteriors

    if codes is None and not streams(whole):
        raise ValueError(
            f"{type(model).__name__} would have to be fitted once for every row. Pass"
            " groups to fit it once for each: numpy.arange(len(y)) % 10 makes ten folds."
        )
    units = np.arange(len(labels), dtype=np.int32) if codes is None else codes
    out = np.empty((len(labels), len(classes)))
    with leaving_out():
        for refit, index in refits(whole, X, classes[labels], None, units):
            out[index] = refit.predict_log_proba(take_rows(X, index))
    return out


@leaving_out()
def _by_formula(model: Summary, left: LeftOut) -> Floats | None:
    scores = left_out_scores(model.family, model.statistics, model.scorer, left)
    if scores is None:
        return None
    counted = isinstance(model.prior, str) and model.prior == "frequencies"
    if counted and has_likelihoods(model):
        left.add_log_prior(scores, model.statistics.class_count)
        normalize(scores, np.where(model.log_prior > -np.inf, 0, -np.inf))
    else:
        normalize(scores, model.log_prior)
    return scores
