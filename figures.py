"""Each figure of the app as one call on a trace. Charts are Plotly figures; the rest have `.save(path)`.

They are the app's own panels, for a view made from the arguments.
"""

from math import inf

import plotly.graph_objects as go
from torch import Tensor

from .analysis.heads import HEAD_SCORES
from .analysis.measures import MeasureLike, as_measure
from .app_pages.attention import explorer as attention
from .app_pages.attention import scores as attention_scores
from .app_pages.attention import vectors as attention_vectors
from .app_pages.attention.settings import SCORE
from .app_pages.positions import distance
from .app_pages.positions import vectors as positions
from .app_pages.positions.settings import EXTENT
from .app_pages.predictions import fine_tuned, language
from .app_pages.residual_stream import norms as residual
from .app_pages.syntax import induced, parses
from .app_pages.whole_model import block
from .app_pages.why import direct, words
from .app_pages.why.settings import METHOD
from .model.errors import InputError
from .model.sites import Head, check_head, check_index, get_site, site_config
from .model.trace import Trace
from .panels.finished_run import FinishedRun
from .panels.panel import Panel, PanelMaker
from .panels.setting import Changes
from .panels.view import View
from .scheduling.request import Results
from .viz import charts, heads
from .viz.axes import literal
from .viz.explorer import MAX_VALUES, Explorer
from .viz.svg import Drawing

__all__ = [
    "activation",
    "answer_map",
    "attention_alone",
    "block_diagram",
    "direct_effects",
    "direct_parts",
    "explorer",
    "head_map",
    "head_scores",
    "head_writes",
    "heatmap",
    "induced_tree",
    "layer_cosines",
    "logit_lens",
    "output",
    "position_scheme",
    "query_and_key",
    "residual_norms",
    "span_chart",
    "sublayer_writes",
    "surprisal",
    "top_tokens",
    "tree",
    "word_effects",
]
_TITLE_HEIGHT = 40
_MOST_WEIGHTS = 300_000_000  # of all heads; past that, a heatmap is read in bands


def _view(trace: Trace, site: str = "self", layer: int | None = None, head: int | None = 0) -> View:
    """Make a view of one head. Unlike the app, which falls back on a default, refuse what the model doesn't have."""
    layer = site_config(trace.config, site).attention_layers[0] if layer is None else layer
    check_head(trace.config, Head(layer, 0 if head is None else head, get_site(trace.config, site).name))
    return View({View.site: site, View.layer: layer, View.head: head or 0, View.mean: head is None})


def _read_as(reading: str, unit: str, hide_special: bool) -> Changes:
    return {View.reading: reading, View.unit: unit, View.special: "renormalised" if hide_special else "shown"}


def _panel(
    make: PanelMaker, trace: Trace, view: View, measure: MeasureLike | None = None, most_weights: float = inf
) -> Panel | None:
    run = FinishedRun.of(trace, None if measure is None else as_measure(measure, trace), most_weights)
    with Results().answering():
        panel = make(run, view)
    return panel and panel.marked(run, None)


def _titled(chart: charts.Chart, title: str, **meta: str) -> go.Figure:
    figure = go.Figure(chart.plotly())
    place = {"x": 0, "xanchor": "left", "y": 1, "yanchor": "top", "pad": {"t": 10, "l": 4}}
    height = figure.layout.height + _TITLE_HEIGHT
    return figure.update_layout(
        title={"text": literal(title), **place}, meta=meta, height=height, margin_t=_TITLE_HEIGHT
    )


def _as_chart(panel: Panel | None) -> go.Figure:
    assert panel and isinstance(panel.figure, charts.Chart)
    return _titled(panel.figure, panel.title, reading=panel.caption, **panel.provenance.fields)


def _chart(make: PanelMaker, trace: Trace, site: str = "self", settings: Changes | None = None) -> go.Figure:
    return _as_chart(_panel(make, trace, _view(trace, site).replace(settings or {})))


def _drawing(make: PanelMaker, trace: Trace, site: str = "self") -> Drawing:
    panel = _panel(make, trace, _view(trace, site))
    assert panel and isinstance(panel.figure, Drawing)
    return panel.figure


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
    view = _view(trace, site, layer, head).replace(_read_as(reading, unit, hide_special))
    with Results().answering():
        return attention.standalone_explorer(FinishedRun.of(trace, most_weights=MAX_VALUES), view)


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
    view = _view(trace, site, layer, head).replace(_read_as(reading, unit, hide_special))
    return _as_chart(_panel(attention.heatmap, trace, view, most_weights=_MOST_WEIGHTS))


def query_and_key(trace: Trace, layer: int, head: int, query: int, key: int, *, site: str = "self") -> go.Figure:
    for token, count in zip((query, key), trace.shape(site), strict=True):
        check_index(token, count, "token")
    view = _view(trace, site, layer, head).replace({View.query: query, View.key: key})
    return _as_chart(_panel(attention_vectors.query_and_key, trace, view))


def head_scores(trace: Trace, score: str, *, site: str = "self") -> go.Figure:
    if score not in HEAD_SCORES:
        raise InputError(f"There is no head score {score!r}. Choose from {', '.join(HEAD_SCORES)}.")
    return _chart(attention_scores.score_map, trace, site, {SCORE: score})


def head_map(values: Tensor, quantity: str = "change") -> go.Figure:
    """Any [layer, head] table of signed numbers, such as the result of a sweep."""
    chart = heads.head_map(values, quantity, signed=True)
    return _titled(chart, f"Heads by {quantity}", reading="Blue is positive, orange negative.")


def position_scheme(trace: Trace, *, site: str = "self") -> go.Figure:
    """The table, the rotary angles or the bias by distance: whichever the model uses."""
    view = _view(trace, site).replace({EXTENT: "whole"})
    made = (_panel(make, trace, view) for make in (positions.table, positions.angles, distance.bias_curves))
    return _as_chart(next(filter(None, made)))


def residual_norms(trace: Trace, *, as_lines: bool = False, before_norm: bool = False, site: str = "self") -> go.Figure:
    """The stream's norm, or with `before_norm` that of the sums inside each block."""
    if before_norm:
        return _chart(residual.sum_lines if as_lines else residual.sums, trace, site)
    return _chart(residual.norm_lines if as_lines else residual.norms, trace, site)


def sublayer_writes(trace: Trace, *, site: str = "self") -> list[go.Figure]:
    makers = residual.attention_writes, residual.cross_writes, residual.feed_forward_writes
    return [_as_chart(panel) for make in makers if (panel := _panel(make, trace, _view(trace, site)))]


def head_writes(trace: Trace, *, site: str = "self") -> go.Figure:
    return _chart(residual.head_writes, trace, site)


def layer_cosines(trace: Trace, *, site: str = "self") -> go.Figure:
    return _chart(residual.cosines, trace, site)


def block_diagram(trace: Trace, *, site: str = "self") -> Drawing:
    return _drawing(block.diagram, trace, site)


def activation(trace: Trace, hook: str) -> go.Figure:
    """Any activation with a row for each token."""
    if trace[hook].dim() != 2:
        raise InputError(f"{hook} has shape {list(trace[hook].shape)}, and this chart needs [token, dimension].")
    return _chart(lambda run, _view: block.activation(run, hook, trace[hook], hook), trace)


def _predicting(make: PanelMaker, trace: Trace, position: int | None) -> go.Figure:
    run = FinishedRun.of(trace)
    count = len(run.output_encoding)
    position = [*run.asked_positions, count - 1][0] if position is None else position
    check_index(position, count, "token")
    return _chart(make, trace, settings={View.position: position})


def top_tokens(trace: Trace, position: int | None = None) -> go.Figure:
    """The language head's favourites: by default at the first typed mask, or else after the last token."""
    return _predicting(language.top_tokens, trace, position)


def logit_lens(trace: Trace, position: int | None = None) -> go.Figure:
    return _predicting(language.lens, trace, position)


def _either(panel: Panel | None, lacking: str) -> go.Figure | Drawing:
    if panel is None or panel.figure is None:
        raise InputError(panel.caption if panel else lacking)
    return panel.figure if isinstance(panel.figure, Drawing) else _as_chart(panel)


def _measuring(make: PanelMaker, trace: Trace, measure: MeasureLike, method: str = "occlusion") -> go.Figure | Drawing:
    panel = _panel(make, trace, _view(trace).replace({METHOD: method}), measure)
    return _either(panel, "This output has no split into direct effects.")


def output(trace: Trace) -> go.Figure | Drawing:
    """A fine-tuned head's classes, tags or answer."""
    return _either(_panel(fine_tuned.output, trace, _view(trace)), "This model has no fine-tuned head.")


def surprisal(trace: Trace) -> go.Figure | Drawing:
    return _either(_panel(language.surprisal, trace, _view(trace)), "Nothing predicts these tokens in turn.")


def word_effects(trace: Trace, measure: MeasureLike, method: str = "occlusion") -> go.Figure | Drawing:
    return _measuring(words.effects, trace, measure, method)


def attention_alone(trace: Trace, measure: MeasureLike) -> go.Figure | Drawing:
    return _measuring(words.attention_alone, trace, measure)


def answer_map(trace: Trace) -> go.Figure | Drawing:
    return _either(_panel(words.answer_map, trace, _view(trace)), "This trace holds no written answer.")


def direct_effects(trace: Trace, measure: MeasureLike) -> go.Figure | Drawing:
    return _measuring(direct.heads, trace, measure)


def direct_parts(trace: Trace, measure: MeasureLike) -> go.Figure | Drawing:
    return _measuring(direct.parts, trace, measure)


def tree(trace: Trace) -> Drawing:
    return _drawing(parses.tree, trace)


def span_chart(trace: Trace) -> go.Figure:
    return _chart(parses.span_chart, trace)


def induced_tree(trace: Trace) -> Drawing:
    """A tree from the model's default heads, with no training."""
    return _drawing(induced.tree, trace)
