"""Saving a model, and describing its file."""

import argparse
from collections.abc import Iterable
from pathlib import Path
from typing import Any

import probclf
from probclf.cli._output import writing
from probclf.cli._terminal import progress


def add_sample_option(add: Any) -> None:
    """Add ``--no-sample``."""
    add(
        "--no-sample",
        action="store_true",
        help="drop the documents' terms that a counts model keeps for merging, as before"
        " publishing it",
    )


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


def save(model: Any, options: argparse.Namespace) -> None:
    """Write the model to ``--output``, and report on it."""
    with progress("saving", bar_format="{desc}..."):
        model = model.without_sample() if options.no_sample else model
        model.save(options.output)
    with writing(None, options.format) as out:
        out.report(describe(model, options.output))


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
