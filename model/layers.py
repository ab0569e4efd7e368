"""The small layers: norms, the feed-forward network and the language head."""

from collections.abc import Callable
from functools import partial

import torch
from torch import Tensor, nn
from torch.nn import functional

from .config import Config, Task
from .hooks import Call
from .linear import Linear, linear

ACTIVATIONS: dict[str, Callable[[Tensor], Tensor]] = {
    "relu": functional.relu,
    "gelu": functional.gelu,
    "gelu_tanh": partial(functional.gelu, approximate="tanh"),
    "silu": functional.silu,
}


def make_norm(config: Config, width: int) -> nn.Module:
    return (nn.RMSNorm if config.norm_kind == "rms" else nn.LayerNorm)(width, eps=config.norm_eps)


def make_table(*shape: int) -> nn.Parameter:
    """A parameter that a checkpoint or the trainer fills in."""
    return nn.Parameter(torch.zeros(shape))


class FeedForward(nn.Module):
    def __init__(self, config: Config, name: str) -> None:
        super().__init__()
        self.name = name
        self.activation = ACTIVATIONS[config.activation]
        self.up = Linear(config.d_model, config.d_mlp, config.mlp_bias)
        self.linear = Linear(config.d_model, config.d_mlp, config.mlp_bias) if config.gated else None
        self.down = Linear(config.d_mlp, config.d_model, config.mlp_bias)

    def forward(self, x: Tensor, call: Call) -> Tensor:
        hidden = self.activation(call(f"{self.name}.hook_pre", self.up(x)))  # [batch, token, d_mlp]
        if self.linear is not None:
            hidden = hidden * call(f"{self.name}.hook_pre_linear", self.linear(x))
        return self.down(call(f"{self.name}.hook_post", hidden))


class TaskHead(nn.Module):
    """From a token's output vector to a logit for each label."""

    def __init__(self, task: Task, width: int) -> None:
        super().__init__()
        self.activation = {"tanh": torch.tanh, "relu": torch.relu}.get(task.activation or "")
        self.dense = Linear(width, width) if task.activation else nn.Identity()
        self.out = Linear(width, len(task.labels), task.bias)

    def forward(self, x: Tensor) -> Tensor:
        return self.out(self.activation(self.dense(x)) if self.activation else x)


class LanguageHead(nn.Module):
    """From the last stack's output to a score for each vocabulary entry."""

    def __init__(self, config: Config) -> None:
        super().__init__()
        self.config = config
        if config.language_head == "masked":
            self.dense = Linear(config.d_model, config.embed_width)
            self.norm = make_norm(config, config.embed_width)
        self.weight = make_table(config.vocab_size, config.embed_width)
        self.bias = make_table(config.vocab_size) if config.logit_bias else None

    def forward(self, x: Tensor) -> Tensor:
        if self.config.language_head == "masked":
            x = self.norm(ACTIVATIONS[self.config.activation](self.dense(x)))
        return linear(x * self.config.logit_scale, self.weight, self.bias)
