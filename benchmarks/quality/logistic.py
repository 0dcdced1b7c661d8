"""How near LogisticRegression gets to its optimum, and what that costs scikit-learn.

Each solver's tolerance is tightened until it is within 0.1% of the optimum.
"""

import argparse
import sys
import time
import warnings
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import sklearn.linear_model

import probclf

sys.path.insert(0, str(Path(__file__).parents[1]))
from suite.cases.logistic import PROBLEMS
from suite.memory import extra_megabytes

SOLVERS = ("sag", "saga", "lbfgs", "newton-cg", "newton-cholesky")


def measure(model: Any, X: Any, y: np.ndarray) -> tuple[float, float]:
    """Return the objective that a fit reaches, and its seconds."""
    start = time.perf_counter()
    model.fit(X, y).predict_proba(X[:1])
    seconds = time.perf_counter() - start
    truth = model.predict_proba(X)[np.arange(len(y)), model.classes_.searchsorted(y)]
    return (model.coef_**2).sum() / (2 * model.C) - np.log(truth).sum(), seconds


def compare(problem: str, solvers: list[str], memory: bool) -> None:
    """Print each side's distance from the optimum."""
    data, C, _, _ = PROBLEMS[problem]
    X, y = data()
    best, _ = measure(probclf.LogisticRegression(C=C, tol=1e-6), X, y)
    value, seconds = measure(probclf.LogisticRegression(C=C), X, y)
    print(f"{problem}\n  {'probclf':28}{value / best - 1:9.4%} above {seconds:8.2f} s")
    for solver in solvers:
        if solver == "newton-cholesky" and X.shape[1] * len(set(y)) > 10_000:
            continue  # its Hessian would not fit
        for tol in (3e-2, 1e-2, 3e-3, 1e-3, 1e-4, 1e-5):
            peer = sklearn.linear_model.LogisticRegression(
                C=C, solver=solver, tol=tol, max_iter=10_000, random_state=0
            )
            value, seconds = measure(peer, X, y)
            if value < 1.001 * best:
                break
        print(
            f"  {f'{solver}, tol={tol:g}':28}{value / best - 1:9.4%} above {seconds:8.2f} s"
        )
    for library in (probclf, sklearn.linear_model) if memory else ():
        megabytes = extra_megabytes(partial(library.LogisticRegression(C=C).fit, X, y))
        print(f"  {library.__name__} by default takes {megabytes:.0f} MB")


def main() -> None:
    """Compare on the problems that the command line selects."""
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("pattern", nargs="?", default="", help="part of a problem's name")
    parser.add_argument("--solvers", nargs="*", choices=SOLVERS, default=SOLVERS)
    parser.add_argument("--memory", action="store_true", help="also measure peak memory")
    options = parser.parse_args()
    probclf.set_num_threads(1)
    warnings.filterwarnings("ignore", module="sklearn")
    for problem in PROBLEMS:
        if options.pattern in problem:
            compare(problem, options.solvers, options.memory)


if __name__ == "__main__":
    main()
