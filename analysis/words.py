"""From pieces to words, as Clark et al. (2019) do it."""

from collections.abc import Sequence

import regex
import torch
from torch import Tensor

from ..model.words import Span

# Scripts that put no space between words, and the full-width punctuation that goes with them.
_UNSPACED = r"[\p{Han}\p{Hiragana}\p{Katakana}\p{Thai}\p{Lao}\p{Khmer}\p{Myanmar}\u3001-\u303f\uff01-\uff65ー]"


def is_unspaced(text: str) -> bool:
    """Whether any of it is in a script such as Chinese, where advice about spaces makes no sense."""
    return bool(regex.search(_UNSPACED, text))


def closed_up(text: str) -> str:
    """Take out the spaces that joining words or tokens has put into such a script."""
    return regex.sub(rf"(?<={_UNSPACED}) | (?={_UNSPACED})", "", text)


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
