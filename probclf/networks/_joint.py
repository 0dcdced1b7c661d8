"""A joint distribution as one table for each node of a graph, and its checks."""

import graphlib
from collections.abc import Hashable, Iterable, Mapping, Set
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

from probclf._support.state import Storable
from probclf._types import Floats, Indices

Node = Hashable
Graph = dict[Node, tuple[Node, ...]]
"""The parents of every node."""
States = dict[Node, tuple[Hashable, ...]]

MAX_PARENTS = 31  # a table has an axis for each, and NumPy 1 allows 32
TOLERANCE = 1.001e-3  # three thirds, typed as 0.333, pass


@dataclass(frozen=True, eq=False)
class Joint(Storable):
    """P(x) = prod tables[node][x of each parent ..., x of node]. All is checked."""

    parents: Graph
    states: States
    tables: dict[Node, Floats]

    def __post_init__(self) -> None:
        object.__setattr__(self, "parents", check_graph(self.parents))
        object.__setattr__(self, "states", check_states(self.states, self.parents))
        if not self.parents.keys() == self.states.keys() == self.tables.keys():
            raise ValueError("its nodes, states and tables do not match")
        for node, table in self.tables.items():
            check_table(table, node, self.parents[node], self.states)

    @cached_property
    def codes(self) -> dict[Node, dict[Hashable, int]]:
        """The position of each state of each node."""
        return {
            node: {state: k for k, state in enumerate(states)}
            for node, states in self.states.items()
        }

    @cached_property
    def log_tables(self) -> dict[Node, Floats]:
        with np.errstate(divide="ignore"):
            return {node: np.log(table) for node, table in self.tables.items()}

    def draw(self, n: int, rng: np.random.Generator) -> dict[Node, NDArray[Any]]:
        """Draw the states of each node, parents first."""
        codes: dict[Node, Indices] = {}
        for node in graphlib.TopologicalSorter(self.parents).static_order():
            # The last sum is then exactly 1, so a state of probability 0 is never drawn.
            sums = self.tables[node].cumsum(axis=-1)
            sums /= sums[..., -1:]
            given, u = tuple(codes[parent] for parent in self.parents[node]), rng.random(n)
            k = sums.shape[-1]
            codes[node] = drawn = np.zeros(n, np.int64)
            for bit in reversed(range((k - 1).bit_length())):  # a binary search
                below = sums[(*given, np.minimum(drawn + (1 << bit), k) - 1)]
                drawn += (u >= below).astype(np.int64) << bit
        return {
            node: _as_array(self.states[node])[codes.pop(node)] for node in self.parents
        }


def check_graph(parents: Any, more_nodes: Iterable[Node] = ()) -> Graph:
    """Return the parents of every node, roots included. Refuse a cycle."""
    if not isinstance(parents, Mapping):
        raise TypeError(
            "parents must map each node to a list of its parents, as in"
            f" {{'wet': ['rain', 'sprinkler']}}; got a {type(parents).__name__}"
        )
    graph: Graph = {}
    for node, given in parents.items():
        listed = [given] if isinstance(given, str) else given
        own = _distinct(listed, f"the parents of {node!r}")
        if len(own) > MAX_PARENTS:
            raise ValueError(f"{node!r} has {len(own)} parents: at most {MAX_PARENTS} fit")
        graph |= {parent: () for parent in own if parent not in parents} | {node: own}
    graph |= {node: () for node in more_nodes if node not in graph}
    if not graph:
        raise ValueError("the network has no nodes")
    try:
        graphlib.TopologicalSorter(graph).prepare()
    except graphlib.CycleError as error:
        cycle = " -> ".join(map(repr, error.args[1]))
        raise ValueError(
            f"the graph has the cycle {cycle}: remove one of its arcs"
        ) from None
    return graph


def check_states(states: Any, graph: Graph) -> States:
    """Return the states of the nodes for which they were given."""
    if not isinstance(states, Mapping | None):
        raise TypeError(f"states must map nodes to lists; got a {type(states).__name__}")
    checked = {}
    for node, given in (states or {}).items():
        if node not in graph:
            raise ValueError(f"states names {node!r}, which is not a node of the graph")
        checked[node] = _distinct(given, f"the states of {node!r}")
        if not checked[node] or any(map(is_missing, checked[node])):
            raise ValueError(
                f"{node!r} needs one state or more, and none that is None or NaN"
            )
    return checked


def check_table(
    table: Floats, node: Node, parents: tuple[Node, ...], states: States
) -> None:
    """Refuse a table unless each of its rows is a distribution over the node's states."""
    shape = tuple(len(states[axis]) for axis in (*parents, node))
    if table.shape != shape or table.dtype != np.float64:
        raise ValueError(
            f"the table of {node!r} has shape {table.shape}, and needs {shape}: an axis for"
            f" each of {[*parents, node]}, in that order"
        )
    with np.errstate(over="ignore", invalid="ignore"):
        sums, least = table.sum(axis=-1), table.min(axis=-1)
    good = (np.abs(sums - 1) <= TOLERANCE) & (least >= 0)
    if not good.all():
        row = np.unravel_index(good.argmin(), good.shape)
        given = {p: states[p][k] for p, k in zip(parents, row, strict=True)}
        fault = f"sum to {sums[row]:.6g}" if least[row] >= 0 else f"include {least[row]}"
        raise ValueError(
            f"the probabilities of {node!r}{f' given {given}' if given else ''} {fault}:"
            " they must be 0 or more, and sum to 1"
        )


def is_missing(value: Any) -> bool:
    """Whether a value stands for no observation: None, NaN or pandas' NA."""
    is_nan = isinstance(value, float | np.floating) and value != value
    return value is None or bool(is_nan) or type(value).__name__ == "NAType"


def _distinct(items: Any, what: str) -> tuple[Hashable, ...]:
    if isinstance(items, str | Set) or not isinstance(items, Iterable):
        raise TypeError(f"{what} must be a list, as their order matters; got {items!r}")
    listed = tuple(items.tolist() if hasattr(items, "tolist") else items)
    seen = set()
    for item in listed:
        if not isinstance(item, Hashable):
            raise TypeError(f"{what} include {item!r}: use strings or numbers")
        if item in seen:
            raise ValueError(f"{what} list {item!r} twice")
        seen.add(item)
    return listed


def _as_array(states: tuple[Hashable, ...]) -> NDArray[Any]:
    if {*map(type, states)} in ({bool}, {int}, {float}):
        array = np.array(states)
        if array.tolist() == list(states):
            return array
    return np.fromiter(states, object, len(states))
