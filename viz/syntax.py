"""Charts of what a parser believes."""

from collections.abc import Mapping, Sequence
from itertools import pairwise
from typing import Any

import plotly.graph_objects as go
from torch import Tensor

from ..analysis.maps import AttentionMaps
from ..syntax.parser import Parse
from ..syntax.scoring import Score
from ..syntax.survey import Result
from ..syntax.tree import Bracket, Tree
from .attention import attention_heatmap, head_ranking
from .charts import Axis, add_baseline, head_map, heatmap, lines, literal, outline, shorten

_MOST_LABELLED_WORDS = 16


def span_chart(parse: Parse, selected: Bracket | None = None) -> go.Figure:
    chart, labels = parse.span_chart()
    reading = (
        "Each cell is a run of words, from its row to its column. Bright cells are phrases that the parser is sure of."
    )
    figure = heatmap(
        chart,
        Axis("last word", parse.words),
        Axis("first word", parse.words),
        "probability of a phrase",
        "Span chart",
        reading,
        limits=(0, 1),
    )
    names = [
        [literal(parse.config.labels[label]) if p > 0.05 else "" for label, p in zip(*row, strict=True)]
        for row in zip(labels.tolist(), chart.tolist(), strict=True)
    ]
    figure.update_traces(text=names, hovertemplate="%{y} … %{x}<br>%{text} probability: %{z:.4f}<extra></extra>")
    if len(parse.words) <= _MOST_LABELLED_WORDS:
        figure.update_traces(texttemplate="%{text}")
    if selected:
        outline(figure, (selected.start, selected.start + 1), (selected.end - 1, selected.end))
    return figure


def phrase_heatmap(view: AttentionMaps, layer: int, head: int, phrase: Bracket) -> go.Figure:
    """A head's word-level attention, with the phrase framed."""
    figure = attention_heatmap(view, layer, head)
    words: Sequence[int] = [at for at, tick in enumerate(view.queries) if not tick.special]
    span = words[phrase.start], words[phrase.end - 1] + 1
    outline(figure, span, span)
    figure.layout.meta = {
        "reading": "Each row shows where one word looks. Weight inside the frame stays within the phrase."
    }
    return figure


def gap_chart(words: Sequence[str], gaps: Tensor) -> go.Figure:
    between = Axis(
        "gap between words", [f"{shorten(left, 8)} | {shorten(right, 8)}" for left, right in pairwise(words)]
    )
    reading = (
        "The Hellinger distance between the two words' attention rows, plus the bias. The tallest bar is the first cut."
    )
    return lines(
        {"distance": gaps}, between, "distance", "Where the sentence is cut", reading, bars=True
    ).update_layout(height=320)


def probe_chart(probed: Sequence[Tree], final: Tree, notes: Mapping[str, Any]) -> go.Figure:
    series = {"against the finished tree": [Score().add(final, tree).labelled_f1 for tree in probed]}
    if notes.get("probe_f1"):
        series[f"{notes['dev_trees']:,} gold trees"] = notes["probe_f1"]
    reading = "Labelled F1 of each layer's probe: 100 means every bracket is right. The gold score was measured when the probes were trained."
    return lines(
        series, Axis("layer", [str(layer) for layer in range(len(probed))]), "labelled F1", "Syntax by layer", reading
    )


def survey_charts(result: Result, quantity: str, label: str) -> tuple[go.Figure, go.Figure]:
    reading = f"Every head's score over {result.total:,} cases; brighter is better."
    best = head_ranking(
        result.scores,
        quantity,
        f"The best heads for {label}",
        "Only a head that passes the dashed baseline has found something.",
        10,
        1,
    )
    name, baseline = next(iter(result.baselines.items()))
    add_baseline(best, baseline, f"{name}: {baseline:.1f}")
    return head_map(result.scores, quantity, f"Every head on {label}", reading), best
