"""The app's bench: one scheduler for all visitors, a progress bar, and a click before anything costly."""

from collections.abc import Callable, Iterator
from concurrent.futures import wait
from contextlib import contextmanager, suppress
from functools import partial
from itertools import count
from typing import Any, TypeVar

from streamlit.delta_generator import DeltaGenerator

from ..model.memory import check_room
from ..model.model import Model
from ..panels.bench import Bench, Job, Key
from ..viz.axes import shorten
from . import internals, jobs, models, progress, settings
from .session import Errand, Session
from .text import plain

T = TypeVar("T")
_WARNED_SECONDS = 60
_BARELY_A_WAIT = 0.7 * jobs.USUAL_SPEED
_GROWING_PERIOD = 0.5
_REPORT_PERIOD = 0.4  # seconds; the browser renders the whole page for each report
_REPORTS_BEFORE_CANCEL = 3  # a short wait needs no button


class NeedsClick(Exception):
    """Raised for what should not start until the visitor asks."""

    def __init__(self, message: str, label: str, approve: Callable[[], None]) -> None:
        super().__init__(message)
        self.label, self.approve = label, approve


class UnderWay(Exception):
    """Raised for the result of the visitor's errand. The rest of the page doesn't wait for it."""


class AppBench(Bench):
    def __init__(self, session: Session, bar: DeltaGenerator, waits: bool = False) -> None:
        """One that `waits` gives only finished results."""
        self.waits = waits
        self.session, self.bar, self.files = session, bar, session.files
        self.scheduler, self.is_connected, self._waits = jobs.shared(), internals.connection(), count()
        self._finished: dict[Key, jobs.Task] = {}
        self._fresh, session.fresh = session.fresh, {}
        self._postponed: dict[Key, Job[Any]] = {}
        host = settings.current()
        self.offered = host.offered if host.shared else [*host.offered, *models.loaded(session.approved_models)]

    def remember(self, key: Key, compute: Callable[[], T]) -> T:
        return self.scheduler.cache.remember(key, compute)

    def recall(self, key: Key) -> Any:
        return self.scheduler.cache.recall(key)

    def soon(self, job: Job[T]) -> T | None:
        if (found := self._fresh.get(job.key) or self.recall(job.key)) is not None:
            return found
        if job.cost <= _BARELY_A_WAIT or self.waits:
            return self.do(job)
        self._postponed[job.key] = job
        return None

    def catch_up(self) -> bool:
        """Do what `soon` put off. Returns whether there was any, and so whether to draw the page again."""
        for key, job in self._postponed.items():
            found = self.do(job) if job.growing is None else self._watch(job)
            self.session.fresh = self._fresh = self._fresh | {key: found}
        return bool(self._postponed)

    def so_far(self, job: Job[T]) -> T | None:
        return self.scheduler.growing(job.key)

    def _watch(self, job: Job[T]) -> T | None:
        """Let it grow for a moment. None if it isn't done by then."""
        check_room(job.nbytes, self.scheduler.turns.budget)
        interest = self.session.awaited = self.scheduler.join(job, self.is_connected)
        self.session.update_link()
        with self.scheduler.waiting(), suppress(TimeoutError, jobs.Stopped):
            return interest.task.result.result(_GROWING_PERIOD)
        return None

    def do(self, job: Job[T]) -> T:
        session = self.session
        if (errand := session.errand) and errand.task.key == job.key:
            if not errand.task.result.done():
                raise UnderWay
            session.errand = None
            if not isinstance(errand.task.result.exception(), jobs.Stopped):
                self._finished[job.key] = errand.task
        if task := self._finished.get(job.key):  # a failure isn't cached, and each panel would start it again
            return task.result.result()
        if (found := self.scheduler.at_once(job)) is not None:
            return found
        self._check_approved(job)
        interest = self.scheduler.join(job, self.is_connected)
        if job.optional and job.cost > jobs.LONG:
            session.errand = Errand(interest, session.page, session.view)
            raise UnderWay
        session.awaited = interest  # it outlasts this script, in case the next one wants it too
        self._wait(interest.task)
        session.awaited = None
        try:
            return interest.task.result.result()
        except jobs.Stopped:  # just as this visitor came
            return self.do(job)

    def _check_approved(self, job: Job[Any]) -> None:
        session, seconds = self.session, job.cost / self.scheduler.speed
        approve = partial(session.approve, job.key)  # the button must not keep the job's traces alive
        if job.key == session.cancelled_job:
            raise NeedsClick("You cancelled this.", "Start it again", approve)
        is_long = seconds > _WARNED_SECONDS or (job.optional and job.cost > jobs.LONG)
        if is_long and job.key not in session.approved_jobs and not self.scheduler.is_known(job):
            message = f"This takes about {progress.duration(seconds)}, so it waits for you."
            raise NeedsClick(message, job.label.rstrip("…"), approve)

    def _wait(self, task: jobs.Task) -> None:
        with self._bar() as show:
            for reports in count():
                # Each report costs the server too, so those far back in a queue get fewer.
                period = _REPORT_PERIOD * (1 + (self.scheduler.turns.ahead_of(task.turn) or 0) / 4)
                if wait([task.result], period).done:
                    return
                cancel = task.turn.long or reports >= _REPORTS_BEFORE_CANCEL
                show(task.share, progress.status(task), task.key if cancel else None)

    def load(self, name: str) -> Model:
        """One that only a link or a lesson names waits for a click, unless it is open already."""
        host, approved = settings.current(), self.session.approved_models
        if not (host.shared or name in host.offered or name in approved or models.loaded([name])):
            message = f"This view asks for the model {shorten(name, 120)}, which isn't in the catalogue. Loading it reads a folder, or downloads its files."
            raise NeedsClick(message, "Load this model", lambda: approved.add(name))
        loading = models.request(name)
        if not loading.result.done():
            with self._bar() as show:
                while not wait([loading.result], _REPORT_PERIOD).done:
                    show(*loading.progress, None)
        return loading.result.result()

    @contextmanager
    def _bar(self) -> Iterator[Callable[[float, str, Key | None], None]]:
        """While it is shown, this page lets others compute."""
        row = line = None
        has_button = False

        def show(share: float, text: str, cancels: Key | None) -> None:
            nonlocal row, line, has_button
            if row is None or line is None:
                self.session.update_link()  # a reload while waiting should come back to this view
                row = self.bar.container(horizontal=True, vertical_alignment="center")
                line = row.empty()
            line.progress(share, plain(text))
            if cancels and not has_button:
                has_button = True
                with row:
                    progress.cancel_button(self.session, cancels, f"hs-cancel-{next(self._waits)}")

        with self.scheduler.waiting():
            yield show
        if row:
            self.bar.empty()
