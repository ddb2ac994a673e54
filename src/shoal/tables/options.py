"""The settings that settle an ambiguous file."""

import codecs
from dataclasses import dataclass

from shoal.errors import ShoalError

_SEPARATOR_NAMES = {
    "comma": ",", "semicolon": ";", "tab": "\t", "\\t": "\t", "pipe": "|", "space": " ",
}  # fmt: skip


@dataclass(frozen=True)
class ReadOptions:
    """How to read a file. Whatever is None is worked out from the file.

    Parameters
    ----------
    separator : str, optional
        One character, or "comma", "semicolon", "tab", "pipe" or "space" (runs of blanks).
    decimal : {".", ","}, optional
        The decimal mark, for numbers such as 1,234 that can be read both ways.
    encoding : str, optional
        The name of a Python codec, such as "cp1252".
    header : bool, optional
        Whether the table's first row holds the column names.
    skip : int, optional
        The number of lines above the table.
    missing : tuple of str, optional
        Words or numbers that mean "no value" in every column, besides the usual marks.
    sheet : str, optional
        The sheet of a workbook, the array of an .npz file or the key of a JSON object.
    skip_broken : bool, optional
        Leave out lines that have the wrong number of cells, where the default is to stop.

    Examples
    --------
    >>> ReadOptions(separator="semicolon", decimal=",").separator
    ';'
    """

    separator: str | None = None
    decimal: str | None = None
    encoding: str | None = None
    header: bool | None = None
    skip: int | None = None
    missing: tuple[str, ...] | None = None
    sheet: str | None = None
    skip_broken: bool | None = None

    def __post_init__(self) -> None:
        if self.separator is not None:
            object.__setattr__(self, "separator", _separator(self.separator))
        if self.missing is not None:
            marks = [self.missing] if isinstance(self.missing, str) else self.missing
            object.__setattr__(self, "missing", tuple(str(mark).strip() for mark in marks) or None)
        if self.decimal not in (None, ".", ","):
            raise ShoalError(f"--decimal must be '.' or ',', not {self.decimal!r}.")
        if self.skip is not None and self.skip < 0:
            raise ShoalError(f"--skip must be 0 or more, not {self.skip}.")
        if self.encoding is not None:
            object.__setattr__(self, "encoding", _codec(self.encoding))


def _separator(given: str) -> str:
    separator = _SEPARATOR_NAMES.get(given.lower(), given)
    if len(separator) != 1 or not separator.isascii() or separator in '"\r\n\0':
        raise ShoalError(
            f"--separator must be one ASCII character, or tab or space, not {given!r}."
        )
    return separator


def _codec(given: str) -> str:
    try:
        "".encode(given)
    except LookupError:
        raise ShoalError(f"--encoding {given!r} is not known; try utf-8 or cp1252.") from None
    return codecs.lookup(given).name
