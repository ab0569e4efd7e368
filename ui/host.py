"""The app's host: one scheduler for all visitors, a progress bar, and a click before anything costly."""

import time
from collections.abc import Callable, Iterator
from concurrent.futures import wait
from contextlib import contextmanager, suppress
from functools import partial
from itertools import count
from typing import Any

from streamlit.delta_generator import DeltaGenerator

from ..language import msg
from ..model.memory import check_room
from ..model.model import Model
from ..panels.host import Host
from ..scheduling.request import NotYet, Request, SoFar, T, no_progress
from ..scheduling.scheduler import LONG, USUAL_SPEED, peak_bytes
from ..scheduling.task import Stopped, Task
from ..viz import shorten
from . import flags, internals, models, progress, server
from .jobs import BackgroundJob
from .session import Session
from .text import plain

_WARNED_SECONDS = 60
_BARELY_A_WAIT = 0.7 * USUAL_SPEED
_GROWING_PERIOD = 0.5
_REPORT_PERIOD = 0.4  # seconds
_FIRST_REPORT = 1.0  # a bar moves the whole page, and drawing that takes a core from the model
_REPORTS_BEFORE_CANCEL = 1  # a short wait needs no button
_LONGEST_HOLD = 0.3


class NeedsClick(NotYet):
    """Raised for what should not start until the visitor asks."""

    def __init__(self, message: str, label: str, approve: Callable[[], None]) -> None:
        super().__init__(message)
        self.label = label
        self.approve = approve


class UnderWay(NotYet):
    """Raised for the result of a background job. The rest of the page doesn't wait for it."""

    def __init__(self, task: Task) -> None:
        super().__init__(task.label)
        self.digest = task.request.digest


class AppHost(Host):
    def __init__(self, session: Session, bar: DeltaGenerator, waits: bool = False) -> None:
        """Progress is shown in `bar`. A host that `waits` gives only finished results."""
        super().__init__()
        self.session = session
        self.jobs = session.jobs
        self.bar = bar
        self.waits = waits
        self.scheduler = server.scheduler()
        self.is_connected = internals.connection()
        self.known.update(self.jobs.fresh)
        self._fresh, self.jobs.fresh = self.jobs.fresh, {}
        self._postponed: dict[Request[Any], None] = {}
        self._bars = count()
        self._waited = 0.0  # seconds
        chosen = flags.current()
        self.offered = chosen.offered if chosen.shared else [*chosen.offered, *models.loaded(session.approved_models)]

    def fetch(self, request: Request[T]) -> T:
        if not request.is_shared:
            return request.compute(no_progress)
        if self.jobs.background and (job := self.jobs.background.get(request.digest)):
            if job.running:
                raise UnderWay(job.running)
            self.jobs.background.pop(request.digest, None)
            if job.subscription:
                with suppress(Stopped):
                    return job.subscription.task.result.result()
        if (found := self.scheduler.at_once(request)) is not None:
            return found
        is_long = request.optional and request.cost > LONG
        self._check_approved(request, is_long)
        subscription = self.scheduler.subscribe(request, self.is_connected)
        if is_long:
            job = BackgroundJob(request.label, self.session.page, self.session.view, subscription)
            self.jobs.background[request.digest] = job
            raise UnderWay(subscription.task)
        self.jobs.awaited = subscription  # it outlasts this script, in case the next one wants it too
        since = time.monotonic()
        self._wait(subscription.task)
        self._waited += time.monotonic() - since
        self.jobs.awaited = None
        try:
            return subscription.task.result.result()
        except Stopped:  # just as this visitor came
            return self.fetch(request)

    def so_far(self, request: Request[T], start: bool) -> SoFar[T]:
        if request in self.known or self.scheduler.cache.recall(request) is not None:
            return SoFar(self.get(request), True)
        if start and (request.cost <= _BARELY_A_WAIT or self.waits):
            return SoFar(self.get(request), True)
        if start:
            self._postponed[request] = None
        task = self.scheduler.task_of(request)
        return SoFar(task.so_far if task and request.grows else None, False)

    def catch_up(self) -> bool:
        """Do what `so_far` put off. Return whether there was any, and so whether to draw the page again."""
        for request in list(self._postponed):
            if (found := self._watch(request) if request.grows else self.get(request)) is not None:
                self._fresh = self._fresh | {request: found}
            self.jobs.fresh = self._fresh
        return bool(self._postponed)

    def _watch(self, request: Request[T]) -> T | None:
        """Let a result grow for a moment, and return it if it is done by then."""
        check_room(peak_bytes(request), self.scheduler.turns.budget)
        subscription = self.jobs.awaited = self.scheduler.subscribe(request, self.is_connected)
        self.session.update_link()
        with self.scheduler.waiting(), suppress(TimeoutError, Stopped):
            return subscription.task.result.result(_GROWING_PERIOD)
        return None

    def _check_approved(self, request: Request[Any], is_long: bool) -> None:
        approve = partial(self.jobs.approve, request.digest)
        if request.digest in self.jobs.cancelled:
            raise NeedsClick(msg("You cancelled this."), msg("Start it again"), approve)
        seconds = request.cost / self.scheduler.speed
        is_wanted = request.digest in self.jobs.approved or self.scheduler.task_of(request)
        if (is_long or seconds > _WARNED_SECONDS) and not is_wanted:
            raise NeedsClick(
                msg("This takes about {time}, so it waits for you.", time=progress.duration(seconds)),
                request.start_label,
                approve,
            )

    def let_browser_draw(self) -> None:
        """Hold the rest of the page back for a moment, so that an awaited picture is sent and drawn alone."""
        if self._waited and not flags.current().shared:  # a class's browsers have cores of their own
            with self.scheduler.waiting():
                time.sleep(min(self._waited / 2, _LONGEST_HOLD))  # what is slow to compute is large to draw

    def _wait(self, task: Task) -> None:
        with self._bar() as show:
            for reports in count():
                # Each report costs the server too, so those far back in a queue get fewer.
                period = _REPORT_PERIOD * (1 + (self.scheduler.turns.ahead_of(task.turn) or 0) / 4)
                if wait([task.result], period if reports else max(period, _FIRST_REPORT)).done:
                    return
                can_cancel = task.turn.long or reports >= _REPORTS_BEFORE_CANCEL
                show(task.share, progress.status(task), task.request.digest if can_cancel else None)

    def load(self, name: str) -> Model:
        """Load a model. One that only a link or a lesson names waits for a click, unless it is open already."""
        chosen, approved = flags.current(), self.session.approved_models
        if not (chosen.shared or name in chosen.offered or name in approved or models.loaded([name])):
            message = msg(
                "This view asks for the model {name}, which isn't in the catalogue. Loading it reads a folder, or downloads its files.",
                name=shorten(name, 120),
            )
            raise NeedsClick(message, msg("Load this model"), partial(approved.add, name))
        loading = models.request(name)
        if not loading.result.done():
            with self._bar() as show:
                while not wait([loading.result], _REPORT_PERIOD).done:
                    show(*loading.progress, None)
        return loading.result.result()

    @contextmanager
    def _bar(self) -> Iterator[Callable[[float, str, int | None], None]]:
        """Show a progress bar, and let others compute meanwhile."""
        row = line = None
        has_button = False

        def show(share: float, text: str, cancels: int | None) -> None:
            nonlocal row, line, has_button
            if row is None or line is None:
                self.session.update_link()  # a reload while waiting should come back to this view
                row = self.bar.container(horizontal=True, vertical_alignment="center")
                line = row.empty()
            line.progress(share, plain(text))
            if cancels is not None and not has_button:
                has_button = True
                with row:
                    progress.cancel_button(self.jobs, cancels, f"hs-cancel-{next(self._bars)}")

        with self.scheduler.waiting():
            yield show
        if row:
            self.bar.empty()
