"""Text cells as numbers: the plain way, and the many ways that people write them."""

import re
from typing import NamedTuple

import pyarrow as pa
import pyarrow.compute as pc

from shoal.tables.spelling import AMOUNT, FRAGILE, NUMBER

_PROBE = 16
_FRAGILE = re.compile(FRAGILE)
_NO_NUMBER = re.compile(r"(?i)[^-+.0-9a-fxinty]")
_FLOATS_ARE_EXACT_BELOW = 2**53


class Amounts(NamedTuple):
    """A column's signed digits (null where a cell is no number) and the units written by them."""

    digits: pa.ChunkedArray
    units: list[str]


def plain_numbers(cells: pa.ChunkedArray) -> pa.ChunkedArray | None:
    """The column as int64 or else float64, if every cell is written as a program would."""
    # A cast is slow to fail, so the first cells say which are worth trying.
    start = "".join(_first(cells))
    if _NO_NUMBER.search(start):
        return None
    for kind in (pa.float64(),) if "." in start else (pa.int64(), pa.float64()):
        try:
            return cells.cast(kind)
        except pa.ArrowInvalid:
            continue
    return None


def is_fragile(cells: pa.ChunkedArray, numbers: pa.ChunkedArray) -> bool:
    """Whether `numbers` would not write back as `cells`: 007, or more digits than it holds."""
    low, high = (bound or 0 for bound in pc.min_max(numbers).as_py().values())
    if pa.types.is_integer(numbers.type):
        padded = pc.and_(pc.starts_with(cells, "0"), pc.greater(pc.binary_length(cells), 1))
        return max(-low, high) >= 10**18 or bool(pc.any(padded).as_py())
    if max(-low, high) >= _FLOATS_ARE_EXACT_BELOW:
        return count_matches(cells, FRAGILE) > 0
    return any(map(_FRAGILE.match, _first(cells)))


def _first(cells: pa.ChunkedArray) -> list[str]:
    return [cell for cell in cells.slice(0, _PROBE).to_pylist() if cell]


def is_identifier(cells: pa.ChunkedArray) -> bool:
    """Whether fragile numbers are codes. Those padded to two digits are days, months or hours."""
    filled = len(cells) - cells.null_count
    return count_matches(cells, r"^\+?[0-9][0-9a-fA-Fx]{2,}$") == filled or (
        count_matches(cells, r"^[+-]?[0-9]+$") == filled and count_matches(cells, r"[0-9]{19}") > 0
    )


def split_amounts(cells: pa.ChunkedArray) -> Amounts:
    """Separate the digits from brackets, signs, currencies and units."""
    cells = pc.replace_substring(pc.utf8_normalize(cells, "NFKC"), "−", "-")
    found = pc.extract_regex(cells, AMOUNT)
    part = {piece.name: pc.struct_field(found, piece.name) for piece in found.type}
    signs = pc.binary_join_element_wise(part["open"], part["sign"], part["minus"], "")
    is_negative = pc.match_substring_regex(signs, r"[(-]")
    negated = pc.binary_join_element_wise("-", part["digits"], "")
    units = pc.unique(pc.binary_join_element_wise(part["currency"], part["unit"], ""))
    return Amounts(
        pc.if_else(is_negative, negated, part["digits"]),
        sorted({unit.strip() for unit in units.to_pylist() if unit}),
    )


def read_digits(digits: pa.ChunkedArray, decimal: str) -> pa.ChunkedArray:
    """The numbers under one decimal mark; null where the digits do not fit it."""
    digits = pc.if_else(pc.match_substring_regex(digits, NUMBER[decimal]), digits, None)
    digits = pc.replace_substring_regex(digits, "[, '’]" if decimal == "." else "[. '’]", "")
    return plain_numbers(pc.replace_substring(digits, ",", "."))


def count_matches(cells: pa.ChunkedArray, pattern: str) -> int:
    """How many cells match a regular expression."""
    return pc.sum(pc.match_substring_regex(cells, pattern)).as_py() or 0
