"""Loading a model to answer with, and describing one."""

import argparse
import re
from collections.abc import Iterable, Iterator
from pathlib import Path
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


def check_output(path: str, inputs: Iterable[str | None]) -> None:
    """Find out before the work whether its result can be written, and harms no input."""
    target = Path(path)
    if target.is_dir() or not target.parent.is_dir():
        cause = "it is a folder" if target.is_dir() else "its folder does not exist"
        raise ValueError(f"cannot write {path}: {cause}")
    if target.exists() and any(
        p and Path(p).exists() and target.samefile(p) for p in inputs
    ):
        raise ValueError(f"cannot write {path}: it is also an input")


def describe(model: Any, path: str) -> dict[str, Any]:
    """Return the main facts about a saved model."""
    facts: dict[str, Any] = {"file": path, "bytes": Path(path).stat().st_size}
    facts["model"] = type(model).__name__
    if hasattr(model, "classes_"):
        facts["n_classes"] = len(model.classes_)
    if hasattr(model, "class_count_"):
        facts["n_rows"] = as_count(model.class_count_.sum())
    if hasattr(model, "n_features_in_"):
        facts["n_features"] = model.n_features_in_
    if isinstance(model, probclf.TextClassifier) and hasattr(model, "classes_"):
        facts["n_features"] = sum(model.n_terms_.values())
        facts["method"], facts["capped"] = model.method_, model.capped_
        facts["n_sampled"] = model.n_calibration_documents_
    return facts


def as_count(weight: Any) -> int | float:
    """Return a total of weights as a whole number, if it is one."""
    return int(weight) if float(weight).is_integer() else float(weight)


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
