"""Model files that must load for ever, each with the answers that it gave when it was new.

To add one, fit a small model on made-up rows and, with ``PYTHONPATH=tests``, run

    from saved import record
    record("poisson", model, [[0, 2], [3, 1]])

Then commit ``poisson.probclf`` and ``poisson.json``, and never change them.
"""

import json
from pathlib import Path

import numpy as np
import pandas as pd
import scipy.sparse

FOLDER = Path(__file__).parent
FILES = sorted(FOLDER.glob("*.probclf"))

_USUAL = ("predict", "predict_proba", "score_samples", "transform")


def record(name, estimator, query, methods=_USUAL):
    """Save `estimator`, and what each of `methods` that it has answers to `query`.

    The query is a list of rows or of documents, or a dict of columns for a frame.
    """
    answers = {
        method: answer(estimator, method, query).tolist()
        for method in methods
        if hasattr(estimator, method)
    }
    with (FOLDER / f"{name}.json").open("x") as file:
        print(json.dumps({"query": query, "answers": answers}), file=file)
    estimator.save(FOLDER / f"{name}.probclf")


def recorded(path):
    """Return the query that goes with a model file, and the answers by method."""
    content = json.loads(path.with_suffix(".json").read_text())
    return content["query"], content["answers"]


def answer(estimator, method, query):
    X = pd.DataFrame(query) if isinstance(query, dict) else query
    result = getattr(estimator, method)(X)
    return result.toarray() if scipy.sparse.issparse(result) else np.asarray(result)
