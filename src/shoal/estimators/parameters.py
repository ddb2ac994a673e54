"""Checks of parameters. Each refusal gives the name, the value and what is allowed."""

import math
from collections.abc import Callable
from numbers import Integral, Real
from typing import Any, NoReturn

import numpy as np
from sklearn.utils import check_random_state

from shoal.errors import ShoalError
from shoal.rows.distances import dense


def refuse(name: str, value: Any, allowed: str) -> NoReturn:
    """Raise the error for a bad parameter."""
    shown = repr(value.item() if isinstance(value, np.generic) else value)
    shown = shown if len(shown) <= 60 and "\n" not in shown else f"this {type(value).__name__}"
    raise ShoalError(f"{name} must be {allowed}, not {shown}.")


def whole_number(name: str, value: Any, least: int = 1, most: float = math.inf) -> int:
    """`value` as an int from `least` up to `most`."""
    if (
        isinstance(value, bool)
        or not isinstance(value, Integral)
        or not least <= int(value) <= most
    ):
        upper = f", up to {most:,}" if most < math.inf else ""
        refuse(name, value, f"a whole number of {least} or more{upper}")
    return int(value)


def number(
    name: str, value: Any, low: float = 0, high: float = math.inf, *, above: bool = False
) -> float:
    """`value` as a finite float from `low` (or, with `above`, past it) up to `high`."""
    is_number = isinstance(value, Real) and not isinstance(value, bool) and math.isfinite(value)
    if not is_number or not low <= value <= high or (above and value == low):
        lower = f"above {low:g}" if above else f"of {low:g} or more"
        refuse(name, value, f"a number {lower}" + (f", up to {high:g}" if high < math.inf else ""))
    return float(value)


def choice(name: str, value: Any, *options: str | None) -> Any:
    """`value`, which is one of the options."""
    if not (value is None or isinstance(value, str)) or value not in options:
        refuse(name, value, "one of " + ", ".join(map(repr, options)))
    return value


def flag(name: str, value: Any) -> bool:
    """`value` as a bool."""
    if not isinstance(value, bool | np.bool_):
        refuse(name, value, "True or False")
    return bool(value)


def per_column(
    name: str, value: Any, n_columns: int, check: Callable[[str, Any], Any]
) -> np.ndarray:
    """One value for all columns, or one for each, as an array that has passed `check`."""
    if np.ndim(value) == 0:
        return np.full(n_columns, check(name, value))
    if np.shape(value) != (n_columns,):
        refuse(name, value, f"one number, or one for each of the {n_columns} columns")
    return np.array([check(name, item) for item in value])


def array(name: str, value: Any, shape: tuple[int, ...]) -> np.ndarray:
    """`value` as a finite float64 array of this shape."""
    try:
        numbers = dense(value)
    except (TypeError, ValueError):
        refuse(name, value, f"an array of shape {shape}")
    if numbers.shape != shape:
        raise ShoalError(f"{name} has shape {numbers.shape}, but must have shape {shape}.")
    if not np.isfinite(numbers).all():
        raise ShoalError(f"{name} holds NaN or infinity.")
    return numbers


def generator(random_state: Any) -> np.random.Generator:
    """A generator from None (NumPy's global state), a seed, a RandomState or a Generator."""
    if isinstance(random_state, np.random.Generator):
        return random_state
    if random_state is None or isinstance(random_state, np.random.RandomState):
        return np.random.default_rng(check_random_state(random_state).randint(2**31, size=4))
    return np.random.default_rng(whole_number("random_state", random_state, 0))


def new_seed(rng: np.random.Generator) -> int:
    """A seed for work that must come out alike wherever it runs."""
    return int(rng.integers(2**62))


def enough_rows(name: str, wanted: int, n_rows: int) -> None:
    """Refuse to look for more things than there are rows."""
    if wanted > n_rows:
        raise ShoalError(
            f"{name}={wanted:,} is more than the number of rows (n_samples={n_rows:,})."
        )


def cluster_count(n_clusters: Any, n_rows: int) -> int:
    """`n_clusters` as an int that the rows allow."""
    enough_rows("n_clusters", count := whole_number("n_clusters", n_clusters), n_rows)
    return count
