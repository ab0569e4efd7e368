"""The Residual stream page."""

from collections.abc import Iterator

import torch
from torch import Tensor

from ...analysis import residual
from ...analysis.readings import hooks_written, projected_norms
from ...model.sites import stack_config
from ...model.trace import Trace
from ...viz.axes import Axis, depth_axis, layer_axis
from ...viz.charts import Heatmap, Lines, Series
from ...viz.heads import head_map
from ...viz.scales import bulk_limits, clipping_note, needs_log
from .. import choices
from ..controls import Choice
from ..panel import Panel, Section, sentences, shows
from ..run import Run
from ..view import View

_STREAM = "The residual stream is each token's vector on its way through the layers."
_ADDING = "Every sub-layer reads it and adds to it."
_REPLACING = "The residual paths are cut, so each sub-layer's output replaces it."
_POST_NORM = "LayerNorm follows each addition and resets every vector to about the same length. The sums just before it show what was really added."
_FREE = "This model normalises {}, but never the stream, which is free to grow. The last row is taken before the final norm."
_NORMALISED = {"output": "what a sub-layer writes", "both": "what a sub-layer reads and what it writes"}
_NO_NORM = "Normalisation is turned off, so nothing holds its length steady."
_NAMED_LINES = 12


def page(run: Run, view: View) -> Iterator[Section]:
    lead = sentences(_STREAM, _REPLACING if "residual" in run.parts_off else _ADDING)
    if view.residual == "writes":
        yield Section([section, choices.site], [attention_writes, cross_writes, feed_forward_writes, head_writes], lead)
    elif view.residual == "cosines":
        yield Section([section, choices.stack], [cosines], lead)
    elif _normalises_the_stream(run):
        yield Section([section, choices.stack], [norms, sums, norm_lines, sum_lines], sentences(lead, _POST_NORM))
    else:
        free = _FREE.format(_NORMALISED.get(run.model.config.norm_placement, "the copy that a sub-layer reads"))
        on_norms = _NO_NORM if "norm" in run.parts_off else free
        yield Section([section, choices.stack], [norms, norm_lines], sentences(lead, on_norms))


def _normalises_the_stream(run: Run) -> bool:
    return run.model.config.norm_placement == "post" and "norm" not in run.parts_off


def section(run: Run, view: View) -> Choice:
    options = {"norms": "Norms", "writes": "What is written", "cosines": "Cosine between layers"}
    return Choice("residual", "Section", options, view.residual, style="tabs")


def _map(run: Run, view: View, values: Tensor, depth: Axis, title: str, meaning: str) -> Panel:
    limits = bulk_limits(values)
    chart = Heatmap(values, choices.token_axis(run, view.stack), depth, "norm", limits=limits)
    return Panel(title, chart, sentences(meaning, clipping_note(values, limits)), shows(run, "vector length"))


def _lines(run: Run, view: View, values: Tensor, depth: Axis, title: str) -> Panel:
    labels = choices.token_axis(run, view.stack).labels or []
    few = len(labels) <= _NAMED_LINES
    series = [Series(label, values[:, at], faint=not few and at != view.token) for at, label in enumerate(labels)]
    caption = "One line for each token."
    if not few:
        series.insert(0, Series("median token", values.median(1).values))
        caption = "Each thin line is a token. Pin a token on the Attention page to pick it out."
    return Panel(title, Lines(series, depth, "norm", "token", needs_log(values)), caption, shows(run, "vector length"))


def _having(run: Run, view: View, *endings: str) -> Trace:
    return run.having(name for name in run.model.hook_names if name.startswith(view.stack) and name.endswith(endings))


def _stream(run: Run, view: View) -> tuple[Tensor, Axis]:
    values = residual.stream_norms(run.trace, view.stack)
    return values, depth_axis(len(values) - 1)


def norms(run: Run, view: View) -> Panel:
    meaning = "The length of each token's vector as it enters the first block, and as it leaves each block."
    return _map(run, view, *_stream(run, view), "Norm of the stream", meaning)


def norm_lines(run: Run, view: View) -> Panel:
    return _lines(run, view, *_stream(run, view), "Norm through the layers")


def _sums(run: Run, view: View) -> tuple[Tensor, Axis]:
    names = {"attn": "attn", "cross_attn": "cross", "mlp": "ff"}
    if not stack_config(run.model.config, view.stack).cross_attention:
        del names["cross_attn"]
    trace = _having(run, view, "_sum")
    values = torch.stack([residual.hook_norms(trace, f"{hook}_sum", view.stack) for hook in names], dim=1)
    rows = [f"{layer} {name}" for layer in range(len(values)) for name in names.values()]
    return values.flatten(0, 1), Axis("layer and sub-layer", rows)


def sums(run: Run, view: View) -> Panel:
    title = "Norm of the sums before LayerNorm" if _normalises_the_stream(run) else "Norm after each sub-layer"
    meaning = (
        "The length of each token's vector just after attention (attn) or the feed-forward (ff) has written to it."
    )
    return _map(run, view, *_sums(run, view), title, meaning)


def sum_lines(run: Run, view: View) -> Panel:
    return _lines(run, view, *_sums(run, view), "The sums through the layers")


def _writes(run: Run, view: View, hook: str, title: str) -> Panel:
    values = residual.hook_norms(run.having(hooks_written(run.model, view.stack)), hook, view.stack)
    meaning = "The length of the vector that this sub-layer writes for each token."
    return _map(run, view, values, layer_axis(len(values)), title, meaning)


def attention_writes(run: Run, view: View) -> Panel:
    return _writes(run, view, "attn_out", "What attention writes")


def cross_writes(run: Run, view: View) -> Panel | None:
    return _writes(run, view, "cross_attn_out", "What cross-attention writes") if view.stack == "decoder" else None


def feed_forward_writes(run: Run, view: View) -> Panel:
    return _writes(run, view, "mlp_out", "What the feed-forward writes")


def head_writes(run: Run, view: View) -> Panel:
    lengths = projected_norms(run.having(hooks_written(run.model, view.stack)), "z", view.site)
    if view.token is None:
        values, where = lengths.mean(-1), "It is averaged over the tokens."
    else:
        values = lengths[..., view.token]
        where = f"It is taken at the pinned token, “{run.encodings[view.stack].labels[view.token]}”."
    caption = sentences(
        "The length of each head's own share of the attention output.", where, "A dark head writes little."
    )
    return Panel("What each head writes", head_map(values, "norm"), caption, shows(run, f"vector length. {where}"))


def cosines(run: Run, view: View) -> Panel:
    values = residual.layer_cosines(run.trace, view.stack)
    labels = [[f"{value:.2f}" for value in row] for row in values.tolist()]
    tokens = choices.token_axis(run, view.stack)
    chart = Heatmap(values, tokens, layer_axis(len(values)), "cosine", "signed", (-1, 1), labels)
    caption = "The cosine between a block's input and its output. Near 1, the block barely turned that token's vector."
    return Panel("Cosine between successive layers", chart, caption, shows(run, "cosine"), size="wide")
