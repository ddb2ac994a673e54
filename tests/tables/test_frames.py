import decimal

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest

from shoal.errors import ShoalError
from shoal.tables import ReadOptions, read_table

VALUES = {"x": [1.5, None], "word": ["a", "007"], "ok": [True, False]}


@pytest.mark.parametrize("make", [pd.DataFrame, pl.DataFrame, pl.LazyFrame, pa.table])
def test_frames_of_any_library(make):
    table = read_table(make(VALUES))
    assert table.data.to_pydict() == VALUES
    assert [column.type for column in table.columns] == ["number", "text", "boolean"]
    np.testing.assert_array_equal(table.matrix(["ok", "x"]), [[1, 1.5], [0, np.nan]])
    named = read_table(make(VALUES), ReadOptions(missing=["a", "1.5"]))
    assert named.values("word").null_count + named.values("x").null_count == 3


def test_a_meaningful_index_is_kept_as_row_names():
    table = read_table(pd.DataFrame(VALUES, index=["p", "q"]))
    assert (table.columns[0].name, table.columns[0].is_row_name) == ("row", True)
    assert table.data["row"].to_pylist() == ["p", "q"]


def test_pandas_names_that_repeat_or_are_not_text_and_mixed_objects():
    table = read_table(pd.DataFrame([[1, 2, "a"], [3, 4, 5]], columns=[0, 0, "m"]))
    assert table.data.to_pydict() == {"0": [1, 3], "0_2": [2, 4], "m": ["a", "5"]}


def test_a_list_column_is_a_group_of_number_columns():
    vectors = pa.array([[1, 2], None, [3, 4]], pa.list_(pa.float32()))
    table = read_table(pa.table({"v": vectors, "ragged": [[1], [1, 2], [3]]}))
    assert [(c.name, c.group) for c in table.columns] == [
        ("v[0]", "v"),
        ("v[1]", "v"),
        ("ragged", None),
    ]
    assert table.data.column_names == ["v", "ragged"]
    matrix = table.matrix(["v[0]", "v[1]"])
    assert matrix.dtype == np.float32
    np.testing.assert_array_equal(matrix, [[1, 2], [np.nan, np.nan], [3, 4]])


def test_the_matrix_matches_stacking_the_columns():
    rng = np.random.default_rng(0)
    columns = {f"c{n}": rng.integers(0, 99, 9_001) / (n + 1) for n in range(70)}
    chunked = pa.Table.from_batches(pa.table(columns).to_batches(1_000))
    expected = np.column_stack(list(columns.values()))
    np.testing.assert_array_equal(read_table(chunked).matrix(list(columns)), expected)


def test_decimals_are_numbers_and_words_and_dates_are_not():
    day = np.array(["2024-01-01"], "M8[D]")
    table = read_table(pa.table({"price": [decimal.Decimal("1.25")], "w": ["a"], "day": day}))
    assert table.numbers("price").tolist() == [1.25]
    for name, message in ("w", "type text"), ("day", "type date"), ("z", "no column 'z'"):
        with pytest.raises(ShoalError, match=message):
            table.matrix([name])
