"""Print the accuracy of naive Bayes on nine UCI tables, with each family for numbers.

A table with a standard split uses it, and the others five stratified folds.
"""

import argparse
import os
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from sklearn.model_selection import StratifiedKFold

from probclf import MixedNB

# The number of leading rows that train, where there is a standard split.
TABLES = {
    "adult": 32_561,
    "chess": None,
    "letter": 15_000,
    "pima": None,
    "satimage": 4_435,
    "soybean-large": None,
    "spambase": None,
    "vehicle": None,
    "vote": None,
}


def splits(folder: Path, name: str, missing_as_level: bool) -> Iterator[tuple[Any, ...]]:
    """Yield the training rows and labels, then the test rows and labels, of each split."""
    X = pd.read_csv(folder / "tables" / f"{name}.csv")
    y = X.pop("class")
    if missing_as_level:  # only columns of strings have gaps
        X = X.fillna("?")
    if n := TABLES[name]:
        pairs = [(slice(n), slice(n, None))]
    else:
        pairs = StratifiedKFold(5, shuffle=True, random_state=0).split(X, y)
    for train, test in pairs:
        yield X.iloc[train], y.iloc[train], X.iloc[test], y.iloc[test]


def accuracy(model: Any, folder: Path, name: str, missing_as_level: bool = False) -> float:
    """Return the percentage of a table's test rows that the model gets right."""
    scores = [
        model.fit(X, y).score(*test)
        for X, y, *test in splits(folder, name, missing_as_level)
    ]
    return 100 * float(np.mean(scores))


def parse(parser: argparse.ArgumentParser) -> argparse.Namespace:
    """Return the command's options, with the folder of data among them."""
    parser.add_argument(
        "folder",
        nargs="?",
        type=Path,
        default=os.environ.get("PROBCLF_DATA"),
        help="holds tables/NAME.csv, whose last column is `class` (PROBCLF_DATA)",
    )
    if (options := parser.parse_args()).folder is None:
        parser.error("name the folder of data, or set PROBCLF_DATA")
    return options


def main() -> None:
    """Print a Markdown table."""
    folder = parse(argparse.ArgumentParser(description=__doc__)).folder
    print("| `numeric=` |", " | ".join(TABLES), "|\n|---|" + "--:|" * len(TABLES))
    rows = [(numeric, False) for numeric in ("gaussian", "kernel", "quantiles", "mdl")]
    for numeric, as_level in (*rows, ("mdl", True)):
        model = MixedNB(numeric=numeric)
        cells = [f"{accuracy(model, folder, name, as_level):.1f}" for name in TABLES]
        print(
            f'| `"{numeric}"`{", missing as a level" * as_level} |',
            *(f"{c} |" for c in cells),
        )


if __name__ == "__main__":
    main()
