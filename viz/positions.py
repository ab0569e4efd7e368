"""Charts of position schemes."""

from collections.abc import Sequence

import numpy as np
import plotly.graph_objects as go
import torch
from torch import Tensor

from ..analysis import positions
from ..model.config import Rotary
from .charts import Axis, heatmap, lines, literal, numbers, shorten

_MOST_NAMED_TOKENS = 24
_FEWEST_POSITIONS = 20  # a short text's curves go on, so that their shape shows


def curves(table: Tensor, dimensions: Sequence[int], tokens: Sequence[str], rotary: bool = False) -> go.Figure:
    """Chosen columns of a table across positions, with a dot where each token falls."""
    quantity, column = ("cos(angle)", "pair of dimensions") if rotary else ("value", "dimension")
    shown = min(len(table), max(len(tokens), _FEWEST_POSITIONS))
    series = {str(dimension): table[:shown, dimension] for dimension in dimensions}
    reading = f"Each curve is one {column}. Dots mark this text's tokens: together they are that position's signature."
    figure = lines(
        series,
        Axis("token and position"),
        quantity,
        "Chosen dimensions across positions",
        reading,
        at=torch.arange(shown),
        legend=column,
    )
    beyond, dot = shown - len(tokens), 8 if len(tokens) < 60 else 4
    for trace in figure.data:
        trace.mode = "lines+markers"
        trace.marker = {"size": [dot] * len(tokens) + [0] * beyond if beyond else dot, "opacity": 1, "line_width": 0}
        trace.text = [f"{literal(token)}, " for token in tokens] + [" "] * beyond
        trace.hovertemplate = f"%{{text}}position %{{x}}<br>{column} {trace.name}: %{{y:.4f}}<extra></extra>"
    named = range(0, len(tokens), -(-len(tokens) // _MOST_NAMED_TOKENS))
    labels = [f"{literal(shorten(tokens[at], 12))} {at}" for at in named]
    ticks = (
        {"tickvals": [*named, shown - 1], "ticktext": [*labels, str(shown - 1)]}
        if shown > len(tokens) + 3
        else {"tickvals": list(named), "ticktext": labels}
    )
    figure.layout.xaxis.update(ticks, tickangle=-60)
    figure.layout.height = 420
    return figure


def table_heatmap(table: Tensor, title: str = "The whole table") -> go.Figure:
    reading = "Each row is the vector added to the token at that position. Blue is positive, orange negative."
    # A few huge entries of a learned table would wash out the rest.
    reach = float(np.quantile(np.abs(numbers(table)), 0.995)) or 1.0
    return heatmap(
        table, Axis("dimension"), Axis("position"), "value", title, reading, signed=True, limits=(-reach, reach)
    )


def similarity_heatmap(table: Tensor) -> go.Figure:
    reading = "The cosine between two positions' vectors. A bright diagonal band means that near positions look alike."
    return heatmap(
        positions.similarity(table),
        Axis("position"),
        Axis("position"),
        "cosine",
        "Position-to-position similarity",
        reading,
    )


def wavelength_chart(wavelengths: Tensor) -> go.Figure:
    reading = (
        "How many positions a wave takes to repeat. Short waves tell neighbours apart; long ones tell early from late."
    )
    across = Axis("pair of dimensions")
    return lines({"wavelength": wavelengths}, across, "wavelength (positions)", "Wavelengths", reading, log=True)


def learned_wavelength_chart(counts: Tensor) -> go.Figure:
    bands = [f"{2**power} to {2 ** (power + 1)}" for power in range(len(counts))]
    reading = (
        "A learned table has no fixed waves, so each dimension is counted under the wavelength of its strongest "
        "Fourier component. Short waves tell neighbours apart; long ones tell early from late."
    )
    across = Axis("wavelength (positions)", bands)
    return lines({"dimensions": counts}, across, "dimensions", "Wavelengths", reading, bars=True)


def bias_charts(offsets: Tensor, bias: Tensor) -> tuple[go.Figure, go.Figure]:
    across = Axis("key position − query position")
    reading = (
        "Each curve is added to one head's scores in every layer. Far offsets share a bucket, which makes the steps."
    )
    by_head = lines(
        {str(head): row for head, row in enumerate(bias)},
        across,
        "bias",
        "Bias by distance",
        reading,
        at=offsets,
        legend="head",
    )
    heads = Axis("head", [str(head) for head in range(len(bias))])
    table = heatmap(
        bias,
        across,
        heads,
        "bias",
        "Bias by distance and head",
        "Blue offsets draw a head's attention; orange ones repel it.",
        signed=True,
    )
    return by_head, table.update_traces(x=numbers(offsets))


def angle_heatmap(rotary: Rotary, length: int) -> go.Figure:
    reading = "The cosine of the angle by which each pair of dimensions of q and k is turned. Early pairs spin fast."
    return heatmap(
        positions.rotary_cosines(rotary, length),
        Axis("pair of dimensions"),
        Axis("position"),
        "cos(angle)",
        "Rotary angles",
        reading,
        signed=True,
    )


def distance_chart(products: Tensor, title: str, reading: str) -> go.Figure:
    return lines({"q·k": products}, Axis("distance from query back to key"), "q·k", title, reading)
