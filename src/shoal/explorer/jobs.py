"""Long work on a thread of its own, which the front end watches and can cancel."""

import logging
import threading
from collections.abc import Callable
from typing import Any

from shoal.errors import Cancelled, ShoalError, printable
from shoal.explorer.found import Json
from shoal.progress import Progress, watch

_LONGEST_WAIT = 0.2  # seconds for which a question about a job is held back, hoping for news


def failure(error: Exception) -> str:
    """What to tell the user. A fault of Shoal's own is logged too."""
    if isinstance(error, ShoalError):
        return str(error)
    if isinstance(error, MemoryError):
        return "The machine ran out of memory."
    logging.getLogger("shoal").error("The explorer could not answer.", exc_info=error)
    return printable(f"{type(error).__name__}: {error}")


class Job:
    """Runs `work(job)` at once. The work may `show` an early part of its answer."""

    def __init__(self, number: int, kind: str, work: Callable[["Job"], Json]) -> None:
        self.number, self.kind, self.is_running = number, kind, True
        self._progress, self._is_cancelled = Progress("starting"), False
        self._early: Any = None
        self._outcome: Json = {}
        self._changed = threading.Condition()
        self._thread = threading.Thread(target=self._run, args=(work,), daemon=True)
        self._thread.start()

    def _run(self, work: Callable[["Job"], Json]) -> None:
        try:
            with watch(self._report):
                outcome: Json = {"answer": work(self)}
        except Cancelled:
            outcome = {"cancelled": True}
        except Exception as error:
            outcome = {"failure": failure(error)}
        with self._changed:
            self._outcome, self._early, self.is_running = outcome, None, False
            self._changed.notify_all()

    def _report(self, progress: Progress) -> bool:
        self._progress = progress
        return self._is_cancelled

    def show(self, early: Any) -> None:
        with self._changed:
            self._early = early
            self._changed.notify_all()

    def cancel(self) -> None:
        self._is_cancelled = True

    def wait(self, seconds: float) -> None:
        self._thread.join(seconds)

    def status(self, has_early: bool) -> Json:
        """Where the work stands, as soon as there is news or else after a short wait."""
        with self._changed:
            self._changed.wait_for(
                lambda: not self.is_running or (self._early is not None and not has_early),
                _LONGEST_WAIT,
            )
            stage, done, total, _ = self._progress
            early = None if has_early else self._early
            progress = {"stage": stage, "share": min(done / total, 1) if total else None}
            return {"isRunning": self.is_running, "early": early, **progress, **self._outcome}
