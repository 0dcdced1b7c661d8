"""A Bayesian network on a made-up grid, in which each node has two parents."""

from functools import partial
from typing import Any

import numpy as np

from .. import workloads
from ..calls import Call, Case

SIDE = 10
N_ROWS = int(200_000 * workloads.SCALE)


def _grid() -> Any:
    from probclf import BayesianNetwork

    rng = np.random.default_rng(0)
    parents = {
        f"{i},{j}": [f"{a},{b}" for a, b in ((i - 1, j), (i, j - 1)) if min(a, b) >= 0]
        for i, j in np.ndindex(SIDE, SIDE)
    }
    tables = {node: rng.dirichlet([1] * 2, [2] * len(own)) for node, own in parents.items()}
    return BayesianNetwork.from_tables(parents, tables)


def _query(library: str) -> Call:
    return partial(_grid().query, "0,0", {f"{SIDE - 1},{SIDE - 1}": 0})


def _sample(library: str) -> Call:
    return partial(_grid().sample, N_ROWS, random_state=0)


def _fit(library: str) -> Call:
    return partial(_grid().fit, _sample(library)())


CASES = [
    Case("Network of 100 nodes: query", _query, has_peer=False),
    Case("Network of 100 nodes: sample 200,000 rows", _sample, has_peer=False),
    Case("Network of 100 nodes: fit 200,000 rows", _fit, has_peer=False),
]
