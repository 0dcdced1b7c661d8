"""A spam filter for which losing a real message is as bad as letting in 20 spams.

With no argument it runs on made-up messages. Give it a file of texts labelled "ham" and
"spam", such as the SMS Spam Collection, to run it on those.
"""

import argparse

import numpy as np

from probclf import Calibrated, CountVectorizer, Loss, MultinomialNB, decision
from probclf.io import read_documents

# A row for each action, and a column for each truth.
LOSS = Loss([[0, 1], [20, 0]], actions=["ham", "spam"], classes=["ham", "spam"])

# From the most innocent to the most suspect.
WORDS = "lunch home sorry later love today call now text free claim urgent prize"


def made_up_messages(n: int = 6000) -> tuple[list[str], list[str]]:
    """Return messages whose words lean one way or the other, and their labels."""
    words = WORDS.split()
    lean, rng = np.linspace(2, 0.25, len(words)), np.random.default_rng(0)
    chances = {"ham": lean / lean.sum(), "spam": lean[::-1] / lean.sum()}
    labels = rng.choice(["ham", "spam"], n, p=[0.8, 0.2]).tolist()
    messages = [
        rng.choice(words, rng.integers(4, 14), p=chances[label]) for label in labels
    ]
    return [" ".join(message) for message in messages], labels


def main() -> None:
    """Learn from two messages in three, and filter the rest."""
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("file", nargs="?")
    if file := parser.parse_args().file:
        texts, labels = [], []
        for more_texts, more_labels in read_documents(file):
            texts += more_texts
            labels += more_labels
    else:
        print("The messages are made up.")
        texts, labels = made_up_messages()
    texts, y = np.array(texts, dtype=object), np.array(labels)
    is_new = np.arange(len(y)) % 3 == 0

    words = CountVectorizer()
    model = Calibrated(MultinomialNB()).fit(words.fit_transform(texts[~is_new]), y[~is_new])
    X, y = words.transform(texts[is_new]), y[is_new]

    print(f"A message is binned if P(spam) > {decision.probability_threshold(LOSS):.3f}.")
    for rule, actions in [("predict", model.predict(X)), ("decide", model.decide(X, LOSS))]:
        rates = decision.detection_rates(y, actions, positive="spam")
        print(
            f"{rule:>8}: catches {rates.hit:.1%} of spam, loses {rates.false_alarm:.2%} of"
            f" ham, costs {decision.realized_risk(y, actions, LOSS)} a message"
        )


if __name__ == "__main__":
    main()
