"""The `.shoal` format: a zip of versioned JSON and `.npy` arrays. Nothing in it is ever run."""

import dataclasses
import hashlib
import io
import json
import math
import os
import zipfile
import zlib
from collections.abc import Callable
from typing import Any

import numpy as np
from scipy import sparse

from shoal.errors import ShoalError
from shoal.store.files import replacing

FORMAT_VERSION = 1
_MANIFEST, _DIGEST = "model.json", "sha256"
_MOST_EXPANSION = 1000  # Shoal stores members uncompressed; other zip tools may deflate them

Classes = Callable[[str], type | None]


def _digest(members: dict[str, bytes]) -> bytes:
    total = hashlib.sha256()
    for name in sorted(members):
        total.update(members[name])
    return total.hexdigest().encode()


def _state(model: Any) -> dict[str, Any]:
    """A dataclass's fields, or an estimator's parameters and fitted attributes."""
    if dataclasses.is_dataclass(model):
        return {"parameters": {f.name: getattr(model, f.name) for f in dataclasses.fields(model)}}
    fitted = {
        name: value
        for name, value in vars(model).items()
        if name.endswith("_") and name[0] != "_" and name not in model.per_row_attributes
    }
    return {"parameters": model.get_params(deep=False), "fitted": fitted}


def _encode(value: Any, members: dict[str, bytes], classes: Classes) -> Any:
    """`value` as JSON. Anything JSON lacks becomes an object whose one key says what it is."""

    def encode(item: Any) -> Any:
        return _encode(item, members, classes)

    if isinstance(value, np.generic):
        value = value.item()
    if isinstance(value, float) and not math.isfinite(value):
        return {"float": repr(value)}
    if value is None or isinstance(value, bool | int | float | str):
        return value
    if isinstance(value, np.random.RandomState | np.random.Generator):
        return None
    if isinstance(value, list):
        return [encode(item) for item in value]
    if isinstance(value, tuple):
        return {"tuple": encode(list(value))}
    if isinstance(value, dict):
        return {"dict": {str(key): encode(item) for key, item in value.items()}}
    if sparse.issparse(value):
        value = value.tocsr()
        return {"csr": encode([value.data, value.indices, value.indptr, value.shape])}
    if classes(type(value).__name__) is type(value):
        return {"model": [type(value).__name__, encode(_state(value))]}
    if not hasattr(value, "__array__"):
        raise ShoalError(f"A model that holds a {type(value).__name__} cannot be saved.")
    if (array := np.asarray(value)).dtype == object:
        return {"objects": encode(array.tolist())}
    np.save(buffer := io.BytesIO(), array, allow_pickle=False)
    members[name := f"{len(members)}.npy"] = buffer.getvalue()
    return {"array": name}


def _decode(value: Any, members: dict[str, bytes], classes: Classes) -> Any:
    def decode(item: Any) -> Any:
        return _decode(item, members, classes)

    match value:
        case list():
            return [decode(item) for item in value]
        case {"float": str(text)}:
            return float(text)
        case {"tuple": list(items)}:
            return tuple(decode(items))
        case {"dict": dict(items)}:
            return {key: decode(item) for key, item in items.items()}
        case {"objects": list(items)}:
            return np.array(decode(items), dtype=object)
        case {"array": str(name)}:
            return np.load(io.BytesIO(members[name]), allow_pickle=False)
        case {"csr": [*arrays, shape]}:
            matrix = sparse.csr_array(tuple(decode(arrays)), shape=decode(shape))
            matrix.check_format()
            return matrix
        case {"model": [str(name), state]} if kind := classes(name):
            state = decode(state)
            model = kind(**state["parameters"])
            vars(model).update(state.get("fitted", {}))
            return model
        case dict():
            raise ValueError("it holds something that Shoal does not know")
    return value


def write_model(model: Any, path: str | os.PathLike[str], classes: Classes, version: str) -> None:
    """Write a model whose parts are all of `classes`. The same model gives the same bytes."""
    members: dict[str, bytes] = {}
    tree = _encode(model, members, classes)
    manifest = {"format": "shoal", "format_version": FORMAT_VERSION, "shoal": version, "root": tree}
    members[_MANIFEST] = json.dumps(manifest, indent=1).encode()
    members[_DIGEST] = _digest(members)
    with replacing(path) as scratch, zipfile.ZipFile(scratch, "w") as archive:
        for name, content in members.items():
            archive.writestr(zipfile.ZipInfo(name), content)


def _read_members(path: str | os.PathLike[str]) -> dict[str, bytes]:
    with zipfile.ZipFile(path) as archive:
        if sum(m.file_size for m in archive.infolist()) > _MOST_EXPANSION * os.path.getsize(path):
            raise ValueError(f"it would expand more than {_MOST_EXPANSION} times")
        if not {_MANIFEST, _DIGEST} <= set(archive.namelist()):
            raise ValueError(f"it lacks {_MANIFEST} or its checksum")
        return {name: archive.read(name) for name in archive.namelist()}


def read_model(path: str | os.PathLike[str], classes: Classes) -> Any:
    """Read a model, building nothing but `classes`, arrays and plain values."""
    try:
        members = _read_members(path)
        manifest = json.loads(members[_MANIFEST])
        if manifest["format_version"] > FORMAT_VERSION:
            raise ShoalError(
                f"{path} has format {manifest['format_version']}, and this Shoal reads up to "
                f"{FORMAT_VERSION}. Upgrade Shoal to open it."
            )
        if members.pop(_DIGEST) != _digest(members):
            raise ValueError("its checksum does not match")
        return _decode(manifest["root"], members, classes)
    except ShoalError:
        raise
    except OSError as error:
        raise ShoalError(f"Cannot read {path}: {error.strerror or error}.") from error
    except (
        zipfile.BadZipFile,
        zlib.error,
        EOFError,
        LookupError,
        RuntimeError,
        TypeError,
        ValueError,
    ) as error:
        raise ShoalError(f"{path} is damaged or is not a Shoal model: {error}.") from error
