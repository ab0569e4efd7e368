"""Heavy work takes turns on a thread of its own, so it outlives a rerun and doesn't freeze other visitors."""

import threading
import time
from collections.abc import Callable
from concurrent.futures import Future, wait
from contextvars import copy_context
from dataclasses import dataclass, field
from typing import Any, TypeVar

from ..panels.bench import Job, Key
from . import cache

T = TypeVar("T")
LIGHT = 2e10  # multiply-adds, of which a laptop does some 5e10 a second. A light job runs at once, outside the queue
_REPORT_PERIOD = 0.4  # seconds; the browser renders the whole page for each report
_PATIENCE = 5.0  # seconds that a job goes on with nobody waiting; a rerun is back well within that


class _AbandonedError(Exception):
    pass


@dataclass
class _Turn:
    result: Future[Any] = field(default_factory=Future)
    share: float = 0.0
    last_watched: float = field(default_factory=time.monotonic)

    def progress(self, share: float) -> None:
        self.share = min(share, 1.0)
        if time.monotonic() - self.last_watched > _PATIENCE:
            raise _AbandonedError


_turns: dict[Key, _Turn] = {}  # in order; the first is running
_moved = threading.Condition()


def run(job: Job[T], report: Callable[[float, int], object]) -> T:
    """A cached result, or else the job's. While it waits, `report` is told the share done and the jobs ahead."""
    if job.cost <= LIGHT or cache.recall(job.key) is not None:
        return cache.remember(job.key, lambda: job.work(lambda _share: None), job.nbytes)
    turn = _join(job)
    while not wait([turn.result], timeout=_REPORT_PERIOD).done:
        turn.last_watched = time.monotonic()
        with _moved:
            ahead = next((at for at, each in enumerate(_turns.values()) if each is turn), 0)
        report(turn.share, ahead)
    try:
        return turn.result.result()
    except _AbandonedError:  # it was given up just as this visitor came
        return run(job, report)


def _join(job: Job[Any]) -> _Turn:
    with _moved:
        if job.key not in _turns:
            _turns[job.key] = _Turn()
            threading.Thread(target=copy_context().run, args=(_work, job, _turns[job.key]), daemon=True).start()
        _turns[job.key].last_watched = time.monotonic()
        return _turns[job.key]


def _work(job: Job[Any], turn: _Turn) -> None:
    with _moved:
        _moved.wait_for(lambda: next(iter(_turns.values())) is turn)
    try:
        turn.progress(0.0)
        turn.result.set_result(cache.remember(job.key, lambda: job.work(turn.progress), job.nbytes))
    except Exception as error:  # handed to everyone who waits
        turn.result.set_exception(error)
    finally:
        with _moved:
            del _turns[job.key]
            _moved.notify_all()
