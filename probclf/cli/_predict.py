"""``probclf predict``: an answer for each row, as the rows come."""

import argparse
import sys
from collections.abc import Sequence
from typing import Any

from probclf.cli._costs import add_cost_options, decision_rule
from probclf.cli._data import Data, add_data_options, primed
from probclf.cli._models import add_model_options, by_pieces, load_classifier
from probclf.cli._options import at_least
from probclf.cli._output import add_format_option, excerpt, writing
from probclf.cli._saving import check_output
from probclf.decision._rules import Rule
from probclf.io._columns import find_column

SUMMARY = "give the label and the probability of each document or row"


def configure(parser: argparse.ArgumentParser) -> None:
    """Add the arguments."""
    add_model_options(parser)
    add_data_options(parser, labelled=False)
    add = parser.add_argument
    add(
        "-k",
        "--top-k",
        metavar="K",
        type=at_least(1),
        default=1,
        help="give the K best classes",
    )
    add(
        "--keep",
        metavar="COLUMN",
        action="append",
        help="copy this column of the data, in place of the text; may be repeated",
    )
    add("-o", "--output", metavar="FILE", help="its suffix sets the default --format")
    add_format_option(parser)
    add_cost_options(parser)


def run(options: argparse.Namespace) -> None:
    """Write the answers to each batch before the next is read."""
    if options.output:
        check_output(options.output, [options.model, options.data, options.loss])
    model = load_classifier(options)
    rule = decision_rule(options, model)
    data = Data.for_model(options, model, labelled=False)
    batches = primed(
        data.batches(show_progress=bool(options.output) or not sys.stdout.isatty())
    )

    with writing(options.output, options.format) as out:
        for records, (block, X, _) in batches:
            columns: dict[str, Sequence[Any]] = {}
            if out.format != "text":
                columns[records.log.unit] = block.places
            columns |= _answers(model, X, options.top_k, rule)
            if out.format == "text":  # with no header, it would pass for a probability
                columns.pop("risk", None)
            copied = {} if data.table else {"text": X}
            if options.keep:
                names = [find_column(records, name) for name in options.keep]
                copied = {name: block.column(name) for name in names}
            for name, cells in copied.items():
                while name in columns:
                    name = f"input_{name}"
                columns[name] = list(map(excerpt, cells)) if out.format == "text" else cells
            out.rows(columns)


def _answers(model: Any, X: Any, k: int, rule: Rule | None) -> dict[str, list[Any]]:
    columns: dict[str, list[Any]] = {}
    if rule:
        columns["action"], columns["risk"] = [], []
        for piece in by_pieces(model, X):
            probabilities = model.predict_proba(piece)
            columns["action"] += rule.actions[rule.best(probabilities)].tolist()
            columns["risk"] += rule.least_risks(probabilities).tolist()
    labels, probabilities = model.predict_top_k(X, min(k, len(model.classes_)))
    for rank in range(labels.shape[1]):
        suffix = f"_{rank + 1}" if rank else ""
        columns[f"label{suffix}"] = list(map(str, labels[:, rank].tolist()))
        columns[f"probability{suffix}"] = probabilities[:, rank].tolist()
    return columns
