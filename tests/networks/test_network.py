"""BayesianNetwork: queries, samples and learning, against brute force and by hand."""

import copy
import itertools
import pickle
import tracemalloc

import numpy as np
import pandas as pd
import polars as pl
import pytest
import scipy.stats
from hypothesis import given
from hypothesis import strategies as st
from networks.brute_force import joint, networks, random_network
from numpy.testing import assert_allclose, assert_array_equal
from real_data import data_path
from saved import FOLDER
from scipy.special import expit
from sklearn.base import clone

import probclf
from probclf.exceptions import NotFittedError
from probclf.networks import BayesianNetwork

LAWN = {"wet": ["rain", "hose"]}
TABLES = {
    "rain": [0.8, 0.2],
    "hose": [0.5, 0.5],
    "wet": [[[1, 0], [0.25, 0.75]], [[0.5, 0.5], [0, 1]]],
}
DAYS = {
    "rain": ["no", "no", "no", "yes", "yes", None],
    "hose": [0, 1, 1, 0, None, 0],
    "wet": [False, True, False, True, True, False],
}


@pytest.fixture
def lawn():
    return BayesianNetwork.from_tables(LAWN, TABLES)


def test_a_query_by_hand(lawn):
    assert lawn.query("rain", {"wet": 1}) == pytest.approx({0: 2 / 3, 1: 1 / 3})
    assert lawn.query("rain", {"wet": 1, "hose": 0}) == {0: 0, 1: 1}
    assert lawn.log_evidence({"wet": 1}) == pytest.approx(np.log(0.45))
    assert lawn.log_evidence({}) == 0


@given(networks, st.data())
def test_queries_equal_brute_force(network, data):
    nodes = st.sampled_from(list(network.parents_))
    asked = data.draw(st.lists(nodes, min_size=1, max_size=3, unique=True))
    evidence = {
        node: data.draw(st.sampled_from(network.states_[node]))
        for node in data.draw(st.lists(nodes, unique=True))
    }
    expected = joint(network, asked, evidence)
    assert np.exp(network.log_evidence(evidence)) == pytest.approx(expected.sum(), 1e-12)
    if not expected.any():
        with pytest.raises(ValueError, match="impossible"):
            network.query(asked, evidence)
        return
    answer = network.query(asked, evidence)
    assert list(answer) == list(itertools.product(*[network.states_[n] for n in asked]))
    assert_allclose(list(answer.values()), expected.ravel() / expected.sum(), rtol=1e-12)


def test_queries_on_asia_equal_brute_force():
    asia = BayesianNetwork.from_bif(data_path("networks/asia.bif"))
    assert asia.query("dysp")["yes"] == pytest.approx(0.4359706)
    for node, a, b in itertools.permutations(asia.parents_, 3):
        evidence = {a: "yes", b: "no"}
        if (expected := joint(asia, [node], evidence)).any():
            answer = list(asia.query(node, evidence).values())
            assert_allclose(answer, expected / expected.sum(), rtol=1e-12)


def test_queries_on_alarm_agree_with_sampling():
    alarm = BayesianNetwork.from_bif(data_path("networks/alarm.bif"))
    assert (len(alarm.parents_), sum(map(len, alarm.parents_.values()))) == (37, 46)
    drawn = pd.DataFrame(alarm.sample(60_000, random_state=0), dtype=object)
    for evidence in ({}, {"BP": "LOW", "HRBP": "HIGH", "EXPCO2": "LOW"}):
        kept = drawn[(drawn[list(evidence)] == pd.Series(evidence)).all(axis=1)]
        for node in alarm.parents_:
            counts = kept[node].value_counts()
            for state, p in alarm.query(node, evidence).items():
                low, high = scipy.stats.binom.interval(1 - 1e-5, len(kept), p)
                assert low <= counts.get(state, 0) <= high


def test_thousands_of_observations_do_not_underflow():
    # Half speak for each class, in turn: any running product passes through 1e-1400.
    n = 3001
    network = BayesianNetwork.from_tables(
        {j: ["c"] for j in range(n)},
        {"c": [0.5, 0.5]} | {j: [[0.9, 0.1], [0.1, 0.9]] for j in range(n)},
    )
    evidence = {j: int(j >= n // 2) for j in range(n)}
    assert network.query("c", evidence)[1] == pytest.approx(expit(np.log(9)))


def test_a_long_chain_under_one_hub_is_quick_and_needs_no_recursion():
    n, step = 3000, np.array([[0.999, 0.001], [0.002, 0.998]])
    network = BayesianNetwork.from_tables(
        {j: ["hub", j - 1] for j in range(1, n + 1)},
        {"hub": [0.5, 0.5], 0: [1, 0]} | {j: [step, np.eye(2)] for j in range(1, n + 1)},
    )
    assert network.query(n)[1] == pytest.approx(np.linalg.matrix_power(step, n)[0, 1] / 2)


@pytest.mark.parametrize(("n_roots", "k"), [(14, 10), (40, 2)])
def test_a_query_too_large_is_refused_before_it_is_built(n_roots, k):
    # Observing a child of each pair ties all the roots together.
    pairs = list(itertools.combinations(range(n_roots), 2))
    network = BayesianNetwork.from_tables(
        {pair: pair for pair in pairs},
        {j: [1 / k] * k for j in range(n_roots)}
        | dict.fromkeys(pairs, np.full((k, k, 2), 0.5)),
    )
    assert network.query(0, {(0, 1): 0})[0] == pytest.approx(1 / k)
    tracemalloc.start()
    try:
        with pytest.raises(ValueError, match="observe more nodes"):
            network.query(0, dict.fromkeys(pairs, 0))
        with pytest.raises(ValueError, match="ask about fewer"):
            network.query(list(range(n_roots)))
        with pytest.raises(ValueError, match="draw fewer"):
            network.sample(10**13)
        assert tracemalloc.get_traced_memory()[1] < 1e7
    finally:
        tracemalloc.stop()


def test_tables_too_large_to_learn_are_refused():
    columns = {f"x{j}": np.arange(1000) for j in range(6)}
    with pytest.raises(ValueError, match=r"that of 'x0'.*fewer parents"):
        BayesianNetwork({"x0": list(columns)[1:]}).fit(columns)


@pytest.mark.parametrize("seed", range(4))
def test_samples_have_the_joint_frequencies_and_teach_it_back(seed):
    network = random_network(seed, 4)
    drawn, nodes = network.sample(30_000, random_state=0), list(network.parents_)
    p = joint(network, nodes, {})
    seen = np.zeros_like(p)
    np.add.at(seen, tuple([int(s[1]) for s in drawn[node]] for node in nodes), 1)
    assert not seen[p == 0].any()
    assert scipy.stats.chisquare(seen[p > 0], 30_000 * p[p > 0]).pvalue > 1e-3
    assert_allclose(joint(clone(network).fit(drawn), nodes, {}), p, atol=0.01)


def test_every_one_of_many_states_is_drawn_at_its_rate():
    p = np.arange(11) % 3 / 10
    network = BayesianNetwork.from_tables({}, {"x": p})
    a, b, other = (network.sample(50_000, random_state=s)["x"] for s in (0, 0, 1))
    assert_allclose(np.bincount(a) / 50_000, p, rtol=0.05)
    assert_array_equal(a, b)
    assert not np.array_equal(a, other)


@pytest.mark.parametrize("frame", [dict, pd.DataFrame, pl.DataFrame])
def test_learning_by_hand(frame):
    def learned(**prior):
        return BayesianNetwork(LAWN, **prior).fit(frame(DAYS | {"unused": [0.5] * 6}))

    ml = learned(alpha=0)
    assert ml.states_ == {"rain": ("no", "yes"), "hose": (0, 1), "wet": (False, True)}
    assert_allclose(ml.tables_["rain"], [3 / 5, 2 / 5])
    assert_allclose(ml.tables_["wet"][..., 1], [[0, 1 / 2], [1, 1 / 2]])
    assert_allclose(learned().tables_["wet"][..., 1], [[1 / 3, 1 / 2], [2 / 3, 1 / 2]])
    bdeu = learned(equivalent_sample_size=4).tables_
    assert_allclose(bdeu["rain"], [5 / 9, 4 / 9])
    assert_allclose(bdeu["wet"][..., 1], [[1 / 4, 1 / 2], [3 / 4, 1 / 2]])


def test_weights_are_copies_and_states_may_be_listed():
    X, weights = np.array([[0, 1], [1, 1], [1, 0], [7, 7]]), [2, 1, 3, 0]
    network = BayesianNetwork({1: [0]}, states={1: [2, 1, 0]})
    weighted = clone(network).fit(X, sample_weight=weights)
    assert weighted.states_ == {0: (0, 1), 1: (2, 1, 0)}
    assert_allclose(weighted.tables_[1], [[1 / 5, 3 / 5, 1 / 5], [1 / 7, 2 / 7, 4 / 7]])
    assert_array_equal(
        network.fit(X.repeat(weights, axis=0)).tables_[1], weighted.tables_[1]
    )


def test_a_row_with_gaps_is_evidence(lawn):
    row = pd.Series({"wet": 1.0, "hose": np.nan})
    expected = lawn.query("rain", {"wet": 1})
    assert (
        lawn.query("rain", row)
        == lawn.query("rain", {"wet": True, "hose": None})
        == expected
    )


def test_rounded_tables_are_scaled_and_no_array_is_shared():
    thirds = np.array([0.333, 0.333, 0.333])
    network = BayesianNetwork.from_tables({}, {"x": thirds})
    assert thirds[0] == 0.333
    assert_allclose(network.tables_["x"], 1 / 3)
    with pytest.raises(ValueError, match="read-only"):
        network.tables_["x"][0] = 1


@given(networks)
def test_saving_pickling_and_copying_are_exact(tmp_path, network):
    network.save(tmp_path / "network")
    loaded = probclf.load(tmp_path / "network")
    nodes = list(network.parents_)[:3]
    for twin in (loaded, pickle.loads(pickle.dumps(network)), copy.deepcopy(network)):
        assert repr(twin) == repr(network)
        assert twin.query(nodes) == network.query(nodes)


@pytest.mark.parametrize(
    ("parents", "tables", "states", "message"),
    [
        ({"rain": ["wet"]}, {}, None, "cycle 'wet' -> 'rain' -> 'wet'"),
        ({"rain": ["rain"]}, {}, None, "cycle 'rain' -> 'rain'"),
        ({"wet": ["rain", "rain"]}, {}, None, "list 'rain' twice"),
        ({"wet": {"rain", "hose"}}, {}, None, "order matters"),
        ({"wet": list(range(32))}, {}, None, "32 parents"),
        ({"wet": ["rain", "dew"]}, {}, None, "none for the node 'dew'"),
        ({}, {"rain": [0.8, 0.3]}, None, r"of 'rain' sum to 1\.1"),
        ({}, {"rain": [1.5, -0.5]}, None, r"include -0\.5"),
        ({}, {"rain": [np.nan, 1]}, None, "include nan"),
        ({}, {"rain": [np.inf, 0]}, None, "sum to inf"),
        ({}, {"rain": ["0.5", "0.5"]}, None, "array of numbers"),
        ({}, {"rain": []}, None, "empty"),
        ({}, {"wet": [[1, 0], [0, 1]]}, None, r"shape \(2, 2\), and needs \(2, 2, 2\)"),
        ({}, {"wet": np.transpose(TABLES["wet"])}, None, "given {'rain': 0, 'hose': 0}"),
        ({}, {}, {"rain": ["a", "b", "c"]}, r"needs \(3,\)"),
        ({}, {}, {"rain": ["a", "a"]}, "list 'a' twice"),
        ({}, {}, {"rain": ["a", None]}, "None"),
        ({}, {}, {"dew": ["a"]}, "'dew', which is not a node"),
    ],
)
def test_a_bad_network_is_refused(parents, tables, states, message):
    with pytest.raises((ValueError, TypeError), match=message):
        BayesianNetwork.from_tables(LAWN | parents, TABLES | tables, states)


@pytest.mark.parametrize(
    ("node", "evidence", "message"),
    [
        ("dew", {}, "'dew' is not a node"),
        ("rain", {"dew": 0}, "'dew' is not a node"),
        ("rain", {"wet": "1"}, r"'1' is not a state of 'wet', whose states are \[0, 1\]"),
        ("rain", {"wet": [0, 1]}, "not a state"),
        ("rain", [("wet", 1)], "must map"),
        ([], {}, "one node or more"),
        (["rain", "rain"], {}, "each once"),
        ("rain", {"rain": 0, "hose": 0, "wet": 1}, "impossible"),
    ],
)
def test_a_bad_query_is_refused(lawn, node, evidence, message):
    with pytest.raises((ValueError, TypeError), match=message):
        lawn.query(node, evidence)


@pytest.mark.parametrize(
    ("options", "X", "message"),
    [
        ({"parents": [("rain", "wet")]}, DAYS, "must map each node"),
        ({"parents": {}}, DAYS, "no nodes"),
        ({"alpha": -1}, DAYS, "alpha"),
        ({"alpha": 2, "equivalent_sample_size": 1}, DAYS, "not both"),
        ({"states": {"rain": ["no"]}}, DAYS, r"'rain' of X holds \['yes'\]"),
        ({}, {"rain": [0], "wet": [0]}, r"no column for the nodes \['hose'\]"),
        ({}, DAYS | {"hose": [None] * 6}, "'hose' of X is all missing"),
        ({}, DAYS | {"hose": [0]}, "'hose' of X has 1 rows"),
        ({}, {name: [] for name in DAYS}, "no rows"),
    ],
)
def test_a_bad_fit_is_refused_and_changes_nothing(lawn, options, X, message):
    with pytest.raises((ValueError, TypeError), match=message):
        lawn.set_params(**{"states": None} | options).fit(X)
    assert_array_equal(lawn.tables_["wet"], TABLES["wet"])


def test_a_graph_alone_answers_nothing():
    with pytest.raises(NotFittedError):
        BayesianNetwork(LAWN).query("rain")


def test_the_saved_network_keeps_its_tables():
    network = probclf.load(FOLDER / "network.probclf")
    assert network.parents_ == {"rain": (), "lamp": ("rain",)}
    assert network.query("rain", {"lamp": "on"}) == pytest.approx({0: 0.75, 1: 0.25})
