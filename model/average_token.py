"""The average of a vocabulary's tokens, which stands for no token in particular."""

from dataclasses import dataclass

from torch import Tensor

from .lazy import lazy
from .linear import mean_row
from .transformer import Transformer


@dataclass(frozen=True, eq=False, repr=False)
class AverageToken:
    network: Transformer

    @lazy
    def embedding(self) -> Tensor:
        return mean_row(self.network.blocks.token_table, self.network.dtype)

    @lazy
    def unembedding(self) -> tuple[Tensor, float]:
        """The direction and the bias of its logit."""
        head = self.network.head
        assert head is not None
        direction = mean_row(head.weight, self.network.dtype).cpu() * self.network.config.output.logit_scale
        return direction, 0.0 if head.bias is None else float(head.bias.mean())
