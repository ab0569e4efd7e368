"""A stack's weights with its norms folded in.

A norm centres a vector, rescales it and multiplies it by a gain. All but the rescaling is linear, and that changes
only the vector's length. Everything here is in float64 on the CPU, since many gains are multiplied together.
"""

from dataclasses import dataclass

import torch
from torch import Tensor, nn

from ..model.block import SUBLAYERS
from ..model.config import Config
from ..model.head_weights import by_head
from ..model.transformer import Stack

Norm = nn.Module | None
_MATRICES_HELD = 8  # of one layer's size, counting the copies that folding makes


def folding_bytes(config: Config) -> int:
    """Estimate the memory for work on one layer at a time."""
    return _MATRICES_HELD * config.d_model * config.n_heads * config.d_head * torch.float64.itemsize


def widened(weights: Tensor) -> Tensor:
    return weights.detach().cpu().to(torch.float64, memory_format=torch.contiguous_format)


def _gain(norm: Norm) -> Tensor | float:
    return widened(norm.weight) if isinstance(norm, nn.LayerNorm | nn.RMSNorm) else 1.0


def centred(vectors: Tensor, norm: Norm) -> Tensor:
    """Take from vectors [..., width] what the norm ignores."""
    return vectors - vectors.mean(-1, keepdim=True) if isinstance(norm, nn.LayerNorm) else vectors


def through(vectors: Tensor, *norms: Norm) -> Tensor:
    for norm in filter(None, norms):
        vectors = centred(vectors, norm) * _gain(norm)
    return vectors


def _behind(norm: Norm, matrices: Tensor) -> Tensor:
    """Make matrices [..., width, d_head] read a vector as it is before the norm."""
    return centred(matrices.mT * _gain(norm), norm).mT


@dataclass(frozen=True)
class Folded:
    """Each matrix has a first axis for the query heads. Those that read take a vector from before `reading_norm`."""

    stack: Stack

    @property
    def config(self) -> Config:
        return self.stack.config

    def _used(self, norm: Norm) -> Norm:
        return None if "norm" in self.config.without else norm

    @property
    def final_norm(self) -> Norm:
        return self._used(self.stack.final_norm)

    def stream_norms(self, start: int, stop: int) -> list[Norm]:
        """List the norms that the stream itself passes in these layers. Only post-norm blocks have any."""
        if self.config.norm_placement != "post":
            return []
        names = [name for name, _ in SUBLAYERS.values()]
        blocks = map(self.stack.block, range(start, stop))
        return [self._used(getattr(block, name)) for block in blocks for name in names if hasattr(block, name)]

    def _own_norm(self, layer: int) -> Norm:
        """Give the norm on the copy of the stream that a layer's heads read, if there is one."""
        return (
            None if self.config.norm_placement == "post" else self._used(getattr(self.stack.block(layer), "ln1", None))
        )

    def reading_norm(self, layer: int) -> Norm:
        """Find the last norm before a layer's heads."""
        if self.config.norm_placement == "post" and layer:
            return self.stream_norms(layer - 1, layer)[-1]
        if layer or self.config.d_embed:
            return self._own_norm(layer)
        return self._own_norm(layer) or self._used(self.stack.embed_norm)

    def _for_each_query(self, matrices: Tensor) -> Tensor:
        return matrices.repeat_interleave(self.config.n_heads // len(matrices), dim=0)

    def _reading(self, layer: int, matrices: Tensor, norm: Norm = None) -> Tensor:
        """`norm` is one on the queries or the keys."""
        matrices = widened(matrices)
        if self.config.qk_norm == "layer":
            side_by_side = through(matrices.transpose(0, 1).flatten(1), norm)
            matrices = side_by_side.unflatten(1, (len(matrices), -1)).transpose(0, 1)
        else:
            matrices = through(matrices, norm)
        return self._for_each_query(_behind(self.reading_norm(layer), matrices))

    def queries(self, layer: int) -> Tensor:
        attention = self.stack.block(layer).attn
        return self._reading(layer, by_head(attention).W_Q, attention.q_norm)

    def keys(self, layer: int) -> Tensor:
        attention = self.stack.block(layer).attn
        return self._reading(layer, by_head(attention).W_K, attention.k_norm)

    def values(self, layer: int) -> Tensor:
        return self._reading(layer, by_head(self.stack.block(layer).attn).W_V)

    def values_of(self, vectors: Tensor, start: int, layer: int) -> Tensor:
        """Carry vectors [head, row, d_model] along the stream, from the input of layer `start` to these values."""
        arriving = through(vectors, *self.stream_norms(start, layer), self._own_norm(layer))
        return arriving @ self._for_each_query(widened(by_head(self.stack.block(layer).attn).W_V))

    def outputs(self, layer: int) -> Tensor:
        """Give W_O as it adds to the stream."""
        block = self.stack.block(layer)
        return through(widened(by_head(block.attn).W_O), self._used(block.output_norm("attn")))
