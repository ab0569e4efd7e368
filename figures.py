"""Each figure of the app as one call on a trace. Charts are Plotly figures; the rest have `.save(path)`."""

import plotly.graph_objects as go
from torch import Tensor

from .analysis import heads, positions, predictions
from .analysis.maps import attention_maps
from .analysis.pair import explain_pair
from .model.errors import InputError
from .model.sites import Head, StackName, check_index, get_site, stack_config
from .model.trace import Trace
from .syntax.induction import default_induction, induce
from .syntax.parser import parse
from .viz import attention, block, charts, residual, syntax, trees
from .viz import positions as position_charts
from .viz import predictions as prediction_charts
from .viz.explorer import Explorer, trace_explorer
from .viz.payload import Selection
from .viz.steps import block_steps
from .viz.svg import Drawing

__all__ = [
    "activation",
    "block_diagram",
    "explorer",
    "head_map",
    "head_scores",
    "head_writes",
    "heatmap",
    "induced_tree",
    "layer_cosines",
    "logit_lens",
    "position_scheme",
    "query_and_key",
    "residual_norms",
    "span_chart",
    "sublayer_writes",
    "top_tokens",
    "tree",
]


def _stack(trace: Trace, site: str) -> StackName:
    return get_site(trace.config, site).stack


def explorer(
    trace: Trace,
    layer: int = 0,
    head: int = 0,
    *,
    site: str = "self",
    reading: str = "weights",
    unit: str = "piece",
    hide_special: bool = False,
) -> Explorer:
    """The interactive view of all heads."""
    view = attention_maps(trace, site=site, reading=reading, unit=unit, hide_special=hide_special)
    view.matrix(layer, head)  # refuses a head that isn't there
    return trace_explorer(trace, view, Selection(layer, head))


def heatmap(
    trace: Trace,
    layer: int,
    head: int | None = None,
    *,
    site: str = "self",
    reading: str = "weights",
    unit: str = "piece",
    hide_special: bool = False,
) -> go.Figure:
    """One head, or without `head` the layer's mean."""
    view = attention_maps(trace, site=site, reading=reading, unit=unit, hide_special=hide_special)
    return attention.attention_heatmap(view, layer, head)


def query_and_key(trace: Trace, layer: int, head: int, query: int, key: int, *, site: str = "self") -> go.Figure:
    pair, view = explain_pair(trace, Head(layer, head, site), query, key), attention_maps(trace, site=site)
    return attention.pair_vectors(pair, view.queries[query].label, view.keys[key].label)


def head_scores(trace: Trace, score: str, *, site: str = "self") -> go.Figure:
    values = heads.head_score(trace, score, site)
    title, meaning = heads.HEAD_SCORES[score]
    return charts.head_map(values, title, f"Heads by {title}", f"The {meaning}.")


def head_map(values: Tensor, quantity: str = "change") -> go.Figure:
    """Any [layer, head] table of signed numbers, such as the result of a sweep."""
    return charts.head_map(values, quantity, f"Heads by {quantity}", "Blue is positive, orange negative.", signed=True)


def position_scheme(trace: Trace, *, site: str = "self") -> go.Figure:
    """The table, the rotary angles or the bias by distance: whichever the model uses."""
    stack = _stack(trace, site)
    config = stack_config(trace.config, stack)
    if config.rotary:
        return position_charts.angle_heatmap(config.rotary, trace.model.token_limit)
    if config.positions == "relative":
        return position_charts.bias_charts(*positions.bias_by_offset(trace.model, stack, config.relative_max_distance))[
            0
        ]
    return position_charts.table_heatmap(positions.position_table(trace.model, stack))


def residual_norms(trace: Trace, *, as_lines: bool = False, before_norm: bool = False, site: str = "self") -> go.Figure:
    """The stream's norm, or with `before_norm` that of the sums inside each block."""
    return (residual.sum_charts if before_norm else residual.norm_charts)(trace, _stack(trace, site))[as_lines]


def sublayer_writes(trace: Trace, *, site: str = "self") -> list[go.Figure]:
    return residual.write_charts(trace, _stack(trace, site))


def head_writes(trace: Trace, *, site: str = "self") -> go.Figure:
    return residual.head_write_chart(trace, site)


def layer_cosines(trace: Trace, *, site: str = "self") -> go.Figure:
    return residual.cosine_chart(trace, _stack(trace, site))


def block_diagram(trace: Trace, *, site: str = "self") -> Drawing:
    return block.block_diagram(block_steps(stack_config(trace.config, _stack(trace, site)), trace.experiment))


def activation(trace: Trace, hook: str) -> go.Figure:
    """Any activation with a row for each token."""
    values = trace[hook]
    if values.dim() != 2:
        raise InputError(f"{hook} has shape {list(values.shape)}, and this chart needs [token, dimension].")
    return block.matrix_chart(
        values, residual.token_axis(trace, "decoder" if hook.startswith("decoder.") else "blocks"), hook
    )


def _position(trace: Trace, position: int | None) -> int:
    count = len(trace.encodings[trace.output_stack])
    position = [*predictions.predicted_positions(trace), count - 1][0] if position is None else position
    check_index(position, count, "token")
    return position


def top_tokens(trace: Trace, position: int | None = None) -> go.Figure:
    """The language head's favourites: by default at the first typed mask, or else after the last token."""
    return prediction_charts.prediction_chart(
        predictions.top_predictions(trace, _position(trace, position)), "Top predictions"
    )


def logit_lens(trace: Trace, position: int | None = None) -> go.Figure:
    return prediction_charts.lens_chart(predictions.logit_lens(trace, _position(trace, position)))


def tree(trace: Trace) -> Drawing:
    return trees.draw_tree(parse(trace).tree)


def span_chart(trace: Trace) -> go.Figure:
    return syntax.span_chart(parse(trace))


def induced_tree(trace: Trace) -> Drawing:
    """A tree from the model's default heads, with no training."""
    return trees.draw_tree(induce(trace.attention, trace.encodings["blocks"], default_induction(trace.model)))
