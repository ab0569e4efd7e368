"""Charts of the residual stream."""

from collections.abc import Sequence

import plotly.graph_objects as go
import torch
from torch import Tensor

from ..analysis import residual
from ..analysis.maps import ticks
from ..analysis.readings import projected_norms
from ..model.sites import SITES, StackName, stack_config
from ..model.trace import Trace
from .attention import tick_labels
from .charts import GREY, Axis, head_map, heatmap, lines, numbers

_NAMED_LINES = 12
_LOG_RATIO = 30  # one token's norm can dwarf the rest, as the first does in GPT-2
WRITERS = {"attn_out": "attention", "cross_attn_out": "cross-attention", "mlp_out": "feed-forward"}


def token_axis(trace: Trace, stack: StackName = "blocks") -> Axis:
    return Axis("token", tick_labels(ticks(trace.encodings[stack])))


def depth_axis(layers: int, with_input: bool = False) -> Axis:
    return Axis("layer", ["input"] * with_input + [str(layer) for layer in range(layers)])


def _sublayers(trace: Trace, stack: StackName) -> list[str]:
    return ["attn", *["cross_attn"] * stack_config(trace.config, stack).cross_attention, "mlp"]


def _needs_log(norms: Tensor) -> bool:
    return bool(norms.min() > 0 and norms.max() > _LOG_RATIO * norms.median() / 3)


def _norm_map(norms: Tensor, tokens: Axis, depth: Axis, title: str, reading: str) -> go.Figure:
    top = float(norms.max())
    if _needs_log(norms):
        top = float(norms[norms < _LOG_RATIO * norms.median() / 3].max())
        reading += (
            f" The scale stops at {top:.0f} so that outliers, up to {float(norms.max()):.0f}, don't hide the rest."
        )
    return heatmap(norms, tokens, depth, "norm", title, reading, limits=(0, top or 1.0))


def _norm_lines(norms: Tensor, tokens: Axis, depth: Axis, title: str, token: int | None) -> go.Figure:
    labels = tokens.labels or []
    if len(labels) <= _NAMED_LINES:
        series = list(zip(labels, norms.T, strict=True))
        return lines(series, depth, "norm", title, "One line for each token.", legend="token", log=_needs_log(norms))
    series = [("median token", norms.median(1).values), *([] if token is None else [(labels[token], norms[:, token])])]
    reading = "Each thin line is a token. Pin a token on the Attention page to pick it out."
    figure = lines(series, depth, "norm", title, reading, legend="token", log=_needs_log(norms))
    gaps = torch.cat([norms.T, torch.full((len(labels), 1), torch.nan)], dim=1)  # one trace draws much faster than many
    places = [*figure.data[0].x, figure.data[0].x[-1]] * len(labels)
    figure.add_scatter(
        x=places,
        y=numbers(gaps.flatten()),
        mode="lines",
        line={"color": GREY, "width": 0.6},
        opacity=0.6,
        name="each token",
        hoverinfo="skip",
        zorder=-1,
    )
    return figure


def norm_charts(trace: Trace, stack: StackName = "blocks", token: int | None = None) -> tuple[go.Figure, go.Figure]:
    """The stream's norm by layer and token, as a heatmap and as lines."""
    norms, tokens = residual.stream_norms(trace, stack), token_axis(trace, stack)
    depth = depth_axis(len(norms) - 1, with_input=True)
    reading = "The length of each token's vector as it enters the first block, and as it leaves each block."
    return _norm_map(norms, tokens, depth, "Norm of the stream", reading), _norm_lines(
        norms, tokens, depth, "Norm through the layers", token
    )


def sum_charts(trace: Trace, stack: StackName = "blocks", token: int | None = None) -> tuple[go.Figure, go.Figure]:
    """The same for the sums that each LayerNorm of a post-norm model receives."""
    names = _sublayers(trace, stack)
    norms = torch.stack([residual.hook_norms(trace, f"{name}_sum", stack) for name in names], dim=1)
    short = {"attn": "attn", "cross_attn": "cross", "mlp": "ff"}
    depth = Axis("layer and sub-layer", [f"{layer} {short[name]}" for layer in range(len(norms)) for name in names])
    norms, tokens = norms.flatten(0, 1), token_axis(trace, stack)
    reading = "The length of the stream plus what attention (attn) or the feed-forward (ff) has just added."
    return _norm_map(norms, tokens, depth, "Norm of the sums before LayerNorm", reading), _norm_lines(
        norms, tokens, depth, "The sums through the layers", token
    )


def write_charts(trace: Trace, stack: StackName = "blocks") -> list[go.Figure]:
    figures = []
    for name in _sublayers(trace, stack):
        norms, writer = residual.hook_norms(trace, f"{name}_out", stack), WRITERS[f"{name}_out"]
        reading = f"The length of the vector that each {writer} layer adds to each token."
        figures.append(
            _norm_map(norms, token_axis(trace, stack), depth_axis(len(norms)), f"What {writer} writes", reading)
        )
    return figures


def head_write_chart(trace: Trace, site: str = "self", token: int | None = None) -> go.Figure:
    norms = projected_norms(trace, "z", site)
    labels = trace.encodings[SITES[site].stack].labels
    where = "averaged over the tokens" if token is None else f"at the token “{labels[token]}”"
    reading = f"The length of each head's own share of the attention output, {where}. A dark head writes little."
    return head_map(norms.mean(-1) if token is None else norms[..., token], "norm", "What each head writes", reading)


def cosine_chart(trace: Trace, stack: StackName = "blocks") -> go.Figure:
    cosines = residual.layer_cosines(trace, stack)
    reading = "The cosine between a block's input and its output. Near 1, the block barely turned that token's vector."
    return heatmap(
        cosines,
        token_axis(trace, stack),
        depth_axis(len(cosines)),
        "cosine",
        "Cosine between successive layers",
        reading,
    )


def order_chart(moved: Tensor, tokens: Axis, title: str, top: float) -> go.Figure:
    reading = f"How far each token's vector moves when the words are shuffled, as a share of its length. Largest: {float(moved.max()):.4f}."
    return heatmap(
        moved,
        tokens,
        depth_axis(len(moved) - 1, with_input=True),
        "relative change",
        title,
        reading,
        limits=(0, top or 1.0),
    )


def patch_chart(changes: Tensor, labels: Sequence[str], quantity: str) -> go.Figure:
    reading = "Each cell copies one token's vector as it enters one layer. Colour shows where the information sits at each depth."
    return heatmap(
        changes,
        Axis("token", labels),
        depth_axis(len(changes)),
        quantity,
        "Patching by layer and position",
        reading,
        signed=True,
    )
