"""The look that every Plotly chart shares.

Colours suit light and dark backgrounds alike. Each figure carries a line on how to read it, in `layout.meta`.
"""

import html
from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np
import plotly.graph_objects as go
from torch import Tensor

# Okabe and Ito's colour-blind-safe set, less black and yellow, which each vanish in one theme.
COLOURS = ("#1a85c8", "#e69f00", "#009e73", "#cc79a7", "#d55e00", "#56b4e9")
GREY = "#8a8f98"
_DASHES = ("solid", "dash", "dot", "dashdot")
_DIVERGING = [[0, "#d55e00"], [0.4999, "rgba(213,94,0,0.04)"], [0.5001, "rgba(26,133,200,0.04)"], [1, "#1a85c8"]]
_LONGEST_LABEL = 18
_MOST_LABELLED_ROWS = 44
_MOST_CRISP_ROWS = 300  # more rows than pixels: unsmoothed, some would vanish


class Axis(NamedTuple):
    title: str
    labels: Sequence[str] | None = None  # None: plain numbers


def literal(text: str) -> str:
    """Make text safe from Plotly's pseudo-HTML, its templates and MathJax."""
    return html.escape(text, quote=False).replace("$", "&#36;").replace("%", "&#37;")


def shorten(text: str, longest: int = _LONGEST_LABEL) -> str:
    return text if len(text) <= longest else text[: longest - 1] + "…"


def _axis(axis: Axis) -> tuple[list[str] | None, dict[str, Any]]:
    """Numbered categories keep repeated labels apart and stop "2024" becoming a date; aliases hide the numbers."""
    layout: dict[str, Any] = {
        "title": {"text": literal(axis.title), "standoff": 14},
        "automargin": True,
        "exponentformat": "e",  # Plotly's own "200µ" reads as a unit
        "tickfont": {"size": 13},
    }
    if axis.labels is None:
        return None, layout
    names = [f"{at}: {literal(label)}" for at, label in enumerate(axis.labels)]
    numbered = len(names) > _MOST_LABELLED_ROWS  # only some labels fit, so each says where it is
    aliases = {
        name: f"{at}: " * numbered + literal(shorten(label))
        for at, (name, label) in enumerate(zip(names, axis.labels, strict=True))
    }
    return names, layout | {"type": "category", "labelalias": aliases, "autotickangles": [0, -45, -90]}


def _figure(traces: Sequence[Mapping[str, Any]], title: str, reading: str, height: float, **layout: Any) -> go.Figure:
    return go.Figure(
        list(traces),
        {
            "title": {
                "text": literal(title),
                "x": 0,
                "xanchor": "left",
                "y": 1,
                "yanchor": "top",
                "pad": {"t": 10, "l": 4},
            },
            "meta": {"reading": reading},
            "height": int(height),
            "margin": {"l": 8, "r": 8, "t": 44, "b": 8},
            "hoverlabel": {"namelength": -1},
            **layout,
        },
    )


def numbers(values: Tensor | Sequence[float]) -> np.ndarray:
    """Masked and overflowed values become gaps."""
    array = np.array(values.detach().float().numpy() if isinstance(values, Tensor) else values, dtype=np.float32)
    array[~np.isfinite(array)] = np.nan
    return array


def heatmap(
    values: Tensor,
    x: Axis,
    y: Axis,
    quantity: str,
    title: str,
    reading: str,
    *,
    signed: bool = False,
    limits: tuple[float, float] | None = None,
) -> go.Figure:
    z = numbers(values)
    (columns, x_layout), (rows, y_layout) = _axis(x), _axis(y)
    if signed and limits is None:
        reach = float(np.nanmax(np.abs(z), initial=1e-9))
        limits = -reach, reach
    trace = {
        "type": "heatmap",
        "z": z,
        "x": columns,
        "y": rows,
        "colorscale": _DIVERGING if signed else "Viridis",
        "colorbar": {
            "title": {"text": literal(quantity), "side": "right"},
            "thickness": 12,
            "exponentformat": "e",
            "outlinewidth": 0,
        },
        "hoverongaps": False,
        "zsmooth": "fast" if len(z) > _MOST_CRISP_ROWS else False,
        "hovertemplate": f"{literal(y.title)}: %{{y}}<br>{literal(x.title)}: %{{x}}<br>{literal(quantity)}: %{{z:.4f}}<extra></extra>",
        **({"zmin": limits[0], "zmax": limits[1]} if limits else {}),
    }
    plain = {"showgrid": False, "zeroline": False}
    if rows and len(rows) <= _MOST_LABELLED_ROWS:
        y_layout["dtick"] = 1
    height = min(max(170 + 24 * len(z), 280), 780 if rows else 440)
    return _figure(
        [trace], title, reading, height, xaxis=x_layout | plain, yaxis=y_layout | plain | {"autorange": "reversed"}
    )


def lines(
    series: Mapping[str, Tensor | Sequence[float]] | Sequence[tuple[str, Tensor]],
    x: Axis,
    quantity: str,
    title: str,
    reading: str,
    *,
    at: Tensor | None = None,
    bars: bool = False,
    legend: str = "",
    log: bool = False,
) -> go.Figure:
    """One line, or one set of bars, for each named series. `at` gives the x values of a numeric axis."""
    names, x_layout = _axis(x)
    named = list(series.items() if isinstance(series, Mapping) else series)
    traces = []
    for index, (name, values) in enumerate(named):
        colour = COLOURS[index % len(COLOURS)]
        trace = {"name": literal(shorten(name, 34)), "x": names if at is None else numbers(at), "y": numbers(values)}
        trace["hovertemplate"] = (
            f"{literal(x.title)}: %{{x}}<br>{literal(quantity)}: %{{y:.4f}}<extra>%{{fullData.name}}</extra>"
        )
        line = {"color": colour, "width": 2, "dash": _DASHES[index // len(COLOURS) % len(_DASHES)]}
        style = {"type": "scatter", "mode": "lines+markers" if len(values) <= 40 else "lines", "line": line}
        traces.append(trace | ({"type": "bar", "marker": {"color": colour}} if bars else style))
    y_layout = _axis(Axis(quantity))[1] | ({"type": "log", "dtick": 1} if log else {"rangemode": "tozero"})
    # A few entries fit under the chart; many need a column that scrolls.
    under = {"orientation": "h", "yref": "container", "y": 0, "yanchor": "bottom", "x": 0}
    placed = {"title": {"text": legend}} | (under if len(named) <= 4 else {})
    return _figure(
        traces,
        title,
        reading,
        max(380, 180 + 20 * min(len(named), 16)),
        xaxis=x_layout,
        yaxis=y_layout,
        legend=placed,
        showlegend=len(named) > 1 or bool(legend),
    )


def ranking(
    rows: Sequence[tuple[str, float]], what: str, quantity: str, title: str, reading: str, digits: int = 3
) -> go.Figure:
    """Horizontal bars in the given order, each with its number."""
    names, y_layout = _axis(Axis(what, [name for name, _ in rows]))
    values = [value for _, value in rows]
    form = ".1e" if 0 < max(map(abs, values), default=0) < 10 ** (1 - digits) else f".{digits}f"  # not all "0.000"
    trace = {
        "type": "bar",
        "orientation": "h",
        "x": values,
        "y": names,
        "marker": {"color": [COLOURS[0] if value >= 0 else COLOURS[4] for value in values]},
        "text": [f"{value:{form}}" for value in values],
        "textposition": "auto",
        "textangle": 0,
        "cliponaxis": False,
        "hovertemplate": "%{y}: %{x:.5~g}<extra></extra>",
    }
    layout = {"xaxis": _axis(Axis(quantity))[1], "yaxis": y_layout | {"autorange": "reversed"}}
    return _figure([trace], title, reading, max(120 + 26 * len(rows), 220), **layout)


def head_map(values: Tensor, quantity: str, title: str, reading: str, signed: bool = False) -> go.Figure:
    """A number for every head, laid out like the explorer's grid."""
    layers, heads = ([str(index) for index in range(size)] for size in values.shape)
    return heatmap(values, Axis("head", heads), Axis("layer", layers), quantity, title, reading, signed=signed)


def outline(figure: go.Figure, rows: tuple[int, int], columns: tuple[int, int]) -> None:
    """Frame a half-open range of a heatmap's cells."""
    (top, bottom), (left, right) = rows, columns
    figure.add_shape(
        type="rect",
        x0=left - 0.5,
        x1=right - 0.5,
        y0=top - 0.5,
        y1=bottom - 0.5,
        line={"color": "#ff5c39", "width": 2.5},
    )


def add_baseline(figure: go.Figure, value: float, name: str) -> None:
    """Mark the number to beat on a ranking."""
    figure.add_vline(value, line={"color": COLOURS[1], "dash": "dash", "width": 2}, name=literal(name), showlegend=True)
    figure.update_layout(
        showlegend=True, legend={"orientation": "h", "yref": "container", "y": 0, "yanchor": "bottom", "x": 0}
    )
    figure.update_layout(height=figure.layout.height + 30)
    figure.update_traces(showlegend=False, insidetextanchor="start")  # away from the line
