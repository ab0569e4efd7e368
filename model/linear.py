"""A linear layer that is quick on a CPU, and whose weights may be held in 16 bits."""

from collections.abc import Iterator
from typing import Any

import torch
from torch import Tensor, nn
from torch.nn import functional

_FEW_ROWS = 192
_WIDENED_AT_ONCE = 2**21  # numbers; few enough to stay in a CPU's cache


def linear(x: Tensor, weight: Tensor, bias: Tensor | None, quick: bool = False) -> Tensor:
    """`quick` allows a product that is as accurate, but rounds otherwise than the one that `transformers` gets."""
    if weight.dtype != x.dtype:
        y = _NarrowProduct.apply(x, weight, quick)
        return y if bias is None else y + bias
    if not quick or weight.requires_grad or not x.is_cpu or x.numel() > _FEW_ROWS * x.shape[-1]:
        return functional.linear(x, weight, bias)
    # For xWᵀ a CPU's BLAS first copies W into its own layout, which few rows don't repay. For Wxᵀ it doesn't.
    columns = x.reshape(-1, x.shape[-1]).T
    y = weight @ columns if bias is None else torch.addmm(bias[:, None], weight, columns)
    return y.T.contiguous().view(*x.shape[:-1], len(weight))


class _NarrowProduct(torch.autograd.Function):
    """xWᵀ in the precision of x, with W widened a slice at a time. Autograd itself would keep every slice."""

    @staticmethod
    def forward(context: Any, x: Tensor, weight: Tensor, quick: bool) -> Tensor:
        context.weight, y = weight, x.new_empty(*x.shape[:-1], len(weight))
        for rows, widened in _widened(weight, x.dtype):
            y[..., rows] = linear(x, widened, None, quick)
        return y

    @staticmethod
    def backward(context: Any, *slopes: Tensor) -> tuple[Any, None, None]:
        (slope,) = slopes
        return sum(slope[..., rows] @ widened for rows, widened in _widened(context.weight, slope.dtype)), None, None


def _widened(table: Tensor, dtype: torch.dtype) -> Iterator[tuple[slice, Tensor]]:
    """Each slice overwrites the one before."""
    step = max(1, _WIDENED_AT_ONCE // table.shape[1])
    buffer = torch.empty_like(table[:step], dtype=dtype)
    for start in range(0, len(table), step):
        rows = slice(start, start + step)
        yield rows, buffer[: len(table[rows])].copy_(table[rows])


def mean_row(table: Tensor, dtype: torch.dtype) -> Tensor:
    return torch.stack([widened.sum(0) for _, widened in _widened(table, dtype)]).sum(0) / len(table)


class Linear(nn.Linear):
    quick = False

    def forward(self, x: Tensor) -> Tensor:
        return linear(x, self.weight, self.bias, self.quick)
