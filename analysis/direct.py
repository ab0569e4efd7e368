"""An output as the sum of what each part wrote to the stream, with the final norm's scale held fixed."""

from typing import NamedTuple

import torch
from torch import Tensor

from ..language import msg, sentences
from ..model.config import Config
from ..model.errors import InputError
from ..model.sites import Head, get_site, site_names
from ..model.trace import Trace
from .by_layer import by_layer
from .measures import Measure, MeasureLike, Readout, as_measure
from .readings import as_layer_writes, hooks_written, written_gain, written_scales, written_vectors


class Split(NamedTuple):
    name: str  # of the whole
    whole: float
    embeddings: float
    heads: dict[str, Tensor]  # by site, [layer, head]
    feed_forward: Tensor  # [layer]
    biases: float  # of attention, the final norm and the head, which no text changes


def _sites(config: Config) -> list[str]:
    return site_names(config)[1:] or ["self"]


def why_no_split(trace: Trace, measure: Measure) -> str:
    if not trace.config.can("insides"):
        return msg(
            "Splitting the output among the parts needs a look inside the layers, which this model doesn't give."
        )
    if trace.config.output.norm_placement == "post":
        return msg(
            "This model normalises the stream after every sub-layer, so its output isn't a sum of what they wrote."
        )
    if not trace.config.output.final_norm:
        return msg(
            "Splitting the output among the parts needs a final norm after the last block, and this model has none."
        )
    if "residual" in trace.parts_off:
        return msg("Without residual connections nothing is added up: each sub-layer replaces the stream.")
    if measure.readout is None:
        return msg("This output isn't linear in the stream: further layers, or a comparison of vectors, come after it.")
    return ""


def hooks_for_split(trace: Trace) -> list[str]:
    """What is worth keeping for a split. Of a long text, `split` records one layer at a time instead."""
    return [] if trace.is_long else hooks_written(trace.model, trace.output_stack)


def direct_effects(trace: Trace, measure: MeasureLike, site: str | None = None, centred: bool = False) -> Tensor:
    """[layer, head]: what each head writes towards a logit or a lead. By default, the last stack's self-attention."""
    heads = split(trace, as_measure(measure, trace), centred).heads
    if site is not None and get_site(trace.config, site).name not in heads:
        raise InputError(msg("The encoder's heads don't write to the decoder's stream. Choose 'decoder' or 'cross'."))
    return heads[site or _sites(trace.config)[0]]


@torch.no_grad()
def split(trace: Trace, measure: Measure, centred: bool = False) -> Split:
    """`centred` takes a token's logit above the average token's, so that what moves all alike is left out."""
    if reason := why_no_split(trace, measure):
        raise InputError(sentences(msg("There is no split into direct effects."), reason))
    assert measure.readout is not None
    readout, config = measure.readout, trace.config.output
    if centred and readout.is_token_logit:
        (direction, bias), count = trace.model.average_token.unembedding, len(readout.positions)
        readout = Readout(
            msg("{measure}, above the average token's", measure=readout.name),
            readout.positions,
            readout.directions - direction,
            readout.bias - count * bias,
        )
    network, stack, at = trace.model.transformer, trace.output_stack, list(readout.positions)
    norm, stream = network.stack(stack).final_norm, trace.stream(stack)

    def without_mean(vectors: Tensor) -> Tensor:
        return vectors - vectors.mean(-1, keepdim=True) if config.norm_kind == "layer" else vectors

    scale = (without_mean(stream[-1][at].double()).square().mean(-1, keepdim=True) + config.norm_eps).sqrt()
    towards = without_mean(readout.directions * norm.get_parameter("weight").cpu()) / scale  # [position, d_model]

    def effect(written: Tensor) -> float:
        return float((written * towards).sum())

    shift = getattr(norm, "bias", None)
    biases = readout.bias + (0.0 if shift is None else float((readout.directions * shift.cpu()).sum()))
    heads = {site: torch.empty(config.n_layers, config.n_heads) for site in _sites(trace.config)}
    feed_forward = torch.empty(config.n_layers)
    for layer, held in by_layer(trace, stack, hooks_written(trace.model, stack)):
        for site in heads:
            out = network.attention_of(Head(layer, 0, site)).out
            through = towards * written_gain(held, layer, site)
            read = (through @ out.weight.cpu().double()).unflatten(-1, (config.n_heads, -1))
            heads[site][layer] = (written_vectors(held, layer, site)[:, at].transpose(0, 1) * read).sum((0, 2))
            if out.bias is not None:
                scales = as_layer_writes(held, layer, site, written_scales(held, layer, site))[at]
                biases += float((scales * out.bias.cpu() * through).sum())
        feed_forward[layer] = effect(held[f"{stack}.{layer}.hook_mlp_out"][at])
    whole = float((trace[trace.final_hook][at] * readout.directions).sum()) + readout.bias
    return Split(readout.name, whole, effect(stream[0][at]), heads, feed_forward, biases)
