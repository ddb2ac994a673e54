"""The parameters of a method or a map that the explorer's form offers."""

import inspect
import re
from collections.abc import Mapping
from importlib import import_module

from shoal.analysis.methods import OWN_DEFAULTS
from shoal.explorer.found import Json

_SET_ELSEWHERE = {"n_clusters", "n_components", "random_state", "record_steps"}


def parameters_of(public_names: Mapping[str, str], choice: str) -> list[Json]:
    """Each parameter's name, default and documentation. "auto" has none."""
    if choice not in public_names:
        return []
    kind = getattr(import_module("shoal"), public_names[choice])
    documented = dict(re.findall(r"^(\w+) : (.*(?:\n {4}.*)*)", inspect.getdoc(kind) or "", re.M))
    return [
        {
            "name": name,
            "default": str(OWN_DEFAULTS.get(choice, {}).get(name, parameter.default)),
            "help": " ".join(documented.get(name, "").split()),
        }
        for name, parameter in inspect.signature(kind).parameters.items()
        if name not in _SET_ELSEWHERE
    ]
