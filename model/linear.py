"""A linear layer that is quick on a sentence's few tokens."""

import torch
from torch import Tensor, nn

_FEW_ROWS = 48


class Linear(nn.Linear):
    def forward(self, x: Tensor) -> Tensor:
        if self.training or not x.is_cpu or x.numel() > _FEW_ROWS * self.in_features:
            return super().forward(x)
        # For xWᵀ a CPU's BLAS first copies W into its own layout, which few rows don't repay. For Wxᵀ it doesn't.
        columns = x.reshape(-1, self.in_features).T
        y = self.weight @ columns if self.bias is None else torch.addmm(self.bias[:, None], self.weight, columns)
        return y.T.contiguous().view(*x.shape[:-1], self.out_features)
