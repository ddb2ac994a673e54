import datetime

import numpy as np
import pytest

from shoal.errors import ShoalError


@pytest.fixture
def column(read):
    """Read cells as column v of a tab-separated file."""

    def read_cells(cells, separator="\t", **options):
        rows = "".join(f'"{cell}"{separator}{place}\n' for place, cell in enumerate(cells))
        return read(f"v{separator}n\n{rows}", **options)

    return read_cells


@pytest.mark.parametrize(
    ("cells", "numbers"),
    [
        (["-.18", "+2", "1e3", " 4 "], [-0.18, 2, 1000, 4]),
        (["1,5", "2", "1,234"], [1.5, 2, 1.234]),
        (["1,234.5", "2,000", "12,34,567"], [1234.5, 2000, 1234567]),
        (["1.234,5", "2.000", "3"], [1234.5, 2000, 3]),
        (["1 234", "2\xa0000", "3’000"], [1234, 2000, 3000]),
        (["(1.5)", "2-", "−3", "４"], [-1.5, -2, -3, 4]),
        (["$1,200.50", "-$3", "$4"], [1200.5, -3, 4]),
        (["45%", "7.5 %"], [45, 7.5]),
        (["12 kg", "7kg"], [12, 7]),
        (["01", "06", "30"], [1, 6, 30]),
        (["1", "inf"], [1, np.inf]),
    ],
)
def test_spellings_of_numbers(column, cells, numbers):
    table = column(cells)
    assert table.columns[0].type == "number"
    assert table.numbers("v").tolist() == numbers


@pytest.mark.parametrize("mark", ["", "NA", "?", "***", "n/a", "NaN", "-", ".", "#DIV/0!", "NULL"])
def test_marks_among_numbers_are_gaps(column, mark):
    table = column(["1.5", mark, "2"])
    assert table.data["v"].to_pylist() == [1.5, None, 2]
    assert table.columns[0].missing_marks == (mark,)
    assert np.isnan(table.numbers("v")).tolist() == [False, True, False]


def test_a_fraction_after_50_000_whole_numbers(column):
    numbers = column([*range(50_000), 2.75]).numbers("v")
    assert numbers.tolist() == [*range(50_000), 2.75]


@pytest.mark.parametrize("regions", [["EU", "NA", "AS"], ["EMEA", "NA", "APAC"]])
def test_na_is_a_region_among_codes_and_a_gap_among_numbers(read, regions):
    table = read("region,sales,sex\n{},1,male\n{},NA,NA\n{},3,female\n".format(*regions))
    assert table.data.to_pydict() == {
        "region": regions,
        "sales": [1, None, 3],
        "sex": ["male", None, "female"],
    }


def test_none_is_a_category(read):
    assert read("plan,n\nNone,None\nfull,2\nhalf,3\n").data["plan"][0].as_py() == "None"


@pytest.mark.parametrize(
    "cells",
    [
        ["007", "042", "123"],
        ["1234567890123456789", "1234567890123456788"],
        ["12345678901234567890123", "5"],
        ["+4915112345678", "+4915112345679"],
        ["0x1F", "0x20"],
        [*map(str, range(100, 5_000)), "007"],
    ],
)
def test_identifiers_stay_as_they_came(column, cells):
    table = column(cells)
    assert table.data["v"].to_pylist() == cells
    assert table.columns[0].type == "text"


@pytest.mark.parametrize("cells", [["01", "12"], ["007", "8"], ["5 kg", "6 kg"], ["007.5", "1.5"]])
def test_numbers_that_would_lose_something_are_written_back_as_text(column, cells):
    table = column(cells)
    assert (table.columns[0].type, table.data["v"].to_pylist()) == ("number", cells)


def test_eighteen_digits_are_exact(column):
    assert column(["123456789012345678", ""]).data["v"].to_pylist() == [123456789012345678, None]


@pytest.mark.parametrize(("cell", "separator"), [("1,234", "\t"), ("1.234", ";"), ("1,234", ";")])
def test_a_mark_that_could_be_either_is_asked_about(column, cell, separator):
    with pytest.raises(ShoalError, match=f"'{cell}' in column 'v'.*--decimal"):
        column([cell, "5"], separator)
    other = "." if cell[1] == "," else ","
    assert column([cell, "5"], separator, decimal=cell[1]).numbers("v")[0] == 1.234
    assert column([cell, "5"], separator, decimal=other).numbers("v")[0] == 1234


def test_other_columns_settle_the_decimal_mark(read):
    assert read("a;b\n1.234;0,5\n2.000;1\n").numbers("a").tolist() == [1234, 2000]
    assert read("a;b\n1.234;0.5\n2.000;1\n").numbers("a").tolist() == [1.234, 2]


def test_a_slip_among_numbers_is_a_gap_that_is_named_and_kept(column):
    table = column([*range(30), "1O", 5])
    assert np.isnan(table.numbers("v")).nonzero()[0].tolist() == [30]
    assert table.data["v"][30].as_py() == "1O"
    assert "'1O', first in row 31" in table.notes[-1]


def test_many_words_make_a_text_column_until_they_are_named_missing(column):
    cells = [1, 2, "absent"] * 10
    table = column(cells)
    assert table.columns[0].type == "text"
    assert "--missing" in table.notes[-1]
    assert column(cells, missing="absent").data["v"].to_pylist() == [1, 2, None] * 10


def test_a_numeric_code_named_missing_matches_any_spelling(column):
    table = column(["1,5", "-200", "-200,0"], missing=["-200"])
    assert table.values("v").to_pylist() == [1.5, None, None]
    assert table.data["v"].to_pylist() == [1.5, -200, -200]


def test_mixed_units_are_not_one_number(column):
    table = column(["5 kg", "6 lb"])
    assert table.columns[0].type == "text"
    assert "'kg', 'lb'" in table.notes[-1]


@pytest.mark.parametrize(
    "cell",
    ["01/02/2024", "1.2.2024", "3 March 2024", "Mar 3, 2024", "2024-03-01T10:00:00+01:00", "18:30"],
)
def test_dates_are_known_and_kept_as_written(column, cell):
    table = column([cell, cell])
    assert (table.columns[0].type, table.data["v"][0].as_py()) == ("date", cell)


def test_iso_dates_and_booleans(read):
    table = read("day,ok\n2024-02-29,TRUE\n,false\n")
    assert [column.type for column in table.columns] == ["date", "boolean"]
    assert table.data.to_pydict() == {
        "day": [datetime.date(2024, 2, 29), None],
        "ok": [True, False],
    }


def test_blanks_around_a_word_make_no_new_category(column):
    table = column(["Rome", " Rome "])
    assert table.values("v").to_pylist() == ["Rome", "Rome"]
    assert table.data["v"].to_pylist() == ["Rome", " Rome "]


def test_20_000_distinct_words_stay_one_column(column):
    table = column([f"word {n}" for n in range(20_000)])
    assert [column.type for column in table.columns] == ["text", "number"]


def test_embeddings_saved_as_text(column):
    table = column(["[0.5, 1.0]", "[ 2.  -3.5]"])
    assert table.matrix(["v[0]", "v[1]"]).tolist() == [[0.5, 1], [2, -3.5]]


def test_dates_with_a_mark_an_impossible_day_or_a_time_lose_nothing(column):
    assert column(["2024-01-02", "NA"]).data["v"].to_pylist() == [datetime.date(2024, 1, 2), None]
    for cells in ["2024-01-02", "2024-02-30"], ["2024-01-02", "2024-01-03 10:00"]:
        table = column(cells)
        assert (table.columns[0].type, table.data["v"].to_pylist()) == ("date", cells)
