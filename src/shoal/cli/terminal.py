"""What every command does round its work: a progress bar, and errors and warnings as one line."""

import functools
import shutil
import warnings
from collections.abc import Container, Iterator
from contextlib import contextmanager, nullcontext
from typing import NoReturn

import typer

from shoal.errors import ShoalError, printable
from shoal.progress import Progress, watch


def text_width() -> int:
    return min(shutil.get_terminal_size((100, 24)).columns, 110)


def aligned(rows: list[list[str]], right: Container[int] = ()) -> list[str]:
    """The lines of a table, with the numbered columns set to the right."""
    rows = [[printable(cell) for cell in row] for row in rows]
    widths = [min(32, max(map(len, column))) for column in zip(*rows, strict=True)]
    return [
        "  ".join(
            cell.rjust(w) if c in right else cell.ljust(w)
            for c, (cell, w) in enumerate(zip(row, widths, strict=True))
        ).rstrip()
        for row in rows
    ]


def _fail(message: object, status: int = 1) -> NoReturn:
    typer.echo(f"Error: {printable(message)}", err=True)
    raise typer.Exit(status)


@contextmanager
def working() -> Iterator[None]:
    """Show the work's progress on standard error, and end the program cleanly if it fails."""
    try:
        with _progress_bar():
            yield
    except ShoalError as error:
        _fail(error)
    except OSError as error:
        _fail(f"{error.filename}: {error.strerror}." if error.filename else error)
    except MemoryError:
        _fail("The machine ran out of memory.")
    except KeyboardInterrupt:
        _fail("Interrupted.", 130)


@contextmanager
def _progress_bar() -> Iterator[None]:
    from rich import progress as bars
    from rich.console import Console

    from shoal.kernels.jit import on_compile

    console = Console(stderr=True, markup=False, highlight=False, emoji=False, soft_wrap=True)
    columns = (
        bars.TextColumn("{task.description}", markup=False),
        bars.BarColumn(),
        bars.TimeElapsedColumn(),
    )
    bar = bars.Progress(
        bars.SpinnerColumn(), *columns, console=console, transient=True, redirect_stdout=False
    )
    task = bar.add_task("starting", total=None)

    def show(progress: Progress) -> None:
        bar.tasks[task].total = progress.total  # `update` cannot take a total away
        bar.update(task, description=progress.stage, completed=progress.done)

    said: set[str] = set()

    def say_once(text: str) -> None:
        if text not in said:
            said.add(text)
            console.print(text)

    compiling = "Compiling for this machine. It takes some seconds, and is needed only once."
    with warnings.catch_warnings(), watch(show), on_compile(functools.partial(say_once, compiling)):
        warnings.showwarning = lambda message, *_, **__: say_once(f"Warning: {printable(message)}")
        with bar if console.is_terminal else nullcontext():
            yield
