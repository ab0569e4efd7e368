"""A linear layer that is quick on a CPU, and whose weights may be held in 16 bits."""

import os
from collections.abc import Iterator
from typing import Any

import torch
from torch import Tensor, nn
from torch.nn import functional

_HAS_ONEDNN = torch.backends.mkldnn.is_available() and torch.backends.cpu.get_cpu_capability().startswith("AVX")
_LARGE, _MANY_ROWS = 2**18, 64  # of a matrix and of its input; below these, changing layouts costs more than it saves
_WIDENED_AT_ONCE = 2**21  # numbers; few enough to stay in a CPU's cache

# oneDNN and torch each keep a kernel for up to 1,024 shapes. Over texts of many lengths, that comes to a gigabyte.
for _cache in "ONEDNN_PRIMITIVE_CACHE_CAPACITY", "LRU_CACHE_CAPACITY":
    os.environ.setdefault(_cache, "32")


def linear(x: Tensor, weight: Tensor, bias: Tensor | None, quick: bool = False) -> Tensor:
    """`quick` allows a kernel that is as accurate, but rounds otherwise than the one that `transformers` gets."""
    if weight.dtype != x.dtype:
        y = _NarrowProduct.apply(x, weight, quick)
        return y if bias is None else y + bias
    trained_or_small = weight.requires_grad or weight.numel() < _LARGE or x.numel() < _MANY_ROWS * x.shape[-1]
    if quick and _HAS_ONEDNN and x.is_cpu and x.dtype == torch.float32 and not trained_or_small:
        # torch's usual BLAS takes a third longer on AMD processors. This layout sends the product to oneDNN.
        rows = x.reshape(-1, x.shape[-1]).to_mkldnn()
        return functional.linear(rows, weight, bias).to_dense().view(*x.shape[:-1], len(weight))
    return functional.linear(x, weight, bias)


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
