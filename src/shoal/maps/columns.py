"""Naming columns in messages."""

from collections.abc import Iterable
from typing import Any

_MOST_NAMED = 6


def column_names(model: Any) -> list[str]:
    """The names of the columns a model was fitted on, or else x0, x1, ..."""
    if hasattr(model, "feature_names_in_"):
        return list(model.feature_names_in_)
    return [f"x{i}" for i in range(model.n_features_in_)]


def name_columns(model: Any, numbers: Iterable[int]) -> str:
    """A phrase such as "column 3" or "columns 'a', 'b' and 4 more"."""
    names = getattr(model, "feature_names_in_", None)
    shown = [str(i) if names is None else repr(str(names[i])) for i in numbers]
    rest = f" and {len(shown) - _MOST_NAMED:,} more" if len(shown) > _MOST_NAMED else ""
    return f"column{'s' * (len(shown) > 1)} {', '.join(shown[:_MOST_NAMED])}{rest}"
