"""Results that all visitors share, bounded in bytes. A key holds every input, so nobody gets another's result.

What belongs to a visitor's present text stays while the budget allows. Of the rest only a little is kept, so that
a new run can reuse the last one's memory.
"""

import threading
from collections import OrderedDict
from collections.abc import Callable, Hashable
from contextvars import ContextVar
from typing import Any, NamedTuple, TypeVar
from weakref import WeakSet

T = TypeVar("T")
Key = tuple[Hashable, ...]  # starts with the model's name

BUDGET = 1_000_000_000
SPARE = 50_000_000  # for results that no visitor has in use
MOST_RESULTS = 400
_SMALL = 20_000  # sweeps and surveys are small and slow, so such results outlast their text
_LARGEST = BUDGET * 2 // 3  # a trace larger than the budget pushes the others out, but is kept


class _Entry(NamedTuple):
    value: Any
    size: int


class Hold:
    """The keys that one visitor has in use. It ends with their session."""

    def __init__(self) -> None:
        self.subject: Hashable = None
        self.keys: set[Key] = set()


_entries: OrderedDict[Key, _Entry] = OrderedDict()  # least recently used first
_holds: WeakSet[Hold] = WeakSet()
_hold: ContextVar[Hold | None] = ContextVar("hold", default=None)
_lock = threading.Lock()


def hold_for(hold: Hold, subject: Hashable) -> None:
    """Add what this thread uses from now on to `hold`, which first lets go of any other subject."""
    with _lock:
        if subject != hold.subject:
            hold.subject, hold.keys = subject, set()
        _holds.add(hold)
    _hold.set(hold)


def recall(key: Key) -> Any:
    with _lock:
        if hold := _hold.get():
            hold.keys.add(key)
        if key not in _entries:
            return None
        _entries.move_to_end(key)
        return _entries[key].value


def remember(key: Key, compute: Callable[[], T], expected_bytes: int = 0) -> T:
    """Room for `expected_bytes` is made first, so that an old large result and a new one are never both held."""
    if (found := recall(key)) is not None:
        return found
    with _lock:
        _make_room(min(expected_bytes, _LARGEST))
    value = compute()
    entry = _Entry(value, min(_size(value), _LARGEST))
    with _lock:
        _make_room(entry.size)
        _entries[key] = entry
    return value


def forget(model: str) -> None:
    with _lock:
        for key in [key for key in _entries if key[0] == model]:
            del _entries[key]


def _size(value: Any) -> int:
    if isinstance(value, tuple):
        return sum(map(_size, value))
    return len(value) if isinstance(value, bytes) else getattr(value, "nbytes", 0)


def _make_room(needed: int) -> None:
    held = set[Key]().union(*(hold.keys for hold in _holds))
    spare = [key for key, entry in _entries.items() if entry.size > _SMALL and key not in held]
    excess = sum(_entries[key].size for key in spare) - SPARE
    while excess > 0:
        excess -= _entries.pop(spare.pop(0)).size
    total = sum(entry.size for entry in _entries.values())
    while total + needed > BUDGET or len(_entries) >= MOST_RESULTS:
        total -= _entries.popitem(last=False)[1].size
