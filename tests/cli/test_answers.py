"""predict, evaluate and explain, against the library and scikit-learn's metrics."""

import csv
import io
import sys
from pathlib import Path

import numpy as np
import pytest
from pytest import approx  # noqa: PT013
from sklearn import metrics

from probclf import MixedNB, TextClassifier
from probclf.cli import _models
from probclf.io import _source

COSTS = np.array([[0, 0, 1], [20, 20, 0], [0.3, 0.3, 0.3]])
ACTIONS = np.array(["deliver", "bin", "ask"])
LOSS = "action;spam;HAM;007\ndeliver;1;0;0\nbin;0;20;20\nask;0,3;0,3;0,3\n"


@pytest.fixture(autouse=True)
def small_pieces(monkeypatch):
    monkeypatch.setattr(_source, "BLOCK_BYTES", 1000)
    monkeypatch.setattr(_models, "_MAX_CELLS", 21)


def column(done, name):
    return [row[name] for row in done.objects]


def test_the_three_formats_give_the_answers_of_the_library(run, library):
    texts = library.test[0]
    labels, p = library.text.predict_top_k(texts, 2)
    expected = [
        {"line": i + 2, "label": labels[i, 0], "probability": approx(p[i, 0])}
        | {"label_2": labels[i, 1], "probability_2": approx(p[i, 1]), "text": text}
        for i, text in enumerate(texts)
    ]
    assert run("predict text.model -k 2 test.csv --format jsonl").objects == expected

    assert run("predict text.model test.csv -k 2 -o out.csv").out == ""
    rows = list(csv.DictReader(io.StringIO(Path("out.csv").read_text("utf-8"))))
    for row in rows:
        row.update({k: float(row[k]) for k in ("line", "probability", "probability_2")})
    assert rows == expected

    lines = run("predict text.model test.csv").out.splitlines()
    assert lines == [f"{labels[i, 0]}\t{p[i, 0]:.4f}\t{x}" for i, x in enumerate(texts)]


def test_strings_kept_columns_and_a_k_beyond_the_classes(run, library):
    done = run(
        "predict text.model --format jsonl -k 9 -s", "free prize", "-s", "lunch at noon"
    )
    assert column(done, "label") == ["spam", "ham"]
    assert "label_3" in done.objects[0]
    done = run("predict text.model test.csv --format jsonl --keep LABEL")
    assert column(done, "input_label") == library.test[1]


@pytest.mark.parametrize("priors", ["uniform", "spam=0.1", "007=1, ham=2,spam=5"])
def test_new_priors(priors, run, library):
    counts = library.text.class_count_
    shares = {"u": [1 / 3] * 3, "s": [*0.9 * counts[:2] / counts[:2].sum(), 0.1]}
    model = library.text.with_priors(shares.get(priors[0], [1 / 8, 2 / 8, 5 / 8]))
    done = run("predict text.model test.csv --format jsonl --priors", priors)
    assert column(done, "probability") == approx(
        model.predict_proba(library.test[0]).max(1)
    )


def test_a_reject_cost_and_a_loss_file(run, library):
    texts, labels = library.test
    p, classes = library.text.predict_proba(texts), library.text.classes_
    actions = np.where(p.max(1) < 0.9, "reject", classes[p.argmax(1)])
    done = run("predict text.model test.csv --format jsonl --reject 0.1")
    assert column(done, "action") == actions.tolist()
    assert 0 < np.mean(actions == "reject") < 1
    (report,) = run("evaluate text.model test.csv --format jsonl --reject 0.1").objects
    costs = np.where(actions == "reject", 0.1, actions != labels)
    assert report["cost_per_row"] == approx(costs.mean())

    Path("loss.csv").write_text(LOSS)
    risks = p @ COSTS.T
    done = run("predict text.model test.csv --format jsonl --loss loss.csv")
    assert column(done, "action") == ACTIONS[risks.argmin(1)].tolist()
    assert column(done, "risk") == approx(risks.min(1))
    (report,) = run("evaluate text.model test.csv --format jsonl --loss loss.csv").objects
    costs = COSTS[risks.argmin(1), classes.searchsorted(labels)]
    assert report["cost_per_row"] == approx(costs.mean())
    assert [row["n_rows"] for row in report["actions"]] == [*np.bincount(risks.argmin(1))]


@pytest.mark.parametrize(
    ("loss", "message"),
    [
        ("action,ham,spam\nbin,1,0\n", "one for each of '007', 'ham', 'spam'"),
        (LOSS.replace("007", "7"), "no column '007'"),
        (LOSS + "drop;1;;1\n", "line 5: a cost is missing"),
        (LOSS + "drop;1;dear;1\n", "line 5: 'dear' in column 'HAM' is not a number"),
        (LOSS + "bin;1;1;1\n", "line 5: the action 'bin' comes twice"),
    ],
)
def test_a_wrong_loss_file(loss, message, run):
    Path("loss.csv").write_text(loss)
    assert message in run("predict text.model test.csv --loss loss.csv", status=1).err


def test_a_model_from_python_with_numbers_for_labels_and_levels(run):
    X, y = (
        {"zip": [10, 10, 20, 20], "size": [1.0, 2.0] * 2, "new": [True, False] * 2},
        [0, 0, 1, 1],
    )
    MixedNB({"zip": "categorical"}).fit(X, y).save("model")
    Path("data.csv").write_text("size,zip,new,label\n1,20,TRUE,1\n2,10,false,0\n")
    Path("loss.csv").write_text(",0,1\n0,0,9\n1,1,0\n")
    done = run("predict model data.csv --format jsonl --loss loss.csv --priors 1=0.5")
    assert (column(done, "label"), column(done, "action")) == (["1", "0"], ["1", "1"])
    assert run("evaluate model data.csv --format jsonl").objects[0]["accuracy"] == 1


def test_a_class_may_be_called_reject(run):
    TextClassifier().fit(["yes please", "no thanks"], ["accept", "reject"]).save("model")
    assert run("predict model -s hm --reject 0.1").out.startswith("(reject)\t")


def test_a_table_is_matched_by_name(run, library):
    Path("new.csv").write_text("JOB;id;income\nnurse;a;1.200,5\npilot;b;NA\n")
    done = run("predict table.model new.csv --format jsonl --keep id --priors <=50K=0.2")
    X = {"income": [1200.5, np.nan], "job": ["nurse", None]}
    expected = library.table.with_priors([0.2, 0.8]).predict_proba(X).max(1)
    assert column(done, "probability") == approx(expected)
    assert column(done, "id") == ["a", "b"]
    assert "values of 'JOB' that training lacked, read as missing: 1 (line 3)" in done.err


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("predict table.model test.csv", "test.csv: it has no column 'income'"),
        ("predict table.model -s hi", "--string does not apply to a model of a table"),
        ("predict text.model test.csv -s hi", "not both"),
        ("predict text.model test.csv --reject 2", "--reject is from 0 to 1"),
        ("predict text.model test.csv --priors eggs=1", "'eggs' is not among"),
        ("predict text.model test.csv --priors ham", "--priors is like"),
        ("predict text.model test.csv --priors ham=2", "--priors sums to over 1"),
        ("predict text.model test.csv -o text.model", "also an input"),
        ("predict text.model absent.csv -o out.csv", "absent.csv: No such file"),
        ("predict test.csv text.model", "cannot load test.csv"),
        ("evaluate text.model loans.csv --text job", "the labels are"),
        ("explain text.model -s hi --for eggs", "--for: 'eggs' is not among"),
    ],
)
def test_a_mistake_gets_one_line(line, message, run):
    assert message in run(line, status=1).err


def test_a_fault_leaves_the_old_answers(run):
    Path("out.csv").write_text("old")
    with Path("test.csv").open("a") as file:
        file.write("short\n")
    run("predict text.model test.csv -o out.csv", status=1)
    assert Path("out.csv").read_text() == "old"


@pytest.mark.parametrize("kind", ["text", "table"])
def test_the_report_agrees_with_scikit_learn(kind, run, library):
    name, model = "test" if kind == "text" else "loans", getattr(library, kind)
    X, y = getattr(library, name)
    predicted, p = model.predict(X), model.predict_proba(X)
    (report,) = run(f"evaluate {kind}.model {name}.csv --format jsonl").objects
    assert report["accuracy"] == approx(metrics.accuracy_score(y, predicted))
    assert report["macro_f1"] == approx(metrics.f1_score(y, predicted, average="macro"))
    assert report["log_loss"] == approx(metrics.log_loss(y, p))
    gaps = np.bincount(np.ceil(15 * p.max(1)).astype(int), p.max(1) - (predicted == y))
    assert report["calibration_error"] == approx(np.abs(gaps).sum() / len(y))
    expected = metrics.precision_recall_fscore_support(y, predicted)
    for key, values in zip(("precision", "recall", "f1", "n_rows"), expected, strict=True):
        assert [row[key] for row in report["classes"]] == approx(values)
    assert f"{report['accuracy']:.4f}" in run(f"evaluate {kind}.model {name}.csv").out


def test_a_label_that_the_model_lacks_is_wrong_unless_rejected(run):
    Path("odd.csv").write_text("label,text\nspam,free cash prize\neggs,xyzzy\n")
    done = run("evaluate text.model odd.csv --format jsonl --reject 0.25")
    (report,) = done.objects
    assert (report["accuracy"], report["cost_per_row"]) == (0.5, 0.125)
    eggs = {"class": "eggs", "n_rows": 1, "precision": None, "recall": 0, "f1": 0}
    assert report["classes"][-1] == eggs
    assert "no class 'eggs'" in done.err
    Path("loss.csv").write_text(LOSS)
    assert "line 3" in run("evaluate text.model odd.csv --loss loss.csv", status=1).err


@pytest.mark.parametrize("arguments", ["text.model test.csv", "table.model loans.csv"])
def test_the_shares_sum_to_the_log_odds(arguments, run):
    answers = run(f"predict {arguments} --format jsonl -k 2").objects
    accounts = run(f"explain {arguments} --format jsonl --top 1").objects
    for answer, why in zip(answers, accounts, strict=True):
        assert (why["label"], why["against"]) == (answer["label"], answer["label_2"])
        assert why["probability"] == approx(answer["probability"])
        odds = np.log(answer["probability"] / answer["probability_2"])
        assert sum(part["share"] for part in why["shares"]) == approx(odds)


def test_explain_shows_words_and_cells(run):
    lines = run("explain text.model --for ham --against spam -s prize").out.splitlines()
    assert lines[1].startswith("ham (0.")
    assert lines[2].split()[0].startswith("-")
    assert lines[2].split()[1] == "prize"
    assert "feature,job = cook," in run("explain table.model loans.csv --format csv").out


def test_plots(run, monkeypatch):
    pytest.importorskip("matplotlib")
    Path("loss.csv").write_text("action,<=50K,>50K\nlend,5,0\nrefuse,0,1\n")
    run("evaluate table.model loans.csv --plots new/charts --loss loss.csv")
    charts = {path.stem: path.read_bytes()[1:4] for path in Path("new/charts").iterdir()}
    assert charts == dict.fromkeys(["confusion", "reject", "reliability", "roc"], b"PNG")
    monkeypatch.setitem(sys.modules, "matplotlib", None)
    assert "pip install" in run("evaluate text.model test.csv --plots new", status=1).err
