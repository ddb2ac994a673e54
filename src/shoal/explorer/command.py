"""What reproduces a result: its request as JSON, and as a command line."""

import shlex
from collections.abc import Iterator
from dataclasses import fields
from typing import Any

from shoal.analysis.request import Request
from shoal.analysis.summary import json_value
from shoal.errors import ShoalError


def request_json(request: Request) -> dict[str, Any]:
    """A request as `summary.json` keeps it."""
    given = {name: json_value(v) for name, v in vars(request).items() if name != "settings"}
    return given | {"settings": {name: json_value(v) for name, v in request.settings.items()}}


def request_of(given: dict[str, Any]) -> Request:
    """The request that `request_json` wrote."""
    if unknown := given.keys() - {field.name for field in fields(Request)}:
        raise ShoalError(f"There is no option {min(unknown)!r}.")
    given = given | {name: tuple(map(str, given.get(name, ()))) for name in ("columns", "ignore")}
    given["settings"] = dict(given.get("settings", {}))
    return Request(**given)


def command_line(source: str, request: Request, reading: dict[str, Any]) -> str:
    """`shoal run`, with every option that is not the default, quoted for a POSIX shell.

    Examples
    --------
    >>> command_line("my sales.csv", Request("fuzzy", 4, settings={"m": 1.5}), {})
    "shoal run 'my sales.csv' --method fuzzy -k 4 --set m=1.5"
    """
    default = vars(Request())
    given = {name: value for name, value in vars(request).items() if value != default[name]}
    words = [word for name, value in (given | reading).items() for word in _option(name, value)]
    return shlex.join(["shoal", "run", f"./{source}" if source[:1] == "-" else source, *words])


def _option(name: str, value: Any) -> Iterator[str]:
    flag = {"n_clusters": "-k", "settings": "--set"}.get(name, f"--{name.replace('_', '-')}")
    if name == "header":
        yield "--header" if value else "--no-header"
    elif isinstance(value, bool):
        yield from [flag] * value
    elif name == "settings":
        for setting, chosen in value.items():
            yield from (flag, f"{setting}={chosen}")
    else:
        items = list(value) if isinstance(value, list | tuple) else [str(value)]
        if name in ("columns", "ignore") and not any("," in item for item in items):
            items = [",".join(items)]
        for item in items:
            yield from (flag, item)
