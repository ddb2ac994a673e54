import pytest

from shoal.tables import ReadOptions, read_table


@pytest.fixture
def read(tmp_path):
    """Save text or bytes as a file, and read that."""

    def save_and_read(content, name="t.csv", **options):
        path = tmp_path / name
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        return read_table(path, ReadOptions(**options))

    return save_and_read


@pytest.fixture
def contents():
    """The values that the analysis would see, by column name."""
    return lambda table: {c.name: table.values(c.name).to_pylist() for c in table.columns}
