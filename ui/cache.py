"""Results that all visitors share, bounded in bytes. A key holds every input, so nobody gets another's result."""

import threading
from collections.abc import Callable, Hashable
from typing import Any, TypeVar

from cachetools import LRUCache

T = TypeVar("T")
Key = tuple[Hashable, ...]  # starts with the model's name

BUDGET = 1_000_000_000
_LEAST = BUDGET // 400  # so that small results can't pile up without end
_MOST = BUDGET * 2 // 3  # a trace larger than the budget pushes the others out, but is kept


def _charged(size: int) -> int:
    return min(max(size, _LEAST), _MOST)


def _size(value: Any) -> int:
    if isinstance(value, tuple):
        return sum(map(_size, value))
    return len(value) if isinstance(value, bytes) else getattr(value, "nbytes", 0)


_results: LRUCache[Key, Any] = LRUCache(BUDGET, lambda value: _charged(_size(value)))
_lock = threading.Lock()


def recall(key: Key) -> Any:
    with _lock:
        return _results.get(key)


def remember(key: Key, compute: Callable[[], T], expected_bytes: int = 0) -> T:
    """Room for `expected_bytes` is made first, so that an old large result and a new one are never both held."""
    if (found := recall(key)) is not None:
        return found
    with _lock:
        while _results and _results.currsize + _charged(expected_bytes) > BUDGET:
            _results.popitem()
    value = compute()
    with _lock:
        _results[key] = value
    return value


def forget(model: str) -> None:
    with _lock:
        for key in [key for key in _results if key[0] == model]:
            del _results[key]
