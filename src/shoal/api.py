"""Saving and loading models."""

import os
from typing import Any

import shoal
from shoal.estimators.base import Estimator
from shoal.store.archive import read_model, write_model

Result = analyze = None


def _storable(name: str) -> type | None:
    """The only classes that a model file can name."""
    kind = getattr(shoal, name) if name in shoal.__all__ else None
    return kind if isinstance(kind, type) and issubclass(kind, Estimator) else None


def save(model: Any, path: str | os.PathLike[str]) -> None:
    if not _storable(type(model).__name__):
        raise shoal.ShoalError(f"A {type(model).__name__} is no Shoal model, and cannot be saved.")
    write_model(model, path, _storable, shoal.__version__)


def load(path: str | os.PathLike[str]) -> Any:
    return read_model(path, _storable)
