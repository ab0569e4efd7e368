"""A linear layer that is quick on a CPU, and whose weights may be held in 16 bits."""

import os
from collections.abc import Iterator
from typing import Any

import torch
from torch import Tensor, nn
from torch.nn import functional

_LARGE = 2**19  # numbers in a matrix; below this, oneDNN's set-up costs as much as it saves
_WIDENED_AT_ONCE = 2**21  # numbers; few enough to stay in a CPU's cache

# oneDNN and torch each keep a kernel for up to 1,024 shapes. Over texts of many lengths, that comes to 0.8 GB.
for _cache in "ONEDNN_PRIMITIVE_CACHE_CAPACITY", "LRU_CACHE_CAPACITY":
    os.environ.setdefault(_cache, "32")


def _is_amd() -> bool:
    return "AMD" in torch.cpu.get_capabilities().get("cpu_name", "")


def onednn_is_faster() -> bool:
    """Tell whether this processor is AMD's with AVX-512, which MKL makes poor use of. On Intel's, MKL mostly wins."""
    has_avx512 = torch.backends.cpu.get_cpu_capability() == "AVX512"
    return _is_amd() and has_avx512 and torch.backends.mkldnn.is_available()


_USE_ONEDNN = onednn_is_faster()
_FEW_ROWS = 192 if _is_amd() else 40  # as measured; on Intel's, Wxᵀ loses by two fifths from 64 rows up


def linear(x: Tensor, weight: Tensor, bias: Tensor | None, quick: bool = False) -> Tensor:
    """`quick` allows a product that is as accurate, but rounds otherwise than the one that `transformers` gets."""
    if weight.itemsize < x.itemsize:
        y = _NarrowProduct.apply(x, weight, quick)
        return y if bias is None else y + bias
    is_float32 = x.dtype == torch.float32 and not torch.is_autocast_enabled("cpu")
    if quick and x.is_cpu and is_float32 and not weight.requires_grad:
        return _quick_product(x.reshape(-1, x.shape[-1]), weight, bias).view(*x.shape[:-1], len(weight))
    return functional.linear(x, weight, bias)


def _quick_product(rows: Tensor, weight: Tensor, bias: Tensor | None) -> Tensor:
    if _USE_ONEDNN and weight.numel() >= _LARGE:
        # This layout sends the product to oneDNN, which is twice as fast as torch's BLAS on AMD's AVX-512.
        return functional.linear(rows.to_mkldnn(), weight, bias).to_dense()
    if len(rows) > _FEW_ROWS:
        return functional.linear(rows, weight, bias)
    # For xWᵀ the BLAS first copies W into its own layout, which few rows don't repay. For Wxᵀ it doesn't.
    y = weight @ rows.T if bias is None else torch.addmm(bias[:, None], weight, rows.T)
    return y.T.contiguous()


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
