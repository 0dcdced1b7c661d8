import csv
import io
import json
import unicodedata
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from probclf.cli._output import FORMATS, Writer

HOSTILE = "\x1b]0;title\x07\x9b2J\r\u202e\x7f"
TEXTS = st.text(st.characters() | st.sampled_from(HOSTILE + '\ud800=+-@ \t\n",;%1'))


def written(form, value):
    Writer(file := io.StringIO(), form).rows({"n": [1], value or "x": [value]})
    return file.getvalue()


def is_inert(text):
    kinds = {unicodedata.category(c) for c in text if c not in "\t\n"}
    return not kinds & {"Cc", "Cs", "Zl", "Zp"} and "\u202e" not in text


@given(TEXTS.filter(lambda text: text != "n"))
def test_any_text_stays_text(text):
    assert all(is_inert(written(form, text)) for form in FORMATS)
    assert json.loads(written("jsonl", text)) == {"n": 1, text or "x": text}
    line = written("text", text)
    assert (line.count("\t"), line.count("\n")) == (1, 1)
    _, (_, cell) = csv.reader(io.StringIO(written("csv", text)))
    assert not cell.lstrip().startswith(("=", "@"))
    assert (
        cell.removeprefix("'") == text.removeprefix("'")
        or not is_inert(text)
        or "\\" in cell
    )


@pytest.mark.parametrize(
    ("text", "cell"),
    [
        ("=1+1", "'=1+1"),
        (" @SUM(A1)", "' @SUM(A1)"),
        ("-1+cmd", "'-1+cmd"),
        ("＝1", "'＝1"),
        ("\tx", '"\'\tx"'),
        ("a;=1", '"a;=1"'),
        ("\r=1", "\\r=1"),
        ("-1", "-1"),
        ("+0.5", "+0.5"),
    ],
)
def test_a_formula_is_marked_as_text_and_a_number_is_not(text, cell):
    assert written("csv", text).endswith(f"\n1,{cell}\n")


@pytest.mark.parametrize("form", FORMATS)
@pytest.mark.parametrize("reading", [["--text", "1"], ["--table"]], ids=["text", "table"])
def test_no_command_passes_on_control_codes(form, reading, run):
    rows = [{"text" + HOSTILE: f"={x}{HOSTILE}", "label": f"={x}{HOSTILE}"} for x in "abab"]
    name = f"data{HOSTILE}"
    Path(name).write_text("\n".join(map(json.dumps, rows)) + "\n")
    lines = [["train", name, "-o", "model", *reading], ["info", "model"]]
    lines += [[command, "model", name] for command in ("predict", "evaluate", "explain")]
    for line in lines:
        done = run(f"{line[0]} --format {form}", *line[1:])
        assert is_inert(done.out + done.err)
        if form == "csv":
            cells = [cell for row in csv.reader(io.StringIO(done.out)) for cell in row]
            assert not any(cell.startswith("=") for cell in cells)
    assert is_inert(run("train -o model --label absent", name, status=1).err)
