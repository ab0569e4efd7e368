"""What a model's position scheme does, as tables."""

import math

import torch
from torch import Tensor

from ..model.config import Config, Rotary
from ..model.model import Model
from ..model.positions import rotary_frequencies, rotate
from ..model.sites import SITES, Head, StackName, site_config
from ..model.trace import Trace


def position_table(model: Model, stack: StackName = "blocks") -> Tensor:
    """[position, dimension] of a learned or sinusoidal scheme."""
    network = model.transformer.stack(stack)
    return network.position_rows(network.config.n_positions or model.token_limit).detach().cpu().float()


def similarity(table: Tensor) -> Tensor:
    """The cosine between every two positions."""
    directions = torch.nn.functional.normalize(table, dim=-1)
    return directions @ directions.T


def wavelengths(frequencies: Tensor) -> Tensor:
    return 2 * math.pi / frequencies


def wavelength_counts(table: Tensor) -> Tensor:
    """[n]: how many dimensions have their largest Fourier component at a wavelength over 2ⁿ and up to 2ⁿ⁺¹."""
    strongest = len(table) / (torch.fft.rfft(table, dim=0)[1:].abs().argmax(0) + 1)
    return torch.bincount(strongest.log2().ceil().long() - 1)


def bias_by_offset(model: Model, stack: StackName, reach: int) -> tuple[Tensor, Tensor]:
    """The offsets from query to key that can occur within `reach`, and each head's bias there: [head, offset]."""
    network = model.transformer.stack(stack)
    offsets = torch.arange(-reach, 1 if network.config.causal else reach + 1)
    return offsets, network.relative_bias(offsets.to(model.device)).T.detach().cpu().float()


def product_by_distance(rotary: Rotary | None, q: Tensor, k: Tensor, distances: range) -> Tensor:
    """[distance]: q·k when the key lies that far before the query. Both are unrotated [d_head]."""
    assert rotary is not None
    angles = torch.tensor(distances)[:, None] * rotary_frequencies(rotary)
    turned_k = rotate(k[None, None], torch.zeros_like(angles[:1]), rotary.gain)[0, 0]
    return rotate(q.expand(len(distances), 1, -1), angles, rotary.gain)[:, 0] @ turned_k


def head_product_by_distance(trace: Trace, head: Head, query: int, key: int, distances: range) -> Tensor:
    """The same for two real tokens, as if they were moved apart."""
    config, site = site_config(trace.config, head.site), SITES[head.site]
    q = trace[site.hook(head.layer, "q")][query, head.head]
    k = trace[site.hook(head.layer, "k")][key, head.head * config.kv_heads // config.n_heads]
    return product_by_distance(config.rule(head.layer).rotary, q.float(), k.float(), distances)


def matching_product_by_distance(config: Config, layer: int, distances: range) -> Tensor:
    """The same for a query and key of all ones, which shows the rotation's own effect."""
    ones = torch.ones(config.d_head)
    return product_by_distance(config.rule(layer).rotary, ones, ones, distances)


def rotary_cosines(rotary: Rotary, places: Tensor) -> Tensor:
    """[place, pair]. Places may lie between whole positions."""
    return (places[:, None] * rotary_frequencies(rotary)).cos()
