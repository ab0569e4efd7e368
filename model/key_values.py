"""The keys and values of tokens already read, so that writing a token costs one token's work."""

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
