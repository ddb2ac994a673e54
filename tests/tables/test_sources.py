import numpy as np
import pandas as pd
import pytest

from shoal.errors import ShoalError
from shoal.tables import read_table


@pytest.fixture
def folder(tmp_path):
    (tmp_path / "part10.csv").write_text("b;a\n0,5;003\n")
    (tmp_path / "part2.csv").write_text("a,b\n100,1\n200,2\n")
    (tmp_path / "README.txt").write_text("About these files")
    (tmp_path / ".hidden.csv").write_text("z\n1\n")
    return tmp_path


@pytest.mark.parametrize("pattern", ["", "part*.csv"])
def test_files_follow_in_natural_order_and_are_typed_together(folder, pattern):
    table = read_table(folder / pattern)
    assert table.data.to_pydict() == {"a": ["100", "200", "003"], "b": [1, 2, 0.5]}
    assert [file.name for file in table.files] == ["part2.csv", "part10.csv"]


def test_an_earlier_result_in_the_folder_is_not_input(folder):
    (folder / "out").mkdir()
    (folder / "out" / "model.shoal").touch()
    (folder / "out" / "rows.csv").write_text("a,b,cluster\n1,2,0\n")
    assert read_table(folder).n_rows == 3


def test_files_with_different_columns_are_refused(folder):
    (folder / "part3.csv").write_text("a,c\n1,2\n")
    with pytest.raises(ShoalError, match=r"part3.csv and part2.csv .*'b', 'c'"):
        read_table(folder)


def test_partition_folders_become_a_column(tmp_path):
    frame = pd.DataFrame({"x": [1.5, 2.5], "town": ["Bern", "San Luis"]})
    frame.to_parquet(tmp_path / "set", partition_cols=["town"])
    assert read_table(tmp_path / "set").data.to_pydict() == frame.to_dict("list")


def test_several_npy_files(tmp_path):
    for n in range(2):
        np.save(tmp_path / f"{n}.npy", np.full((1, 2), n))
    assert read_table(tmp_path).matrix(["x0", "x1"]).tolist() == [[0, 0], [1, 1]]


@pytest.mark.parametrize(
    ("name", "message"),
    [("part2.cvs", "no file .*Did you mean part2.csv"), ("*.json", "No file matches")],
)
def test_a_missing_file(folder, name, message):
    with pytest.raises(ShoalError, match=message):
        read_table(folder / name)


def test_an_empty_folder(tmp_path):
    with pytest.raises(ShoalError, match="no table files"):
        read_table(tmp_path)
