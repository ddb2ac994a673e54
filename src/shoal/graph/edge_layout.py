"""What the first lines of an edge list say about the rest: separator, header and columns."""

import csv
import re
from collections import Counter
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass

from shoal.errors import ShoalError
from shoal.tables.dialect import NO_SEPARATOR, find_dialect
from shoal.tables.options import ReadOptions
from shoal.tables.spelling import is_mark
from shoal.tables.spelling import is_plain_number as _is_number

BLANKS = " "  # as a separator: any run of spaces and tabs
TRAILING_COMMENT = r"\s+#(?:\s.*)?$"
ATTRIBUTES = r"\{(?:.*'weight': (?:np\.\w+\()?([^,})]+))?.*\}$"  # as NetworkX writes them

_LINK = re.compile(r"[^\t,;]+?( ?-> ?| -- | - |::| ?: ?)[^\t,;]+")  # separators no table has
_EDGE_TO_HASHTAG = re.compile(r"[^\s,;]+[,;\t ]+#\w")
_MOST_TITLE_LINES = 10
_END = r"(?:node|vertex|user|id|name|gene|protein|author|person|character|n|v)_?(?:id)?_?"
_SOURCE = re.compile(rf"(?:source|src|from|origin|sender|start)_?(?:{_END})?|{_END}(?:1|a|from)")
_TARGET = re.compile(
    rf"(?:target|tgt|dst|dest|destination|to|receiver|recipient|end)_?(?:{_END})?|{_END}(?:2|b|to)"
)
_WEIGHT = re.compile(r"(?:.*_)?weights?")
_AMOUNT = re.compile(r"w|wt|value|count|strength")
_NOT_WEIGHT = re.compile(
    r"(?:.*_)?(?:|id|index|key|type|kind|label|layer|sign|t|ts|year|month|day|date.*|.*time|"
    r"timestamp|unixts|epoch|at)"
)
_UNIX_SECONDS = (6e8, 4e9)

Row = tuple[int, list[str]]  # a line's number, and its fields


@dataclass(frozen=True)
class Layout:
    """How each line of an edge list is to be read."""

    separator: str
    first_line: int  # the number, from 1, of the first line that may hold an edge
    width: int
    ends: tuple[int, int]
    weight: int | None
    decimal: str
    comment: str  # a pattern for the start of a comment line
    has_attributes: bool
    is_numbered: bool  # whether most ids are numbers


def find_layout(lines: Sequence[str], weights: bool | str | None, options: ReadOptions) -> Layout:
    """Work out the layout from some leading lines, and whatever the user has settled."""
    numbered = [(number, line) for number, line in enumerate(lines, 1) if line.strip(" \t,;")]
    numbered = [(number, line) for number, line in numbered if number > (options.skip or 0)]
    comment = _comment_pattern([line for _, line in numbered])
    kept = {
        number: re.sub(TRAILING_COMMENT, "", line)
        for number, line in numbered
        if not re.match(comment, line.lstrip())
    }
    if not kept:
        raise ShoalError("It holds no edges.")
    has_attributes = _most(kept.values(), lambda line: re.search(r"\{(?:'.*)?\}$", line))
    if has_attributes:
        kept = {number: re.sub(ATTRIBUTES, "1", line) for number, line in kept.items()}
    separator = options.separator or _separator(list(kept.values()))
    rows = [(number, split_line(line, separator)) for number, line in kept.items()]
    rows = [(number, fields) for number, fields in rows if fields]
    names, body = _header(rows, options.header)
    if not any(len(fields) > 1 for _, fields in body):
        raise ShoalError("It holds no edges.")
    ends = _ends(names)
    width = max(2, len(names) or _usual_width(body))
    weight = _weight_column(names, body, ends, weights)
    if weights is None and separator == BLANKS and not names and weight is None and width > 2:
        _check_ids_have_no_blanks(body)
    decimal = options.decimal or ("." if weight is None else _decimal_mark(body, weight))
    is_numbered = all(_most(_column(body, end), _is_number) for end in ends)
    return Layout(
        separator, body[0][0], width, ends, weight, decimal, comment, has_attributes, is_numbered
    )


def split_line(line: str, separator: str) -> list[str]:
    """The fields of one line, without their quotes and margins, or empty ones at the end."""
    if '"' in line and len(separator) == 1:
        line = line.strip().replace("\t", " ") if separator == BLANKS else line
        try:
            fields = next(csv.reader([line], delimiter=separator, skipinitialspace=True))
        except csv.Error:
            return [line]
    else:
        fields = re.split(r"[ \t]+", line.strip()) if separator == BLANKS else line.split(separator)
    fields = [field.strip() for field in fields]
    while fields and not fields[-1]:
        fields.pop()
    return fields


def _most(items: Iterable, test: Callable[..., object]) -> bool:
    passed = [bool(test(item)) for item in items]
    return 2 * sum(passed) > len(passed)


def _column(body: list[Row], index: int) -> list[str]:
    return [fields[index] for _, fields in body if index < len(fields)]


def _usual_width(rows: list[Row]) -> int:
    return Counter(len(fields) for _, fields in rows if len(fields) > 1).most_common(1)[0][0]


def _comment_pattern(lines: list[str]) -> str:
    """Lines that start with # are comments, unless the nodes themselves are hashtags."""
    has_hashtags = any(map(_EDGE_TO_HASHTAG.match, lines))
    is_numbered = _most(lines, lambda line: re.match(r"\s*\d+\b", line))
    return r"(?:#[#\s]|#$|%|//)" if has_hashtags and not is_numbered else r"(?:#|%|//)"


def _separator(lines: list[str]) -> str:
    separator = find_dialect([line + "\n" for line in lines], None).separator
    links = [found[1] for line in lines if (found := _LINK.fullmatch(line))]
    if 2 * len(links) > len(lines) and (separator == NO_SEPARATOR or " " in links[-1]):
        return links[-1]
    return BLANKS if separator == NO_SEPARATOR else separator


def _plain_name(name: str) -> str:
    return re.sub(r"[\W_]+", "_", name.lower()).strip("_")


def _named(names: list[str], pattern: re.Pattern[str]) -> list[int]:
    return [index for index, name in enumerate(names) if pattern.fullmatch(_plain_name(name))]


def _header(rows: list[Row], has_header: bool | None) -> tuple[list[str], list[Row]]:
    """The column names, if any, and the rows below them and below any title."""
    if not any(len(fields) > 1 for _, fields in rows):
        number, fields = rows[0] if rows else (1, [""])
        raise ShoalError(f"Line {number} is not an edge: {fields[0][:60]!r} has no second node.")
    if has_header is not None:
        return (rows[0][1], rows[1:]) if has_header else ([], rows)
    width = _usual_width(rows)
    numeric = [i for i in range(width) if _most(_column(rows[1:] or rows, i), _is_number)]
    header = None
    for index, (_, fields) in enumerate(rows[: _MOST_TITLE_LINES + 1]):
        if _is_header(fields, rows[index + 1 :], width, numeric):
            header = index  # a title may look like a header, so the last one counts
        elif header is not None:
            break
        elif _is_number(fields[0]):
            # Words above rows of numbers are a title; anything else may be a broken edge.
            return [], rows[index:] if numeric[:2] == [0, 1] else rows
        elif len(fields) == width and any(map(_is_number, fields)):
            break
    return ([], rows) if header is None else (rows[header][1], rows[header + 1 :])


def _is_header(fields: list[str], below: list[Row], width: int, numeric: list[int]) -> bool:
    """Whether a row has the usual names for two ends, or words where the others have numbers."""
    if len(fields) < width or any(map(_is_number, fields)):
        return False
    nodes = {node for _, row in below for node in row[:2] if node}
    if _named(fields, _SOURCE) and _named(fields, _TARGET):
        return nodes.isdisjoint(fields[:2])
    lacks_weight = numeric[:1] == [2] and is_mark(fields[2])
    return bool(numeric) and len(fields) == width and nodes.isdisjoint(fields) and not lacks_weight


def _ends(names: list[str]) -> tuple[int, int]:
    sources, targets = _named(names, _SOURCE), _named(names, _TARGET)
    if sources and targets:
        return sources[0], targets[0]
    # Data frames are saved with their row numbers first, under an empty name.
    return (1, 2) if len(names) > 2 and not names[0] else (0, 1)


def _weight_column(
    names: list[str], body: list[Row], ends: tuple[int, int], weights: bool | str | None
) -> int | None:
    if weights is False:
        return None
    if isinstance(weights, str):
        return _chosen_column(names, _usual_width(body), ends, weights)
    weight = _weight_by_name(names, body, ends) if names else _weight_by_place(body, bool(weights))
    if weights and weight is None:
        raise ShoalError("It has no column that looks like weights; name one with --weights.")
    return weight


def _weight_by_name(names: list[str], body: list[Row], ends: tuple[int, int]) -> int | None:
    """The column called weight or the like; else the one numeric column that could be weights."""
    others = [i for i in range(len(names)) if i not in (*ends, *_named(names, _NOT_WEIGHT))]
    numeric = [i for i in others if _most(_column(body, i), _is_number)]
    named = _named(names, _WEIGHT) or [i for i in _named(names, _AMOUNT) if i in numeric]
    candidates = named or numeric
    if len(candidates) > 1:
        raise ShoalError(
            f"Any of {', '.join(repr(names[i]) for i in candidates)} could hold the weights: "
            "name one with --weights, or give --no-weights."
        )
    return candidates[0] if candidates else None


def _weight_by_place(body: list[Row], is_wanted: bool) -> int | None:
    third = _column(body, 2) if _usual_width(body) > 2 else []
    is_time = not is_wanted and all(map(_is_unix_time, third))
    return 2 if any(map(_is_number, third)) and not is_time else None


def _chosen_column(names: list[str], width: int, ends: tuple[int, int], wanted: str) -> int:
    choices = [name.lower() for name in names] or [str(i + 1) for i in range(width)]
    if wanted.lower() not in choices or choices.index(wanted.lower()) in ends:
        others = [repr(name) for i, name in enumerate(names or choices) if i not in ends]
        raise ShoalError(
            f"It has no column {wanted!r} of weights; besides the nodes it has "
            f"{', '.join(others) or 'none'}."
        )
    return choices.index(wanted.lower())


def _is_unix_time(field: str) -> bool:
    """Temporal networks are published as source, target and time in seconds or milliseconds."""
    low, high = _UNIX_SECONDS
    is_whole = field.isdecimal() and len(field) < 14
    return is_whole and (low < int(field) < high or low < int(field) / 1000 < high)


def _check_ids_have_no_blanks(body: list[Row]) -> None:
    if not _most(_column(body, 1), _is_number):
        number, fields = next(row for row in body if len(row[1]) > 2)
        raise ShoalError(
            f"Line {number} has {len(fields)} words, so its two nodes are not clear: put names "
            "that have spaces in quotes, or give --no-weights to take the first two."
        )


def _decimal_mark(body: list[Row], weight: int) -> str:
    with_comma = [(n, f[weight]) for n, f in body if weight < len(f) and "," in f[weight]]
    if not with_comma or any(re.search(r",.*\.", value) for _, value in with_comma):
        return "."
    if all(re.fullmatch(r"[1-9]\d{0,2},\d{3}", value) for _, value in with_comma):
        number, value = with_comma[0]
        raise ShoalError(
            f"Line {number}: the comma in {value} may mark decimals or thousands; "
            "give --decimal ',' or --decimal '.'."
        )
    return ","
