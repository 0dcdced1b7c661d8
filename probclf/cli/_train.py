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
from probclf.io._log import quoted
from probclf.io._records import Batch

SUMMARY = "learn from labelled documents, and save the model"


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
    refuse(options, "a model of text", "decimal", "missing")
    model = _fit_text(primed(batch for _, batch in Data(options, True).batches()), options)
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


def _alpha(typed: str) -> float | str:
    try:
        return typed if typed == "loo" else float(typed)
    except ValueError:
        raise argparse.ArgumentTypeError(f"{typed!r} is not a number or 'loo'") from None
