"""A request that is under way, and who still wants it."""

from __future__ import annotations

import time
from collections.abc import Callable
from concurrent.futures import Future
from dataclasses import dataclass, field
from typing import Any
from weakref import WeakSet

from .request import Request
from .turns import Turn

PATIENCE = 10.0  # seconds that a job outlives its visitor's connection, so that a reload finds it


class Stopped(Exception):
    """Nobody wanted the job any more."""


@dataclass(eq=False)
class Task:
    request: Request[Any]
    label: str
    cost: float
    expected_seconds: float
    batch_bytes: int
    turn: Turn
    result: Future[Any] = field(default_factory=Future)
    subscriptions: WeakSet[Subscription] = field(default_factory=WeakSet)
    share: float = 0.0
    so_far: Any = None
    started: float | None = None

    def is_wanted(self) -> bool:
        return any(each.lasts() for each in self.subscriptions)

    def seconds_left(self) -> float:
        """Estimate the rest at the pace that it has really had, once that is known."""
        elapsed = 0.0 if self.started is None else time.monotonic() - self.started
        if self.share and (elapsed > 3 or self.share > 0.2):
            return elapsed * (1 - self.share) / self.share
        return max(self.expected_seconds - elapsed, 0.0)


@dataclass(eq=False)
class Subscription:
    """One visitor's wish for a task. It lasts while they keep this object, and are connected."""

    task: Task
    is_connected: Callable[[], bool]
    last_seen: float = field(default_factory=time.monotonic)

    def lasts(self) -> bool:
        if self.is_connected():
            self.last_seen = time.monotonic()
        return time.monotonic() - self.last_seen <= PATIENCE
