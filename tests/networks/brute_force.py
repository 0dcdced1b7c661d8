"""Random networks, and their answers from the whole joint table."""

import numpy as np
from hypothesis import strategies as st

from probclf.networks import BayesianNetwork


def random_network(seed, n_nodes, zeros=0.2):
    """Nodes of 1 to 4 states, not in the order of their arcs, with some exact zeros."""
    rng = np.random.default_rng(seed)
    names = [f"n{i}" for i in rng.permutation(n_nodes)]
    states = {name: [f"s{k}" for k in range(rng.integers(1, 5))] for name in names}
    parents, tables = {}, {}
    for i, name in enumerate(names):
        parents[name] = [names[j] for j in rng.permutation(i)[: rng.integers(4)]]
        table = rng.random([len(states[n]) for n in (*parents[name], name)])
        table[(table < zeros) & (table < table.max(axis=-1, keepdims=True))] = 0
        tables[name] = table / table.sum(axis=-1, keepdims=True)
    return BayesianNetwork.from_tables(dict(sorted(parents.items())), tables, states)


networks = st.builds(random_network, st.integers(0, 2**32), st.integers(1, 7))


def joint(network, asked, evidence):
    """Return P(asked, evidence), with an axis for each node asked."""
    axis = {node: i for i, node in enumerate(network.parents_)}
    terms = []
    for node, table in network.tables_.items():
        terms += [table, [axis[n] for n in (*network.parents_[node], node)]]
    for node, state in evidence.items():
        terms += [[float(s == state) for s in network.states_[node]], [axis[node]]]
    return np.einsum(*terms, [axis[node] for node in asked])
