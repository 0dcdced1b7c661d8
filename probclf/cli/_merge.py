"""``probclf merge``: the model of all the data, from models of its parts."""

import argparse

import probclf
from probclf.cli._options import refuse
from probclf.cli._output import add_format_option
from probclf.cli._saving import add_sample_option, check_output, save

SUMMARY = "join models that were trained on parts of the data"


def configure(parser: argparse.ArgumentParser) -> None:
    """Add the arguments."""
    add = parser.add_argument
    add("models", metavar="MODEL", nargs="+", help="for text, trained with --method counts")
    add("-o", "--output", metavar="MODEL", required=True, help="it may be one of the parts")
    add_sample_option(add)
    add_format_option(parser)


def run(options: argparse.Namespace) -> None:
    """Merge one file after another, save and describe the model."""
    check_output(options.output, [])
    merged = None
    for path in options.models:
        model = probclf.load(path)
        if getattr(model, "method_", None) == "blend":
            raise ValueError(f"{path} is a blend: to merge, train with --method counts")
        if not hasattr(model, "merge"):
            raise ValueError(f"{path} holds a {type(model).__name__}, which cannot merge")
        if not isinstance(model, probclf.TextClassifier):
            refuse(options, f"a {type(model).__name__}", "no_sample")
        try:
            merged = model.merge() if merged is None else merged.merge(model)
        except (TypeError, ValueError) as error:
            raise ValueError(f"{path}: {error}") from None
    save(merged, options)
