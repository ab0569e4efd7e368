"""What a value keeps alive."""

import sys
from collections.abc import Iterable
from dataclasses import fields, is_dataclass
from typing import Any, NamedTuple

from ..model.model import Model


class Footprint(NamedTuple):
    nbytes: int
    models: set[Model]  # their weights are outside the budget


def footprint(value: Any) -> Footprint:
    """Count all that a value holds. A part that has `nbytes` is taken at its word."""
    total = 0
    models, seen, waiting = set(), set(), [value]
    while waiting:
        part = waiting.pop()
        if id(part) in seen:
            continue
        seen.add(id(part))
        if isinstance(part, Model):
            models.add(part)
        elif hasattr(part, "nbytes"):
            total += part.nbytes
            if hasattr(part, "model"):  # as a trace does
                models.add(part.model)
        else:
            total += sys.getsizeof(part)
            waiting.extend(_parts(part))
    return Footprint(total, models)


def _parts(value: Any) -> Iterable[Any]:
    if isinstance(value, dict):
        return [*value, *value.values()]
    if isinstance(value, tuple | list | set | frozenset):
        return value
    if callable(value):
        return ()
    if is_dataclass(value):
        return [getattr(value, each.name) for each in fields(value)]
    return getattr(value, "__dict__", {}).values()
