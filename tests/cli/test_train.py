import gzip
from pathlib import Path

import pytest
from numpy.testing import assert_allclose
from real_data import data_path

import probclf
from probclf import MixedNB, TextClassifier
from probclf.io import _source


def assert_same(path, model, X):
    assert probclf.load(path).classes_.tolist() == model.classes_.tolist()
    assert_allclose(probclf.load(path).predict_proba(X), model.predict_proba(X), atol=1e-9)


@pytest.mark.parametrize(
    ("options", "arguments"),
    [
        ("", {}),
        ("--method counts --alpha 0.5", {"method": "counts", "alpha": 0.5}),
        ("--view char:3 --alpha loo", {"views": ["char:3"], "alpha": "loo"}),
        ("--max-features 50", {"max_features": 50}),
    ],
)
def test_it_trains_the_model_of_the_library(options, arguments, run, library, monkeypatch):
    monkeypatch.setattr(_source, "BLOCK_BYTES", 500)
    done = run(f"train train.csv -o new {options} --format jsonl")
    assert_same("new", TextClassifier(**arguments).fit(*library.train), library.test[0])
    assert (done.objects[0]["n_rows"], done.objects[0]["n_classes"], done.err) == (
        90,
        3,
        "",
    )


def test_a_file_as_a_spreadsheet_saves_it_gives_the_same_model(run, library):
    text = Path("train.csv").read_text("utf-8").replace(",", ";").replace("label", "LABEL")
    text = f"Our mail;\n;\n{text};\n".replace("\n", "\r\n")
    Path("saved.gz").write_bytes(gzip.compress(text.encode("cp1252")))
    done = run("train saved.gz -o new --method counts")
    assert_same("new", library.text, library.test[0])
    assert [line.split(": ")[1] for line in done.err.splitlines()] == ["saved.gz"] * 3


@pytest.mark.parametrize("numeric", ["gaussian", "mdl"])
def test_a_table_with_decimal_commas_and_missing_cells(numeric, run, library, monkeypatch):
    monkeypatch.setattr(_source, "BLOCK_BYTES", 300)
    text = Path("loans.csv").read_text().replace(",", ";").replace(".", ",")
    Path("saved.csv").write_text(text + "n/a;cook;>50K\n1.234,5;?;>50K\n")
    run(f"train saved.csv -o new --numeric {numeric}")
    X, y = library.loans
    X = {"income": [*X["income"], float("nan"), 1234.5], "job": [*X["job"], "cook", None]}
    assert_same("new", MixedNB(numeric=numeric).fit(X, [*y, ">50K", ">50K"]), X)


def test_a_table_with_a_column_of_prose_needs_a_word(run):
    rows = [
        f"Mr {'ab'[i % 2]} of house {i},{i % 3},{i}.5,x,{'pq'[i % 2]}\n" for i in range(9)
    ]
    Path("mixed.csv").write_text("name,deck,fare,port,class\n" + "".join(rows))
    assert "--text 'name', or --table" in run("train mixed.csv -o new", status=1).err
    assert "TextClassifier" in run("train mixed.csv -o new --text name").out
    run("train mixed.csv -o new --ignore name --categorical deck")
    families = {"deck": "categorical", "fare": "gaussian", "port": "categorical"}
    assert probclf.load("new").families_ == families


@pytest.mark.parametrize(("data", "options"), [("train", "--method counts"), ("loans", "")])
def test_parts_merge_into_the_model_of_the_whole(data, options, run, library):
    header, *rows = Path(f"{data}.csv").read_text("utf-8").splitlines(keepends=True)
    for name, part in (("a", rows[:25]), ("b", rows[25:])):
        Path(f"{name}.csv").write_text("".join([header, *part]), "utf-8")
        run(f"train {name}.csv -o {name} {options}")
    run("merge a b -o a")
    run(f"train a.csv b.csv -o both {options}")
    model, (X, _) = (
        (library.text, library.test) if options else (library.table, library.loans)
    )
    assert_same("a", model, X)
    assert_same("both", model, X)


def test_a_model_for_publishing_holds_no_sample(run, library):
    run("train train.csv -o new --method counts --no-sample")
    assert probclf.load("new").n_calibration_documents_ == 0
    assert_same("new", library.text, library.test[0])
    assert "error: new: " in run("merge text.model new -o all", status=1).err


def test_models_that_cannot_merge_are_named(run):
    run("train train.csv -o blend")
    assert "--method counts" in run("merge text.model blend -o all", status=1).err
    assert (
        "error: table.model: " in run("merge text.model table.model -o all", status=1).err
    )
    assert not Path("all").exists()


def test_a_fault_late_in_the_data_leaves_the_old_model(run, monkeypatch):
    monkeypatch.setattr(_source, "BLOCK_BYTES", 500)
    with Path("train.csv").open("a") as file:
        file.write('ham,"cut short')
    before = {path: path.read_bytes() for path in Path().iterdir()}
    done = run("train train.csv -o text.model", status=1)
    assert done.err.startswith("probclf train: error: train.csv, line 92: a quote mark")
    assert {path: path.read_bytes() for path in Path().iterdir()} == before


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("train absent.csv -o new", "absent.csv: No such file"),
        ("train train.csv -o train.csv", "it is also an input"),
        ("train train.csv -o absent/new", "its folder does not exist"),
        ("train text.model -o new", "it is a model, where data was expected"),
        ("train train.csv -o new --text body", "no column 'body', only 'label', 'text'"),
        ("train train.csv -o new --text text --table", "--text does not apply to a table"),
        ("train train.csv -o new --view letters", "letters"),
        ("train train.csv -o new --alpha -1", "alpha"),
        ("train loans.csv -o new --alpha loo", "does not apply to a table"),
        ("train loans.csv train.csv -o new", "train.csv: it has no column 'income'"),
        ("info train.csv", "cannot load train.csv"),
    ],
)
def test_a_mistake_gets_one_line(line, message, run):
    assert message in run(line, status=1).err


def test_info(run, library):
    (info,) = run("info text.model --format jsonl --top 2").objects
    assert info["n_features"] == sum(view["n_terms"] for view in info["views"])
    spam = info["classes"][2]
    assert (spam["class"], spam["n_rows"]) == ("spam", library.train[1].count("spam"))
    assert set(spam["words"].split()) < {"free", "prize", "winner", "cash", "claim"}
    assert "income: gaussian" in run("info table.model").out
    assert "columns,job,family,categorical" in run("info table.model --format csv").out
    probclf.CountVectorizer().fit(["some words"]).save("words")
    assert "CountVectorizer" in run("info words").out
    assert "takes a fitted TextClassifier" in run("predict words -s hi", status=1).err


def test_the_sms_corpus_as_kaggle_has_it(run):
    done = run("train -o new --method counts", str(data_path("text/raw/spam.csv")))
    assert "unnamed columns, joined back onto 'v2': 50" in done.err
    assert probclf.load("new").class_count_.tolist() == [4825, 747]
