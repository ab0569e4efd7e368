"""Charts of attention."""

from collections.abc import Sequence

import plotly.graph_objects as go
import torch
from torch import Tensor

from ..analysis.compare import aligned
from ..analysis.heads import rank_heads
from ..analysis.maps import AttentionMaps, Tick
from ..analysis.pair import Pair
from .charts import COLOURS, GREY, Axis, heatmap, lines, outline, ranking, shorten

MEANINGS = {
    "weights": "Each row shows where one token looks; brighter means more weight.",
    "scores": "Each row holds one token's scores. The softmax turns a row into weights, so only its differences matter.",
    "norms": "Each weight times the length of the vector that it carries: how much a token really takes from another.",
    "rollout": "How much of each token at this depth comes from each input token, if attention only mixed them.",
}


def tick_labels(axis: Sequence[Tick]) -> list[str]:
    return [f"·{tick.label}" if tick.continues else tick.label for tick in axis]


def axes(view: AttentionMaps) -> tuple[Axis, Axis]:
    """The key axis and the query axis."""
    source, target = ("source ", "target ") if view.site == "cross" else ("", "")
    return Axis(f"{source}key (looked at)", tick_labels(view.keys)), Axis(
        f"{target}query (looking)", tick_labels(view.queries)
    )


def attention_heatmap(
    view: AttentionMaps, layer: int, head: int | None, query: int | None = None, top: float | None = None
) -> go.Figure:
    """One head, or with `head=None` a layer's mean. `query` frames a row; `top` fixes the end of the scale."""
    values, reading = view.matrix(layer, head), MEANINGS[view.reading]
    if view.causal:
        values = values.masked_fill(torch.ones_like(values, dtype=torch.bool).triu(1), torch.nan)
        reading += " Blank cells are masked: a token can't see later ones, so their weight is exactly 0."
    limits = None if view.reading == "scores" else (0.0, top or float(values.nan_to_num().max()) or 1.0)
    figure = heatmap(values, *axes(view), view.quantity, view.title(layer, head), reading, limits=limits)
    second = next((at for at, tick in enumerate(view.keys) if tick.part), None)
    if second is not None:
        for add in figure.add_vline, figure.add_hline:
            add(second - 0.5, line={"color": "white", "dash": "dash", "width": 1.5})
        figure.layout.meta = {"reading": f"{reading} Dashed lines part sentence A from sentence B."}
    if query is not None:
        outline(figure, (query, query + 1), (0, len(view.keys)))
    return figure


def difference_heatmap(first: AttentionMaps, second: AttentionMaps, heads: Sequence[tuple[int, int]]) -> go.Figure:
    first, second = aligned(first, second)
    change = second.matrix(*heads[1]) - first.matrix(*heads[0])
    reading = "Only tokens that align are shown. Blue: more weight in B. Orange: more weight in A."
    return heatmap(change, *axes(first), "B − A", "The difference, B − A", reading, signed=True)


def head_ranking(scores: Tensor, quantity: str, title: str, reading: str, count: int = 8, digits: int = 3) -> go.Figure:
    rows = [(str(head), score) for head, score in rank_heads(scores, count)]
    return ranking(rows, "head", quantity, title, reading, digits)


def strongest_effects(changes: Tensor, quantity: str, title: str, count: int = 10) -> go.Figure:
    rows = [(str(head), float(changes[head.layer, head.head])) for head, _ in rank_heads(changes.abs(), count)]
    return ranking(
        rows, "head", quantity, title, "The largest changes of either sign. Blue raises the measure; orange lowers it."
    )


def pair_vectors(pair: Pair, query: str, key: str) -> go.Figure:
    rows = Axis("vector", [f"q of {shorten(query, 10)}", f"k of {shorten(key, 10)}", "q × k"])
    reading = "The last row multiplies the two above, dimension by dimension. Its sum is q·k: blue cells raise it."
    values = torch.stack([pair.q, pair.k, pair.q * pair.k])
    return heatmap(
        values, Axis("dimension of the head"), rows, "value", "Query, key and their product", reading, signed=True
    )


def pair_row(values: Tensor, labels: Sequence[str], key: int, quantity: str, title: str, reading: str) -> go.Figure:
    """One query's number for every key, with the chosen key picked out."""
    figure = lines({quantity: values}, Axis("key", labels), quantity, title, reading, bars=True)
    figure.data[0].marker.color = [COLOURS[0] if at == key else GREY for at in range(len(labels))]
    figure.layout.height = 280
    return figure
