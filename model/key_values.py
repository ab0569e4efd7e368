"""The keys and values of tokens already read, so that writing a token costs one token's work."""

import torch
from torch import Tensor


class KeyValues:
    def __init__(self, capacity: int) -> None:
        self.capacity, self.length = capacity, 0
        self.fixed: dict[str, tuple[Tensor, Tensor]] = {}  # cross-attention's, which never change
        self._growing: dict[str, Tensor] = {}

    def extended(self, name: str, new: Tensor) -> Tensor:
        """Those so far and then `new`: [batch, key, head, d_head]."""
        batch, count, heads, width = new.shape
        if name not in self._growing:  # each head's lie together, as attention reads them
            self._growing[name] = new.new_empty(batch, heads, self.capacity, width).transpose(1, 2)
        self._growing[name][:, self.length : self.length + count] = new
        return self._growing[name][:, : self.length + count]


class SharedStart(KeyValues):
    """One text's keys and values, before each row of a batch that goes on from it in its own way."""

    def __init__(self, start: KeyValues) -> None:
        super().__init__(start.capacity)
        self.length, self._growing = start.length, start._growing

    def extended(self, name: str, new: Tensor) -> Tensor:
        return torch.cat([self._growing[name][:, : self.length].expand(len(new), -1, -1, -1), new], dim=1)
