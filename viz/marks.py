"""How every chart of heads shows the chosen head, and those that are switched off."""

from collections.abc import Sequence
from typing import Any, NamedTuple

from ..language import msg
from ..model.sites import Head
from .axes import FRAME, literal

OFF_SIGN = "✕"
_OFF = msg("switched off")
_CROSS = {"symbol": "x", "size": 11, "color": "#111111", "line": {"color": "#ffffff", "width": 1.2}}
CHOSEN_LINE = {"color": FRAME, "width": 2.5}


class HeadMarks(NamedTuple):
    chosen: Head | None = None
    off: frozenset[Head] = frozenset()

    def among(self, heads: Sequence[Head]) -> tuple[int | None, list[int]]:
        """The place of the chosen head in `heads`, and the places of those that are off."""
        chosen = heads.index(self.chosen) if self.chosen is not None and self.chosen in heads else None
        return chosen, [at for at, head in enumerate(heads) if head in self.off]


def crosses(x: Sequence[object], y: Sequence[object]) -> dict[str, Any]:
    """A trace that crosses out heads, and names the sign in the legend."""
    look = {"type": "scatter", "mode": "markers", "marker": _CROSS, "hoverinfo": "skip", "cliponaxis": False}
    return look | {"x": list(x), "y": list(y), "name": literal(_OFF), "showlegend": True}


def clickable(shape: str, heads: Sequence[Head], marks: HeadMarks) -> dict[str, Any]:
    """The part of a trace that tells web/targets.js which head each of its "cells", "rows" or "points" is."""
    chosen, off = marks.among(heads)
    return {"meta": {"shape": shape, "heads": list(map(str, heads)), "chosen": chosen, "off": off}}


def row_frame(row: int) -> dict[str, Any]:
    """Frame the chosen bar of a ranking."""
    return {"type": "rect", "line": CHOSEN_LINE, "xref": "paper", "x0": 0, "x1": 1, "y0": row - 0.46, "y1": row + 0.46}
