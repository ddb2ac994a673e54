import datetime
import gzip
import io
import json

import openpyxl
import pandas as pd
import pyarrow as pa
import pyarrow.feather
import pyarrow.parquet as pq
import pytest

from shoal.errors import ShoalError
from shoal.tables import ReadOptions, limits, read_table

VALUES = {"id": ["007", "008", "009"], "mass": [1.234, None, 3.0], "n": [4, 5, 6]}
FRAME = pd.DataFrame(VALUES)


def workbook(**sheets):
    book, saved = openpyxl.Workbook(), io.BytesIO()
    for title, rows in sheets.items():
        sheet = book.create_sheet(title)
        for row in rows:
            sheet.append(row)
    book.save(saved)
    return saved.getvalue()


def saved_by(write):
    file = io.BytesIO()
    write(pa.table(VALUES), file)
    return file.getvalue()


def write_stream(data, file):
    with pa.ipc.new_stream(file, data.schema) as writer:
        writer.write(data)


ROWS = [list(VALUES), *map(list, zip(*VALUES.values(), strict=True))]
FILES = {
    "t.parquet": saved_by(pq.write_table),
    "t.feather": saved_by(pyarrow.feather.write_feather),
    "t.arrows": saved_by(write_stream),
    "t.xlsx": workbook(data=ROWS),
    "titled.XLSX": workbook(data=[["Masses"], [], *([None, *row] for row in ROWS)]),
    "t.jsonl": FRAME.to_json(orient="records", lines=True).encode(),
    "t.jsonl.gz": gzip.compress(FRAME.to_json(orient="records", lines=True).encode()),
    "lists.json": json.dumps(VALUES).encode(),
    "grid.json": json.dumps(ROWS).encode(),
    "wrapped.json": json.dumps(
        {"page": 1, "items": json.loads(FRAME.to_json(orient="records"))}
    ).encode(),
    **{
        f"{orient}.json": FRAME.to_json(orient=orient, indent=1).encode()
        for orient in ("records", "columns", "index", "split")
    },
}


@pytest.mark.parametrize("name", FILES)
def test_every_format_gives_the_same_table(read, name):
    assert read(FILES[name], name).data.to_pydict() == VALUES


@pytest.mark.parametrize("name", FILES)
def test_a_cut_off_file_is_refused(read, name):
    with pytest.raises(ShoalError, match=f"Cannot read {name}.*cut off"):
        read(FILES[name][:-20], name)


def test_content_outranks_the_name(read):
    assert read(FILES["t.parquet"], "t.csv").n_rows == 3
    assert read("a\tb\n1\t2\n", "t.xls").n_rows == 1
    with pytest.raises(ShoalError, match=r"not the \.parquet file"):
        read("version 1\noid 2\n", "t.parquet")


def test_an_option_that_cannot_apply_is_refused(read):
    with pytest.raises(ShoalError, match="--separator cannot be used"):
        read(FILES["t.parquet"], "t.parquet", separator=";")


@pytest.mark.parametrize(
    "bad", [{"separator": "ab"}, {"decimal": ";"}, {"encoding": "klingon"}, {"skip": -1}]
)
def test_bad_options_name_their_flag(bad):
    with pytest.raises(ShoalError, match=f"--{next(iter(bad))}"):
        ReadOptions(**bad)


def test_parquet_keeps_its_types_and_a_pandas_index(tmp_path):
    FRAME.astype({"n": "int8"}).set_index("id").to_parquet(tmp_path / "t.parquet")
    table = read_table(tmp_path / "t.parquet")
    assert table.data["n"].type == pa.int8()
    assert [column.name for column in table.columns if column.is_row_name] == ["id"]


def test_a_parquet_file_with_no_rows(tmp_path):
    pq.write_table(pa.table(VALUES).slice(0, 0), tmp_path / "t.parquet")
    with pytest.raises(ShoalError, match="no rows"):
        read_table(tmp_path / "t.parquet")


def test_the_largest_sheet_is_read_unless_another_is_named(read):
    content = workbook(About=[["a"], [1]], Data=ROWS)
    table = read(content, "t.xlsx")
    assert table.n_rows == 3
    assert "'About'" in table.notes[0]
    assert read(content, "t.xlsx", sheet="about").data.to_pydict() == {"a": [1]}
    with pytest.raises(ShoalError, match=r"no sheet 'x'.*'Data'"):
        read(content, "t.xlsx", sheet="x")


def test_a_sheet_may_mix_its_own_numbers_with_numbers_typed_as_text(read):
    day = datetime.date(2024, 3, 1)
    rows = [["own", "typed", "big", "day"], [1.234, "0,5", "1.234", day], [2.125, "1,5", 7, day]]
    table = read(workbook(data=rows), "t.xlsx")
    assert table.data.to_pylist()[0] == {"own": 1.234, "typed": 0.5, "big": 1234, "day": day}
    assert "saved as text: 'typed'" in " ".join(table.notes)


def test_json_with_nesting_lists_absent_keys_and_long_numbers(read, contents):
    vector = [n / 2 for n in range(10)]
    records = [
        {"id": 12345678901234567890, "at": {"x": 1}, "v": vector, "tags": ["a", 1]},
        {"id": 2, "v": [0, *vector[1:]], "ok": True},
        {"id": 3, "v": None},
    ]
    table = read("\n".join(map(json.dumps, records)), "t.jsonl")
    values = contents(table)
    assert values["id"] == ["12345678901234567890", "2", "3"]
    assert values["at.x"] == [1, None, None]
    assert values["v[9]"] == [4.5, 4.5, None]
    assert values["tags"][0] == '["a", 1]'
    assert values["ok"] == [None, True, None]


def test_a_broken_json_line_is_named_and_can_be_skipped(read):
    content = '{"a": 1}\n{"a": \n{"a": 3}\n'
    with pytest.raises(ShoalError, match="Line 2"):
        read(content, "t.jsonl")
    assert read(content, "t.jsonl", skip_broken=True).numbers("a").tolist() == [1, 3]


@pytest.mark.parametrize("depth", [40, 100_000])
def test_json_nested_past_the_limit(read, depth):
    with pytest.raises(ShoalError, match="nested deeper"):
        read("[" + '{"a":' * depth + "1" + "}" * depth + "]", "t.json")


def test_json_whose_records_share_no_keys(read):
    with pytest.raises(ShoalError, match=f"{limits.MAX_CELLS_PER_VALUE} cells for each value"):
        read(json.dumps([{f"k{n}": n} for n in range(10_000)]), "t.json")


ARFF = """% remark
@relation r
@attribute 'body mass' numeric
@attribute town {Zürich,'New York'}
@data
1.5,Zürich
?,'New York'
2,?
"""


def test_arff(read):
    assert read(ARFF, "t.arff").data.to_pydict() == {
        "body mass": [1.5, None, 2],
        "town": ["Zürich", "New York", None],
    }
    with pytest.raises(ShoalError, match="not valid ARFF"):
        read(ARFF + "3", "t.arff")
