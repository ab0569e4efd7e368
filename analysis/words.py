"""From pieces to words, as Clark et al. (2019) do it."""

from collections.abc import Sequence

import torch
from torch import Tensor

from ..model.words import Span


def pooling_matrix(ranges: Sequence[Span], length: int, mean: bool) -> Tensor:
    """[range, token]: sums, or averages, the tokens of each range."""
    bounds = torch.tensor(ranges).reshape(-1, 2)
    tokens = torch.arange(length)
    member = ((bounds[:, :1] <= tokens) & (tokens < bounds[:, 1:])).float()
    return member / member.sum(1, keepdim=True) if mean else member


def merge(weights: Tensor, queries: Sequence[Span], keys: Sequence[Span]) -> Tensor:
    """Sum attention to a word's pieces and average attention from them, so that rows keep their sum."""
    rows = pooling_matrix(queries, weights.shape[-2], mean=True).to(weights)
    columns = pooling_matrix(keys, weights.shape[-1], mean=False).to(weights)
    return rows @ weights @ columns.T


def renormalise(weights: Tensor) -> Tensor:
    """Scale each row to sum to 1. A row of zeros stays zero."""
    return weights / weights.sum(-1, keepdim=True).clamp(min=torch.finfo(weights.dtype).tiny)
