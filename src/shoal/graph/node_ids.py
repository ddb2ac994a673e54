"""The users' own node ids: whole numbers as ints, anything else as it was written."""

import operator
import re
import unicodedata
import warnings
from collections.abc import Sequence
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from shoal.errors import ShoalWarning
from shoal.tables.spelling import MARK

_WHOLE = r"0|-?[1-9][0-9]{0,99}"  # as Python would print it, so that no spelling is lost
_WHOLE_AS_FLOAT = re.compile(r"-?(?:0|[1-9]\d*)\.0+|-?\d(?:\.\d+)?[eE]\+\d\d")


def as_objects(items: Sequence[Any]) -> np.ndarray:
    """A flat array of Python objects, even where they are tuples."""
    return np.fromiter(items, object, len(items))


def as_whole(value: Any) -> int | None:
    """The int equal to a number, if there is one."""
    if isinstance(value, float | np.floating):
        return int(value) if value.is_integer() else None
    return operator.index(value) if isinstance(value, int | np.integer) else None


def respelled(node: Any) -> Any:
    """7 for "7" and "7" for 7, which a command line cannot tell apart; accents composed."""
    if isinstance(node, str):
        return int(node) if re.fullmatch(_WHOLE, node) else unicodedata.normalize("NFC", node)
    return str(node) if isinstance(node, int | np.integer) else node


def compact(written: pa.Array) -> np.ndarray | pa.Array:
    """Whole numbers, if that loses nothing of how the ids were written; otherwise the text."""
    if not pc.all(pc.ascii_is_decimal(written)).as_py():
        is_ascii = pc.all(pc.string_is_ascii(written), min_count=0).as_py()
        return written if is_ascii else pc.utf8_normalize(written, "NFC")
    lengths = pc.binary_length(written).to_numpy()
    if lengths.max() > 18 or (lengths[np.asarray(pc.starts_with(written, "0"))] > 1).any():
        return written
    return written.cast(pa.int32() if lengths.max() < 10 else pa.int64()).to_numpy()


def first_missing(ids: np.ndarray | pa.Array, is_numbered: bool) -> int | None:
    """The index of the first empty id or, where the ids are numbers, of a mark such as NA."""
    if isinstance(ids, np.ndarray):
        return None
    is_missing = pc.equal(ids, "")
    if is_numbered:
        is_missing = pc.or_(is_missing, pc.match_substring_regex(ids, MARK))
    index = pc.index(is_missing, True).as_py()
    return index if index >= 0 else None


def number_whole(parts: list[np.ndarray]) -> np.ndarray:
    """Replace each array of whole-number ids by their ranks among all ids; give those in order."""
    low, high = min(int(p.min()) for p in parts), max(int(p.max()) for p in parts)
    if low >= 0 and high < sum(map(len, parts)):  # dense enough for a table to beat hashing
        is_used = np.zeros(high + 1, bool)
        for part in parts:
            is_used[part] = True
        ids, ranks = np.flatnonzero(is_used), np.cumsum(is_used) - 1
    else:
        ids, ranks = np.unique(_number_as_met(parts, pa.int64()), return_inverse=True)
    _renumber(parts, ranks)
    return ids.astype(np.int64, copy=False)


def number_written(parts: list[Any]) -> np.ndarray:
    """Replace each result of `compact` by indices among the distinct ids; give those."""
    if all(isinstance(part, np.ndarray) for part in parts):
        return number_whole(parts)
    written = _number_as_met(parts, pa.large_string())
    is_whole = pc.match_substring_regex(written, f"^(?:{_WHOLE})$").to_pylist()
    ids = [int(n) if whole else n for n, whole in zip(written.to_pylist(), is_whole, strict=True)]
    if all(isinstance(node, int) or _is_whole_as_float(node) for node in ids):
        # NumPy and data frames write 7 as 7.0, even in one column only: both are the same node.
        numbers = [node if isinstance(node, int) else int(float(node)) for node in ids]
        distinct, ranks = np.unique(as_objects(numbers), return_inverse=True)
        _renumber(parts, ranks)
        return distinct
    if doubt := _twins(written) or _strays(written):
        warnings.warn(doubt, ShoalWarning, stacklevel=5)
    return as_objects(ids)


def _number_as_met(parts: list[Any], kind: pa.DataType) -> pa.Array:
    for index, part in enumerate(parts):
        parts[index] = pa.array(part).cast(kind)
    chunks = pa.chunked_array(parts).dictionary_encode().chunks
    parts[:] = [chunk.indices.to_numpy() for chunk in chunks]
    pa.default_memory_pool().release_unused()  # the text of every edge, now numbered
    return chunks[-1].dictionary


def _renumber(parts: list[np.ndarray], ranks: np.ndarray) -> None:
    ranks = ranks.astype(np.int32, copy=False)
    for index, part in enumerate(parts):
        parts[index] = ranks.take(part)


def _is_whole_as_float(text: str) -> bool:
    if not _WHOLE_AS_FLOAT.fullmatch(text):
        return False
    return float(text).is_integer() and abs(float(text)) < 2**53


def _twins(distinct: pa.Array) -> str | None:
    """Ids that may be one name typed two ways. They stay apart, as many ids depend on case."""
    folded = pc.utf8_rtrim(pc.utf8_lower(pc.utf8_normalize(distinct, "NFKC")), ".")
    codes = folded.dictionary_encode().indices.to_numpy()
    repeats = np.flatnonzero(codes != np.arange(len(codes)))
    if not len(repeats):
        return None
    first, second = (distinct[int(at)].as_py() for at in (codes[repeats[0]], repeats[0]))
    return (
        f"Ids that are spelled almost alike, such as {first!r} and {second!r}, are separate nodes."
    )


def _strays(distinct: pa.Array) -> str | None:
    """A few words among numbers are more often a footer or a second header than nodes."""
    words = distinct.filter(pc.match_substring_regex(distinct, r"[^0-9.\-]"))
    if not 0 < 5 * len(words) < len(distinct):
        return None
    return f"Most ids are numbers, but {words[0].as_py()!r} is not. It is read as a node."
