"""The models of event counts, beside MultinomialNB's cases, and the Viterbi search."""

from functools import partial

import numpy as np

from .. import workloads
from ..calls import Call, Case, estimator, fit, predict

MODELS = {
    "PoissonNB": ("PoissonNB", {}),
    "GeometricNB": ("GeometricNB", {}),
    "shifted": ("GeometricNB", {"shifted": True}),
}


def _count_cases() -> list[Case]:
    cases = []
    for title, (name, params) in MODELS.items():
        for n_classes in (20, 2):
            data = partial(workloads.news20x, n_classes)
            calls = {
                "fit": partial(fit, name, data, **params),
                "predict_proba": partial(predict, name, data, None, **params),
            }
            cases += [
                Case(
                    f"News20x, {n_classes} classes: {title} {method}", call, has_peer=False
                )
                for method, call in calls.items()
            ]
    return cases


def _segment(name: str, library: str, **params: bool) -> Call:
    """Cut a million events: 20 kinds of transaction, of about 10 calls among 100."""
    rng = np.random.default_rng(0)
    n_runs = int(100_000 * workloads.SCALE)
    calls = rng.integers(100, size=(20, 6))
    labels = rng.integers(20, size=n_runs)
    runs = [calls[c].repeat(rng.geometric(0.6, 6)).tolist() for c in labels]
    model = estimator(
        library, "TransactionRecognizer", estimator=estimator(library, name, **params)
    )
    return partial(model.fit(runs, labels).segment, [call for run in runs for call in run])


CASES = _count_cases() + [
    Case(f"1M events: segment, {title}", partial(_segment, name, **params), has_peer=False)
    for title, (name, params) in {
        "MultinomialNB": ("MultinomialNB", {}),
        "shifted": MODELS["shifted"],
    }.items()
]
