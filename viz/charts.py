"""The common kinds of chart. Each is a value that gives both a Plotly figure and the table of what it draws."""

from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
from torch import Tensor
from wcwidth import wrap

from ..language import translated
from .axes import COLOURS, GREY, LEGEND_ABOVE, Axis, chart_spec, hover_line, literal, numbers, shorten, shorten_quantity
from .colouring import ScaleName, colouring
from .labels import name_and_value
from .marks import CHOSEN_LINE
from .scales import past_limits
from .scatter import HeadScatter
from .tables import Table

_DASHES = ("solid", "dash", "dot", "dashdot", "longdash", "2px,9px")
_SYMBOLS = ("circle", "square", "diamond", "triangle-up", "x", "triangle-down", "star")  # one more than the colours
_MOST_CRISP_ROWS = 300  # more rows than pixels: unsmoothed, some would vanish
_MOST_MARKED_POINTS = 40
_NUMBER_SHARE = 0.22  # of a ranking's width, that a bar's number may take


def _upright(x: float, colour: str) -> dict[str, Any]:
    line = {"color": colour, "dash": "dash", "width": 2}
    return {"type": "line", "x0": x, "x1": x, "y0": 0, "y1": 1, "yref": "paper", "line": line}


def _with_room(values: Sequence[float]) -> list[float]:
    """Give the places that an axis must reach, so that a bar too short to hold its number has room beside it."""
    room = _NUMBER_SHARE * (max(*values, 0) - min(*values, 0))
    return [value + (room if value >= 0 else -room) for value in values if abs(value) < room] or [0]


def _colour_title(quantity: str) -> dict[str, str]:
    """Over the colour bar, or along it if that would leave the bar no room."""
    side, lines = "top", wrap(translated(quantity), 12)
    if len(lines) > 3:
        side, lines = "right", wrap(translated(shorten_quantity(quantity, 70)), 26, max_lines=3, placeholder="…")
    return {"text": "<br>".join(map(literal, lines)), "side": side}


def _inked(label: str, ink: str) -> str:
    return f'<span style="color:{ink}">{label}</span>' if label and ink else label


class Frame(NamedTuple):
    """Half-open ranges of a heatmap's cells."""

    rows: tuple[int, int]
    columns: tuple[int, int]

    def shape(self) -> dict[str, Any]:
        (y0, y1), (x0, x1) = ((start - 0.5, end - 0.5) for start, end in self)
        return {"type": "rect", "x0": x0, "x1": x1, "y0": y0, "y1": y1, "line": CHOSEN_LINE}


@dataclass(frozen=True, eq=False)
class Heatmap:
    values: Tensor  # [y, x]; NaN and infinity leave a gap
    x: Axis
    y: Axis
    quantity: str
    scale: ScaleName = "plain"
    limits: tuple[float, float] | None = None  # values past them are marked
    labels: Sequence[Sequence[str]] | None = None  # written in the cells, where there is room
    frame: Frame | None = None
    divide: int | None = None  # dashed lines go before this row and column
    height: int | None = None  # by default, by its rows

    def plotly(self) -> dict[str, Any]:
        z = numbers(self.values)
        quantity = hover_line(shorten_quantity(self.quantity, 30), "%{z:.4f}")
        colours = colouring(z, self.scale, self.limits)
        ticks = (
            {"tickvals": list(colours.ticks), "ticktext": list(map(translated, colours.ticks.values()))}
            if colours.ticks
            else {}
        )
        label = "%{hovertext}<br>" if self.labels else ""
        places = "<br>".join([hover_line(self.y.title, "%{y}"), hover_line(self.x.title, "%{x}")])
        trace = {
            "type": "heatmap",
            "z": z,
            "x": self.x.places(z.shape[1]),
            "y": self.y.places(len(z)),
            "colorscale": colours.colorscale(),
            "zmin": colours.low,
            "zmax": colours.high,
            "colorbar": {
                "title": _colour_title(self.quantity),
                "thickness": 12,
                "exponentformat": "e",
                "outlinewidth": 0,
                "ypad": 0,
                **ticks,
            },
            "hoverongaps": False,
            "zsmooth": "fast" if len(z) > _MOST_CRISP_ROWS else False,
            "hovertemplate": f"{label}{places}<br>{quantity}<extra></extra>",
        }
        if self.labels:
            written = [list(map(literal, row)) for row in self.labels]
            inked = [list(map(_inked, *row)) for row in zip(written, colours.inks(z).tolist(), strict=True)]
            trace |= {"text": inked, "hovertext": written, "texttemplate": "%{text}"}
        plain = {"showgrid": False, "zeroline": False}
        return chart_spec(
            [trace, *self._outlier_signs(z)],
            self.height or min(max(130 + 24 * len(z), 220), 740 if self.y.labels else 400),
            xaxis=self.x.layout() | plain | {"range": self.x.span(z.shape[1])},
            yaxis=self.y.layout() | plain | {"range": self.y.span(len(z))[::-1]},
            shapes=list(self._shapes()),
        )

    def _outlier_signs(self, z: np.ndarray) -> Iterator[dict[str, Any]]:
        """A triangle in each cell that is past the limits, where there is room for one."""
        if not self.limits or self.labels or max(z.shape) > _MOST_MARKED_POINTS:
            return
        for cells, symbol in zip(past_limits(z, self.limits), ("triangle-down", "triangle-up"), strict=True):
            if cells.any():
                rows, columns = cells.nonzero()
                yield {
                    "type": "scatter",
                    "mode": "markers",
                    "x": np.take(self.x.places(z.shape[1]), columns).tolist(),
                    "y": np.take(self.y.places(len(z)), rows).tolist(),
                    "marker": {"symbol": symbol, "size": 8, "color": "#111111", "line": {"color": "white", "width": 1}},
                    "hoverinfo": "skip",
                    "showlegend": False,
                }

    def _shapes(self) -> Iterator[dict[str, Any]]:
        if self.divide is not None:
            at, whole = (self.divide, self.divide), (0, len(self.values))
            dashes = {"type": "line", "line": {"color": "white", "dash": "dash", "width": 1.5}}
            yield Frame(at, whole).shape() | dashes
            yield Frame(whole, at).shape() | dashes
        if self.frame:
            yield self.frame.shape()

    def table(self) -> Table:
        def rows() -> Iterator[tuple[object, ...]]:
            for (y, x), value in np.ndenumerate(numbers(self.values)):
                if not np.isnan(value):
                    label = (self.labels[y][x],) if self.labels else ()
                    yield *self.y.cells(y), *self.x.cells(x), value, *label

        labelled = ("label",) if self.labels else ()
        return Table((*self.y.columns, *self.x.columns, self.quantity, *labelled), rows())


class Series(NamedTuple):
    name: str
    values: Tensor | Sequence[float]
    curve: Tensor | None = None  # the function that `values` sample, sampled more finely over a range of its own
    faint: bool = False  # one of a crowd, in grey


@dataclass(frozen=True, eq=False)
class Lines:
    series: Sequence[Series]
    x: Axis
    quantity: str
    legend: str = ""  # what a series is
    log: bool = False
    bars: bool = False
    picked: Collection[int] | None = None  # the bars to colour; the rest are grey
    curves_at: Tensor | None = None  # where the curves are sampled
    mark: float | None = None  # where an upright line stands

    def plotly(self) -> dict[str, Any]:
        named = [series for series in self.series if not series.faint]
        traces = [trace for index, series in enumerate(named) for trace in self._traces(index, series)]
        if len(named) < len(self.series):
            traces.insert(0, self._crowd())
        scale = {"type": "log", "tickvals": self._log_ticks()} if self.log else {"rangemode": "tozero"}
        # A few entries fit over the chart; many need a column, with samples long enough to show their dashes.
        legend: dict[str, Any] = {"title": {"text": literal(self.legend)}, "tracegroupgap": 0}
        legend |= LEGEND_ABOVE if len(named) <= 4 else {"itemwidth": 44}
        return chart_spec(
            traces,
            260 if self.bars else max(340, 140 + 20 * min(len(named), 24)),
            xaxis=self.x.layout(),
            yaxis=Axis(self.quantity).layout() | scale,
            legend=legend,
            showlegend=len(named) > 1 or bool(self.legend),
            shapes=[] if self.mark is None else [_upright(self.mark, GREY)],
        )

    def _log_ticks(self) -> list[float]:
        """Powers of ten, with 2 and 5 between them where there are few."""
        powers = np.log10(np.concatenate([numbers(series.values) for series in self.series]))
        low, high = int(np.floor(np.nanmin(powers))), int(np.ceil(np.nanmax(powers)))
        steps = (1, 2, 5) if high - low <= 2 else (1,)
        return [step * 10.0**power for power in range(low, high + 1) for step in steps]

    def _traces(self, index: int, series: Series) -> Iterator[dict[str, Any]]:
        colour, count = COLOURS[index % len(COLOURS)], len(series.values)
        line = {"color": colour, "width": 2, "dash": _DASHES[index // len(COLOURS) % len(_DASHES)]}
        symbol = _SYMBOLS[index % len(_SYMBOLS)]
        hover = "<br>".join([hover_line(self.x.title, "%{x}"), hover_line(self.quantity, "%{y:.4f}")])
        trace = {
            "name": literal(shorten(series.name, 34)),
            "legendgroup": str(index),
            "x": self.x.places(count),
            "y": numbers(series.values),
            "hovertemplate": hover + "<extra>%{fullData.name}</extra>",
        }
        if self.bars:
            colours = colour if self.picked is None else [colour if at in self.picked else GREY for at in range(count)]
            yield trace | {"type": "bar", "marker": {"color": colours}}
        elif series.curve is None or self.curves_at is None:
            mode = "lines+markers" if count <= _MOST_MARKED_POINTS else "lines"
            yield trace | {"type": "scatter", "mode": mode, "line": line, "marker": {"symbol": symbol, "size": 7}}
        else:
            curve = {"x": numbers(self.curves_at), "y": numbers(series.curve), "hovertemplate": "", "hoverinfo": "skip"}
            yield trace | curve | {"type": "scatter", "mode": "lines", "line": line}
            marker = {"color": colour, "symbol": symbol, "size": 8 if count <= _MOST_MARKED_POINTS else 4}
            yield trace | {"type": "scatter", "mode": "markers", "marker": marker, "showlegend": False}

    def _crowd(self) -> dict[str, Any]:
        """One trace with gaps draws much faster than many."""
        crowd = [[*numbers(series.values), np.nan] for series in self.series if series.faint]
        places = list(self.x.places(len(crowd[0]) - 1))
        return {
            "type": "scatter",
            "x": [*places, places[-1]] * len(crowd),
            "y": np.array(crowd, np.float32).flatten(),
            "mode": "lines",
            "line": {"color": GREY, "width": 0.6},
            "opacity": 0.6,
            "showlegend": False,
            "hoverinfo": "skip",
        }

    def table(self) -> Table:
        rows = (
            (series.name, *self.x.cells(at), value)
            for series in self.series
            for at, value in enumerate(numbers(series.values))
            if not np.isnan(value)
        )
        return Table((self.legend or "series", *self.x.columns, self.quantity), rows)


@dataclass(frozen=True, eq=False)
class Ranking:
    """Horizontal bars in the given order, each with its number."""

    rows: Sequence[tuple[str, float]]
    what: str
    quantity: str
    digits: int = 3
    baseline: tuple[str, float] | None = None  # the number to beat, and its name
    errors: Sequence[float] | None = None  # how far each bar's whiskers reach
    limits: tuple[float, float] | None = None  # the ends of its value axis; by default, by its values

    def labels(self) -> list[str]:
        if self.errors:  # on its bar, a number would lie under the whisker
            return [name_and_value(name, f"{value:+.{self.digits}f}") for name, value in self.rows]
        return [name for name, _ in self.rows]

    def plotly(self) -> dict[str, Any]:
        names = Axis(self.what, self.labels())
        values = [value for _, value in self.rows]
        tiny = 0 < max(map(abs, values)) < min(10 ** (1 - self.digits), 1)  # they would all read 0.000
        trace = {
            "type": "bar",
            "orientation": "h",
            "x": values,
            "y": names.places(len(values)),
            "marker": {"color": [COLOURS[0] if value >= 0 else COLOURS[4] for value in values]},
            "text": [f"{value:.1e}" if tiny else f"{value:.{self.digits}f}" for value in values],
            "customdata": [name for name, _ in self.rows],  # what a click picks
            "textposition": ["auto" if value else "outside" for value in values],  # "auto" hides an empty bar's
            "textangle": 0,
            "insidetextanchor": "start" if self.baseline else "end",  # away from the line
            "cliponaxis": False,
            "showlegend": False,
            "hovertemplate": translated(name_and_value("%{y}", "%{x:.5~g}")) + "<extra></extra>",
        }
        if self.errors:
            trace |= {"error_x": {"array": self.errors, "color": GREY, "width": 4}, "textposition": "none"}
        height = max(70 + 26 * len(values), 160)
        reach = {"range": list(self.limits)} if self.limits else {"autorangeoptions": {"include": _with_room(values)}}
        layout: dict[str, Any] = {
            "xaxis": Axis(shorten_quantity(self.quantity, 44)).layout() | reach,
            "yaxis": names.layout() | {"autorange": "reversed"},
        }
        if self.baseline:
            name, value = self.baseline
            line = _upright(value, COLOURS[1]) | {
                "showlegend": True,
                "name": literal(name_and_value(name, f"{value:.{self.digits}f}")),
            }
            layout |= {"shapes": [line], "showlegend": True, "legend": LEGEND_ABOVE}
            height += 30
        return chart_spec([trace], height, **layout)

    def table(self) -> Table:
        if self.errors:
            rows = [(*row, error) for row, error in zip(self.rows, self.errors, strict=True)]
            return Table((self.what, self.quantity, "two standard errors"), rows)  # English: only in CSV
        return Table((self.what, self.quantity), [*self.rows, self.baseline] if self.baseline else self.rows)


Chart = Heatmap | Lines | Ranking | HeadScatter  # heads.py's other charts are kinds of these
