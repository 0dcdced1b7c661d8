"""Four models of event counts: how well each fits, labels runs, and cuts a stream.

The stream is made up: the calls that a mail server sees. Each kind of transaction makes
some calls a fixed number of times, and repeats others at random.
"""

import numpy as np

from probclf import (
    BernoulliNB,
    GeometricNB,
    MultinomialNB,
    TransactionRecognizer,
    goodness_of_fit,
)

# For each call: how many times it always comes, and the mean number of further times.
KINDS = {
    "check mail": {"open": (1, 0.2), "list": (1, 1.5), "read": (0, 0.7), "close": (1, 0.1)},
    "read thread": {"open": (1, 0.2), "list": (0, 0.6), "read": (2, 3), "close": (1, 0.1)},
    "reply": {"read": (1, 0.8), "lookup": (0, 0.8), "write": (1, 1), "send": (1, 0.1)},
    "compose": {"read": (0, 0.3), "lookup": (1, 1.5), "write": (2, 2), "send": (1, 0.1)},
}
MODELS = {
    "Bernoulli": BernoulliNB(alpha=0.1),
    "multinomial": MultinomialNB(alpha=0.1),
    "geometric": GeometricNB(alpha=0.1),
    "shifted geometric": GeometricNB(alpha=0.1, shifted=True),
}


def transactions(n: int, rng: np.random.Generator) -> tuple[list[list[str]], np.ndarray]:
    """Make up n runs of calls, and their labels."""
    labels = rng.choice(list(KINDS), n)
    runs = [
        [
            call
            for call, (always, more) in KINDS[label].items()
            for _ in range(always + rng.geometric(1 / (1 + more)) - 1)
        ]
        for label in labels
    ]
    return runs, labels


def main() -> None:
    """Train on some transactions, and test on others."""
    rng = np.random.default_rng(0)
    known, (runs, labels) = transactions(4000, rng), transactions(1000, rng)
    stream = [call for run in runs for call in run]
    lengths = np.array([len(run) for run in runs])
    truth = set(zip(lengths.cumsum() - lengths, lengths.cumsum(), labels, strict=True))

    print(f"{'':<18}{'fits':>9}{'runs':>8}{'events':>8}{'segments':>10}")
    for name, model in MODELS.items():
        recognizer = TransactionRecognizer(model).fit(*known)
        counts = [[run.count(call) for call in recognizer.symbols_] for run in runs]
        fit = goodness_of_fit(recognizer.estimator_, counts, labels, held_out=True)
        segments = recognizer.segment(stream)
        found = [s.label for s in segments for _ in range(s.start, s.stop)]
        print(
            f"{name:<18}{f'{np.sum(fit.pvalue >= 0.01)} of {fit.tested.sum()}':>9}"
            f"{recognizer.score(runs, labels):>8.1%}"
            f"{np.mean(found == labels.repeat(lengths)):>8.1%}"
            f"{len(truth.intersection(segments)) / len(truth):>10.1%}"
        )
    print(
        "\nfits: pairs of a transaction and a call that pass a chi-square test at 1%."
        "\n      The Bernoulli model is tested only on whether a call is present."
        "\nruns: labelled right, when the cuts are given."
        "\nevents: labelled right, in one unbroken stream."
        "\nsegments: transactions found there with the right label and both cuts."
    )


if __name__ == "__main__":
    main()
