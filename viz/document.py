"""A long text as a document to read, whose parts are shaded by a number each. web/document.js draws it."""

from collections.abc import Sequence
from dataclasses import dataclass
from math import isfinite
from typing import Any, NamedTuple

from ..language import translated
from .tables import Table


class Part(NamedTuple):
    text: str
    gap: str = ""  # the white space before it; a newline starts a paragraph
    value: float | None = None  # None leaves it unshaded
    pick: str = ""  # what a click on it sends to the panel's `picks`
    chosen: bool = False


@dataclass(frozen=True, eq=False)
class Document:
    parts: Sequence[Part]
    quantity: str
    signed: bool = False  # negative values are orange; otherwise they are unshaded

    def spec(self) -> dict[str, Any]:
        """A list for each field, which is half the size of an object for each part."""
        return {
            "texts": [translated(part.text) for part in self.parts],
            "gaps": [part.gap for part in self.parts],
            "values": [_rounded(part.value) for part in self.parts],
            "picks": [part.pick for part in self.parts],
            "chosen": [at for at, part in enumerate(self.parts) if part.chosen],
            "quantity": translated(self.quantity),
            "signed": self.signed,
        }

    def table(self) -> Table:
        rows = [(at, part.text, "" if part.value is None else part.value) for at, part in enumerate(self.parts)]
        return Table(("part number", "part", self.quantity), rows)  # English


def _rounded(value: float | None) -> float | None:
    return float(f"{value:.4g}") if value is not None and isfinite(value) else None
