"""Model work for all visitors: done once however many ask, in turns, and only while somebody wants it."""

import threading
import time
from collections.abc import Callable, Hashable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from contextvars import ContextVar, copy_context
from typing import Any, TypeVar

import torch

from ..model import pausing
from ..model.devices import within_gpu_memory
from ..model.memory import check_room
from .cache import Cache
from .request import Request, Results, current_results, no_progress
from .task import Stopped, Subscription, Task
from .turns import Turn, Turns

T = TypeVar("T")

# In multiply-adds, of which two cores do about this many a second.
USUAL_SPEED = 4e10
TINY = 0.05 * USUAL_SPEED  # done within the page's own turn
LONG = 8 * USUAL_SPEED

# In seconds.
SLICE = 0.05
QUEUE_CHECK = 1.0  # between looks for queued jobs that nobody wants
_AFTER_PAGES = 10.0  # a job lets later pages go first for this long
_LONG_DELAY = 30.0  # a long job lets all else go first for this long, after each slice

_FOR_PAGES = 300_000_000  # bytes that the cache leaves for drawing, for messages on their way, and for gaps in the heap
_MOST_STARTED = 256
_CORES = torch.get_num_threads()

_turn: ContextVar[Turn | None] = ContextVar("turn", default=None)  # of this thread's page or job


def peak_bytes(request: Request[Any]) -> int:
    return request.held_bytes + request.batch_bytes


class Scheduler:
    def __init__(self, budget: int) -> None:
        self._for_pages = min(_FOR_PAGES, budget // 2)
        self.cache = Cache()
        self.turns = Turns(budget, lambda spare: self.cache.shrink(spare - self._for_pages))
        self.speed = USUAL_SPEED  # as measured here
        self._tasks: dict[Request[Any], Task] = {}
        self._queue_checked = 0.0
        self._lock = threading.Lock()
        self._threads = ThreadPoolExecutor(_MOST_STARTED, "job")

    @contextmanager
    def page_turn(self) -> Iterator[None]:
        """Draw pages one by one, so that the first to ask is the first to see."""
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

    def _wait_for(self, turn: Turn, lending: int = 0) -> None:
        self.turns.queue(turn, lending)
        turn.go.wait()

    def task_of(self, request: Request[Any]) -> Task | None:
        return self._tasks.get(request)

    def keep(self, key: Hashable, value: Any, slow: bool = False, freeing: int = 0) -> None:
        """Cache a value. `freeing` is what the job that made it is about to give back."""
        self.cache.keep(key, value, self.turns.spare_bytes - self._for_pages + freeing, slow)

    def at_once(self, request: Request[T]) -> T | None:
        """Give the result if it is cached, or tiny, or part of the job that this thread is doing. Otherwise None."""
        if (found := self.cache.recall(request)) is not None:
            return found
        nbytes = peak_bytes(request)
        check_room(nbytes, self.turns.budget)
        turn = _turn.get()
        if not (turn and turn.is_job) and (request.cost > TINY or nbytes > self.turns.spare_bytes):
            return None
        self.cache.make_room(nbytes, self.turns.spare_bytes - self._for_pages)
        self.keep(request, result := request.compute(no_progress))
        return result

    def subscribe(self, request: Request[Any], is_connected: Callable[[], bool]) -> Subscription:
        """Start a job, unless the same one is under way."""
        new = self._new_task(request)  # outside the lock, since a request's cost may wait for another's result
        with self._lock:
            task = self._tasks.setdefault(request, new)
            task.subscriptions.add(subscription := Subscription(task, is_connected))
            if task is new:
                self.turns.queue(task.turn)
            return subscription

    def stop_all(self) -> None:
        """End every job, since Python waits for a running one before it exits."""
        with self._lock:
            for task in self._tasks.values():
                task.subscriptions.clear()

    def _new_task(self, request: Request[Any]) -> Task:
        # Jobs of one size go in the order of their pages, and a small one passes much larger ones.
        asked = page.due if (page := _turn.get()) else time.monotonic()
        cost = request.cost
        delay = _LONG_DELAY if cost > LONG else _AFTER_PAGES + 2 * cost / USUAL_SPEED
        turn = Turn(asked + delay, peak_bytes(request), cost > LONG, is_job=True)
        task = Task(request, request.label, cost, cost / self.speed, request.batch_bytes, turn)
        context, inputs = copy_context(), _WithinJob(self, current_results().known)
        turn.start = lambda: self._threads.submit(context.run, self._work, task, inputs)
        return task

    def _work(self, task: Task, inputs: Results) -> None:
        turn, request = task.turn, task.request
        task.started = since = time.monotonic()
        busy = 0.0

        def pause(lending: int = 0) -> None:
            nonlocal busy, since
            now = time.monotonic()
            if now - since < SLICE and not lending:
                return
            busy += now - since
            self._check_wanted(task)
            self._drop_abandoned()
            turn.due = now + _LONG_DELAY if turn.long else turn.due
            if self.turns.is_overtaken(turn, lending):
                self._wait_for(turn, lending)
                self._check_wanted(task)
            since = time.monotonic()

        def progress(share: float, so_far: Any = None) -> None:
            task.share = min(share, 1.0)
            task.so_far = so_far
            pause(task.batch_bytes if turn.long else 0)

        torch.set_num_threads(_CORES)
        _turn.set(turn)
        pausing.listener.set(pause)
        try:
            self._check_wanted(task)
            result = self.cache.recall(request)  # it may have been finished since the asker looked
            if result is None:
                with inputs.answering(), within_gpu_memory():
                    result = request.compute(progress)
                if request.is_shared:
                    self.keep(request, result, slow=request.optional or request.grows, freeing=turn.nbytes)
            if busy > 0.5:
                self.speed += (task.cost / busy - self.speed) / 4
            task.result.set_result(result)
        except Exception as error:  # handed to everyone who waits
            task.result.set_exception(error)
        finally:
            with self._lock:
                if self._tasks.get(request) is task:
                    del self._tasks[request]
            self.turns.end(turn)

    def _check_wanted(self, task: Task) -> None:
        with self._lock:
            if not task.is_wanted():
                del self._tasks[task.request]  # so that whoever asks next starts afresh
                raise Stopped

    def _drop_abandoned(self) -> None:
        """Clear the queue of jobs that nobody wants. One that waits for memory can't notice that by itself."""
        if time.monotonic() - self._queue_checked < QUEUE_CHECK:
            return
        self._queue_checked = time.monotonic()
        with self._lock:
            for task in [task for task in self._tasks.values() if not task.is_wanted()]:
                if self.turns.withdraw(task.turn):
                    del self._tasks[task.request]
                    task.result.set_exception(Stopped())


class _WithinJob(Results):
    """Answers a job's own requests. It keeps nothing, so a long job holds only what it takes for itself."""

    def __init__(self, scheduler: Scheduler, of_its_page: dict[Request[Any], Any]) -> None:
        super().__init__()
        self.scheduler = scheduler
        self.of_its_page = of_its_page  # empty once that page is drawn

    def get(self, request: Request[T]) -> T:
        found = self.of_its_page.get(request)
        if found is None or isinstance(found, Exception):
            found = self.scheduler.at_once(request) if request.is_shared else request.compute(no_progress)
        return found  # type: ignore[return-value]
