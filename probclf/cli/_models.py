"""Loading a model to answer with."""

import argparse
import re
from collections.abc import Iterator
from typing import Any

import numpy as np

import probclf
from probclf.cli._data import rows_of
from probclf.io._log import listed, quoted

_MAX_CELLS = 1 << 22
_PRIOR = re.compile(r"\s*(.+?)\s*=\s*([0-9]*\.?[0-9]+(?:[eE]-?[0-9]+)?)\s*(?:,|$)")


def add_model_options(parser: argparse.ArgumentParser) -> None:
    """Add the model, and new priors for it."""
    parser.add_argument("model", metavar="MODEL", help="a file that train or merge wrote")
    parser.add_argument(
        "--priors",
        metavar="LABEL=P,...",
        help="the classes' shares in this data, or 'uniform'; classes that are not named"
        " share what is left as in training",
    )


def load_classifier(options: argparse.Namespace) -> Any:
    """Return a model that can take a file's rows, under the priors asked for."""
    model = probclf.load(options.model)
    takes_table = hasattr(model, "families_") and hasattr(model, "feature_names_in_")
    if not (takes_table or isinstance(model, probclf.TextClassifier)):
        raise ValueError(
            f"{options.model} holds a {type(model).__name__}: this command takes a fitted"
            " TextClassifier, or a MixedNB of named columns"
        )
    return model.with_priors(_priors(options.priors, model)) if options.priors else model


def class_names(model: Any) -> list[str]:
    """Return the labels as a file spells them. One fitted in Python may have numbers."""
    return list(map(str, model.classes_.tolist()))


def find_class(model: Any, name: str, option: str) -> int:
    """Return the position of a class that the user named."""
    if name not in (names := class_names(model)):
        raise ValueError(f"{option}: {quoted(name)} is not among {listed(names)}")
    return names.index(name)


def by_pieces(model: Any, X: Any) -> Iterator[Any]:
    """Cut a batch so that rows x classes stays small, however many classes there are."""
    n_rows = len(next(iter(X.values())) if isinstance(X, dict) else X)
    step = max(_MAX_CELLS // len(model.classes_), 1)
    return (rows_of(X, slice(i, i + step)) for i in range(0, n_rows, step))


def _priors(typed: str, model: Any) -> Any:
    priors = np.full(len(model.classes_), np.nan)
    if typed == "uniform":
        return np.full_like(priors, 1 / len(priors))
    if _PRIOR.sub("", typed):
        raise ValueError(f"--priors is like 'spam=0.1,ham=0.9', not {quoted(typed)}")
    for name, share in _PRIOR.findall(typed):
        priors[find_class(model, name, "--priors")] = float(share)
    if (rest := np.isnan(priors)).any():
        if (left := 1 - np.nansum(priors)) < -1e-9:
            raise ValueError("--priors sums to over 1, and leaves some classes out")
        counts = model.class_count_[rest]
        priors[rest] = max(left, 0) * counts / (counts.sum() or 1)
    return priors / (priors.sum() or 1)
