"""The lengths of the stream and of what is written to it, and how far each block turns it."""

from collections.abc import Callable
from dataclasses import dataclass

import torch
from torch import Tensor

from ...analysis import residual
from ...analysis.readings import hooks_written
from ...language import msg, sentences
from ...model.sites import StackName, stack_config
from ...panels import Panel, Run, View, needs, of_run
from ...panels.window import window_axis, window_of
from ...scheduling.request import Progress, Request
from ...viz import Axis, Heatmap, Lines, Series, depth_axis, head_map, layer_axis
from ...viz.scales import bulk_limits, clipping_note, needs_log

_NAMED_LINES = 12


@dataclass(frozen=True)
class SubLayerNorms(Request[dict[str, Tensor]]):
    run: Run
    stack: StackName
    kind: str

    @property
    def cost(self) -> float:
        return self.run.cost

    @property
    def held_bytes(self) -> int:
        names = (hooks_written if self.kind == "out" else residual.hooks_summed)(self.run.model, self.stack)
        at_once = f"{self.stack}.0." if self.run.is_long else self.stack
        return self.run.bytes_to_keep(name for name in names if name.startswith(at_once))

    def compute(self, progress: Progress) -> dict[str, Tensor]:
        return residual.sub_layer_norms(self.run.trace, self.stack, self.kind, progress)


def _norms(run: Run, view: View, kind: str) -> dict[str, Tensor]:
    run.trace  # noqa: B018  # the pass is a job of its own, with its own memory
    return SubLayerNorms(run, view.stack, kind).result()


def normalises_the_stream(run: Run) -> bool:
    config = run.model.config
    return config.can("insides") and config.norm_placement == "post" and "norm" not in run.parts_off


def _map(run: Run, view: View, values: Tensor, depth: Axis, title: str, meaning: str) -> Panel:
    window, limits = window_of(run, view), bulk_limits(values)
    shown = values[:, window.tokens]
    chart = Heatmap(shown, window_axis(run, window, view.stack), depth, msg("norm"), limits=limits)
    return Panel(
        title, chart, sentences(meaning, window.note, clipping_note(shown, limits)), of_run(run, msg("vector length"))
    )


def _lines(run: Run, view: View, values: Tensor, depth: Axis, title: str) -> Panel:
    window = window_of(run, view)
    labels = window_axis(run, window, view.stack).labels or []
    few = window.total <= _NAMED_LINES
    series = [
        Series(label, values[:, at], faint=not few and at != view.query)
        for at, label in enumerate(labels, window.start)
    ]
    caption = msg("One line for each token.")
    if not few:
        series.insert(0, Series(msg("median token"), values.median(1).values))
        caption = msg("Each thin line is a token. Pin a token on the Attention page to pick it out.")
    chart = Lines(series, depth, msg("norm"), msg("token"), needs_log(values))
    if not window.is_whole:
        caption = sentences(caption, window.note, msg("The median is over the whole text."))
    return Panel(title, chart, caption, of_run(run, msg("vector length")))


def _stream(run: Run, view: View) -> tuple[Tensor, Axis]:
    values = residual.stream_norms(run.trace, view.stack)
    return values, depth_axis(len(values) - 1)


def norms(run: Run, view: View) -> Panel:
    meaning = msg("The length of each token's vector as it enters the first block, and as it leaves each block.")
    return _map(run, view, *_stream(run, view), msg("Norm of the stream"), meaning)


def norm_lines(run: Run, view: View) -> Panel:
    return _lines(run, view, *_stream(run, view), msg("Norm through the layers"))


def _sums(run: Run, view: View) -> tuple[Tensor, Axis]:
    names: dict[str, Callable[[int], str]] = {
        "attn": lambda layer: msg("{layer} attn", layer=layer),
        "cross_attn": lambda layer: msg("{layer} cross", layer=layer),
        "mlp": lambda layer: msg("{layer} ff", layer=layer),
    }
    if not stack_config(run.model.config, view.stack).cross_attention:
        del names["cross_attn"]
    values = torch.stack([_norms(run, view, "sum")[name] for name in names], dim=1)
    rows = [name(layer) for layer in range(len(values)) for name in names.values()]
    return values.flatten(0, 1), Axis(msg("layer and sub-layer"), rows)


@needs("insides")
def sums(run: Run, view: View) -> Panel:
    title = msg("Norm of the sums before LayerNorm") if normalises_the_stream(run) else msg("Norm after each sub-layer")
    meaning = msg(
        "The length of each token's vector just after attention (attn) or the feed-forward (ff) has written to it."
    )
    return _map(run, view, *_sums(run, view), title, meaning)


@needs("insides")
def sum_lines(run: Run, view: View) -> Panel:
    return _lines(run, view, *_sums(run, view), msg("The sums through the layers"))


def _writes(run: Run, view: View, sub_layer: str, title: str) -> Panel:
    values = _norms(run, view, "out")[sub_layer]
    meaning = msg("The length of the vector that this sub-layer writes for each token.")
    return _map(run, view, values, layer_axis(len(values)), title, meaning)


@needs("insides")
def attention_writes(run: Run, view: View) -> Panel:
    return _writes(run, view, "attn", msg("What attention writes"))


@needs("insides")
def cross_writes(run: Run, view: View) -> Panel | None:
    return _writes(run, view, "cross_attn", msg("What cross-attention writes")) if view.stack == "decoder" else None


@needs("insides")
def feed_forward_writes(run: Run, view: View) -> Panel:
    return _writes(run, view, "mlp", msg("What the feed-forward writes"))


@needs("insides")
def head_writes(run: Run, view: View) -> Panel:
    lengths = _norms(run, view, "out")[view.site]
    if view.query is None:
        values = lengths.mean(-1)
        where = msg("It is averaged over the tokens.")
    else:
        values = lengths[..., view.query]
        where = msg("It is taken at the pinned token, “{token}”.", token=run.encodings[view.stack].labels[view.query])
    caption = sentences(
        msg("The length of each head's own share of the attention output."), where, msg("A dark head writes little.")
    )
    provenance = of_run(run, sentences(msg("vector length."), where))
    return Panel(msg("What each head writes"), head_map(values, msg("norm"), view.site), caption, provenance)


def cosines(run: Run, view: View) -> Panel:
    window = window_of(run, view)
    values = residual.layer_cosines(run.trace, view.stack)[:, window.tokens]
    labels = [[f"{value:.2f}" for value in row] for row in values.tolist()]
    tokens = window_axis(run, window, view.stack)
    chart = Heatmap(values, tokens, layer_axis(len(values)), msg("cosine"), "signed", (-1, 1), labels)
    caption = msg(
        "The cosine between a block's input and its output. Near 1, the block barely turned that token's vector."
    )
    return Panel(
        msg("Cosine between successive layers"),
        chart,
        sentences(caption, window.note),
        of_run(run, msg("cosine")),
        size="wide",
    )
