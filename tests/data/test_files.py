import io
import pickle
import sys

import numpy as np
import polars as pl
import pytest
import xlsxwriter
from numpy.testing import assert_array_equal

from likeliest.data import read
from likeliest.errors import DataError

HOURS = [1234.5, 2.25, -30.0]


@pytest.fixture
def load(tmp_path):
    def load(content, name="data.csv"):
        (tmp_path / name).write_bytes(content.encode() if isinstance(content, str) else content)
        return read(tmp_path / name)

    return load


def workbook(path, **sheets):
    with xlsxwriter.Workbook(path) as book:
        for name, rows in sheets.items():
            sheet = book.add_worksheet(name)
            for index, row in enumerate(rows):
                sheet.write_row(index, 1, row)
    return path


@pytest.mark.parametrize(
    "text",
    [
        "id,hours\n1,1234.5\n2,2.25\n3,-30",
        "\ufeffid,hours\r\n1,1234.5\r\n2,2.25\r\n3,-30\r\n",
        "id,hours\r1,1234.5\r2,2.25\r3,-30\r",
        "id\thours\n1\t1234.5\n2\t2.25\n3\t-30\n",
        "sep=;\nid;hours\n1;1234,5\n2;2,25\n3;-30\n",
        "id;hours\n1;1.234,5\n2;2,25\n3;−30\n",
        "id|hours\n1|1\u202f234,5\n2|2,25\n3|-3e1\n",
        '"id","hours"\n"1","1,234.5"\n"2","2.25"\n"3","-30"\n',
        " id , hours \n 1 , 1234.5 \n 2 , 2.25\n3,-30\n",
        "\n\nid,hours\n\n1,1234.5\n,\n  \n2,2.25\n3,-30\n\n",
        "Pumps, north plant\nid,hours\n1,1234.5\n2,2.25\n3,-30\n",
        "Pumps,,\nStation,12,\n,,\nid,hours,\n1,1234.5,\n2,2.25,\n3,-30,\n",
        "# id hours\n  1   1234.5\n  2\t2.25 \n\n  3  -30\n",
        "Pump test\nid hours\n1 1234,5\n2 2,25\n3 -30\n",
        'id,hours,note\n1,1234.5,3" pipe\n2,2.25\n3,-30,a;b\n',
        ",hours\n0,1234.5\n1,2.25\n2,-30\n",
        "hours\n1234.5\n\n2.25\n-30\n",
        "Pumps of 2020\n\nhours\n1234,5\n2,25\n-30\n",
        "hours\n1 234.5\n2.25\n-30\n",
    ],
)
def test_messy_text_gives_the_clean_result(load, text):
    assert load(text).numbers("hours").tolist() == HOURS


@pytest.mark.parametrize(
    ("text", "columns"),
    [
        ("1.5\n2\n", {"x": [1.5, 2]}),
        ("7", {"x": [7]}),
        ("NA\n2\n3\n", {"x": [np.nan, 2, 3]}),
        ("1.5,2\n3,4\n", {"x1": [1.5, 3], "x2": [2, 4]}),
        ("1 2\n3 4\n", {"x1": [1, 3], "x2": [2, 4]}),
        ("a,b\n1,234\n5,678\n", {"a": [1, 5], "b": [234, 678]}),
        (",0\n0,1.5\n1,2.5\n", {"x1": [0, 1], "0": [1.5, 2.5]}),
        ("year,2019\n1,2.5\n2,3.5\n", {"year": [1, 2], "2019": [2.5, 3.5]}),
        ("Débit, m3/s\n1.5\n2.5\n", {"Débit, m3/s": [1.5, 2.5]}),
        ("a;b\n1.234;0,5\n", {"a": [1234], "b": [0.5]}),
        ("a;b\n1,234;0,5\n", {"a": [1.234], "b": [0.5]}),
        ("a\n1.234\n2.345\n", {"a": [1.234, 2.345]}),
        ('a\n1\n""\nnull\nN/A\nNaN\n', {"a": [1, *[np.nan] * 4]}),
        ("a,b\nTRUE,1\nfalse,\n,3\n", {"a": [1, 0, np.nan], "b": [1, np.nan, 3]}),
    ],
)
def test_columns(load, text, columns):
    table = load(text)
    assert table.names == tuple(columns)
    assert table.bare == (table.names == ("x",))
    for name, values in columns.items():
        assert_array_equal(table.numbers(name), values)


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("x\n1,234\n2,345\n", r"'1,234' in row 1 \(line 2 of the file\).*1.234 or 1234"),
        ("x;y\n1.234;1\n987;2\n", "1.234 or 1234"),
        ("1,5\n2,5\n", "line 2 could be one number or two"),
        ("x, mm\n1,5\n2,5\n", "one number or two"),
        ("x,y\n1,5,2,5\n3,5,4,5\n", "Line 2 has more cells"),
        ("x,y\n" + "1.5,2\n" * 200 + "1,5,2\n", "Line 202 has more cells"),
        ("x y\n1.5 2\n3\n4.5 5\n6.5 7\n", "Line 3 has fewer"),
        ('x,y\n1.5,"a"\n2,"b\n3,c\n', "Line 3 has a quotation mark"),
        ('T\ny,x\n"a\nb",1\n\nc,oops\nd,2\n', r"'oops' in row 2 \(line 6 of the file\)"),
        ("y,x\na,oops\nb,1\nc,2\n", "'oops' in row 1"),
        ("<0.5\n1\n2\n", "'<0.5' in row 1"),
        ("x\nbroken\n1\n2\n", "'broken' in row 1"),
        ("x\nabout 5\n1\n2\n", "'about 5' in row 1"),
        ("Old pumps\nx\n#DIV/0!\n1\n2\n", "'#DIV/0!' in row 1"),
        ('x,y\n1.234,"1,2"\n2.345,"3,4"\n', "1.234 or 1234"),
        ("x\n12 h\n1\n2\n", "'12 h' in row 1"),
        ("x\n1.5\n2.5\n3,5\n4.5\n", "'3,5' in row 3"),
        ("y,x\na,1\nb,2\nTotal,3\n", "line 4.*summary"),
        ("x,x\n1.5,2\n", "named `x`"),
        ("x\n1\né\n".encode("latin-1"), "Line 3 is not in the UTF-8"),
        ("x\n1\n".encode("utf-16-le"), "UTF-8"),
        (" \n", "empty"),
        ("x,y\n", "no rows"),
        ("1.5," * 20_000, "limit"),
    ],
    ids=lambda value: repr(value[:24]),
)
def test_doubt_and_damage_are_named(load, content, message):
    with pytest.raises(DataError, match=message):
        load(content).numbers("x")


def test_digits_survive(load):
    x = np.random.default_rng(0).lognormal(0, 30, 500)
    lines = "\n".join(map(repr, x.tolist()))
    assert_array_equal(load("x\n" + lines).numbers("x"), x)
    assert_array_equal(load("x\n" + lines.replace(".", ",")).numbers("x"), x)


def test_labels_and_numeric_names(load):
    text = "id,site,ok,dose,x\n007, b ,TRUE,10,1\n7,a,False,2.0,oops\n07,NA,true,2,3\n"
    table = pickle.loads(pickle.dumps(load(text)))
    assert table.numeric_names == ("id", "dose", "x")
    labels = [table.levels(name)[0] for name in table.names[:4]]
    assert labels == [("007", "07", "7"), ("a", "b"), ("False", "True"), ("2", "10")]
    assert table.take(np.array([2, 0])).numbers("x").tolist() == [3, 1]


def test_complex_text(load):
    assert load("z\n(1+2j)\n3-1e1i\n4\n").complex_numbers("z").tolist() == [1 + 2j, 3 - 10j, 4]


def test_what_is_skipped_is_noted(load):
    assert load("x\n1\n2\n\n").notes == ()
    title, blank = load("Old pumps\nx\n1\n\n2\n").notes
    assert "'Old pumps'" in title and "line 4" in blank


def test_standard_input(monkeypatch):
    monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BytesIO(b"1\n2\n")))
    assert read("-").numbers("x").tolist() == [1, 2]


def test_names_are_never_patterns(tmp_path):
    pl.DataFrame({"x": [1]}).write_parquet(tmp_path / "a.parquet")
    (tmp_path / "a.parquet").rename(tmp_path / "[a].parquet")
    assert read(tmp_path / "[a].parquet").numbers("x").tolist() == [1]
    with pytest.raises(DataError, match="No such file"):
        read(tmp_path / "*.parquet")


def test_npy(tmp_path):
    path = tmp_path / "a.npy"
    np.save(path, HOURS)
    assert read(path).bare and read(path).numbers("x").tolist() == HOURS
    np.save(path, [[1, 2], [3, 4]])
    assert read(path).numbers("x2").tolist() == [2, 4]
    np.save(path, np.array([{}], object))
    with pytest.raises(DataError, match="not a plain NumPy array"):
        read(path)


@pytest.mark.parametrize("name", ["a.npy", "a.parquet", "a.xlsx"])
@pytest.mark.parametrize("content", [b"", b"x\n1\n" * 20])
def test_damaged_binary_files(load, name, content):
    with pytest.raises(DataError, match=f"Cannot read .*{name}"):
        load(content, name)


def test_sheet_keeps_every_digit(tmp_path):
    x = [0.1234567890123456, 1e-20, 1.234]
    rows = [[], ["Title"], [" x ", "ok", "y"], [x[0], True, 1], [], [x[1], False, "oops"]]
    rows.append([x[2], "TRUE", "2,5"])
    table = read(workbook(tmp_path / "a.xlsx", Cover=[["Notes"]], Data=rows))
    assert table.numbers("x").tolist() == x
    assert table.numbers("ok").tolist() == [1, 0, 1]
    assert table.numeric_names == ("x", "y")
    assert table.take(np.array([0, 2])).numbers("y").tolist() == [1, 2.5]
    with pytest.raises(DataError, match=r"'oops' in row 2 \(row 6 of the sheet\)"):
        table.numbers("y")


def test_numbers_typed_as_text_in_a_sheet(tmp_path):
    path = workbook(tmp_path / "a.xlsx", Data=[["x"], ["7.000"], ["2,5"], [1.234]])
    assert read(path).numbers("x").tolist() == [7000, 2.5, 1.234]
    workbook(path, Data=[["x", "y"], ["1.200", "2,5"]])
    assert read(path).numbers("x").tolist() == [1200]
    workbook(path, Data=[["x", "y"], ["1.200", 2.5]])
    with pytest.raises(DataError, match=r"1\.2 or 1200"):
        read(path).numbers("x")


def test_choosing_a_sheet(tmp_path):
    path = workbook(tmp_path / "a.xlsx", North=[[1], [2]], South=[[3], [4]], Blank=[])
    assert [read(path, sheet).numbers("x")[0] for sheet in ["North", 2, "2"]] == [1, 3, 3]
    for sheet, message in [(None, "`North` and `South`"), ("south", "`South`"), (3, "empty")]:
        with pytest.raises(DataError, match=message):
            read(path, sheet)


@pytest.mark.parametrize("gap", [", ", " , ", ",  ", "; ", " ; ", " ;", " | ", "\t "])
@pytest.mark.parametrize(
    "rows",
    [
        [("year", "flow"), ("1951", "721"), ("1952", "88"), ("1953", "1040")],
        [("year", "n", "flow"), ("1951", "1", "721"), ("1952", "", "88"), ("1953", "3", "1040")],
        [("the site", "flow"), ("Weir 1", "721"), ("Weir 2", "88"), ("Weir 3", "1040")],
    ],
)
def test_spaces_beside_a_separator_are_padding(load, gap, rows):
    table = load("\n".join(map(gap.join, rows)))
    assert table.names == rows[0]
    assert table.numbers("flow").tolist() == [721, 88, 1040]


@pytest.mark.parametrize(
    "heading", ["Details,Values\nyear,flow", "year,flow\n(AD),m3/s", "Rivers\n\nA,B\nyear,flow"]
)
def test_a_header_of_two_rows_is_named(load, tmp_path, heading):
    with pytest.raises(DataError, match="header seems to have two rows"):
        load(f"{heading}\n1951,721\n1952,88\n1953,90\n1954,75\n")
    rows = [line.split(",") for line in heading.split("\n")] + [[1951, 721]] * 4
    with pytest.raises(DataError, match="header seems to have two rows"):
        read(workbook(tmp_path / "a.xlsx", Data=rows))
