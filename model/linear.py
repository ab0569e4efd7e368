"""A linear layer that is quick on a sentence's few tokens."""

import torch
from torch import Tensor, nn
from torch.nn import functional

_FEW_ROWS = 48


def linear(x: Tensor, weight: Tensor, bias: Tensor | None) -> Tensor:
    if weight.requires_grad or not x.is_cpu or x.numel() > _FEW_ROWS * x.shape[-1]:
        return functional.linear(x, weight, bias)
    # For xWᵀ a CPU's BLAS first copies W into its own layout, which few rows don't repay. For Wxᵀ it doesn't.
    columns = x.reshape(-1, x.shape[-1]).T
    y = weight @ columns if bias is None else torch.addmm(bias[:, None], weight, columns)
    return y.T.contiguous().view(*x.shape[:-1], len(weight))


class Linear(nn.Linear):
    def forward(self, x: Tensor) -> Tensor:
        return linear(x, self.weight, self.bias)
