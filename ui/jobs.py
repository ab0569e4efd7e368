"""Model work for all visitors: done once however many ask, in turns, and only while somebody wants it."""

import threading
import time
from collections.abc import Callable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import contextmanager
from contextvars import ContextVar, copy_context
from dataclasses import dataclass, field
from typing import Any, TypeVar
from weakref import WeakSet

import torch

from ..model import pausing
from ..model.memory import check_room
from ..panels.bench import Job, Key
from . import settings
from .cache import Cache
from .turns import Turn, Turns

T = TypeVar("T")

# In multiply-adds, of which two cores do about this many a second.
USUAL_SPEED = 4e10
TINY = 0.05 * USUAL_SPEED  # done within the page's own turn
LONG = 8 * USUAL_SPEED

# In seconds.
SLICE = 0.05
PATIENCE = 10.0  # that a job outlives its visitor's connection, so that a reload finds it
_AFTER_PAGES = 10.0  # a job lets later pages go first for this long
_LONG_DELAY = 30.0  # a long job lets all else go first for this long, after each slice
_FOR_PAGES = 300_000_000  # bytes that the cache leaves for drawing, for messages on their way, and for gaps in the heap
_MOST_STARTED = 256
_CORES = torch.get_num_threads()


class Stopped(Exception):
    """Nobody wanted the job any more."""


@dataclass(eq=False)
class Interest:
    """One visitor's wish for a job. It lasts while they keep this object, and are connected."""

    task: "Task"
    is_connected: Callable[[], bool]
    last_seen: float = field(default_factory=time.monotonic)

    def lasts(self) -> bool:
        if self.is_connected():
            self.last_seen = time.monotonic()
        return time.monotonic() - self.last_seen <= PATIENCE


@dataclass(eq=False)
class Task:
    key: Key
    label: str
    expected_seconds: float
    turn: Turn
    result: Future[Any] = field(default_factory=Future)
    interests: WeakSet[Interest] = field(default_factory=WeakSet)
    share: float = 0.0
    started: float | None = None
    so_far: Callable[[], str] | None = None
    growing: Any = None

    def seconds_left(self) -> float:
        """At the pace that it has really had, once that is known."""
        elapsed = 0.0 if self.started is None else time.monotonic() - self.started
        if self.share and (elapsed > 3 or self.share > 0.2):
            return elapsed * (1 - self.share) / self.share
        return max(self.expected_seconds - elapsed, 0.0)


_turn: ContextVar[Turn | None] = ContextVar("turn", default=None)  # of this thread's page or job


class Scheduler:
    def __init__(self, budget: int) -> None:
        for_pages = min(_FOR_PAGES, budget // 2)
        self.cache = Cache(lambda: self.turns.spare_bytes - for_pages)
        self.turns = Turns(budget, lambda spare: self.cache.shrink(spare - for_pages))
        self.speed = USUAL_SPEED  # as measured here
        self._tasks: dict[Key, Task] = {}
        self._lock = threading.Lock()
        self._threads = ThreadPoolExecutor(_MOST_STARTED, "job")

    @contextmanager
    def page_turn(self) -> Iterator[None]:
        """Pages are drawn one by one, so the first to ask is the first to see."""
        turn = Turn(time.monotonic())
        token = _turn.set(turn)
        try:
            self._wait_for(turn)
            torch.set_num_threads(1)  # a page's sums are too small to repay waking more
            yield
        finally:
            _turn.reset(token)
            self.turns.end(turn)

    @contextmanager
    def waiting(self) -> Iterator[None]:
        """Let others compute while this page waits for something. It keeps its place."""
        if (turn := _turn.get()) is None:
            yield
            return
        self.turns.step_aside(turn)
        try:
            yield
        finally:
            self._wait_for(turn)

    def _wait_for(self, turn: Turn) -> None:
        self.turns.queue(turn)
        turn.go.wait()

    def is_known(self, job: Job[Any]) -> bool:
        return job.key in self._tasks or self.cache.recall(job.key) is not None

    def growing(self, key: Key) -> Any:
        return task.growing if (task := self._tasks.get(key)) else None

    def at_once(self, job: Job[T]) -> T | None:
        """The result, if it is cached, or tiny, or part of the job that this thread is doing."""
        if (found := self.cache.recall(job.key)) is not None:
            return found
        check_room(job.nbytes, self.turns.budget)
        turn = _turn.get()
        if turn and (turn.is_job or (job.cost <= TINY and job.nbytes <= self.turns.spare_bytes)):
            return self.cache.remember(job.key, lambda: job.work(lambda _share: None), job.nbytes)
        return None

    def join(self, job: Job[Any], is_connected: Callable[[], bool]) -> Interest:
        """Start a job, unless the same one is under way."""
        with self._lock:
            task = self._tasks.get(job.key) or self._new_task(job)
            task.interests.add(interest := Interest(task, is_connected))
            if job.key not in self._tasks:
                self._tasks[job.key] = task
                self.turns.queue(task.turn)
            return interest

    def stop_all(self) -> None:
        """Python waits for a running job before it exits."""
        with self._lock:
            for task in self._tasks.values():
                task.interests.clear()

    def _new_task(self, job: Job[Any]) -> Task:
        # Jobs of one size go in the order of their pages, and a small one passes much larger ones.
        asked, context = page.due if (page := _turn.get()) else time.monotonic(), copy_context()
        delay = _LONG_DELAY if job.cost > LONG else _AFTER_PAGES + 2 * job.cost / USUAL_SPEED
        task = Task(
            job.key, job.label, job.cost / self.speed, Turn(asked + delay, job.nbytes, job.cost > LONG, is_job=True)
        )
        task.so_far, task.growing = job.so_far, job.growing
        task.turn.start = lambda: self._threads.submit(context.run, self._work, job, task)
        return task

    def _work(self, job: Job[Any], task: Task) -> None:
        turn, busy, since = task.turn, 0.0, time.monotonic()
        task.started = since

        def pause() -> None:
            nonlocal busy, since
            if (now := time.monotonic()) - since >= SLICE:
                busy += now - since
                self._check_wanted(task)
                turn.due = now + _LONG_DELAY if turn.long else turn.due
                if self.turns.is_overtaken(turn):
                    self._wait_for(turn)
                    self._check_wanted(task)
                since = time.monotonic()

        def progress(share: float) -> None:
            task.share = min(share, 1.0)
            pause()

        torch.set_num_threads(_CORES)
        _turn.set(turn)
        pausing.listener.set(pause)
        try:
            self._check_wanted(task)
            result = self.cache.recall(job.key)  # it may have been finished since the asker looked
            if result is None:
                result = job.work(progress)
                self.cache.keep(job.key, result, freeing=job.nbytes, slow=job.optional or job.growing is not None)
            if busy > 0.5:
                self.speed += (job.cost / busy - self.speed) / 4
            task.result.set_result(result)
        except Exception as error:  # handed to everyone who waits
            task.result.set_exception(error)
        finally:
            self._forget(task)
            self.turns.end(turn)

    def _check_wanted(self, task: Task) -> None:
        with self._lock:
            if not any(each.lasts() for each in task.interests):
                del self._tasks[task.key]  # so that whoever asks next starts afresh
                raise Stopped

    def _forget(self, task: Task) -> None:
        with self._lock:
            if self._tasks.get(task.key) is task:
                del self._tasks[task.key]


_schedulers: dict[int, Scheduler] = {}


def shared() -> Scheduler:
    """The one for the host's budget."""
    budget = settings.current().memory
    return _schedulers.get(budget) or _schedulers.setdefault(budget, Scheduler(budget))
