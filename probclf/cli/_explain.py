"""``probclf explain``: what each word or column adds to an answer."""

import argparse
from typing import Any

from probclf import Explanation
from probclf.cli._data import Data, add_data_options, rows_of
from probclf.cli._models import add_model_options, find_class, load_classifier
from probclf.cli._options import at_least
from probclf.cli._output import Writer, add_format_option, excerpt, writing

SUMMARY = "show each word's or column's share of an answer"


def configure(parser: argparse.ArgumentParser) -> None:
    """Add the arguments."""
    add_model_options(parser)
    add_data_options(parser, labelled=False)
    add = parser.add_argument
    add(
        "--top",
        metavar="N",
        type=at_least(1),
        default=10,
        help="shares to list (default: 10)",
    )
    add("--for", metavar="LABEL", dest="chosen", help="default: the most probable class")
    add("--against", metavar="LABEL", help="default: the most probable other class")
    add_format_option(parser)


def run(options: argparse.Namespace) -> None:
    """Explain every row."""
    model = load_classifier(options)
    pair = [
        None if name is None else model.classes_[find_class(model, name, option)]
        for name, option in ((options.chosen, "--for"), (options.against, "--against"))
    ]
    data = Data.for_model(options, model, labelled=False)
    with writing(None, options.format) as out:
        for records, (block, X, _) in data.batches(not out.file.isatty()):
            for i, place in enumerate(block.places):
                row = rows_of(X, slice(i, i + 1))
                why = model.explain(row, *pair)
                column = model.classes_.searchsorted(why.label)
                head = {
                    records.log.unit: place,
                    "label": str(why.label),
                    "probability": float(model.predict_proba(row)[0, column]),
                    "against": str(why.against),
                    "log_odds": why.score,
                }
                _write(out, head, _shares(why, row, options.top), row)


def _shares(why: Explanation, row: Any, top: int) -> list[tuple[str, str, float]]:
    """Return the kind, name and size of parts that sum to the log odds."""
    names = why.features[:top].tolist()
    if isinstance(row, dict):
        names = [f"{name} = {_cell(row[name][0])}" for name in names]
    parts = [("feature", *pair) for pair in zip(names, why.shares.tolist(), strict=False)]
    if len(rest := why.shares[top:]):
        parts.append(("others", f"({len(rest):,} more)", float(rest.sum())))
    return [*parts, ("prior", "(prior)", why.prior)]


def _cell(value: Any) -> str:
    return f"{value:.10g}" if isinstance(value, float) else str(value)


def _write(
    out: Writer, head: dict[str, Any], parts: list[tuple[str, str, float]], row: Any
) -> None:
    table = dict(zip(("kind", "feature", "share"), zip(*parts, strict=True), strict=True))
    if out.format == "jsonl":
        out.report(head, shares=table)
    elif out.format == "csv":
        out.rows({name: [value] * len(parts) for name, value in head.items()} | table)
    else:
        unit, place = next(iter(head.items()))
        out.line(
            f"{unit} {place}" + ("" if isinstance(row, dict) else f": {excerpt(row[0])}")
        )
        pair = "{label} ({probability:.4f}) against {against}".format(**head)
        out.line(f"{pair}: log odds {head['log_odds']:+.2f}")
        for _, name, share in parts:
            out.line(f"{share:+9.2f}  {excerpt(name)}")
        out.line()
        out.file.flush()
