import csv

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from roomwave import tables
from roomwave.errors import InputError
from roomwave.tables import parse_table, read_lengths_m, read_table, write_table

POINTS_M = [[1.5, -2.25, 3], [4, 5, 6.125]]


def points(tmp_path, text, **options):
    (tmp_path / "p.csv").write_text(text, encoding="utf-8")
    return read_lengths_m(tmp_path / "p.csv", "xyz", **options)


@pytest.mark.parametrize(
    "text",
    [
        "x,y,z\n1.5,-2.25,3\n4,5,6.125",
        "1.5,-2.25,3\n4,5,6.125\n",
        "\ufeffX;Y;Z\r\n1,5;-2,25;3\r\n;;\r\n4;5;6,125\r\n",
        "sep=;\nx;y;z;\n1.5;\u22122.25;3;\n4;5;6.125;\n",
        "Receivers, floor 2\nScale,1\n\n,z,,y,x\n,3,,-2.25,1.5\n,6.125,,5,4\n",
        "My points 2027\n  1,5   -2,25  3\n  4     5      6,125 \n",
        "# x y z\n1.5 -2.25 3\n# the second one\n4 5 6.125",
        "name\tx (mm)\ty_m\tZ [cm]\nRoom 1\t1500\t-2.25\t300\nRoom 2\t4000\t5\t612.5",
        "x,y,z\nmm,m,m\n1500,-2.25,3\n4000,5,6.125",
        'x, y, z\n"1,5", "-2,25", 3 m\n4, 5, "6,125"',
        "a,1.5,-2.25,3\nb,4,5,6.125",
        'x,y,z\n"1,500.0 mm",-2.25,3\nx,y,z\n4,5,6.125',
    ],
)
def test_a_file_gives_the_same_points_however_it_was_saved(tmp_path, text):
    np.testing.assert_allclose(points(tmp_path, text), POINTS_M)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("x,y,z\n1,2,3\n\n4,five,6", "line 4, column 'y': 'five' is not a number"),
        ("1,two,3\n4,5,6\n7,8,9", "line 1, column 2"),
        ("x,y,z\n1,2,3\n4,5", "line 3, column 'z': an empty cell"),
        ("x,y,z\n1,2,3\n4,5,6,5", "line 3: the row has 4 values"),
        ('x,y,z\n"1,234",2.5,3', "decimals or thousands"),
        ("x;y;z\n1.234;2,5;3", "decimals or thousands"),
        ("x,y,z\n1,2,1e999", "not a number"),
        ("x,y,X\n1,2,3", "2 columns named 'x'"),
        ("x (px),y,z\n1,2,3", "is in px"),
        ("x,y,height\n1,2,3", "no column named 'z'"),
        ("1,2,3,4\n5,6,7,8", "4 columns of numbers and no header"),
        ("x,y,z\n", "no rows"),
        ("", "no rows"),
    ],
)
def test_what_is_bad_or_ambiguous_is_named(tmp_path, text, message):
    with pytest.raises(InputError, match=message):
        points(tmp_path, text)


def test_the_last_column_may_be_optional(tmp_path):
    assert points(tmp_path, "y,x\n1,2", optional=1).tolist() == [[2, 1]]


def test_a_huge_file_is_refused_unread(tmp_path, monkeypatch):
    monkeypatch.setattr(tables, "MAX_BYTES", 5)
    with pytest.raises(InputError, match="limit"):
        points(tmp_path, "1,2,3\n4,5,6")


@given(
    st.lists(st.tuples(*[st.integers(-(10**6), 10**6)] * 3), min_size=1, max_size=5),
    st.sampled_from([(",", "."), (";", ","), (";", "."), ("\t", ","), (" ", "."), (" ", ",")]),
)
def test_numbers_survive_any_separator(rows, style):
    separator, mark = style
    lines = [separator.join(f"{value / 100:.2f}".replace(".", mark) for value in row) for row in rows]
    table = parse_table("\n".join([separator.join("xyz"), *lines]), "p.csv", "xyz")
    np.testing.assert_allclose([table.numbers(column) for column in range(3)], np.transpose(rows) / 100)


@given(st.text('xy01.,;\t\n "#-e', max_size=40))
def test_any_text_is_read_or_refused_in_words(text):
    try:
        table = parse_table(text, "p.csv", "xy")
        assert np.isfinite(table.numbers(0)).all()
    except InputError as error:
        assert "p.csv" in str(error)


def test_written_text_is_never_a_formula_and_numbers_stay_numbers(tmp_path):
    write_table(tmp_path / "t.csv", ["=name", "x"], [["=1+1", -2.5], ["a;@b", np.nan], ["AP-1", 3]])
    with (tmp_path / "t.csv").open(newline="") as file:
        assert list(csv.reader(file)) == [["'=name", "x"], ["'=1+1", "-2.5"], ["a;'@b", ""], ["AP-1", "3"]]
    assert read_table(tmp_path / "t.csv", ["name", "x"]).numbers(1, gaps=True)[0] == -2.5
