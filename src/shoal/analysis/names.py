"""Column names: finding the ones that a user means, and reading the words in them."""

import difflib
import re
from collections.abc import Iterable
from fnmatch import fnmatchcase

from shoal.errors import ShoalError
from shoal.tables import Table
from shoal.tables.table import folded


def words(name: str) -> list[str]:
    """The lower-case words of a name such as "CustomerID_2"."""
    return [word.lower() for word in re.findall(r"[A-Z]+(?![a-z])|[^\W\d_][^\W\dA-Z_]*", name)]


def find_columns(table: Table, wanted: Iterable[str], option: str) -> list[str]:
    """The columns meant by names in any letter case, lists with commas, or patterns with *."""
    names = dict.fromkeys(column.name for column in table.columns)
    found: list[str] = []
    for text in wanted:
        matches = [text] if text in names else [c.name for c in table.columns if c.group == text]
        matches = matches or [name for name in names if folded(name) == folded(text)]
        if not matches and "," in text:
            matches = find_columns(table, filter(str.strip, text.split(",")), option)
        matches = matches or [name for name in names if fnmatchcase(folded(name), folded(text))]
        if not matches:
            close = difflib.get_close_matches(text, names, n=1)
            hint = f"Did you mean {close[0]!r}?" if close else "`shoal inspect` lists the columns."
            raise ShoalError(
                f"{option} names {text!r}, but {table.name} has no such column. {hint}"
            )
        found += matches
    return list(dict.fromkeys(found))


def find_column(table: Table, wanted: str, option: str) -> str:
    """The one column meant by a name."""
    name, *others = find_columns(table, [wanted], option)
    if others:
        raise ShoalError(
            f"{option} must name one column, but {wanted!r} matches {len(others) + 1}."
        )
    return name
