"""The keys and values of tokens already read, so that writing a token costs one token's work."""

from collections.abc import Callable
from typing import Any

import torch
from torch import Tensor


class KeyValues:
    def __init__(self, capacity: int) -> None:
        self.capacity, self.length = capacity, 0
        self.fixed: dict[str, tuple[Tensor, Tensor]] = {}  # cross-attention's, which never change
        self.library_state: Any = None  # what a network that `transformers` runs holds instead
        self._growing: dict[str, Tensor] = {}

    def extended(self, name: str, new: Tensor) -> Tensor:
        """Those so far and then `new`: [batch, key, head, d_head]."""
        batch, count, heads, width = new.shape
        if name not in self._growing:  # each head's lie together, as attention reads them
            self._growing[name] = new.new_empty(batch, heads, self.capacity, width).transpose(1, 2)
        self._growing[name][:, self.length : self.length + count] = new
        return self._growing[name][:, : self.length + count]


class RecordedStart(KeyValues):
    """The keys and values that a trace recorded, before tokens that go on from some point of it in another way."""

    def __init__(self, length: int, recorded: Callable[[str], Tensor]) -> None:
        """`recorded` gives a whole text's, [key, kv head, d_head], by the name that `extended` is given."""
        super().__init__(length)
        self.length = length
        self._recorded = recorded

    def extended(self, name: str, new: Tensor) -> Tensor:
        earlier = self._recorded(name)[None, : self.length].to(new.device)
        return torch.cat([earlier.repeat_interleave(new.shape[2] // earlier.shape[2], dim=2), new], dim=1)


class SharedStart(KeyValues):
    """One text's keys and values, before each row of a batch that goes on from it in its own way."""

    def __init__(self, start: KeyValues) -> None:
        super().__init__(start.capacity)
        self.length, self._growing = start.length, start._growing

    def extended(self, name: str, new: Tensor) -> Tensor:
        return torch.cat([self._growing[name][:, : self.length].expand(len(new), -1, -1, -1), new], dim=1)
