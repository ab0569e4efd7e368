"""Four readings of attention, each [layer, head, query, key]."""

import torch
from torch import Tensor

from ..language import listed, msg
from ..model.abilities import Ability
from ..model.config import Config
from ..model.errors import InputError
from ..model.model import Model
from ..model.sites import SITES, Head, StackName, get_site, site_config
from ..model.trace import Trace
from .words import renormalise

READINGS = {
    "weights": msg("attention weight"),
    "scores": msg("score before softmax"),
    "norms": msg("norm-weighted attention"),
    "rollout": msg("rollout"),
}
SHARES = ("weights", "rollout")  # the readings whose rows sum to 1
_NEEDS: dict[str, Ability] = {"scores": "insides", "norms": "insides", "rollout": "rollout"}


def readings_of(config: Config) -> list[str]:
    """List the readings that a model allows."""
    return [name for name in READINGS if name not in _NEEDS or config.can(_NEEDS[name])]


def check_reading(config: Config, reading: str) -> None:
    if reading in _NEEDS:
        config.require(_NEEDS[reading])


def hooks_read(config: Config, reading: str, site: str) -> list[str]:
    """What a reading needs besides the weights."""
    check_reading(config, reading)
    kind = {"scores": "attn_scores", "norms": "v"}.get(reading)
    return [SITES[site].hook(layer, kind) for layer in range(site_config(config, site).n_layers)] if kind else []


def read_attention(trace: Trace, reading: str, site: str = "self") -> Tensor:
    check_reading(trace.config, reading)
    weights = trace.weights(site)
    if reading == "weights":
        return weights
    if reading == "scores":
        return torch.stack([trace[SITES[site].hook(layer, "attn_scores")] for layer in range(len(weights))])
    if reading == "norms":  # ‖α·f(x)‖ of Kobayashi et al. (2020); α is never negative, so it factors out
        return _as_written(trace, site, weights) * projected_norms(trace, "v", site)[:, :, None, :]
    if reading == "rollout":
        return rollout(trace, site)[:, None]
    raise InputError(
        msg("There is no reading {name}. Choose from {names}.", name=repr(reading), names=listed(READINGS))
    )


def _silenced(by_query: Tensor, by: str) -> Tensor:
    return by_query.mean(-2, keepdim=True).expand_as(by_query) if by == "mean" else torch.zeros_like(by_query)


def _as_written(trace: Trace, site: str, weights: Tensor) -> Tensor:
    """The weights that would give what each head really writes, though it is switched off."""
    off = trace.experiment.heads_off(trace.config, site)
    weights = weights.clone() if off else weights
    for layer, head, _ in off:
        weights[layer, head] = _silenced(weights[layer, head], trace.experiment.by)
    return weights


def _vectors(trace: Trace, layer: int, site: str, kind: str) -> Tensor:
    heads = range(site_config(trace.config, site).n_heads)
    return torch.stack([trace.vectors(Head(layer, head, site), kind) for head in heads])


def hooks_written(model: Model, stack: StackName) -> list[str]:
    """What `written_vectors` reads, and what each sub-layer adds."""
    return [name for name in model.hook_names if name.startswith(stack) and name.endswith(("hook_z", "_raw", "_out"))]


def written_scales(trace: Trace, layer: int, site: str) -> Tensor:
    """[token, 1]: how far an RMSNorm after attention rescales each token's output, or else 1."""
    raw, place = SITES[site].output_hook(layer).removesuffix("out") + "raw", SITES[site]
    if trace.model.transformer.output_norm(site, layer) is None or "norm" in trace.parts_off:
        return torch.ones(len(trace.encodings[place.stack]), 1)
    return (trace[raw].square().mean(-1, keepdim=True) + trace.config.norm_eps).rsqrt()


def written_gain(trace: Trace, layer: int, site: str) -> Tensor:
    """[d_model]: the learned gain of that norm, or else 1."""
    norm = trace.model.transformer.output_norm(site, layer)
    return torch.ones(1) if norm is None or "norm" in trace.parts_off else norm.get_parameter("weight").cpu()


def as_layer_writes(trace: Trace, layer: int, site: str, by_token: Tensor) -> Tensor:
    """A layer is switched off at the very end, after hook_z and any norm."""
    return _silenced(by_token, trace.experiment.by) if (layer, site) in trace.experiment.attention_layers else by_token


def written_vectors(trace: Trace, layer: int, site: str) -> Tensor:
    """[head, token, d_head]: each head's z, as far as it reaches the stream."""
    return as_layer_writes(trace, layer, site, _vectors(trace, layer, site, "z") * written_scales(trace, layer, site))


def projected_norms(trace: Trace, kind: str, site: str = "self") -> Tensor:
    """[layer, head, token]: the length of each "v" after the head's part of W_O, or of each "z" in the stream."""
    layers = range(site_config(trace.config, site).n_layers)
    return torch.stack([layer_norms(trace, kind, site, layer) for layer in layers])


def layer_norms(trace: Trace, kind: str, site: str, layer: int) -> Tensor:
    """The same for one layer: [head, token]."""
    network = trace.model.transformer
    vectors = written_vectors(trace, layer, site) if kind == "z" else _vectors(trace, layer, site, kind)
    w_o = network.attention_of(Head(layer, 0, site)).out.weight.to(network.dtype).T.unflatten(0, (len(vectors), -1))
    gain = written_gain(trace, layer, site).to(w_o) if kind == "z" else 1
    return torch.stack([(own.to(w_o) @ part * gain).norm(dim=-1) for own, part in zip(vectors, w_o, strict=True)]).cpu()


def rollout(trace: Trace, site: str = "self") -> Tensor:
    """[layer, query, key]: the product up to each layer of ½·mean attention + ½·I (Abnar and Zuidema 2020).

    What is switched off carries nothing, and the rest is scaled to sum to 1. A row is zero where nothing arrives.
    Cross-attention has no such product, so each layer's mean is followed back through the encoder's rollout.
    """
    trace.config.require("rollout")
    weights = trace.weights(site)
    carried = [_carried(trace, site, layer) for layer in range(len(weights))]
    if get_site(trace.config, site).name == "cross":
        return renormalise(torch.stack(carried)) @ rollout(trace)[-1]
    flows = [torch.eye(weights.shape[-1], dtype=weights.dtype)]
    for layer, attention in enumerate(carried):
        flows.append(_through_block(trace, site, layer, attention) @ flows[-1])
    return torch.stack(flows[1:])


def _carried(trace: Trace, site: str, layer: int) -> Tensor:
    """[query, key]: a layer's mean attention, in which a head that is off counts as zero.

    So does one that is set to its mean, since it gives every token the same vector.
    """
    weights = trace.weights(site)[layer]
    off = trace.experiment.heads_off(trace.config, site)
    is_on = torch.tensor([Head(layer, head, site) not in off for head in range(len(weights))])
    return torch.tensordot(is_on.to(weights), weights, dims=1) / len(weights)


def _through_block(trace: Trace, site: str, layer: int, attention: Tensor) -> Tensor:
    """[query, key]: the share of each token's output from a block that comes from each token's input to it."""
    identity = torch.eye(len(attention), dtype=attention.dtype)
    if "residual" not in trace.parts_off:
        return renormalise(attention + identity)
    # Each sub-layer's output now replaces the stream, so all depends on what the later ones read.
    config = site_config(trace.config, site)
    mlps_off = {(SITES[each.site].stack, each.layer) for each in trace.experiment.mlp_layers}
    if config.cross_attention or (SITES[site].stack, layer) in mlps_off:
        return torch.zeros_like(attention)
    return identity if config.norm_placement == "parallel" else renormalise(attention)
