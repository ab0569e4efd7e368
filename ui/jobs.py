"""The jobs that one visitor waits for, has approved or has cancelled. A job goes on while a session subscribes to it."""

from collections import deque
from dataclasses import dataclass, field
from typing import Any

from ..language import msg
from ..panels import View
from ..scheduling.request import Request
from ..scheduling.task import Subscription, Task

_APPROVALS = 4  # a page may need several long jobs in a row


@dataclass
class BackgroundJob:
    """A long job that the visitor asked for. It goes on while they are on other pages."""

    label: str
    page: str
    view: View
    subscription: Subscription | None  # None once its result is left to the cache

    @property
    def running(self) -> Task | None:
        task = self.subscription.task if self.subscription else None
        return task if task and not task.result.done() else None


@dataclass
class Jobs:
    """Requests are named here by their digests."""

    awaited: Subscription | None = None  # what the page waits for
    background: dict[int, BackgroundJob] = field(default_factory=dict)
    in_place: set[int] = field(default_factory=set)  # those whose progress the page shows where their result will be
    approved: deque[int] = field(default_factory=lambda: deque(maxlen=_APPROVALS))
    cancelled: set[int] = field(default_factory=set)
    fresh: dict[Request[Any], Any] = field(default_factory=dict)  # what the next run shows, even if it isn't cached

    def approve(self, digest: int) -> None:
        self.approved.append(digest)
        self.cancelled.discard(digest)

    def cancel(self, digest: int) -> None:
        self.cancelled.add(digest)
        self.awaited = None
        self.background.pop(digest, None)

    def elsewhere(self) -> dict[int, BackgroundJob]:
        """List the jobs that this page doesn't ask for, and let go of their results, which are outside the budget."""
        others = {digest: job for digest, job in self.background.items() if digest not in self.in_place}
        for job in others.values():
            if job.subscription and not job.running and not job.subscription.task.result.exception():
                job.subscription = None
        return others

    def page_is_drawn(self, page: str, view: View) -> list[str]:
        """End the jobs of a page that has been given another subject, and return a notice for each that was running."""
        self.awaited = None
        void = [
            digest for digest, job in self.elsewhere().items() if job.page == page and job.view.subject != view.subject
        ]
        stopped = (job.label for job in map(self.background.pop, void) if job.running)
        return [
            msg("“{label}” was for the old text, model or experiment, so it has stopped.", label=label)
            for label in stopped
        ]
