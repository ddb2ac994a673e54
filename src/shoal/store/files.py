"""Writing a file so that it appears whole or not at all."""

import os
import tempfile
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path

from shoal.errors import ShoalError

TABLE_SUFFIXES, FIGURE_SUFFIXES = (".csv", ".parquet"), (".png", ".svg", ".pdf")


def refuse_input(path: Path, inputs: Iterable[Path]) -> None:
    """Raise if writing `path` would overwrite one of the `inputs`, under whatever name."""
    if path.exists() and any(source.exists() and path.samefile(source) for source in inputs):
        raise ShoalError(f"{path} is the input, and would be overwritten. Choose another output.")


@contextmanager
def staging(folder: Path, target: Path) -> Iterator[Path]:
    """A scratch folder inside `folder`, from which renaming is atomic. Errors name `target`."""
    try:
        with tempfile.TemporaryDirectory(prefix=".shoal-", dir=folder) as scratch:
            yield Path(scratch)
    except OSError as error:
        raise ShoalError(f"Cannot write {target}: {error.strerror or error}.") from error


@contextmanager
def replacing(path: str | os.PathLike[str]) -> Iterator[Path]:
    """A scratch path with the same name, which takes the place of `path` if all goes well."""
    path = Path(path)
    with staging(path.parent, path) as scratch:
        yield scratch / path.name
        os.replace(scratch / path.name, path)


def check_output(
    path: Path, suffixes: tuple[str, ...], inputs: Iterable[Path], overwrite: bool
) -> None:
    """Raise unless a file may be written here. One that exists needs leave to `overwrite` it."""
    refuse_input(path, inputs)
    if path.suffix.lower() not in suffixes:
        raise ShoalError(f"Cannot write {path}: the name must end in {' or '.join(suffixes)}.")
    if not path.parent.is_dir():
        raise ShoalError(f"Cannot write {path}: there is no folder {path.parent}.")
    if os.path.lexists(path) and not overwrite:
        raise ShoalError(f"{path} exists. Choose another name, or pass --overwrite.")
