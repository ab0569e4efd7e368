"""One stack of a `transformers` model: how to call it, and where its activations are."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import torch
from torch import Tensor, nn

from ..network import Tokens
from .taps import Tap


class Reading(NamedTuple):
    """What a stack is given."""

    tokens: Tokens  # with no padding
    memory: Tensor | None = None  # the encoder's output
    cache: Any = None  # the library's own, of the tokens before these
    first: int = 0  # how many those are


@dataclass(frozen=True)
class Anatomy:
    """What a trial run showed of a stack."""

    n_layers: int
    n_heads: int
    d_model: int
    causal: bool
    layers: Mapping[str, Sequence[int]]  # by site: the layer of each attention matrix that the library returns
    embedding: Tap
    tokens_first: bool  # its embeddings are [token, batch, width]
    embed_scale: float
    head_outputs: Mapping[Tap, tuple[str, int]] = field(default_factory=dict)  # the site and the layer of each z
    d_head: int = 0  # of those
    block_ends: frozenset[Tap] = frozenset()
    final_norm: Tap | None = None  # its input
    stream_axes: tuple[int, int] = (0, 1)  # of the batch and the tokens
    last_block: Tap | None = None  # its output, where that is wider than the stack's, as several streams are
    can_cache: bool = False

    @property
    def last_state(self) -> Tap | None:
        """Where the last of the stream is, if the library gives the stack's output in its place."""
        return self.last_block or self.final_norm

    def by_token(self, state: Tensor) -> Tensor:
        """Give a layer's output as [batch, token, width], with parallel streams side by side."""
        return widened(state).movedim(self.stream_axes, (0, 1)).flatten(2)


def run_module(module: nn.Module, reading: Reading, **options: Any) -> Any:
    ids, segments = reading.tokens.ids, reading.tokens.segments
    given = {
        "input_ids": ids,
        "attention_mask": ids.new_ones(len(ids), reading.first + ids.shape[1]),
        "token_type_ids": segments,
        "encoder_hidden_states": reading.memory,
        "cache": reading.cache,
    }
    return module(**{name: value for name, value in given.items() if value is not None}, **options)


def matrices(output: Any, site: str) -> list[Tensor]:
    """List the attention that a stack returned. Some give None, or an empty tensor, for a layer that has none."""
    returned = getattr(output, "cross_attentions" if site == "cross" else "attentions", None) or ()
    return [each for each in returned if each is not None and not (isinstance(each, Tensor) and not each.numel())]


def first_of(output: Any) -> Any:
    return output[0] if isinstance(output, tuple | list) else output


def widened(value: Tensor) -> Tensor:
    return value.to(torch.promote_types(value.dtype, torch.float32))


def agree(found: Tensor, expected: Tensor, dtype: torch.dtype) -> bool:
    """Tell whether two results differ only as rounding in `dtype` can make them."""
    if found.shape != expected.shape:
        return False
    found, expected = widened(found.detach()), widened(expected.detach())
    size = expected[expected.isfinite()].abs().max().item()
    return torch.allclose(found, expected, rtol=0, atol=max(1e-4, 8 * torch.finfo(dtype).eps) * size)
