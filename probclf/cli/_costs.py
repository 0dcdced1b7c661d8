"""The options that say what errors cost."""

import argparse
from typing import Any

import numpy as np

from probclf.cli._models import class_names
from probclf.decision._loss import Loss, rule_for
from probclf.decision._rules import Rule
from probclf.io._log import listed, quoted
from probclf.io._open import Dialect, open_records
from probclf.io._table import Table


def add_cost_options(parser: argparse.ArgumentParser) -> None:
    """Add ``--reject`` and ``--loss``."""
    add = parser.add_argument_group("least-cost decisions").add_argument
    add(
        "--reject",
        metavar="COST",
        type=float,
        help="decline to answer where that is cheaper: it costs this, and an error 1",
    )
    add(
        "--loss",
        metavar="FILE",
        help="a CSV file of costs: a row for each action, its name first, and a column for"
        " each true class",
    )


def decision_rule(options: argparse.Namespace, model: Any) -> Rule | None:
    """Return the Bayes rule for the model's probabilities, if costs were given."""
    names = class_names(model)
    if options.loss and options.reject is not None:
        raise ValueError("give --reject or --loss, not both")
    if options.loss:
        return rule_for(_read_loss(options.loss, names), np.array(names))
    if options.reject is None:
        return None
    if not 0 <= options.reject <= 1:
        raise ValueError(
            f"--reject is from 0 to 1, as an error costs 1: not {options.reject}"
        )
    action = "reject"
    while action in names:
        action = f"({action})"
    return rule_for(Loss.reject(options.reject, action), np.array(names))


def _read_loss(path: str, classes: list[str]) -> Loss:
    actions: list[str] = []
    rows = []
    with open_records(path, Dialect(header=True), classes, labelled=True) as records:
        records.has_rows(required=True)
        first, *others = records.names
        if len(others) != len(classes):
            raise records.log.error(
                f"it needs a column of actions and then one for each of {listed(classes)},"
                f" and has {listed(records.names)}"
            )
        table = Table(is_numeric=dict.fromkeys(classes, True))
        for block, costs, names in table.batches(records, first, True, False):
            for place, name, *row in zip(block.places, names, *costs.values(), strict=True):
                if np.isnan(row).any():
                    raise records.log.error("a cost is missing", place)
                if name in actions:
                    raise records.log.error(f"the action {quoted(name)} comes twice", place)
                actions.append(name)
                rows.append(row)
    return Loss(rows, actions, classes)
