"""What the residual stream holds, and what is written to it."""

from itertools import pairwise

import torch
from torch import Tensor
from torch.nn.functional import cosine_similarity

from ..model.sites import StackName, stack_config
from ..model.trace import Trace


def stream_norms(trace: Trace, stack: StackName = "blocks") -> Tensor:
    """[layer + 1, token]"""
    return torch.stack([state.norm(dim=-1) for state in trace.stream(stack)])


def hook_norms(trace: Trace, hook: str, stack: StackName = "blocks") -> Tensor:
    """[layer, token]: the length of one of each block's activations, such as "attn_out"."""
    layers = range(stack_config(trace.config, stack).n_layers)
    return torch.stack([trace[f"{stack}.{layer}.hook_{hook}"].norm(dim=-1) for layer in layers])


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
