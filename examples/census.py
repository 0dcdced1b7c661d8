"""Predict who earns over $50,000 from a census table, straight from `read_csv`.

Give the path of UCI's "Adult" table: adult.data as it is published, or a CSV file with a
header and the label last. With no path, it runs on made-up people.
"""

import argparse
import io
from pathlib import Path

import numpy as np
import pandas as pd

from probclf import MixedNB

COLUMNS = (
    "age,workclass,fnlwgt,education,education-num,marital-status,occupation,relationship,"
    "race,sex,capital-gain,capital-loss,hours-per-week,native-country,class"
)


def made_up(n: int = 3000) -> str:
    """Return a CSV text in the style of the census. The people are made up."""
    rng = np.random.default_rng(0)
    rich = rng.random(n) < 0.25

    def choice(levels: list[str], if_poor: list[float], if_rich: list[float]) -> np.ndarray:
        return np.where(rich, *(rng.choice(levels, n, p=p) for p in (if_rich, if_poor)))

    people = {
        "age": 17 + np.where(rich, rng.gamma(7, 4, n), rng.gamma(2, 9, n)).astype(int),
        "workclass": choice(
            ["Private", "Self-emp", "?"], [0.8, 0.1, 0.1], [0.7, 0.25, 0.05]
        ),
        "education": choice(["HS-grad", "Bachelors"], [0.8, 0.2], [0.4, 0.6]),
        "capital-gain": (rng.random(n) < 0.04 + 0.2 * rich)
        * rng.poisson(3000 + 9000 * rich),
        "class": np.where(rich, ">50K", "<=50K"),
    }
    return pd.DataFrame(people).to_csv(index=False)


def main() -> None:
    """Train on the first two thirds of the rows, and test on the rest."""
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("path", nargs="?", type=Path)
    path = parser.parse_args().path
    if path is None:
        print("No file was given, so these people are made up.\n")
    elif not path.is_file():
        parser.error(f"there is no file {path}")

    X = pd.read_csv(
        path or io.StringIO(made_up()),
        names=COLUMNS.split(",") if path and path.suffix == ".data" else None,
        na_values="?",
        skipinitialspace=True,
    )
    y = X.pop(X.columns[-1])
    n = 2 * len(X) // 3

    # Most people have no capital gain, and a few a large one: no bell curve fits that.
    for numeric in ("gaussian", "kernel", "quantiles", "mdl"):
        model = MixedNB(numeric=numeric).fit(X[:n], y[:n])
        print(f"numeric={numeric!r:<12} accuracy {model.score(X[n:], y[n:]):.1%}")

    print()
    model.summary(max_rows=4)
    print(f"\nThe first test row is {y.iloc[n]!r}. The model says:")
    print(model.explain(X.iloc[n]))


if __name__ == "__main__":
    main()
