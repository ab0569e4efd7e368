"""Which words or passages an output depends on. Both methods fade embeddings into a stand-in, and leave positions be."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import NamedTuple

import torch
from torch import Tensor

from ..language import listed, msg
from ..model.devices import within_gpu_memory
from ..model.errors import InputError
from ..model.hooks import Hook, HookPoint
from ..model.model import Model
from ..model.passages import PASSAGE_UNITS, passages
from ..model.runner import pad, run_batch
from ..model.trace import Trace
from ..model.words import Span
from .excerpts import mean_row
from .measures import Measure, MeasureLike, as_measure
from .removal import can_remove, falls_without
from .sweeps import Progress, sweep_rows

METHODS = ("occlusion", "integrated")
GAP = 0.02  # of the output's change, that the integrated values may miss it by
MOST_STEPS = 513
_FIRST_STRETCHES = 8
_SPLIT_AT_ONCE = 2
_NARROWEST = 2**-20  # a stretch that is still wrong at this width holds a jump, as where a token changes expert
_LOCAL_ERROR = 0.03  # of all the rise and fall on the way; errors that cancel in the sum still spoil single words


class Attribution(NamedTuple):
    values: Tensor  # [word]
    resolution: float
    change: float = 0.0  # integrated gradients only: from no words to all, which the values should sum to
    steps: int = 0

    @property
    def gap(self) -> float:
        return abs(float(self.values.sum()) - self.change)


def attribute(trace: Trace, measure: MeasureLike, method: str = "occlusion", *, unit: str = "word") -> Tensor:
    """One value for each of `trace.words`, `trace.sentences` or `trace.paragraphs`: how much it raises the measure."""
    return attribution(trace, as_measure(measure, trace), method, unit=unit).values


def spans_of(trace: Trace, unit: str) -> list[Span]:
    """Give the tokens of each word, or of each sentence or paragraph that the model was given."""
    source = trace.encodings["blocks"]
    if unit == "word":
        return [(word.start, word.end) for word in source.words]
    if unit not in PASSAGE_UNITS:
        known = listed(["word", *PASSAGE_UNITS])
        raise InputError(msg("There is no unit {unit}. Choose from {units}.", unit=repr(unit), units=known))
    return [(each.start, each.end) for each in passages(source, unit) if not each.is_answer]


def attribution(
    trace: Trace,
    measure: Measure,
    method: str,
    progress: Progress = None,
    words: Sequence[int] | None = None,
    unit: str = "word",
) -> Attribution:
    """Occlusion tries only `words`, if they are given, and leaves the others at 0. It may take them right out."""
    if method not in METHODS:
        raise InputError(
            msg("There is no method {method!r}. Choose from {methods}.", method=method, methods=listed(METHODS))
        )
    spans = spans_of(trace, unit)
    if method == "integrated":
        return _integrated(trace, measure, spans, progress)
    values, tried = torch.zeros(len(spans)), list(range(len(spans)) if words is None else words)
    if pools_the_rest(trace, measure, unit):
        values[tried] = _pooled_falls(trace, measure, [spans[at] for at in tried], progress)
    elif unit != "word" and can_remove(trace, measure):
        values[tried] = torch.tensor(list(map(float, falls_without(trace, measure, [spans[at] for at in tried]))))
    else:
        values[tried] = occlusion(trace, measure, [spans[at] for at in tried], progress)
    return Attribution(values, measure.resolution)


def pools_the_rest(trace: Trace, measure: Measure, unit: str) -> bool:
    """Tell whether tokens can be taken out of a pooled vector. Hooks and blocked links count them, and some must stay.

    A mask token in their place would move the vector by itself, and so make every word seem to help.
    """
    if measure.pooled_from is None or trace.hooks or trace.experiment.blocked:
        return False
    return sum(end > measure.pooled_from for _, end in spans_of(trace, unit)) > 1


@torch.no_grad()
def _pooled_falls(trace: Trace, measure: Measure, spans: Sequence[Span], progress: Progress) -> Tensor:
    """[span]: how far the measure falls when those tokens alone are taken out. A prompt's tokens stay."""
    network, source, first_own = trace.model.network, trace.encodings["blocks"], measure.pooled_from or 0
    own_spans = [(max(start, first_own), max(end, first_own)) for start, end in [(0, 0), *spans]]
    texts = [replace(source, pieces=source.pieces[:start] + source.pieces[end:]) for start, end in own_spans]
    rows = sweep_rows(trace.encodings)
    values: list[Tensor] = []
    for first in range(0, len(texts), rows):
        some = texts[first : first + rows]
        kept = run_batch(network, pad(network, some), measure.reads, experiment=trace.experiment)
        for row, text in enumerate(some):
            values.append(measure.compute({name: each[row, None, : len(text)].cpu() for name, each in kept.items()}))
        if progress:
            progress(len(values) / len(texts))
    return (values[0] - torch.cat(values[1:])).float()


def stand_in(model: Model) -> tuple[Tensor, str]:
    """The embedding that replaces a removed word's, and what it is."""
    table, mask = model.network.token_table, model.tokenizer.mask_token
    if mask is None:
        return model.average_token.embedding, msg(
            "the average of all tokens' embeddings, as this model has no [MASK] token"
        )
    return table[model.inputs.mask_id].to(model.network.dtype), mask


@torch.no_grad()
def occlusion(trace: Trace, measure: Measure, spans: Sequence[Span], progress: Progress = None) -> Tensor:
    """[span, ...]: how far the measure falls when those tokens alone are replaced by the stand-in."""
    # The whole text rides in the batch too, so that it is rounded as the others are.
    presence = torch.cat([torch.ones(1, len(spans)), 1 - torch.eye(len(spans))])
    results = []
    for rows in presence.split(sweep_rows(trace.encodings)):
        results.append(_measured(trace, measure, spans, rows))
        if progress:
            progress(sum(map(len, results)) / len(presence))
    measured = torch.cat(results).float()
    return measured[0] - measured[1:]


def _measured(trace: Trace, measure: Measure, spans: Sequence[Span], presence: Tensor) -> Tensor:
    """The measure for each row of `presence` [row, span], where 1 is those tokens themselves and 0 their stand-in."""
    model, encoding = trace.model, trace.encodings["blocks"]
    owner = torch.full((len(encoding),), len(spans))
    for at, (start, end) in enumerate(spans):
        owner[start:end] = at
    by_token = torch.nn.functional.pad(presence, (0, 1), value=1)[:, owner]  # other tokens always stay
    blank = stand_in(model)[0] * model.config.embed_scale

    def fading(shares: Tensor) -> Callable[[Tensor, HookPoint], Tensor]:
        return lambda embedded, hook: torch.lerp(blank, embedded, shares[hook.row, :, None].to(embedded))

    hooks: list[Hook] = [("hook_embed", fading(by_token))]
    if model.config.reads_text_twice:
        hooks.append(("decoder.hook_embed", fading(torch.nn.functional.pad(by_token, (1, -1), value=1))))
    kept = run_batch(
        model.network,
        model.tracer.batch_of(trace.encodings, len(presence)),
        measure.reads,
        experiment=trace.experiment,
        hooks=[*hooks, *trace.hooks],
        gradients=presence.requires_grad,
    )
    return measure.compute({name: value.cpu() for name, value in kept.items()})


def gradient_rows(tokens: int) -> int:
    """A backward pass keeps every activation, so its batches are small."""
    return max(1, 512 // tokens)


def _integrated(trace: Trace, measure: Measure, spans: Sequence[Span], progress: Progress) -> Attribution:
    """Sundararajan et al. (2017), by Simpson's rule.

    The measure's true change over each stretch of the path is known, so steps are added only where they are needed.
    """
    heights: dict[float, float] = {}
    slopes: dict[float, Tensor] = {}

    def sample(places: list[float]) -> None:
        size = gradient_rows(sum(map(len, trace.encodings.values())))
        for start in range(0, len(places), size):
            some = places[start : start + size]
            found, gradients = _with_slopes(trace, measure, spans, some)
            heights.update(zip(some, found.tolist(), strict=True))
            slopes.update(zip(some, gradients.double(), strict=True))
            if progress:  # how many are needed isn't known, so this only nears the end
                progress(len(heights) / (len(heights) + _FIRST_STRETCHES))

    def integral(stretch: tuple[float, float]) -> Tensor:
        low, high = stretch
        return (high - low) * (slopes[low] + 4 * slopes[(low + high) / 2] + slopes[high]) / 6

    def error(stretch: tuple[float, float]) -> float:
        return abs(float(integral(stretch).sum()) - (heights[stretch[1]] - heights[stretch[0]]))

    stretches = [(at / _FIRST_STRETCHES, (at + 1) / _FIRST_STRETCHES) for at in range(_FIRST_STRETCHES)]
    sample([at / (2 * _FIRST_STRETCHES) for at in range(2 * _FIRST_STRETCHES + 1)])
    while True:
        values = torch.stack(list(map(integral, stretches))).sum(0).float()
        found = Attribution(values, measure.resolution, heights[1.0] - heights[0.0], len(heights))
        travelled = sum(abs(heights[high] - heights[low]) for low, high in stretches)
        closed = found.gap <= max(GAP * abs(found.change), measure.resolution)
        smooth = sum(map(error, stretches)) <= max(_LOCAL_ERROR * travelled, measure.resolution)
        if (closed and smooth) or len(heights) >= MOST_STEPS:
            return found
        stretches.sort(key=lambda stretch: (stretch[1] - stretch[0] > _NARROWEST, error(stretch)), reverse=True)
        worst, stretches = stretches[:_SPLIT_AT_ONCE], stretches[_SPLIT_AT_ONCE:]
        halves = [half for low, high in worst for half in ((low, (low + high) / 2), ((low + high) / 2, high))]
        sample([(low + high) / 2 for low, high in halves])
        stretches += halves


def _with_slopes(trace: Trace, measure: Measure, spans: Sequence[Span], places: list[float]) -> tuple[Tensor, Tensor]:
    """At each share of the way from no words to all: the measure, and its gradient for each word's presence."""
    with within_gpu_memory(), torch.inference_mode(False), torch.enable_grad():
        presence = torch.tensor(places)[:, None].repeat(1, len(spans)).requires_grad_()
        found = _measured(trace, measure, spans, presence)
        if not found.requires_grad:
            raise InputError(
                msg("Integrated gradients need a measure that returns a tensor, with no float() or .item().")
            )
        return found.detach(), torch.autograd.grad(found.sum(), presence)[0]


def attention_by_word(trace: Trace, measure: Measure, unit: str = "word") -> Tensor:
    """[word], or [passage]: the last layer's mean attention from where the measure is read."""
    attention = trace.attention_in("cross" if trace.config.decoder else "self", trace.config.output.n_layers - 1)
    rows = [range(at, at + 1) for at in measure.positions] or [attention.sight.queries]
    to_tokens = torch.stack([mean_row(attention, each) for each in rows]).mean((0, 1))
    return torch.stack([to_tokens[start:end].sum() for start, end in spans_of(trace, unit)]).float()
