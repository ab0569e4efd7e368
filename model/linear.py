"""A linear layer that is quick on a sentence's few tokens, and whose weights may be held in 16 bits."""

from typing import Any

import torch
from torch import Tensor, nn
from torch.nn import functional

_FEW_ROWS = 48
_WIDENED_AT_ONCE = 2**21  # numbers; few enough to stay in a CPU's cache


def linear(x: Tensor, weight: Tensor, bias: Tensor | None) -> Tensor:
    if weight.dtype != x.dtype:
        y = _NarrowProduct.apply(x, weight)
        return y if bias is None else y + bias
    if weight.requires_grad or not x.is_cpu or x.numel() > _FEW_ROWS * x.shape[-1]:
        return functional.linear(x, weight, bias)
    # For xWᵀ a CPU's BLAS first copies W into its own layout, which few rows don't repay. For Wxᵀ it doesn't.
    columns = x.reshape(-1, x.shape[-1]).T
    y = weight @ columns if bias is None else torch.addmm(bias[:, None], weight, columns)
    return y.T.contiguous().view(*x.shape[:-1], len(weight))


class _NarrowProduct(torch.autograd.Function):
    """xWᵀ in the precision of x, with W widened a slice at a time. Autograd itself would keep every slice."""

    @staticmethod
    def forward(context: Any, x: Tensor, weight: Tensor) -> Tensor:
        context.weight = weight
        return torch.cat([linear(x, rows.to(x.dtype), None) for rows in slices(weight)], dim=-1)

    @staticmethod
    def backward(context: Any, *slopes: Tensor) -> tuple[Any, None]:
        parts = slices(context.weight)
        by_part = slopes[0].split(list(map(len, parts)), dim=-1)
        return sum(slope @ rows.to(slope.dtype) for slope, rows in zip(by_part, parts, strict=True)), None


def slices(table: Tensor) -> tuple[Tensor, ...]:
    return table.split(max(1, _WIDENED_AT_ONCE // table.shape[1]))


def mean_row(table: Tensor, dtype: torch.dtype) -> Tensor:
    return torch.stack([rows.to(dtype).sum(0) for rows in slices(table)]).sum(0) / len(table)


class Linear(nn.Linear):
    def forward(self, x: Tensor) -> Tensor:
        return linear(x, self.weight, self.bias)
