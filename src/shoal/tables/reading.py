"""From any source to a `Table`."""

from pathlib import Path
from typing import Any

from shoal.tables import arrays
from shoal.tables.options import ReadOptions
from shoal.tables.table import Table
from shoal.tables.typed import from_arrow


def read_table(source: Any, options: ReadOptions | None = None) -> Table:
    """Read a file, a demo, an array or a data frame."""
    if isinstance(source, str) and source.startswith("demo:"):
        from shoal.tables.demos import read_demo

        table = read_demo(source[5:])
        table.name = source
    elif isinstance(source, str | Path):
        import pyarrow.csv
        import pyarrow.parquet

        path = Path(source)
        if path.suffix == ".npy":
            table = arrays.from_array(arrays.read_npy(path))
        elif path.suffix == ".npz":
            table = arrays.read_npz(path, options and options.sheet)
        elif path.suffix == ".parquet":
            table = from_arrow(pyarrow.parquet.ParquetFile(path).read(), [])
        else:
            table = from_arrow(pyarrow.csv.read_csv(path), [])
        table.name, table.files = path.name, [path]
    else:
        from shoal.tables.frames import from_frame

        table = from_frame(source) or arrays.from_array(source)
        table.name = "data"
    return table
