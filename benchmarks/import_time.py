"""Time importing probclf, beside the imports that it cannot do without.

Run it on an installed wheel: an editable install checks its build at every import.
"""

import statistics
import subprocess
import sys

REPEATS = 15
STATEMENTS = (
    "import numpy, scipy.sparse",
    "import probclf",
    "from probclf import CountVectorizer, MultinomialNB",
    "from probclf import *",
)


def seconds(statement: str) -> float:
    """Return how long a new interpreter takes over a statement, its own start aside."""
    code = f"from time import perf_counter as t; s = t(); {statement}; print(t() - s)"
    # Isolated, it finds no checkout first, and may cache bytecode.
    return float(subprocess.check_output([sys.executable, "-I", "-c", code]))


if __name__ == "__main__":
    rounds = [list(map(seconds, STATEMENTS)) for _ in range(REPEATS)]
    medians = list(map(statistics.median, zip(*rounds, strict=True)))
    for statement, median in zip(STATEMENTS, medians, strict=True):
        print(f"{median * 1e3:4.0f} ms  {median / medians[0]:.2f}x  {statement}")
