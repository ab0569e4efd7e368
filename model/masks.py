"""Where a token can't look."""

import torch
from torch import Tensor


def out_of_sight(length: int, causal: bool, window: int | None, first: int = 0) -> Tensor:
    """[query, key], for the queries from position `first` on."""
    back = torch.arange(first, length)[:, None] - torch.arange(length)
    hidden = (back < 0) & causal
    return hidden if window is None else hidden | (back.abs() > window)


def as_bias(hidden: Tensor, like: Tensor) -> Tensor:
    return torch.where(hidden, -torch.inf, 0.0).to(like)
