"""How people spell numbers, dates and gaps. Each pattern suits both `re` and Arrow's RE2."""

import re
import unicodedata

# No category is ever called one of these.
SURE_MARKS = frozenset({
    "", "?", "N/A", "n/a", "NULL", "null", "NaN", "nan", "<NA>", "NaT", "\\N",
    "#N/A", "#DIV/0!", "#VALUE!", "#REF!", "#NUM!", "#NAME?", "#NULL!",
})  # fmt: skip
# Among numbers, these mean "no value" too, in any letter case.
MARK = (
    r"(?i)^(?:|[?*.\-–—_]+|n[./]?[ad]\.?|[+-]?nan|nat|<na>|null|none|nil|missing|unknown|\\n"
    r"|#[a-z/0]+[!?]|#n/?[avd]|#{2,})$"
)

_EXPONENT = r"(?:[eE][+-]?[0-9]+)?"


def _number(decimal: str, thousands: str) -> str:
    grouped = rf"[1-9][0-9]{{0,2}}(?:[{thousands} '’][0-9]{{3}})+"
    in_lakhs = rf"[1-9][0-9]?(?:[{thousands}][0-9]{{2}})+[{thousands}][0-9]{{3}}"
    whole = f"[0-9]+|{grouped}" + (f"|{in_lakhs}" if thousands == "," else "")
    digits = rf"(?:(?:{whole})(?:[{decimal}][0-9]*)?|[{decimal}][0-9]+){_EXPONENT}"
    return rf"^[+-]?(?:{digits}|(?i:inf|infinity))$"


NUMBER = {".": _number(".", ","), ",": _number(",", ".")}
# A number with what people write around it: $1,200, (3.5), 12-, 45%, 7 kg.
AMOUNT = (
    r"^(?P<open>\()?(?P<sign>[+-])?(?P<currency>[$€£¥₹])? ?"
    rf"(?P<digits>[+-]?(?:(?:[0-9][0-9., '’]*[0-9]|[0-9])[.]?|[.,][0-9]+){_EXPONENT}"
    r"|[+-]?(?i:inf|infinity))(?P<minus>-)?"
    r"(?P<unit> ?[%$€£¥₹]| ?°[CF]?| [A-Za-zμ][A-Za-z/23]{0,7}|[kmc]m|[km]g|ml|ms|lbs?)?\)?$"
)
# A float would lose the zeros in front, the last digits, or a telephone number's plus.
FRAGILE = r"^(?:0[0-9]|[+-]?[0-9]{16,}$|\+[0-9]{9,}$)"
NUMBER_LIST = r"^\[\s*[-+0-9.eE]+(?:[\s,]+[-+0-9.eE]+)+\s*\]$"

_MONTH = r"(?:jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]{0,6}\.?"
_DAY, _YEAR = r"[0-3]?[0-9]", r"(?:[12][0-9])?[0-9]{2}"
_CLOCK = r"[0-2]?[0-9]:[0-5][0-9](?::[0-6][0-9](?:[.,][0-9]+)?)?(?: ?[ap]m)?"
_ZONE = r"(?: ?(?:z|[a-z]{3,4}|[+-][0-9]{2}(?::?[0-9]{2})?))?"
_CALENDAR = (
    rf"[0-9]{{4}}[-/.][01]?[0-9][-/.]{_DAY}|{_DAY}[-/.]{_DAY}[-/.]{_YEAR}"
    rf"|(?:19|20)[0-9]{{2}}-[01][0-9]|(?:{_DAY}\.?[ -]?)?{_MONTH},?[ -]?{_YEAR}"
    rf"|{_MONTH} {_DAY}(?:st|nd|rd|th)?,? {_YEAR}"
)
DATE = (
    rf"(?i)^(?:(?:[a-z]{{3,9}}, )?(?:{_CALENDAR})(?:(?:t|,? ){_CLOCK}{_ZONE})?|{_CLOCK}"
    r"|[0-2][0-9]\.[0-5][0-9]\.[0-5][0-9])$"
)

_mark, _amount, _date, _list = map(re.compile, (MARK, AMOUNT, DATE, NUMBER_LIST))
_numbers = {decimal: re.compile(pattern) for decimal, pattern in NUMBER.items()}


def is_mark(cell: str) -> bool:
    """Whether `cell` would mean "no value" among numbers."""
    return _mark.match(cell) is not None


def decimals_that_fit(cell: str) -> set[str]:
    """The decimal marks under which `cell` is a number: neither, one or both."""
    found = _amount.match(unicodedata.normalize("NFKC", cell).replace("−", "-"))
    digits = found["digits"] if found else ""
    return {decimal for decimal, pattern in _numbers.items() if pattern.match(digits)}


def is_plain_number(cell: str) -> bool:
    """Whether `cell` is a number with nothing around it."""
    return any(pattern.match(cell) for pattern in _numbers.values())


def is_value(cell: str) -> bool:
    """Whether `cell` is a number, a date or a list of numbers, and so unlikely to be a name."""
    return bool(is_plain_number(cell) or _date.match(cell) or _list.match(cell)) or bool(
        decimals_that_fit(cell)
    )
