"""The axis of a stretch of a long text."""

from typing import Any

from .axes import Axis, literal, shorten

_LONGEST_LABEL = 14


class Stretch(Axis):
    """Its labels are numbered from `first`, on the chart and in its table."""

    def places(self, count: int) -> Any:
        return [f"{at}: {literal(label)}" for at, label in enumerate(self.labels or (), self.first)]

    def layout(self) -> dict[str, Any]:
        labels = self.labels or ()
        shown = [f"{at}: {literal(shorten(label, _LONGEST_LABEL))}" for at, label in enumerate(labels, self.first)]
        return super().layout() | {"labelalias": dict(zip(self.places(len(labels)), shown, strict=True))}

    def cells(self, at: int) -> tuple[object, ...]:
        return self.first + at, (self.labels or ())[at]
