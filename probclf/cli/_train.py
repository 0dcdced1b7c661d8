"""``probclf train``: one pass over the data, and a model file."""

import argparse
import contextlib
import itertools
from collections import deque
from collections.abc import Iterator
from typing import Any

import probclf
from probclf.cli._data import Data, add_data_options, given, primed, refuse
from probclf.cli._models import check_output, describe
from probclf.cli._output import add_format_option, writing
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
    add("--max-features", metavar="N", type=int, help="the most terms to keep")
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


def add_sample_option(add: Any) -> None:
    """Add ``--no-sample``."""
    add(
        "--no-sample",
        action="store_true",
        help="drop the documents' terms that a counts model keeps for merging, as before"
        " publishing it",
    )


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
    model = _fit_table(batches, options) if data.table else _fit_text(batches, options)
    if len(model.classes_) == 1:
        say(f"note: every row has the label {quoted(str(model.classes_[0]))}")
    elif len(model.classes_) == model.class_count_.sum() > 20:
        say("note: no label comes twice: is that the right column?")
    with progress("saving", bar_format="{desc}..."):
        (model := model.without_sample() if options.no_sample else model).save(
            options.output
        )
    with writing(None, options.format) as out:
        out.report(describe(model, options.output))


def _fit_text(batches: Iterator[Batch], options: argparse.Namespace) -> Any:
    settings = given(options, "method", "alpha", "max_features")
    if options.view:
        settings["views"] = tuple(options.view)
    with contextlib.ExitStack() as stack:

        def announced() -> Iterator[Batch]:
            yield from batches
            stack.enter_context(progress("fitting", bar_format="{desc}..."))

        first, second = _in_step(announced())
        return probclf.TextClassifier(**settings).fit(first, second)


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


def _fit_table(batches: Iterator[Batch], options: argparse.Namespace) -> Any:
    if options.alpha == "loo":
        raise ValueError("--alpha loo does not apply to a table")
    model = probclf.MixedNB(**given(options, "numeric", "alpha"))
    for batch in batches:
        model.partial_fit(batch.X, batch.labels)
    if empty := [str(name) for name, family in model.families_.items() if not family]:
        say(f"note: no value was found in {listed(empty)}")
    return model


def _alpha(typed: str) -> float | str:
    try:
        return typed if typed == "loo" else float(typed)
    except ValueError:
        raise argparse.ArgumentTypeError(f"{typed!r} is not a number or 'loo'") from None
