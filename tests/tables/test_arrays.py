import numpy as np
import pytest

from shoal.errors import ShoalError
from shoal.tables import ReadOptions, read_table
from shoal.tables.demos import DEMOS

X = np.arange(12, dtype=np.uint8).reshape(4, 3)
NAMES = ["x0", "x1", "x2"]


def test_an_array_is_not_copied():
    table = read_table(X)
    assert table.matrix(NAMES) is X
    assert np.shares_memory(table.numbers("x1"), X)
    assert table.matrix(["x2", "x0"]).tolist() == X[:, [2, 0]].tolist()
    assert table.data["x1"].to_pylist() == [1, 4, 7, 10]


def test_the_matrix_is_in_c_order_and_native_byte_order():
    matrix = read_table(np.asfortranarray(X.astype(">f4"))).matrix(NAMES)
    assert matrix.flags.c_contiguous
    assert matrix.dtype == np.float32
    assert matrix.tolist() == X.tolist()


def test_lists_with_gaps_and_words():
    assert read_table([[1, "a"], [None, "b"]]).data.to_pydict() == {
        "x0": [1, None],
        "x1": ["a", "b"],
    }
    assert [column.type for column in read_table([[1.5, "a"]]).columns] == ["number", "text"]


def test_masked_values_and_named_codes_are_gaps():
    for table in read_table(np.ma.masked_equal(X, 4)), read_table(X, ReadOptions(missing=["4"])):
        assert np.argwhere(np.isnan(table.matrix(NAMES))).tolist() == [[1, 1]]


def test_pictures_are_laid_flat_and_a_vector_is_one_column():
    assert len(read_table(np.zeros((5, 2, 3))).columns) == 6
    assert read_table([1.0, 2.0]).n_rows == 2


@pytest.mark.parametrize(
    ("source", "message"),
    [
        ([], "no rows"),
        (np.zeros((3, 0)), "no columns"),
        ([[1, 2], [3]], "equally long"),
        (np.ones((2, 2), complex), "Complex"),
        (None, "not NoneType"),
        ("demo:nothing", "the demos are iris"),
    ],
)
def test_bad_sources(source, message):
    with pytest.raises(ShoalError, match=message):
        read_table(source)


def test_npy_keeps_its_dtype_and_a_cut_off_one_is_refused(tmp_path):
    path = tmp_path / "t.npy"
    np.save(path, X)
    assert read_table(path).matrix(NAMES).dtype == np.uint8
    (tmp_path / "cut.npy").write_bytes(path.read_bytes()[:-2])
    with pytest.raises(ShoalError, match="cut off"):
        read_table(tmp_path / "cut.npy")


def test_pickled_objects_are_never_loaded(tmp_path):
    objects = np.array([{}, {}, {}, {}])
    np.save(tmp_path / "t.npy", objects)
    with pytest.raises(ShoalError, match="pickled"):
        read_table(tmp_path / "t.npy")
    np.savez(tmp_path / "t.npz", X=X, extra=objects)
    assert "pickled" in read_table(tmp_path / "t.npz").notes[0]


def test_npz_carries_labels_beside_the_matrix(tmp_path):
    np.savez_compressed(tmp_path / "t.npz", y=np.arange(4), X=X, settings=np.zeros(2))
    table = read_table(tmp_path / "t.npz")
    assert [column.group for column in table.columns] == ["X", "X", "X", None]
    assert table.data.column_names == [*NAMES, "y"]
    assert table.matrix(["x0", "y"]).tolist() == [[0, 0], [3, 1], [6, 2], [9, 3]]
    assert "'settings'" in table.notes[-1]


def test_npz_with_two_matrices_asks_which(tmp_path):
    np.savez(tmp_path / "t.npz", train=X, test=X[:2])
    with pytest.raises(ShoalError, match=r"'train', 'test'.*--sheet"):
        read_table(tmp_path / "t.npz")
    assert read_table(tmp_path / "t.npz", ReadOptions(sheet="test")).n_rows == 2


@pytest.mark.parametrize("name", DEMOS)
def test_a_demo_is_numbers_and_one_text_class_and_never_changes(name):
    table = read_table(f"demo:{name}")
    *features, label = table.columns
    assert ({column.type for column in features}, label.type) == ({"number"}, "text")
    assert table.data.equals(read_table(f"demo:{name}").data)
