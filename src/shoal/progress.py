"""The one channel through which long work reports progress and is cancelled."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from typing import NamedTuple

from shoal.errors import Cancelled


class Progress(NamedTuple):
    """Where the work stands. `total` is an upper limit, or None where there is none."""

    stage: str
    done: int = 0
    total: int | None = None
    cost: float | None = None


Callback = Callable[[Progress], bool | None]

_callback: ContextVar[Callback | None] = ContextVar("shoal_progress", default=None)


@contextmanager
def watch(callback: Callback | None) -> Iterator[None]:
    """Send the progress of all work in this block to `callback`.

    Parameters
    ----------
    callback : callable or None
        Called with a `Progress` on the thread that started the work. If it returns True, the work
        stops with `shoal.Cancelled`. None silences the block.

    Examples
    --------
    >>> import shoal
    >>> seen = []
    >>> with shoal.watch(seen.append):
    ...     model = shoal.KMeans(2, random_state=0).fit([[0.0], [1.0], [9.0]])
    >>> seen[-1].stage
    'k-means'
    """
    token = _callback.set(callback)
    try:
        yield
    finally:
        _callback.reset(token)


def report(stage: str, done: int = 0, total: int | None = None, cost: float | None = None) -> None:
    """Tell the watcher, if any, where the work stands; raise `Cancelled` if it says stop."""
    callback = _callback.get()
    if callback is not None and callback(Progress(stage, done, total, cost)):
        raise Cancelled(f"Cancelled during {stage}.")
