"""``probclf train``: one pass over the data, and a model file."""

import argparse
import contextlib
import itertools
from collections import deque
from collections.abc import Iterator
from typing import Any

import probclf
from probclf.cli._cluster import fit_on_cluster
from probclf.cli._data import Data, add_data_options, primed
from probclf.cli._options import at_least, given, refuse
from probclf.cli._output import add_format_option
from probclf.cli._saving import add_sample_option, check_output, save
from probclf.cli._terminal import progress, say
from probclf.io._log import listed, quoted
from probclf.io._records import Batch
from probclf.io._table import Table

SUMMARY = "learn from labelled documents or a table, and save the model"

_FOR_TEXT = "text", "method", "view", "max_features", "no_sample"
_FOR_TABLES = "table", "numeric", "categorical", "ignore", "decimal", "missing"


def configure(parser: argparse.ArgumentParser) -> None:
    """Add the arguments."""
    add_data_options(parser, labelled=True)
    add = parser.add_argument
    add("-o", "--output", metavar="MODEL", required=True, help="the file to write")
    add("--alpha", type=_alpha, help="the smoothing; for text, 'loo' chooses it")
    add(
        "--scheduler",
        metavar="ADDRESS",
        help="count on the Dask cluster there; for text, by --method counts",
    )
    add_format_option(parser)

    add = parser.add_argument_group("for documents").add_argument
    add(
        "--method",
        choices=("auto", "counts", "blend"),
        help="counts is faster and can be merged, blend is more accurate; auto, the"
        " default, is blend where that fits in memory",
    )
    add(
        "--view",
        action="append",
        help="n-grams to count, such as char:8; may be repeated (default: word:1, word:2"
        " and char_wb:4)",
    )
    add("--max-features", metavar="N", type=at_least(1), help="the most terms to keep")
    add_sample_option(add)

    add = parser.add_argument_group("for tables").add_argument
    add("--table", action="store_true", help="every column but the label is a feature")
    add(
        "--numeric",
        choices=("gaussian", "kernel", "mdl", "quantiles"),
        help="the model of a column of numbers (default: gaussian)",
    )
    several: dict[str, Any] = {"metavar": "COLUMN", "action": "append", "default": []}
    add("--categorical", help="a column whose numbers are codes", **several)
    add("--ignore", help="a column to leave out", **several)


def run(options: argparse.Namespace) -> None:
    """Train, save and describe the model."""
    check_output(options.output, options.data)
    table = Table(options.ignore, options.categorical, options.missing, options.decimal)
    if given(options, *_FOR_TABLES):
        refuse(options, "a table", *_FOR_TEXT)
    data = Data(options, True, table if given(options, *_FOR_TABLES) else None)
    is_known = data.table or given(options, *_FOR_TEXT)
    batches = primed(
        batch for _, batch in data.batches(if_table=None if is_known else table)
    )
    model = _table_model(options) if data.table else _text_model(options)
    if options.scheduler:
        fit_on_cluster(model, batches, options.scheduler)
    elif data.table:
        for batch in batches:
            model.partial_fit(batch.X, batch.labels)
    else:
        _fit_text(model, batches)
    _review(model)
    save(model, options)


def _text_model(options: argparse.Namespace) -> Any:
    settings = given(options, "method", "alpha", "max_features")
    if options.view:
        settings["views"] = tuple(options.view)
    if options.scheduler:
        if options.method == "blend":
            raise ValueError("--method blend cannot train on a cluster: use counts")
        settings["method"] = "counts"
    return probclf.TextClassifier(**settings)


def _table_model(options: argparse.Namespace) -> Any:
    if options.alpha == "loo":
        raise ValueError("--alpha loo does not apply to a table")
    return probclf.MixedNB(**given(options, "numeric", "alpha"))


def _fit_text(model: Any, batches: Iterator[Batch]) -> None:
    with contextlib.ExitStack() as stack:

        def announced() -> Iterator[Batch]:
            yield from batches
            stack.enter_context(progress("fitting", bar_format="{desc}..."))

        model.fit(*_in_step(announced()))


def _in_step(batches: Iterator[Batch]) -> tuple[Iterator[str], Iterator[str]]:
    """Split batches into texts and labels. `itertools.tee` would hold dozens of batches."""
    waiting: deque[str] = deque()

    def texts() -> Iterator[list[str]]:
        for batch in batches:
            waiting.extend(batch.labels)
            yield batch.X

    def labels() -> Iterator[str]:
        while waiting:
            yield waiting.popleft()

    return itertools.chain.from_iterable(texts()), labels()


def _review(model: Any) -> None:
    """Point out what suggests that the data was not as the user thinks."""
    if len(model.classes_) == 1:
        say(f"note: every row has the label {quoted(str(model.classes_[0]))}")
    elif len(model.classes_) == model.class_count_.sum() > 20:
        say("note: no label comes twice: is that the right column?")
    families = getattr(model, "families_", {})
    if empty := [name for name, family in families.items() if not family]:
        say(f"note: no value was found in {listed(empty)}")


def _alpha(typed: str) -> float | str:
    try:
        return typed if typed == "loo" else float(typed)
    except ValueError:
        raise argparse.ArgumentTypeError(f"{typed!r} is not a number or 'loo'") from None
