"""Reading a clean CSV file into Arrow columns."""

import atexit
import gc
import shutil
import tempfile
from collections.abc import Iterator
from functools import partial
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv

from benchmarks.harness import Case, Contender
from shoal.tables import read_table

BLOCK = 100_000


def orders(start: int) -> pa.Table:
    """A block of rows with an identifier, 14 fractions, 4 counts, a category and a date."""
    rng = np.random.default_rng(start)
    columns = {"id": np.arange(start, start + BLOCK)}
    columns |= {f"measure{n}": rng.normal(scale=10, size=BLOCK).round(5) for n in range(14)}
    columns |= {f"count{n}": rng.integers(10_000, size=BLOCK) for n in range(4)}
    columns["region"] = rng.choice(["north", "south", "east", "west"], BLOCK)
    columns["day"] = np.datetime64("2020-01-01") + rng.integers(1_000, size=BLOCK)
    return pa.table(columns)


def csv_file(megabytes: int) -> Path:
    folder = tempfile.mkdtemp()
    atexit.register(shutil.rmtree, folder)
    path, start = Path(folder, "orders.csv"), 0
    with path.open("wb") as file:
        while file.tell() < megabytes * 1e6:
            options = pyarrow.csv.WriteOptions(include_header=start == 0, quoting_style="none")
            pyarrow.csv.write_csv(orders(start), file, options)
            start += BLOCK
    return path


def with_shoal(path: Path) -> pa.Table:
    return read_table(path).data


def warm_shoal(path: Path) -> None:
    """Arrow's pool keeps freed memory, which would hide the peak: empty it before each run."""
    gc.callbacks.append(release_arrow_memory)
    with_shoal(path)


def release_arrow_memory(phase: str, info: dict[str, int]) -> None:
    if phase == "stop" and info["generation"] == 2:
        pa.default_memory_pool().release_unused()


def with_duckdb(path: Path) -> pa.Table:
    import duckdb

    return duckdb.connect().read_csv(str(path)).to_arrow_table()


def share_right(path: Path, data: pa.Table) -> float:
    """The share of cells that came back as they were written."""
    right = 0
    for start in range(0, len(data), BLOCK):
        pairs = zip(orders(start).columns, data.slice(start, BLOCK).columns, strict=True)
        right += sum(pc.sum(pc.equal(written, read)).as_py() for written, read in pairs)
    with path.open("rb") as file:
        rows = sum(1 for _ in file) - 1
    return right / (rows * data.num_columns)


def cases(_data: Path | None) -> Iterator[Case]:
    contenders = [
        Contender("Shoal", with_shoal, warm=warm_shoal),
        Contender("DuckDB", with_duckdb, needs="duckdb", warm=with_duckdb),
    ]
    for name, megabytes in ("200 MB", 200), ("1 GB", 1_000):
        load = partial(csv_file, megabytes)
        yield Case(f"{name}, 21 columns", load, contenders, "cells right", share_right, True, 0.0)
