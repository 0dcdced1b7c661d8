"""``probclf info``: what a model file holds."""

import argparse
import io
from typing import Any

import probclf
from probclf.cli._models import class_names
from probclf.cli._options import at_least
from probclf.cli._output import add_format_option, writing
from probclf.cli._saving import as_count, describe

SUMMARY = "show what a model file holds"


def configure(parser: argparse.ArgumentParser) -> None:
    """Add the arguments."""
    add = parser.add_argument
    add("model", metavar="MODEL")
    add(
        "--top",
        metavar="N",
        type=at_least(0),
        default=5,
        help="of a model of text, the words to show for each class (default: 5)",
    )
    add_format_option(parser)


def run(options: argparse.Namespace) -> None:
    """Describe the model, its classes and its features."""
    model = probclf.load(options.model)
    tables: dict[str, dict[str, list[Any]]] = {}
    if hasattr(model, "classes_"):
        classes = tables["classes"] = {}
        classes["class"] = class_names(model)
        if hasattr(model, "class_count_"):
            classes["n_rows"] = list(map(as_count, model.class_count_))
    if hasattr(model, "n_terms_"):
        tables["views"] = {
            "view": list(model.n_terms_),
            "n_terms": list(model.n_terms_.values()),
            "alpha": list(map(float, model.alpha_.values())),
        }
        if options.top and len(model.classes_) > 1:
            top = model.top_features(options.top).values()
            classes["words"] = [" ".join(word for word, _ in words) for words in top]
    has_columns = hasattr(model, "families_")
    with writing(None, options.format) as out:
        if has_columns and out.format != "text":
            names, families = zip(*model.families_.items(), strict=True)
            tables["columns"] = {"column": list(names), "family": list(families)}
        out.report(describe(model, options.model), **tables)
        if has_columns and out.format == "text":
            model.summary(file=(summary := io.StringIO()))
            for line in ["", *summary.getvalue().rstrip("\n").split("\n")]:
                out.line(line)
