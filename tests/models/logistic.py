"""Logistic regression. The laws compare fits, so these run to the last digits."""

from models import Model, blobs
from probclf.linear_model import LogisticRegression

_NOT_LINEAR = dict.fromkeys(
    [
        "test_coef_and_intercept_give_the_posterior",
        "test_shares_and_prior_sum_to_the_log_odds",
    ],
    "a mean of softmaxes is not the softmax of linear scores",
)

MODELS = [
    Model(LogisticRegression(tol=1e-12), blobs),
    Model(LogisticRegression(tol=1e-12, estimate="predictive"), blobs, exempt=_NOT_LINEAR),
]
