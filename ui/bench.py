"""The app's bench: one cache for all visitors, a progress bar, and a click before anything costly."""

from collections.abc import Callable
from typing import TypeVar

from streamlit.delta_generator import DeltaGenerator

from ..model.model import Model
from ..panels.bench import Bench, Job, Key
from ..viz.axes import shorten
from . import cache, jobs, models, settings
from .session import Session
from .text import plain

T = TypeVar("T")
_UNASKED = 2e11  # multiply-adds; a job of up to a few seconds starts without a click


class NeedsClick(Exception):
    """Raised for what should not start until the visitor asks."""

    def __init__(self, message: str, label: str, approve: Callable[[], None]) -> None:
        super().__init__(message)
        self.label, self.approve = label, approve


class AppBench(Bench):
    def __init__(self, session: Session, bar: DeltaGenerator) -> None:
        self.session, self.bar, self.treebank = session, bar, session.treebank
        self._showing = False
        host = settings.current()
        self.offered = host.offered if host.shared else [*host.offered, *models.loaded(session.approved_models)]

    def remember(self, key: Key, compute: Callable[[], T]) -> T:
        return cache.remember(key, compute)

    def do(self, job: Job[T]) -> T:
        if (
            job.optional
            and job.cost > _UNASKED
            and job.key != self.session.approved_job
            and cache.recall(job.key) is None
        ):
            key, session = job.key, self.session  # the button must not keep the job's traces alive
            raise NeedsClick(
                "This takes a while, so it waits for you.", job.label, lambda: setattr(session, "approved_job", key)
            )

        def report(share: float, ahead: int) -> None:
            self._show(share, f"Waiting for other jobs to finish. Ahead of this one: {ahead}." if ahead else job.label)

        return self._with_bar(lambda: jobs.run(job, report))

    def model(self, name: str) -> Model:
        """One that only a link or a lesson names waits for a click."""
        host, approved = settings.current(), self.session.approved_models
        if not (host.shared or name in host.offered or name in approved):
            message = f"This view asks for the model {shorten(name, 120)}, which isn't in the catalogue. Loading it may download its files."
            raise NeedsClick(message, "Load this model", lambda: approved.add(name))
        return self._with_bar(lambda: models.get(name, self._show))

    def _show(self, share: float, text: str) -> None:
        self.session.update_link()  # a reload while waiting should come back to this view
        self.bar.progress(share, plain(text))
        self._showing = True

    def _with_bar(self, work: Callable[[], T]) -> T:
        try:
            return work()
        finally:
            if self._showing:
                self._showing = False
                self.bar.empty()
