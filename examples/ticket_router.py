"""A router that passes a ticket to a person when that is cheaper than a likely mistake.

With no argument it runs on made-up tickets. Give it a file of texts labelled with their
queues to run it on those.
"""

import argparse

import numpy as np

from probclf import Calibrated, CountVectorizer, Loss, MultinomialNB, decision
from probclf.io import read_documents

# A wrong queue costs 1.
LOSS = Loss.reject(0.2, action="pass to a person")

QUEUES = {
    "billing": "invoice charged card price receipt",
    "delivery": "parcel courier late address tracking",
    "returns": "refund broken exchange size label",
    "sign-in": "password locked code email account",
}


def made_up_tickets(n: int = 6000) -> tuple[list[str], list[str]]:
    """Return tickets that stray and repeat themselves, and their queues."""
    rng, anything = np.random.default_rng(0), " ".join(QUEUES.values()).split()
    labels = rng.choice(list(QUEUES), n).tolist()
    points = [rng.choice(QUEUES[label].split() * 3 + anything, 7) for label in labels]
    return [" ".join(words.repeat(rng.integers(2, 6, 7))) for words in points], labels


def main() -> None:
    """Learn from two tickets in three, and route the rest."""
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("file", nargs="?")
    if file := parser.parse_args().file:
        texts, labels = [], []
        for more_texts, more_labels in read_documents(file):
            texts += more_texts
            labels += more_labels
    else:
        print("The tickets are made up.")
        texts, labels = made_up_tickets()
    texts, y = np.array(texts, dtype=object), np.array(labels)
    is_new = np.arange(len(y)) % 3 == 0

    words = CountVectorizer()
    model = Calibrated(MultinomialNB(), alphas=[0.01, 0.1, 1])
    model.fit(words.fit_transform(texts[~is_new]), y[~is_new])
    X, y = words.transform(texts[is_new]), y[is_new]

    print(f"Routing all of them costs {1 - model.score(X, y):.3f} a ticket.")
    for name, router in [("raw", model.estimator_), ("calibrated", model)]:
        actions = router.decide(X, LOSS)
        promised = router.conditional_risk(X, LOSS).min(axis=1).mean()
        print(
            f"{name:>11}: passes on {np.mean(actions == 'pass to a person'):.0%}, expects"
            f" to cost {promised:.3f}, and costs {decision.realized_risk(y, actions, LOSS)}"
        )


if __name__ == "__main__":
    main()
