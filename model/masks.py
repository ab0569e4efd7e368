"""Where a token can't look, and what else is added to its scores."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

import torch
from torch import Tensor

from ..language import msg
from .errors import InputError
from .lazy import lazy


def out_of_sight(length: int, causal: bool, window: int | None) -> Tensor:
    """[query, key]"""
    return _too_far(torch.arange(length)[:, None] - torch.arange(length), causal, window)


def _too_far(back: Tensor, causal: bool, window: int | None) -> Tensor:
    hidden = (back < 0) & causal
    return hidden if window is None else hidden | (back.abs() > window)


@dataclass(frozen=True, eq=False)
class Sight:
    """The bias on one layer's scores. It is made for any rows, so that a long text never needs all of it."""

    queries: range  # by position
    keys: range
    dtype: torch.dtype
    device: torch.device
    causal: bool = False
    window: int | None = None
    is_cross: bool = False
    padding: Tensor | None = None  # [batch, 1, 1, key]
    blocked: Sequence[tuple[int, int]] = ()  # queries and keys
    by_distance: Callable[[Tensor], Tensor] | None = None  # from offsets [...] to a bias [..., head]

    @property
    def is_plain(self) -> bool:
        """Whether it hides nothing, or only later tokens."""
        return self.window is None and self.padding is None and not self.blocked and self.by_distance is None

    def reach(self, queries: range) -> range:
        """The keys that any of these queries may see."""
        window = len(self.keys) if self.window is None else self.window
        if self.is_cross:
            return self.keys
        return range(max(queries.start - window, 0), min(queries.stop + (0 if self.causal else window), len(self.keys)))

    @lazy
    def whole(self) -> Tensor | None:
        return self.bias(self.queries, self.keys)

    def bias(self, queries: range, keys: range) -> Tensor | None:
        """[..., query, key], with -inf where a key is hidden. None if it is all zero."""
        back = torch.arange(queries.start, queries.stop)[:, None] - torch.arange(keys.start, keys.stop)
        hidden = _too_far(back, self.causal, self.window)
        if self.padding is not None:
            # Padding sees itself, since its window may hold nothing else and an empty softmax is NaN.
            hidden = hidden | self.padding[..., keys.start : keys.stop] & ((back != 0) | self.is_cross)
        for query, key in self.blocked:
            if query in queries and key in keys:
                hidden[..., query - queries.start, key - keys.start] = True
                if hidden[..., query - queries.start, :].all(-1).any():
                    nothing = msg(
                        "Blocking token {query} from token {key} leaves it nothing to attend to.", query=query, key=key
                    )
                    raise InputError(nothing)
        bias = torch.where(hidden, -torch.inf, 0.0).to(self.device, self.dtype) if hidden.any() else None
        if self.by_distance is None:
            return bias
        by_distance = self.by_distance(-back).permute(2, 0, 1).to(self.device)
        return by_distance if bias is None else by_distance + bias
