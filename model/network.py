"""What every network reads and offers, whether it is our own Transformer or one that `transformers` runs."""

from abc import ABC, abstractmethod
from typing import NamedTuple

import torch
from torch import Tensor, nn

from ..language import msg
from .config import Config
from .errors import InputError
from .hooks import Call
from .sites import StackName


class Tokens(NamedTuple):
    ids: Tensor  # [batch, token], padded at the end
    lengths: tuple[int, ...]
    segments: Tensor | None = None

    def padding(self) -> Tensor | None:
        """[batch, 1, 1, key]: where a short text is filled out."""
        if min(self.lengths) == self.ids.shape[1]:
            return None
        return (torch.arange(self.ids.shape[1]) >= torch.tensor(self.lengths)[:, None])[:, None, None]


class Batch(NamedTuple):
    text: Tokens
    target: Tokens | None = None  # what an encoder-decoder's decoder reads


class Resume(NamedTuple):
    """Where to take up a run whose earlier layers are already known."""

    stack: StackName
    layer: int = 0
    stream: Tensor | None = None  # that layer's input, [batch, token, d_model]; None starts from the embeddings
    memory: Tensor | None = None  # the encoder's output, when resuming in the decoder


def stack_hook(stack: StackName, name: str) -> str:
    """The name of a hook that belongs to a stack and not to one of its blocks."""
    return name if stack == "blocks" else f"decoder.{name}"


def working_dtype(stored: torch.dtype) -> torch.dtype:
    """Matrices may be held in 16 bits, but all the arithmetic is done in float32 at least."""
    return torch.promote_types(stored, torch.float32)


class Network(nn.Module, ABC):
    """All that a run needs. Only our own `Transformer` also lays open its layers and their weights."""

    config: Config
    head: nn.Module | None  # from output states, and the ids that are wanted, to logits
    task: nn.Module | None

    @property
    @abstractmethod
    def token_table(self) -> Tensor:
        """The first stack's embeddings, as they are held: [vocabulary, width]."""

    @property
    def device(self) -> torch.device:
        return self.token_table.device

    @property
    def dtype(self) -> torch.dtype:
        """That of every activation."""
        return working_dtype(self.token_table.dtype)

    @abstractmethod
    def as_output(self, stream: Tensor) -> Tensor:
        """Give the output states that the model would have if its last stack ended with this stream."""

    @abstractmethod
    def forward(self, batch: Batch, call: Call, resume: Resume | None = None) -> None:
        """Run the batch, and leave the results in `call`. Only `runner.run_batch` calls this."""

    def unembed(self, states: Tensor, ids: list[int] | slice = slice(None)) -> Tensor:
        """Logits [..., vocabulary] on the CPU, for output states [..., d_model]. Or only those of `ids`."""
        if self.head is None:
            raise InputError(msg("This model has no language head, so it predicts no tokens."))
        return self.head(states.to(self.device, self.dtype), ids).cpu()

    def classify(self, states: Tensor) -> Tensor:
        """The same by a fine-tuned head: [..., label]."""
        assert self.task is not None
        return self.task(states.to(self.device, self.dtype)).cpu()
