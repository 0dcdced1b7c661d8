"""Label and recognise the activities in streams of sensor events, with each count model.

Events outside any labelled interval are dropped. A transaction is a run of events with one
segment number, and the first two thirds of the transactions train.
"""

import argparse
import csv
import itertools
import os
from collections import Counter
from pathlib import Path

import numpy as np

from probclf import (
    BernoulliNB,
    GeometricNB,
    MultinomialNB,
    PoissonNB,
    TransactionRecognizer,
)

HOMES = ("kasteren-a", "mit-subject1", "kasteren-c")
MODELS = {
    "Bernoulli": BernoulliNB(alpha=0.1),
    "multinomial": MultinomialNB(alpha=0.1),
    "geometric": GeometricNB(alpha=0.1),
    "shifted geometric": GeometricNB(alpha=0.1, shifted=True),
    "Poisson": PoissonNB(alpha=0.1),
}


def transactions(path: Path) -> tuple[list[list[str]], list[str]]:
    """Return the runs of sensor numbers in a file of events, and their labels."""
    with path.open(newline="", encoding="utf-8") as file:
        events = [event for event in csv.DictReader(file) if event["segment"]]
    runs = [list(run) for _, run in itertools.groupby(events, lambda e: e["segment"])]
    return [[e["sensor_id"] for e in run] for run in runs], [
        run[0]["class"] for run in runs
    ]


def accuracies(path: Path, list_sensors: bool = True) -> dict[str, tuple[float, float]]:
    """Return, for each model, the percentage of runs and of events labelled right."""
    runs, labels = transactions(path)
    n = 2 * len(runs) // 3
    stream = list(itertools.chain.from_iterable(runs[n:]))
    of_runs = np.array(labels[n:])
    of_events = of_runs.repeat([len(run) for run in runs[n:]])
    sensors = set(itertools.chain.from_iterable(runs)) if list_sensors else None

    trained = labels[:n], np.repeat(labels[:n], [len(run) for run in runs[:n]])
    answers = {"commonest class": [Counter(y).most_common(1)[0][0] for y in trained]}
    for name, model in MODELS.items():
        recognizer = TransactionRecognizer(model, symbols=sensors).fit(runs[:n], labels[:n])
        found = [
            s.label for s in recognizer.segment(stream) for _ in range(s.start, s.stop)
        ]
        answers[name] = recognizer.predict(runs[n:]), found
    return {
        name: (100 * np.mean(of_runs == by_run), 100 * np.mean(of_events == by_event))
        for name, (by_run, by_event) in answers.items()
    }


def main() -> None:
    """Print a table for each home."""
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument(
        "--unlisted",
        action="store_true",
        help="do not tell the models which sensors the home has: they ignore new ones",
    )
    options = parser.parse_args()
    if not (data := os.environ.get("PROBCLF_DATA")):
        parser.error("set PROBCLF_DATA to the folder that holds sequences/")
    for home in HOMES:
        print(f"\n{home:<20}{'labelling, %':>14}{'recognition, %':>16}")
        path = Path(data, "sequences", f"{home}.events.csv")
        for name, (labelling, recognition) in accuracies(
            path, not options.unlisted
        ).items():
            print(f"{name:<20}{labelling:>14.1f}{recognition:>16.1f}")


if __name__ == "__main__":
    main()
