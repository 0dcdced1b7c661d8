"""The tables of a given graph, estimated from rows."""

import math
from collections.abc import Callable, Hashable
from typing import Any

import numpy as np

from probclf._support.memory import require_memory
from probclf._types import Floats, Indices, MatrixLike
from probclf._validation.arguments import check_weights
from probclf._validation.columns import Column
from probclf._validation.encodings import Levels
from probclf._validation.frame import Frame
from probclf.networks._joint import Graph, Joint, Node, States


def learn(
    graph: Graph,
    given: States,
    X: MatrixLike,
    sample_weight: Any,
    added: Callable[[int], Floats],
) -> Joint:
    """Count each node with its parents. A table of n cells gets added(n) in each."""
    frame = Frame(X)
    places: dict[Node, int] = {frame.label(j): j for j in range(frame.n_columns)}
    if absent := [node for node in graph if node not in places]:
        raise ValueError(
            f"X has no column for the nodes {absent[:5]}: its columns are such as"
            f" {list(places)[:5]}"
        )
    if not frame.n_rows:
        raise ValueError("X has no rows: to give the tables yourself, use from_tables")
    weights = check_weights(sample_weight, frame.n_rows)
    states, codes = {}, {}
    for node in graph:
        column = frame.column(places[node])
        states[node], codes[node] = _encode(column, node, given.get(node), weights)

    shapes = {node: [len(states[n]) for n in (*graph[node], node)] for node in graph}
    largest = max(graph, key=lambda node: math.prod(shapes[node]))
    require_memory(
        32.0 * sum(math.prod(map(float, shape)) for shape in shapes.values()),
        f"the tables, of which that of {largest!r} is the largest,",
        "give it fewer parents, or the nodes fewer states",
    )
    tables = {}
    for node, shape in shapes.items():
        counts = _count([codes[n] for n in (*graph[node], node)], shape, weights)
        counts += added(counts.size)
        # Under ML, parents' states that no row has get the limit of vanishing smoothing.
        counts[~counts.any(axis=-1)] = 1
        tables[node] = counts / counts.sum(axis=-1, keepdims=True)
    return Joint(graph, states, tables)


def _encode(
    column: Column, node: Node, states: tuple[Hashable, ...] | None, weights: Floats | None
) -> tuple[tuple[Hashable, ...], Indices]:
    """Return a node's states, and the position of each cell among them or else -1."""
    seen = column.distinct(None if weights is None else weights > 0)
    if states is None:
        if not seen:
            raise ValueError(f"Column {node!r} of X is all missing: list its states")
        states = tuple(Levels.of(seen, as_codes=False).seen.tolist())
    known = {state: k for k, state in enumerate(states)}
    if unknown := [value for value in seen if value not in known]:
        raise ValueError(
            f"Column {node!r} of X holds {unknown[:5]}, and its states are"
            f" {list(states)[:10]}: list every value in states"
        )
    values, codes = column.factors
    return states, np.array([known.get(value, -1) for value in values], np.int32)[codes]


def _count(columns: list[Indices], shape: list[int], weights: Floats | None) -> Floats:
    """Count the rows in which none of these cells is missing."""
    size = math.prod(shape)
    cell, missing = np.zeros(len(columns[0]), np.int64), np.zeros(len(columns[0]), bool)
    for codes, n_states in zip(columns, shape, strict=True):
        cell *= n_states
        cell += codes
        missing |= codes < 0
    cell[missing] = size
    return np.bincount(cell, weights, size + 1)[:size].astype(np.float64).reshape(shape)
