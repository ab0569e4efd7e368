"""What every chart shares: its colours, its axes, and text that stays text. Colours suit light and dark alike."""

import html
from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np
from torch import Tensor
from wcwidth import width

from ..analysis.maps import AttentionMaps
from ..analysis.ticks import Tick
from ..language import joined, msg, msg_in, transformed, translated
from .labels import name_and_value

# Okabe and Ito's colour-blind-safe set, less black and yellow, which each vanish in one theme.
COLOURS = ("#1a85c8", "#e69f00", "#009e73", "#cc79a7", "#d55e00", "#56b4e9")
GREY = "#8a8f98"
FRAME = "#ff5c39"  # round what is chosen; it stands out on every colour of a heatmap
LEGEND_ABOVE = {"orientation": "h", "y": 1.01, "yanchor": "bottom", "x": 0}  # where slanted labels can't reach it
_KEY_HEIGHT = 30
_LONGEST_LABEL = 28
_MOST_UNNUMBERED = 44


def literal(text: str) -> str:
    """Translate a text, and make it safe from Plotly's pseudo-HTML, its templates and MathJax."""
    return html.escape(translated(text), quote=False).replace("$", "&#36;").replace("%", "&#37;")


def hover_line(name: str, variable: str) -> str:
    """A name, and one of Plotly's variables such as "%{x}"."""
    return translated(name_and_value(literal(name), variable))


def _fits(text: str, room: int) -> bool:
    """Room is counted in letters. A full-width character, such as a Chinese one, takes two."""
    return len(text) <= room and (text.isascii() or width(text, control_codes="ignore") <= room)


def _start(text: str, room: int) -> str:
    return next(text[:end] for end in range(room, -1, -1) if _fits(text[:end], room))


def shorten(text: str, longest: int = 18) -> str:
    return transformed(text, lambda worded: worded if _fits(worded, longest) else _start(worded, longest - 1) + "…")


def shorten_quantity(quantity: str, longest: int) -> str:
    """Chinese names what is measured last, so there the middle goes."""

    def cut(worded: str) -> str:
        if _fits(worded, longest) or _fits(worded[-1], 1):
            return shorten(worded, longest)
        end = _start(worded[::-1], longest // 2)[::-1]
        return f"{_start(worded, longest - 1 - longest // 2)}…{end}"

    return transformed(quantity, cut)


def numbers(values: Tensor | Sequence[float]) -> np.ndarray:
    """Masked and overflowed values become gaps."""
    array = np.array(values.detach().float().numpy() if isinstance(values, Tensor) else values, dtype=np.float32)
    array[~np.isfinite(array)] = np.nan
    return array


def chart_spec(traces: list[dict[str, Any]], height: int, **layout: Any) -> dict[str, Any]:
    shared = {
        "height": height,
        "margin": {"l": 8, "r": 8, "t": 8, "b": 8},
        "hoverlabel": {"namelength": -1},
        "dragmode": False,  # so that a swipe scrolls the page; the toolbar turns zooming on
    }
    return {"data": traces, "layout": shared | layout}


def with_key(spec: dict[str, Any], *signs: dict[str, Any]) -> dict[str, Any]:
    """The chart with more traces, and a line over it that names them."""
    layout = spec["layout"]
    height = layout["height"] + (0 if layout.get("showlegend") else _KEY_HEIGHT)
    legend = LEGEND_ABOVE | {"itemclick": False, "itemdoubleclick": False}
    return {
        "data": [*spec["data"], *signs],
        "layout": layout | {"height": height, "showlegend": True, "legend": legend},
    }


class Axis(NamedTuple):
    title: str
    labels: Sequence[str] | None = None  # None: numbers
    first: int = 0  # of those numbers
    named: Mapping[int, str] | None = None  # the only numbers to mark, and what to write there
    every: int = 1  # from one number to the next
    numbered: Sequence[int] | None = None  # each label's place in the text, where they don't count up from 0

    def _number(self, at: int) -> int:
        return at if self.numbered is None else self.numbered[at]

    def places(self, count: int) -> Any:
        """Numbered categories keep repeated labels apart, and stop "2024" becoming a date."""
        if self.labels is None:
            return self.first + self.every * np.arange(count, dtype=np.float32)
        return [f"{self._number(at)}: {literal(label)}" for at, label in enumerate(self.labels)]

    def span(self, count: int) -> list[float]:
        """The outer edges of so many cells. Left to Plotly, a sign in an outer cell would widen the axis."""
        first, every = (self.first, self.every) if self.labels is None else (0, 1)
        return [first - every / 2, first + every * (count - 0.5)]

    def layout(self) -> dict[str, Any]:
        layout: dict[str, Any] = {
            "title": {"text": literal(self.title), "standoff": 10},
            "automargin": True,
            "autotickangles": [0, -45, -90] if self.labels else [0, -90],
            "exponentformat": "e",  # Plotly's own "200µ" reads as a unit
        }
        if self.named:
            return layout | {"tickvals": list(self.named), "ticktext": list(map(literal, self.named.values()))}
        if self.labels is None:
            return layout
        shown = [literal(shorten(label, _LONGEST_LABEL)) for label in self.labels]
        if len(shown) > _MOST_UNNUMBERED or self.numbered:  # only some labels are there, so each says where it is
            shown = [f"{self._number(at)}: {label}" for at, label in enumerate(shown)]
        aliases = dict(zip(self.places(len(shown)), shown, strict=True))
        return layout | {"type": "category", "labelalias": aliases}

    @property
    def columns(self) -> tuple[str, ...]:
        """In a table, labels come with their place, since they may repeat."""
        return (self.title,) if self.labels is None else (f"{self.title} number", self.title)

    def cells(self, at: int) -> tuple[object, ...]:
        return (self.first + self.every * at,) if self.labels is None else (self._number(at), self.labels[at])


def tick_names(ticks: Sequence[Tick]) -> list[str]:
    return [
        joined(" → ", [shorten(t.name, 12), shorten(t.writes, 12)]) if t.writes else with_role(t, shorten(t.name))
        for t in ticks
    ]


def with_role(tick: Tick, name: str) -> str:
    return joined(" ▸ ", [tick.role, name]) if tick.role else name


def attention_axes(maps: AttentionMaps) -> tuple[Axis, Axis]:
    """The key axis and the query axis."""
    keys = msg("source key (looked at)") if maps.site == "cross" else msg("key (looked at)")
    queries = msg("query: reading → writing") if any(tick.writes for tick in maps.queries) else msg("query (looking)")
    if maps.rows_write and maps.unit == "word":
        queries = msg("query: the word being written")
    elif maps.rows_write and maps.unit != "piece":
        queries = msg("query: the passage being written")
    return Axis(keys, tick_names(maps.keys)), Axis(queries, tick_names(maps.queries))


def layer_axis(layers: int) -> Axis:
    return Axis(msg("layer"), [str(layer) for layer in range(layers)])


def depth_axis(layers: int) -> Axis:
    """The first block's input, then each block's output."""
    return Axis(msg("layer"), [msg_in("before the first layer", "input"), *map(str, range(layers))])
