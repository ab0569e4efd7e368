"""Probabilities along an axis, over bars of another quantity."""

from dataclasses import dataclass
from typing import Any

from .axes import GREY, Axis, hover_line, numbers
from .charts import Lines, Series
from .tables import Table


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
