"""From a vector for each token to one for the text: the pooling, and the layers that may follow it.

Each step can also act on the parts of a sum, [part, width]. The last part belongs to no token, and collects biases.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

import torch
from torch import Tensor
from torch.nn import functional

from ..language import msg
from .errors import InputError

POOLINGS = ("cls", "max", "mean", "mean_sqrt_len_tokens", "weightedmean", "lasttoken")


def pooled_parts(states: Tensor, poolings: Sequence[str], skipped: int = 0) -> Tensor:
    """[..., token, width]: what each token adds to the pooled vector. The first `skipped` add nothing."""
    if skipped >= states.shape[-2]:
        raise InputError(msg("The text is too short: the pooling leaves out its prompt, and no token is left."))
    counted = states[..., skipped:, :]
    parts = torch.cat([counted * _weights(counted, pooling, skipped) for pooling in poolings], -1)
    return functional.pad(parts, (0, 0, skipped, 0))


def _weights(states: Tensor, pooling: str, skipped: int) -> Tensor:
    count = states.shape[-2]
    places = torch.arange(count, device=states.device)[:, None]
    match pooling:
        case "cls":
            return places == 0
        case "lasttoken":
            return places == count - 1
        case "max":
            return places == states.argmax(-2, keepdim=True)
        case "weightedmean":
            ranks = (places + skipped + 1).to(states)
            return ranks / ranks.sum()
    return states.new_tensor(1 / count if pooling == "mean" else count**-0.5)


def _with_bias(parts: Tensor, bias: Tensor | None) -> Tensor:
    return parts if bias is None else torch.cat([parts[:-1], parts[-1:] + bias.to(parts)])


@dataclass(frozen=True, eq=False)
class Dense:
    weight: Tensor
    bias: Tensor | None
    activation: Callable[[Tensor], Tensor] | None
    residual: Tensor | None  # the matrix through which the input is added to the output

    def __call__(self, vectors: Tensor) -> Tensor:
        out = functional.linear(vectors, self.weight.to(vectors), None if self.bias is None else self.bias.to(vectors))
        out = self.activation(out) if self.activation else out
        return out if self.residual is None else out + vectors @ self.residual.to(vectors).T

    def on_parts(self, parts: Tensor) -> Tensor:
        assert self.activation is None
        weight = self.weight.to(parts) + (0 if self.residual is None else self.residual.to(parts))
        return _with_bias(parts @ weight.T, self.bias)


@dataclass(frozen=True, eq=False)
class LayerNorm:
    weight: Tensor
    bias: Tensor
    eps = 1e-5

    def __call__(self, vectors: Tensor) -> Tensor:
        return functional.layer_norm(
            vectors, vectors.shape[-1:], self.weight.to(vectors), self.bias.to(vectors), self.eps
        )

    def on_parts(self, parts: Tensor) -> Tensor:
        centred = parts - parts.mean(-1, keepdim=True)
        scale = (centred.sum(0).square().mean() + self.eps).sqrt()
        return _with_bias(centred / scale * self.weight.to(parts), self.bias)


class Normalize:
    def __call__(self, vectors: Tensor) -> Tensor:
        return functional.normalize(vectors, dim=-1)

    def on_parts(self, parts: Tensor) -> Tensor:
        return parts / parts.sum(0).norm().clamp(min=1e-12)


Step = Dense | LayerNorm | Normalize
