"""The average of a vocabulary's tokens, which stands for no token in particular."""

from dataclasses import dataclass

from torch import Tensor

from .layers import LanguageHead
from .lazy import lazy
from .linear import mean_row
from .network import Network


@dataclass(frozen=True, eq=False, repr=False)
class AverageToken:
    network: Network

    @lazy
    def embedding(self) -> Tensor:
        return mean_row(self.network.token_table, self.network.dtype)

    @lazy
    def unembedding(self) -> tuple[Tensor, float]:
        """The direction and the bias of its logit."""
        head = self.network.head
        assert isinstance(head, LanguageHead)
        direction = mean_row(head.weight, self.network.dtype).cpu() * self.network.config.output.logit_scale
        return direction, 0.0 if head.bias is None else float(head.bias.mean())
