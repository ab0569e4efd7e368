"""Results that all visitors share, in the memory that jobs leave. A key holds every input, so nobody gets another's.

What belongs to a visitor's present text stays while there is room. Of the rest only a little is kept, so that
a new run can reuse the last one's memory.
"""

import threading
from collections.abc import Hashable
from contextvars import ContextVar
from dataclasses import dataclass, field
from typing import Any
from weakref import WeakSet

from ..model.model import Model
from .footprint import footprint

SPARE = 50_000_000  # for results that no visitor has in use
MOST_RESULTS = 2000
_AFTER_CROWDING = 1800  # so that the entries aren't sorted again for each new one
_SMALL_WORK = 5_000_000  # not worth looking through every entry for
_SMALL = 20_000
_SMALL_IF_SLOW = 60_000_000  # an atlas, or a toy's snapshots


@dataclass(eq=False)
class Lease:
    """Marks the results that one visitor uses for one text. It ends when nothing refers to it."""

    subject: Hashable = None


current_lease: ContextVar[Lease | None] = ContextVar("lease", default=None)


@dataclass
class _Entry:
    value: Any
    size: int
    slow: bool
    models: set[Model]
    leases: WeakSet[Lease] = field(default_factory=WeakSet)

    @property
    def is_spare(self) -> bool:
        return not self.leases and self.size > (_SMALL_IF_SLOW if self.slow else _SMALL)


class Cache:
    def __init__(self) -> None:
        self.nbytes = 0
        self._swept_at = 0
        self._entries: dict[Hashable, _Entry] = {}  # least recently used first
        self._forgotten: WeakSet[Model] = WeakSet()
        self._lock = threading.Lock()

    def recall(self, key: Hashable) -> Any:
        """The value, or None if it isn't there."""
        with self._lock:
            entry = self._entries.pop(key, None)
            return entry and self._use(key, entry)

    def make_room(self, working_bytes: int, room: int) -> None:
        """Call this before computing, so that an old large result and a new one are never both held."""
        if working_bytes > _SMALL_WORK or self.nbytes > self._swept_at + SPARE:
            self.shrink(room - working_bytes)

    def keep(self, key: Hashable, value: Any, room: int, slow: bool = False) -> None:
        """Keep a value if it fits `room`, the most that the whole cache may take."""
        size, models = footprint((key, value))
        entry = _Entry(value, max(size, _SMALL), slow, models)
        with self._lock:
            self._drop(key)
            if entry.size <= room and not any(model in self._forgotten for model in models):
                self._evict(room - entry.size)
                self.nbytes += entry.size
                self._use(key, entry)

    def shrink(self, most_bytes: int) -> None:
        with self._lock:
            spare = [(key, entry.size) for key, entry in self._entries.items() if entry.is_spare]
            excess = sum(size for _, size in spare) - SPARE
            while excess > 0:
                excess -= self._drop(spare.pop(0)[0])
            self._evict(most_bytes)
            self._swept_at = self.nbytes

    def forget(self, model: Model) -> None:
        """Drop all that keeps a model's weights alive, and refuse what jobs still bring."""
        with self._lock:
            self._forgotten.add(model)
            for key in [key for key, entry in self._entries.items() if model in entry.models]:
                self._drop(key)

    def _use(self, key: Hashable, entry: _Entry) -> Any:
        if lease := current_lease.get():
            entry.leases.add(lease)
        self._entries[key] = entry
        return entry.value

    def _evict(self, most_bytes: int) -> None:
        """Drop what nobody uses before what somebody does, and of each the quick results first, oldest first."""
        is_crowded = len(self._entries) >= MOST_RESULTS
        if self.nbytes <= most_bytes and not is_crowded:
            return
        for key, _ in sorted(self._entries.items(), key=lambda item: (bool(item[1].leases), item[1].slow)):
            if self.nbytes <= most_bytes and (not is_crowded or len(self._entries) <= _AFTER_CROWDING):
                break
            self._drop(key)

    def _drop(self, key: Hashable) -> int:
        size = entry.size if (entry := self._entries.pop(key, None)) else 0
        self.nbytes -= size
        return size
