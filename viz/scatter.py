"""Every head as a point."""

from collections.abc import Collection
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np
from plotly.colors import make_colorscale, sample_colorscale
from torch import Tensor

from ..language import msg, translated
from ..model.sites import Head
from .axes import FRAME, Axis, chart_spec, hover_line, literal, numbers, with_key
from .marks import HeadMarks, clickable, crosses
from .tables import Table

_LABELLED = 3  # of the highest on each axis
# Viridis without its two ends, which each vanish in one theme.
_SCALE = make_colorscale(sample_colorscale("Viridis", np.linspace(0.2, 0.9, 8)))  # English


@dataclass(frozen=True, eq=False)
class HeadScatter:
    x: Tensor  # [layer, head]
    y: Tensor
    x_title: str
    y_title: str
    site: str = "self"
    marks: HeadMarks = field(default_factory=HeadMarks)
    absent: Collection[Head] = ()

    def without(self, absent: Collection[Head]) -> "HeadScatter":
        return replace(self, absent=absent)

    @property
    def heads(self) -> list[Head]:
        every = (Head(layer, head, self.site) for layer, head in np.ndindex(*self.x.shape))
        return [head for head in every if head not in self.absent]

    def plotly(self) -> dict[str, Any]:
        heads = self.heads
        layers = np.array([head.layer for head in heads], np.float32)
        places = [head.layer for head in heads], [head.head for head in heads]
        x, y = numbers(self.x)[places], numbers(self.y)[places]
        names = [literal(str(head)) for head in heads]
        chosen, off = self.marks.among(heads)
        ringed = [] if chosen is None else [chosen]
        labelled = _apart(x, y, [*ringed, *np.argsort(-x)[:_LABELLED], *np.argsort(-y)[:_LABELLED]])
        named = translated(msg("head {head}", head="%{customdata}"))
        hover = "<br>".join([named, hover_line(self.x_title, "%{x:.3f}"), hover_line(self.y_title, "%{y:.3f}")])
        title = {"text": literal(msg("layer"))}
        bar = {"title": title, "thickness": 12, "outlinewidth": 0, "ypad": 0, "dtick": len(self.x) // 8 + 1}
        shared = {"type": "scatter", "cliponaxis": False, "showlegend": False}
        points = shared | {
            "mode": "markers+text",
            "x": x,
            "y": y,
            "customdata": names,
            "text": [name if at in labelled else "" for at, name in enumerate(names)],
            "textposition": "top right",  # English
            "marker": {"size": 10, "color": layers, "colorscale": _SCALE, "colorbar": bar},
            "hovertemplate": f"{hover}<extra></extra>",
        }
        ring = {"size": 19, "symbol": "circle-open", "color": FRAME, "line": {"width": 2.5}}
        mark = shared | {"mode": "markers", "x": x[ringed], "y": y[ringed], "marker": ring, "hoverinfo": "skip"}
        axes = {"xaxis": Axis(self.x_title).layout(), "yaxis": Axis(self.y_title).layout()}
        spec = chart_spec([points | clickable("points", heads, self.marks), mark], 340, hovermode="closest", **axes)
        return with_key(spec, crosses(x[off].tolist(), y[off].tolist())) if off else spec

    def table(self) -> Table:
        x, y = numbers(self.x), numbers(self.y)
        columns = "layer", "head", f"x: {self.x_title}", f"y: {self.y_title}"
        return Table(columns, ((layer, head, x[layer, head], y[layer, head]) for layer, head, _ in self.heads))


def _apart(x: np.ndarray, y: np.ndarray, wanted: list[int]) -> list[int]:
    """Those of the points whose labels don't cover an earlier one's."""
    kept: list[int] = []
    for at in wanted:
        if all(abs(x[at] - x[each]) > 0.07 * np.ptp(x) or abs(y[at] - y[each]) > 0.06 * np.ptp(y) for each in kept):
            kept.append(at)
    return kept
