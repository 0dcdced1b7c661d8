"""``probclf evaluate``: how right, how well calibrated and how costly a model is."""

import argparse
from collections.abc import Iterator
from statistics import fmean
from typing import Any, NamedTuple

import numpy as np

from probclf._types import Floats, Indices
from probclf.cli import _charts
from probclf.cli._costs import add_cost_options, decision_rule
from probclf.cli._data import Data, add_data_options
from probclf.cli._models import add_model_options, by_pieces, class_names, load_classifier
from probclf.cli._output import Columns, add_format_option, writing
from probclf.cli._terminal import say
from probclf.decision import calibration_error
from probclf.decision._rules import Rule
from probclf.io._log import listed, plural, quoted

SUMMARY = "measure a model on labelled data that it has not seen"


class Outcomes(NamedTuple):
    """A few numbers for each row. Classes and actions go by position."""

    truth: Indices  # labels that the model lacks come after its classes
    answer: Indices
    action: Indices
    confidence: Floats
    log_loss: Floats
    log_odds: Floats  # of the second of two classes; with more, empty


def configure(parser: argparse.ArgumentParser) -> None:
    """Add the arguments."""
    add_model_options(parser)
    add_data_options(parser, labelled=True)
    parser.add_argument("--plots", metavar="FOLDER", help="draw charts into this folder")
    add_format_option(parser)
    add_cost_options(parser)


def run(options: argparse.Namespace) -> None:
    """Score every row, and report."""
    model = load_classifier(options)
    names, rule = class_names(model), decision_rule(options, model)
    if options.plots:
        _charts.prepare(options.plots)
    position = {name: c for c, name in enumerate(names)}
    parts = zip(*_score(model, options, rule, position), strict=True)
    outcomes = Outcomes(*map(np.concatenate, parts))
    truth, labels = outcomes.truth, list(position)
    is_known, is_right = truth < len(names), truth == outcomes.answer
    if not is_known.all():
        unknown = listed(labels[len(names) :])
        if not is_known.any():
            raise ValueError(f"the labels are {unknown}, and the model's {listed(names)}")
        say(
            f"note: the model has no class {unknown}: counted"
            f" {plural(int((~is_known).sum()), 'row')} as wrong, and not in the log loss"
        )

    tables = {"classes": _by_class(outcomes, labels)}
    facts = {
        "n_rows": len(truth),
        "accuracy": float(is_right.mean()),
        "macro_f1": fmean(f1 for f1 in tables["classes"]["f1"] if f1 is not None),
        "log_loss": float(outcomes.log_loss[is_known].mean()),
        "calibration_error": calibration_error(is_right, outcomes.confidence),
    }
    if rule:
        costs = rule.costs(outcomes.action, truth)
        facts["cost_per_row"] = float(costs.mean())
        tables["actions"] = _by_action(rule, outcomes.action, costs)
    with writing(None, options.format) as out:
        out.report(facts, **tables)
    if options.plots:
        _charts.draw(
            options.plots, outcomes, np.array(labels, object), rule, options.reject
        )


def _score(
    model: Any, options: argparse.Namespace, rule: Rule | None, position: dict[str, int]
) -> Iterator[Outcomes]:
    """Yield the outcomes of some rows at a time, and give each new label a `position`."""
    data, n_classes = Data.for_model(options, model, True), len(position)
    for records, (block, X, labels) in data.batches():
        truths = np.array([position.setdefault(label, len(position)) for label in labels])
        if options.loss and truths[i := int(truths.argmax())] >= n_classes:
            raise records.log.error(
                f"the model has no class {quoted(labels[i])}, so it has no cost",
                block.places[i],
            )
        for piece in by_pieces(model, X):
            log_p = model.predict_log_proba(piece)
            truth, truths = np.split(truths, [len(log_p)])
            rows, answer = np.arange(len(log_p)), log_p.argmax(axis=1)
            yield Outcomes(
                truth,
                answer,
                rule.best(np.exp(log_p)) if rule else answer,
                np.exp(log_p[rows, answer]),
                -log_p[rows, truth.clip(max=n_classes - 1)],
                log_p[:, 1] - log_p[:, 0] if n_classes == 2 else np.empty(0),
            )


def _by_class(outcomes: Outcomes, labels: list[str]) -> Columns:
    truth, answer = outcomes.truth, outcomes.answer
    rows, said, right = (
        np.bincount(codes, minlength=len(labels))
        for codes in (truth, answer, truth[truth == answer])
    )

    def share(parts: Indices, wholes: Indices) -> list[float | None]:
        pairs = zip(parts.tolist(), wholes.tolist(), strict=True)
        return [part / whole if whole else None for part, whole in pairs]

    return {
        "class": labels,
        "n_rows": rows.tolist(),
        "precision": share(right, said),
        "recall": share(right, rows),
        "f1": share(2 * right, rows + said),
    }


def _by_action(rule: Rule, action: Indices, costs: Floats) -> Columns:
    n_actions = len(rule.actions)
    return {
        "action": rule.actions.tolist(),
        "n_rows": np.bincount(action, minlength=n_actions).tolist(),
        "total_cost": np.bincount(action, costs, n_actions).tolist(),
    }
