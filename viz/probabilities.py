"""Charts of probabilities: along an axis, and of the candidates for the next token."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from ..language import msg
from .axes import GREY, Axis, hover_line, literal, numbers, with_key
from .charts import Lines, Ranking, Series
from .tables import Table

_OWN = msg("the model's own")
_DRAWN = msg("chance of being drawn")
_ROOM_FOR_NUMBERS = 1.2  # times the longest bar


@dataclass(frozen=True, eq=False)
class Probabilities(Lines):
    below: Series | None = None  # its name is its quantity

    def plotly(self) -> dict[str, Any]:
        spec = super().plotly()
        layout, count = spec["layout"], len(self.series[0].values)
        layout["height"] = 280
        layout["xaxis"] |= {"range": self.x.span(count)}  # with the places that have no number
        layout["yaxis"] |= {"range": [-0.05, 1.05], "tickformat": ".0%"}
        if self.below:
            hover = "<br>".join([hover_line(self.x.title, "%{x}"), hover_line(self.below.name, "%{y:.1f}")])
            bars = {"type": "bar", "x": self.x.places(count), "y": numbers(self.below.values), "yaxis": "y2"}
            look = {"marker": {"color": GREY}, "width": 0.5, "showlegend": False}
            spec["data"].append(bars | look | {"hovertemplate": hover + "<extra></extra>"})
            layout["height"] = 340
            layout["xaxis"] |= {"anchor": "y2"}
            layout["yaxis"] |= {"domain": [0.46, 1]}
            layout["yaxis2"] = Axis(self.below.name).layout() | {"domain": [0, 0.38]}
        return spec

    def table(self) -> Table:
        columns = [*self.series, *filter(None, [self.below])]
        rows = zip(*(map(float, each.values) for each in columns), strict=True)
        names = (*self.x.columns, *(each.name for each in columns))
        return Table(names, [(*self.x.cells(at), *row) for at, row in enumerate(rows)])


@dataclass(frozen=True, eq=False)
class Candidates(Ranking):
    """Tokens to choose from. A click anywhere in a row gives its number, since a bar may be too short to hit."""

    def plotly(self) -> dict[str, Any]:
        spec = super().plotly()
        spec["data"][0]["customdata"] = list(map(str, range(len(self.rows))))
        spec["layout"]["hovermode"] = "y"
        return spec


@dataclass(frozen=True, eq=False)
class Reshaped(Candidates):
    """Each token's own probability, over its chance of being drawn."""

    after: Sequence[float | None] = ()  # None for a token that is cut off

    def plotly(self) -> dict[str, Any]:
        spec = super().plotly()
        (bars,) = spec["data"]
        chances = [each or 0 for each in self.after]
        cut = literal(msg("cut off"))
        before = bars | {
            "name": literal(_OWN),
            "marker": {"color": GREY},
            "textposition": "none",
            "width": 0.26,
            "offset": -0.44,
            "hovertemplate": None,
            "hoverinfo": "skip",  # Plotly slants the labels of a row that has two
        }
        after = bars | {
            "name": literal(_DRAWN),
            "x": chances,
            "text": [cut if each is None else f"{each:.{self.digits}f}" for each in self.after],
            "textposition": "outside",
            "constraintext": "none",
            "width": 0.56,
            "offset": -0.16,
            "hovertext": [f"{own:.4f}" for _, own in self.rows],
            "hovertemplate": f"{hover_line(_OWN, '%{hovertext}')}<br>{hover_line(_DRAWN, '%{x:.4f}')}<extra></extra>",
        }
        spec["data"] = []
        spec["layout"]["barmode"] = "overlay"
        spec["layout"]["xaxis"] |= {"range": [0, _ROOM_FOR_NUMBERS * max(*bars["x"], *chances)]}
        return with_key(spec, before | {"showlegend": True}, after | {"showlegend": True})

    def table(self) -> Table:
        rows = [(*row, chance or 0.0) for row, chance in zip(self.rows, self.after, strict=True)]
        return Table((self.what, self.quantity, _DRAWN), rows)
