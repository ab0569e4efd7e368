"""What the residual stream holds, and what is written to it."""

from itertools import pairwise

import torch
from torch import Tensor
from torch.nn.functional import cosine_similarity

from ..model.model import Model
from ..model.sites import SITES, StackName, site_names, stack_config
from ..model.trace import Trace
from .by_layer import by_layer
from .readings import hooks_written, layer_norms
from .sweeps import Progress


def stream_norms(trace: Trace, stack: StackName = "blocks") -> Tensor:
    """[layer + 1, token]"""
    return torch.stack([state.norm(dim=-1) for state in trace.stream(stack)])


def hooks_summed(model: Model, stack: StackName) -> list[str]:
    return [name for name in model.hook_names if name.startswith(stack) and name.endswith("_sum")]


def sub_layer_norms(trace: Trace, stack: StackName, kind: str, progress: Progress = None) -> dict[str, Tensor]:
    """[layer, token] for each sub-layer: the length of its "sum" with the stream, or of what it writes, "out".

    With what is written comes [layer, head, token] for each site, which is each head's own share.
    """
    config = stack_config(trace.config, stack)
    sub_layers = ("attn", "cross_attn", "mlp") if config.cross_attention else ("attn", "mlp")
    sites = [site for site in site_names(trace.config) if SITES[site].stack == stack and kind == "out"]
    names = (hooks_written if kind == "out" else hooks_summed)(trace.model, stack)
    # Made beforehand, since small results that lie between large freed blocks keep those from being used again.
    tokens, dtype = len(trace.encodings[stack]), trace.model.network.dtype
    found = {name: torch.empty(config.n_layers, tokens, dtype=dtype) for name in sub_layers}
    found |= {site: torch.empty(config.n_layers, config.n_heads, tokens, dtype=dtype) for site in sites}
    for layer, held in by_layer(trace, stack, names):
        for name in sub_layers:
            found[name][layer] = held[f"{stack}.{layer}.hook_{name}_{kind}"].norm(dim=-1)
        for site in sites:
            found[site][layer] = layer_norms(held, "z", site, layer)
        if progress:
            progress((layer + 1) / config.n_layers)
    return found


def layer_cosines(trace: Trace, stack: StackName = "blocks") -> Tensor:
    """[layer, token]: the cosine between each block's input and its output."""
    return torch.stack([cosine_similarity(before, after, dim=-1) for before, after in pairwise(trace.stream(stack))])


def moments(states: Tensor) -> tuple[Tensor, Tensor]:
    """Each token's mean and variance over its dimensions, as LayerNorm takes them."""
    return states.mean(-1), states.var(-1, correction=0)


def before_gain(trace: Trace, states: Tensor) -> Tensor:
    """The first half of a norm: `states` standardised, before the learned gain and bias."""
    config = trace.config
    standardise = torch.nn.functional.rms_norm if config.norm_kind == "rms" else torch.nn.functional.layer_norm
    return states if "norm" in trace.parts_off else standardise(states, [config.d_model], eps=config.norm_eps)


def overflowed(trace: Trace) -> bool:
    """Whether the stream grew too large to measure, as it can without normalisation."""
    return not all(stream_norms(trace, stack).isfinite().all() for stack in trace.encodings)


def output_similarity(first: Trace, second: Trace) -> float:
    """The mean cosine between two runs' final vectors, token by token."""
    return float(cosine_similarity(first["hook_final"], second["hook_final"], dim=-1).mean())


def largest_difference(first: Tensor, second: Tensor) -> float:
    return float((first - second).abs().max())
