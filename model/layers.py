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
    "tanh": torch.tanh,
    "linear": lambda x: x,
}


def make_norm(config: Config, width: int) -> nn.Module:
    if config.norm_kind == "rms":
        return nn.RMSNorm(width, eps=config.norm_eps)
    return nn.LayerNorm(width, eps=config.norm_eps, bias=config.norm_bias)


def soft_cap(x: Tensor, cap: float) -> Tensor:
    """Small values stay as they are, and large ones bend towards ±cap."""
    return (x / cap).tanh() * cap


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
        hidden = call(f"{self.name}.hook_pre", self.up(x))  # [batch, token, d_mlp]
        if self.linear is None:
            hidden = self.activation(hidden)
        else:
            # torch has another GELU kernel for a strided view, and `transformers` gives it one here.
            hidden = self.activation(hidden.mT).mT * call(f"{self.name}.hook_pre_linear", self.linear(x))
        return self.down(call(f"{self.name}.hook_post", hidden))


class TaskHead(nn.Module):
    """From a token's output vector to a logit for each label."""

    def __init__(self, task: Task, config: Config) -> None:
        super().__init__()
        width = config.embed_width if config.widened_first else config.d_model
        self.activation = ACTIVATIONS[task.activation or "linear"]
        self.dense = Linear(config.d_model, width) if task.activation else nn.Identity()
        self.norm = make_norm(config, width) if task.normalised else nn.Identity()
        self.out = Linear(width, len(task.labels), task.bias)

    def forward(self, x: Tensor) -> Tensor:
        return self.out(self.norm(self.activation(self.dense(x))))


class LanguageHead(nn.Module):
    """From the last stack's output to a score for each vocabulary entry."""

    def __init__(self, config: Config) -> None:
        super().__init__()
        self.config = config
        if config.language_head == "masked":
            self.dense = Linear(config.d_model, config.embed_width)
            self.norm = make_norm(config, config.embed_width)
        elif config.d_embed:
            self.dense = Linear(config.d_model, config.embed_width, bias=False)
        self.weight = make_table(config.vocab_size, config.embed_width)
        self.bias = make_table(config.vocab_size) if config.logit_bias else None

    def forward(self, x: Tensor, ids: list[int] | slice = slice(None)) -> Tensor:
        if self.config.language_head == "masked":
            x = self.norm(ACTIVATIONS[self.config.activation](self.dense(x)))
        elif self.config.d_embed:
            x = self.dense(x)
        logits = linear(x * self.config.logit_scale, self.weight[ids], None if self.bias is None else self.bias[ids])
        return soft_cap(logits, self.config.logit_cap) if self.config.logit_cap else logits
