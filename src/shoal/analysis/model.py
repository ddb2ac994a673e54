"""Everything needed to label and place new rows: preparation, clusterer and map."""

import warnings
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa

from shoal.analysis.preparation import Preparation
from shoal.errors import ShoalWarning
from shoal.maps.projection import project
from shoal.rows import as_rows
from shoal.tables import Precedent, ReadOptions, Table, read_table
from shoal.tables.table import counted

# These describe the values. The other reading options describe one file's layout.
_PORTABLE_OPTIONS = ("missing", "decimal")


class Placement(NamedTuple):
    """Each input row's cluster (−1: not assigned), place (NaN: none) and any memberships."""

    labels: np.ndarray
    coordinates: np.ndarray
    memberships: np.ndarray | None

    @classmethod
    def spread_over(
        cls,
        usable: np.ndarray,
        labels: np.ndarray,
        coordinates: np.ndarray,
        memberships: np.ndarray | None,
    ) -> "Placement":
        """From the usable rows' results to every row's."""

        def spread(values: np.ndarray, blank: float, dtype: type) -> np.ndarray:
            out: np.ndarray = np.full((len(usable), *values.shape[1:]), blank, dtype)
            out[usable] = values[: np.count_nonzero(usable)]
            return out

        shares = None if memberships is None else spread(memberships, np.nan, np.float32)
        return cls(spread(labels, -1, np.int32), spread(coordinates, np.nan, np.float32), shares)

    def columns(self, table: Table) -> dict[str, np.ndarray]:
        """The columns to add to a table. A name that it already has gets a prefix."""
        added = {"cluster": self.labels}
        added |= dict(zip(("map_x", "map_y", "map_z"), self.coordinates.T, strict=False))
        if self.memberships is not None:
            added |= {f"membership_{c}": shares for c, shares in enumerate(self.memberships.T)}
        taken = {name.casefold() for name in (*table.stored, *(c.name for c in table.columns))}
        named = {}
        for name, values in added.items():
            while name in taken:
                name = f"shoal_{name}"
            named[name] = values
        return named

    def added_to(self, table: Table) -> pa.Table:
        """Every input row, unchanged, with the results beside it."""
        data = table.data
        for name, values in self.columns(table).items():
            data = data.append_column(
                name, pa.array(np.ascontiguousarray(values), from_pandas=True)
            )
        return data


@dataclass(repr=False)
class Model:
    """The model of a whole analysis, as `model.shoal` holds it.

    Attributes
    ----------
    preparation : Preparation
    clusterer, mapper : estimators
        Fitted on the prepared numbers.

    Examples
    --------
    >>> import shoal
    >>> model = shoal.analyze("demo:iris", n_clusters=3).model
    >>> model.predict("demo:iris").shape, model.transform("demo:iris").shape
    ((150,), (150, 2))
    """

    preparation: Preparation
    clusterer: Any
    mapper: Any
    dims: int
    extra_axes: np.ndarray | None  # (features + map axes + 1, axes that the map lacks)
    source_name: str
    reading: dict[str, Any]
    precedent: Precedent

    def __repr__(self) -> str:
        return f"<Model of {self.source_name!r}: {self.clusterer!r}, {self.mapper!r}>"

    def read(self, source: Any, options: ReadOptions | None = None) -> Table:
        """Read new rows as the training rows were read, except where `options` say otherwise."""
        is_same_file = isinstance(source, str | Path) and Path(source).name == self.source_name
        kept = {k: v for k, v in self.reading.items() if is_same_file or k in _PORTABLE_OPTIONS}
        given = {k: v for k, v in vars(options or ReadOptions()).items() if v is not None}
        return read_table(source, replace(ReadOptions(**kept), **given), self.precedent)

    def complete(self, X: np.ndarray, mapped: np.ndarray) -> np.ndarray:
        """The map's coordinates, cut or extended to `dims` columns."""
        if self.extra_axes is None:
            return mapped[:, : self.dims]
        of_features, of_map, constant = np.split(self.extra_axes, [X.shape[1], -1])
        extra = (
            project(as_rows(X), np.zeros(X.shape[1]), of_features.T) + mapped @ of_map + constant
        )
        return np.hstack([mapped, extra])

    def memberships(self, X: np.ndarray) -> np.ndarray | None:
        return self.clusterer.predict_proba(X) if hasattr(self.clusterer, "predict_proba") else None

    def place(self, table: Table) -> Placement:
        """Label and place a table's rows."""
        X, usable, _ = self.preparation.apply(table)
        if len(far := self.preparation.far_cells(X)):
            row, column = np.flatnonzero(usable)[far[0, 0]] + 1, self.preparation.columns[far[0, 1]]
            message = (
                "Far outside what the model was fitted on: "
                f"{counted(len(far), 'value')}, first "
                f"{column!r} in row {row:,}. If that means no value, list it with --missing."
            )
            warnings.warn(message, ShoalWarning, stacklevel=3)
        if not len(X):  # estimators refuse no rows at all, so they get one that is then dropped
            X = np.zeros((1, X.shape[1]), X.dtype)
        places = self.complete(X, self.mapper.transform(X))
        return Placement.spread_over(usable, self.clusterer.predict(X), places, self.memberships(X))

    def predict(self, source: Any) -> np.ndarray:
        """The cluster of each row of a file, array or frame; −1 if too much of it is missing."""
        return self.place(self.read(source)).labels

    def transform(self, source: Any) -> np.ndarray:
        """Each row's place on the map; NaN if too much of it is missing."""
        return self.place(self.read(source)).coordinates
