"""A model's language head or fine-tuned head, which `transformers` offers only as the end of a whole pass."""

from collections.abc import Callable, Sequence
from copy import copy
from typing import Any

import torch
from torch import Tensor, nn

from .stack import widened


class OutputHead(nn.Module):
    """Runs the whole model with its stacks replaced by ones that hand back the given states.

    That keeps whatever the model does after its last layer, such as a scale or a soft cap.
    """

    def __init__(
        self, model: nn.Module, stacks: Sequence[tuple[nn.Module, Any]], read: Callable[[Any], Tensor]
    ) -> None:
        """`stacks` come with an output of each, and `read` takes the logits from the model's."""
        super().__init__()
        names = {module: name for name, module in model.named_modules()}
        self.model, self.read = model, read
        self.stacks = [(names[module], type(output), "pooler_output" in output) for module, output in stacks]

    def forward(self, states: Tensor, ids: list[int] | slice = slice(None)) -> Tensor:
        logits = self._of_text(states.reshape(1, -1, states.shape[-1]))
        return logits.reshape(*states.shape[:-1], -1)[..., ids]

    def _of_text(self, states: Tensor) -> Tensor:
        model = self.model
        states = states.to(next(model.parameters()).dtype)
        for name, kind, is_pooled in self.stacks:
            pooled = {"pooler_output": model.get_submodule(f"{name}.pooler")(states)} if is_pooled else {}
            model = _returning(model, name.split("."), kind(last_hidden_state=states, **pooled))
        ids = torch.zeros(states.shape[:2], dtype=torch.long, device=states.device)
        target = {"decoder_input_ids": ids} if len(self.stacks) > 1 else {}
        return widened(self.read(model(input_ids=ids, **target)))


class TextHead(OutputHead):
    """A class of the whole text is read at one token, so each state is a text of its own."""

    def forward(self, states: Tensor, ids: list[int] | slice = slice(None)) -> Tensor:
        logits = torch.cat([self._of_text(each) for each in states.reshape(-1, 1, 1, states.shape[-1])])
        return logits.reshape(*states.shape[:-1], -1)[..., ids]


def _returning(module: Any, path: Sequence[str], output: Any) -> nn.Module:
    """Give a shallow copy of a module, in which the part at `path` returns `output`."""
    shell = copy(module)
    if path:
        shell._modules = {**module._modules, path[0]: _returning(module._modules[path[0]], path[1:], output)}
    else:
        shell.forward = lambda *_arguments, **_options: output
    return shell


def logits_of(output: Any) -> Tensor:
    if "start_logits" in output:
        return torch.stack([output.start_logits, output.end_logits], -1)
    return output.logits
