import numpy as np
import pytest
from numpy.testing import assert_array_equal
from real_data import data_path

from probclf.io import DataFileError, _source, read_table

pytestmark = pytest.mark.usefixtures("notes")
NAN = np.nan


def read(path, **options):
    batches = list(read_table(path, **options))
    columns = {
        name: np.concatenate([X[name] for X, _ in batches]) for name in batches[0][0]
    }
    return columns, [label for _, labels in batches for label in labels]


@pytest.fixture
def column(write):
    """Give a function that reads some cells as a table's one feature."""

    def column(cells, delimiter="\t", **options):
        rows = [f"x{delimiter}class", *(f"{cell}{delimiter}a" for cell in cells)]
        return read(write("\n".join(rows)), **options)[0]["x"]

    return column


@pytest.mark.parametrize(
    ("cells", "numbers"),
    [
        (["1", " -2 ", "+3e2"], [1, -2, 300]),
        (["1.234", ".5", "2."], [1.234, 0.5, 2]),
        (["1.234", "5.678"], [1.234, 5.678]),
        (["1,234", "0,5", "1,5E3"], [1.234, 0.5, 1500]),
        (["1,234", "1,234.5", "12,34,567"], [1234, 1234.5, 1234567]),
        (["1.234", "1.234,5", "1.234.567"], [1234, 1234.5, 1234567]),
        (["1\u00a0234,5", "1\u202f234", "1’234"], [1234.5, 1234, 1234]),
        (["−1", "(2)", "3-", "４"], [-1, -2, -3, 4]),
        (["$5", "-$1,200.50", "$-2"], [5, -1200.5, -2]),
        (["5 kg", "6.5 kg", "7"], [5, 6.5, 7]),
        (["5%", "6,5 %"], [5, 6.5]),
        (["1", "", "?", "NA", "n/a", "NaN", "NULL"], [1] + [NAN] * 6),
        (["1.5", "-", ".", "None", "#N/A", "#DIV/0!"], [1.5] + [NAN] * 5),
        (["", "NA"], [NAN, NAN]),
    ],
)
def test_numbers_as_people_write_them(cells, numbers, column):
    values = column(cells)
    assert values.dtype == np.float64
    assert_array_equal(values, numbers)


@pytest.mark.parametrize(
    "cells",
    [
        ["01234", "98765"],
        ["2", "4", "more"],
        ["none", "-", "some"],
        ["1st", "2nd"],
        ["10-19", "20-29"],
        ["31.01.2024", "2024-01-31"],
        ["1_000", "2_000"],
    ],
)
def test_what_only_looks_like_numbers_stays_as_typed(cells, column):
    assert column(cells).tolist() == cells


def test_categories_lose_their_spaces_and_may_be_missing(column, notes):
    assert column([" a", "a ", "?", "", "?"]).tolist() == ["a", "a", None, None, None]
    assert (
        notes() == "data.csv: cells that say '?', read as missing: 2 (the first at line 4)"
    )


MANY = [f"{i}.5" for i in range(20)]


@pytest.mark.usefixtures("block_size")
@pytest.mark.parametrize(
    ("cells", "delimiter", "message"),
    [
        (["1", "1,234"], "\t", "line 3: '1,234' .* may be 1234 or 1.234: .* --decimal"),
        (["1", "1.234"], ";", "line 3: '1.234' .* may be 1.234 or 1234: .* --decimal"),
        ([*MANY, "about 7"], "\t", "line 22: 'about 7' in column 'x' is not a number"),
        ([*MANY, "7,5"], "\t", "line 22: '7,5' .* with the decimal mark '.'"),
        ([*MANY, "inf"], "\t", "line 22: 'inf' in column 'x' is not a number"),
        ([*MANY, "1e999"], "\t", "line 22: '1e999' in column 'x' is not finite"),
        (["5 kg", "6 g"], "\t", "line 3: '6 g' in column 'x' is not in 'kg'"),
    ],
)
def test_a_doubtful_number_is_refused(cells, delimiter, message, column):
    with pytest.raises(DataFileError, match=message):
        column(cells, delimiter)


def test_other_columns_settle_the_decimal_mark(write):
    columns, _ = read(write("x;y;z;class\n1,234;1.234;0,5;a\n"))
    assert columns == {"x": 1.234, "y": 1234, "z": 0.5}


def test_options_overrule_the_guesses(column):
    assert column(["1,234"], decimal=".") == 1234
    assert column(["1,234"], decimal=",") == 1.234
    assert column(["1", "2.0"], categorical="X").tolist() == ["1", "2.0"]
    assert_array_equal(column(["1", "-9.0", "tba"], missing=["-9", "TBA"]), [1, NAN, NAN])


def test_a_column_that_starts_empty_takes_the_kind_of_its_first_value(write, monkeypatch):
    monkeypatch.setattr(_source, "BLOCK_BYTES", 50)
    *_, (last, _) = read_table(write("x,y,class\n" + ",,a\n" * 50 + "red,2.5,b\n"))
    assert (last["x"][-1], last["y"][-1]) == ("red", 2.5)


def test_the_label_is_the_last_column_and_row_numbers_are_left_out(write, notes):
    rows = [f"{i},{i % 3},{i}.5,{'ab'[i % 2]}" for i in range(9)]
    path = write("\n".join(["Id,rooms,size,sold", *rows]))
    columns, labels = read(path)
    assert (list(columns), labels[:3]) == (["rooms", "size"], ["a", "b", "a"])
    assert "labels from 'sold'" in notes()
    assert "left out 'Id'" in notes()
    assert list(read(path, label="rooms", ignore=["SIZE"])[0]) == ["sold"]
    assert list(read(path, labelled=False)[0]) == ["rooms", "size", "sold"]


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("sold,size\na,1.5\na,2.5\n", "cannot tell which of 'sold', 'size' is the label"),
        ("category,size,sold\na,1,b\na,2,b\n", "cannot tell which"),
        ("x,x,class\n1,2,a\n", "2 columns are called 'x'"),
        ("id,class\n1,a\n", "no columns to learn from"),
        ("x,class,\n1,a,\n1,5,a\n", "line 3: 'a' lies beyond"),
    ],
)
def test_an_unclear_table_is_refused(content, message, write):
    with pytest.raises(DataFileError, match=message):
        read(write(content))


def test_json_lines_and_parquet_give_the_same_table(write):
    pandas = pytest.importorskip("pandas")
    frame = pandas.DataFrame(
        {"x": [1.234, None], "n": [1, 2], "c": [None, "red"], "b": [True, False]}
    ).assign(label=[0, 1])
    frame.to_json(write("", "data.jsonl"), orient="records", lines=True)
    frame.to_parquet("data.parquet")
    expected = {"x": [1.234, NAN], "n": [1, 2], "c": [None, "red"], "b": ["true", "false"]}
    for path in ("data.jsonl", "data.parquet"):
        columns, labels = read(path)
        np.testing.assert_equal({k: v.tolist() for k, v in columns.items()}, expected)
        assert labels == ["0", "1"]


@pytest.mark.parametrize("name", ["vote", "pima", "soybean-large"])
def test_real_tables_are_read_as_by_pandas(name):
    path = data_path(f"tables/{name}.csv")
    frame = pytest.importorskip("pandas").read_csv(path)
    columns, labels = read(path)
    assert labels == frame.pop("class").astype(str).tolist()
    assert list(columns) == list(frame)
    for key, values in columns.items():
        missing = None if values.dtype == object else NAN
        expected = frame[key].to_numpy(values.dtype, na_value=missing)
        assert values.tolist() == pytest.approx(expected.tolist(), nan_ok=True)
