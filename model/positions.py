"""The formulas by which models tell positions apart."""

import math

import torch
from torch import Tensor

from .config import Config, Rotary


def sinusoid_frequencies(width: int, base: float = 10000.0) -> Tensor:
    """Radians per position for each sine and cosine pair."""
    return base ** (-torch.arange(0, width, 2, dtype=torch.float64) / width)


def sinusoid(places: Tensor, width: int, base: float = 10000.0, sines_first: bool = False) -> Tensor:
    """The vectors of Vaswani et al. (2017) at some positions, [position, width], in float64."""
    angles = places.double()[:, None] * sinusoid_frequencies(width, base)
    return torch.stack([angles.sin(), angles.cos()], dim=1 if sines_first else 2).flatten(1)[:, :width]


def rotary_frequencies(rotary: Rotary) -> Tensor:
    """Radians per position for each rotated pair, in float32 as the checkpoints were trained."""
    frequencies = 1.0 / rotary.base ** (torch.arange(0, rotary.width, 2, dtype=torch.float32) / rotary.width)
    return frequencies / torch.tensor(rotary.slowed or 1.0)


def rotary_angles(rotary: Rotary, length: int) -> Tensor:
    return torch.arange(length, dtype=torch.float32)[:, None] * rotary_frequencies(rotary)  # [position, pair]


def rotate(x: Tensor, angles: Tensor, gain: float = 1.0) -> Tensor:
    """Turn x [..., position, head, d_head] by angles [position, pair]. Dimension i pairs with i + pairs."""
    pairs = angles.shape[-1]
    cos, sin = ((gain * wave)[:, None].to(x) for wave in (angles.cos(), angles.sin()))
    first, second, rest = x[..., :pairs], x[..., pairs : 2 * pairs], x[..., 2 * pairs :]
    return torch.cat([first * cos - second * sin, second * cos + first * sin, rest], dim=-1)


def relative_buckets(offsets: Tensor, config: Config) -> Tensor:
    """T5's bucket for each key-minus-query offset: exact when near, logarithmic when far."""
    count = config.relative_buckets if config.causal else config.relative_buckets // 2
    distance = (-offsets).clamp(min=0) if config.causal else offsets.abs()
    exact = count // 2
    share = torch.log(distance.clamp(min=1).float() / exact) / math.log(config.relative_max_distance / exact)
    far = (exact + (share * (count - exact)).long()).clamp(max=count - 1)
    bucket = torch.where(distance < exact, distance, far)
    return bucket if config.causal else bucket + count * (offsets > 0)
