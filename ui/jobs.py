"""The jobs that one visitor waits for, has approved or has cancelled. A job goes on while a session subscribes to it."""

from collections import deque
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from ..panels import View
from ..scheduling.request import Request
from ..scheduling.task import Subscription, Task

_APPROVALS = 4  # a page may need several long jobs in a row


class BackgroundJob(NamedTuple):
    """A long job that the visitor asked for. It goes on while they are on other pages."""

    subscription: Subscription
    page: str
    view: View

    @property
    def task(self) -> Task:
        return self.subscription.task


@dataclass
class Jobs:
    """Approvals and buttons name a request by its hash, since the request itself would keep a model alive."""

    awaited: Subscription | None = None  # what the page waits for
    background: dict[Request[Any], BackgroundJob] = field(default_factory=dict)
    in_place: set[int] = field(default_factory=set)  # those whose progress the page shows where their result will be
    approved: deque[int] = field(default_factory=lambda: deque(maxlen=_APPROVALS))
    cancelled: set[int] = field(default_factory=set)
    fresh: dict[Request[Any], Any] = field(default_factory=dict)  # what the next run shows, even if it isn't cached

    def approve(self, key: int) -> None:
        self.approved.append(key)
        self.cancelled.discard(key)

    def cancel(self, key: int) -> None:
        self.cancelled.add(key)
        self.awaited = None
        self.background = {request: job for request, job in self.background.items() if hash(request) != key}

    def page_is_drawn(self, page: str, view: View) -> list[str]:
        """End the jobs of a page that has been given another subject, and return a notice for each that was running."""
        self.awaited = None
        void = [job for job in self.background.values() if job.page == page and job.view.subject != view.subject]
        for job in void:
            del self.background[job.task.request]
        running = (job.task.label for job in void if not job.task.result.done())
        return [f"“{label}” was for the old text, model or experiment, so it has stopped." for label in running]
