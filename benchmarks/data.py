"""The tables that benchmarks run on: generated ones, and public ones from the `--data` folder."""

from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import pyarrow.parquet as pq


class Labelled(NamedTuple):
    name: str
    X: np.ndarray
    y: np.ndarray  # 0 marks noise

    @property
    def n_clusters(self) -> int:
        return len(set(self.y) - {0})


def groups(n: int, width: int, count: int, dtype: Any = np.float64, apart: float = 6) -> np.ndarray:
    """Gaussian groups of deviation 1, whose centres lie about `apart` from each other."""
    rng = np.random.default_rng(0)
    centres = rng.normal(size=(count, width)) * apart / np.sqrt(2 * width)
    X = rng.standard_normal((n, width), dtype)
    X += centres.astype(dtype)[rng.integers(count, size=n)]
    return X


def mnist(data: Path, dtype: Any = np.float32) -> tuple[np.ndarray, np.ndarray]:
    """The 70,000 digits with pixels from 0 to 1, and their labels."""
    with np.load(data / "tables" / "mnist.npz") as file:
        return file["X"].reshape(-1, 784).astype(dtype) / 255, file["y"]


def small_shapes(data: Path) -> list[Labelled]:
    """The sets of Gagolewski's clustering benchmark suite that have at most 20,000 rows."""
    shapes = []
    for path in sorted((data / "shapes").glob("*.parquet")):
        table = pq.read_table(path, use_threads=False)
        if table.num_rows <= 20_000:
            X = np.column_stack(
                [column.to_numpy() for column in table.drop_columns("label").columns]
            )
            shapes.append(Labelled(path.stem, X.astype(np.float64), table["label"].to_numpy()))
    return shapes


def shape_name(n: int, width: int, dtype: Any) -> str:
    return f"{n:,} × {width} {np.dtype(dtype).name}"
