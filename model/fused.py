"""Attention over a long text, whose weights are never all in memory at once."""

import torch
from torch import Tensor
from torch.nn.functional import scaled_dot_product_attention

from .layers import soft_cap
from .masks import Sight
from .pausing import pause

_ROWS = 256


def fused_attention(q: Tensor, k: Tensor, v: Tensor, scale: float, cap: float | None, sight: Sight) -> Tensor:
    """Give what the plain formula in attention.py does. All four are [batch, head, token, d_head]."""
    if sight.is_plain and not cap and sight.queries.start == 0:
        return scaled_dot_product_attention(q, k, v, is_causal=sight.causal, scale=scale)
    blocks = []
    for start, rows in zip(sight.queries[::_ROWS], q.split(_ROWS, dim=2), strict=True):
        pause()
        queries = range(start, start + rows.shape[2])
        keys = sight.reach(queries)
        bias = sight.bias(queries, keys)
        near_k, near_v = (each[:, :, keys.start : keys.stop] for each in (k, v))
        if cap:  # which the fused kernel can't apply
            scores = soft_cap(rows @ near_k.mT * scale, cap)
            blocks.append((scores if bias is None else scores + bias).softmax(-1) @ near_v)
        else:
            mask = None if bias is None else bias.expand(*rows.shape[:3], len(keys))
            blocks.append(scaled_dot_product_attention(rows, near_k, near_v, mask, scale=scale))
    return torch.cat(blocks, dim=2)
