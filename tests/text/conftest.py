import numpy as np
import pytest

from probclf.text._terms import reader


@pytest.fixture(scope="session")
def documents():
    """Zipfian text in several scripts, in documents from empty to long."""
    rng = np.random.default_rng(0)
    alphabets = ["abcdefgHIJ_1", "abcdefgHIJ_1", "aéÉßñ", "жЖзΣσİ", "語言\U00010400"]
    words = [
        "".join(rng.choice(list(alphabets[i % 5]), rng.integers(1, 20)))
        for i in range(1500)
    ]
    return [
        " ".join(words[rank % len(words)] for rank in rng.zipf(1.2, length))
        for length in rng.geometric(1 / 50, 150) - 1
    ]


@pytest.fixture
def small_batches(monkeypatch):
    """Cut even a small corpus into many batches."""
    monkeypatch.setattr(reader, "_BATCH_SIZE", 500)


@pytest.fixture(scope="session")
def tickets():
    """Made-up texts of four unequal classes, sorted by class, with some copies."""
    rng = np.random.default_rng(1)
    words = ["".join(rng.choice(list("abcdeé語"), rng.integers(1, 7))) for _ in range(400)]
    labels = np.repeat(["billing", "login", "other", "refund"], [90, 60, 40, 10])
    texts = []
    for c in np.unique(labels, return_inverse=True)[1]:
        ranks = rng.zipf(1.3, rng.integers(2, 25))
        ranks += 40 * (c + 1) * (rng.random(len(ranks)) < 0.2)
        texts.append(" ".join(words[rank % len(words)] for rank in ranks) + ".")
    texts[10::50] = texts[11::50]
    return texts, labels.tolist()
