"""Ask a Bayesian network how likely lung cancer is, as the evidence comes in.

The network is P(S) P(C|S) P(B|S) P(X|C,S) P(D|C,B), over smoking, cancer, bronchitis, an
X-ray and dyspnoea. Its numbers are made up for teaching, and are no medical facts.
"""

import numpy as np

from probclf import BayesianNetwork

PARENTS = {
    "cancer": ["smoking"],
    "bronchitis": ["smoking"],
    "xray": ["cancer", "smoking"],
    "dyspnoea": ["cancer", "bronchitis"],
}
# The chance that each is 1, with an axis for each parent.
CHANCES = {
    "smoking": 0.3,
    "cancer": [0.01, 0.1],
    "bronchitis": [0.2, 0.6],
    "xray": [[0.03, 0.08], [0.85, 0.95]],
    # By these numbers dyspnoea = 1 is commonest in the healthy, so it speaks for health.
    "dyspnoea": [[0.9, 0.3], [0.2, 0.1]],
}


def main() -> None:
    """Answer exactly, then by sampling, then from tables learned from the samples."""
    tables = {node: np.stack([1 - np.array(p), p], axis=-1) for node, p in CHANCES.items()}
    network = BayesianNetwork.from_tables(PARENTS, tables)
    patients = network.sample(200_000, random_state=0)
    learned = BayesianNetwork(PARENTS).fit(patients)

    print(f"{'P(cancer=1 | ...)':<32}{'exact':>8}{'sampled':>9}{'learned':>9}")
    evidence: dict[str, int] = {}
    alike = np.ones(200_000, bool)
    for news in ({}, {"smoking": 0}, {"dyspnoea": 1}, {"xray": 1}):
        evidence |= news
        for node, state in news.items():
            alike &= patients[node] == state
        given = ", ".join(f"{node}={state}" for node, state in evidence.items())
        print(
            f"{given or 'nothing':<32}{network.query('cancer', evidence)[1]:>8.4f}"
            f"{patients['cancer'][alike].mean():>9.4f}"
            f"{learned.query('cancer', evidence)[1]:>9.4f}"
        )


if __name__ == "__main__":
    main()
