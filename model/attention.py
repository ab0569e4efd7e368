"""Multi-head attention: softmax(QKᵀ / √d + bias) V, then the output projection."""

from typing import NamedTuple

import torch
from torch import Tensor, nn

from .config import AttentionRule, Config
from .costs import is_long
from .fused import fused_attention
from .hooks import MATRICES, Call
from .layers import make_norm, soft_cap
from .linear import Linear
from .masks import Sight
from .positions import rotate


class Context(NamedTuple):
    """What a stack works out once for all its layers that have the same rule."""

    sight: Sight  # what is added to the scores: -inf masks and any relative-position bias
    angles: Tensor | None = None  # rotary angles [position, pair]
    memory: Tensor | None = None  # the encoder's output, for cross-attention
    memory_sight: Sight | None = None


class Attention(nn.Module):
    def __init__(self, config: Config, name: str, rule: AttentionRule) -> None:
        super().__init__()
        self.config, self.name, self.rule = config, name, rule
        self.q = Linear(config.d_model, config.n_heads * config.d_head, config.qkv_bias)
        self.k = Linear(config.d_model, config.kv_heads * config.d_head, config.qkv_bias)
        self.v = Linear(config.d_model, config.kv_heads * config.d_head, config.qkv_bias)
        self.out = Linear(config.n_heads * config.d_head, config.d_model, config.out_bias)
        together = (config.n_heads, config.kv_heads) if config.qk_norm == "layer" else (1, 1)
        self.q_norm, self.k_norm = (
            make_norm(config, heads * config.d_head) if config.qk_norm else nn.Identity() for heads in together
        )

    def forward(self, x: Tensor, source: Tensor, context: Context, call: Call) -> Tensor:
        """Let the tokens of `x` attend to those of `source`. Both are [batch, token, d_model]."""
        config, name, rule = self.config, self.name, self.rule
        for_q, for_k, for_v = x.unbind() if x.dim() > 3 else (x, source, source)  # a route gives each its own
        q = call(f"{name}.hook_q", self._project(for_q, self.q, self.q_norm))  # [batch, query, head, d_head]
        k, v = self._keys_and_values(for_k, for_v, call)  # [batch, key, kv head, d_head]
        if rule.rotary and context.angles is not None:
            q = call(f"{name}.hook_rot_q", rotate(q, context.angles, rule.rotary.gain))
            k = call(f"{name}.hook_rot_k", rotate(k, context.angles, rule.rotary.gain))
        k, v = per_query_head(k, config), per_query_head(v, config)
        if call.past and source is x:
            k, v = call.past.extended(f"{name}.k", k), call.past.extended(f"{name}.v", v)
        elif call.past:
            call.past.fixed[name] = k, v

        q, k, v = (each.transpose(1, 2) for each in (q, k, v))  # [batch, head, token, d_head]
        scale = 1 if "scaling" in call.off else rule.scale
        if is_long(q.shape[2], k.shape[2]) and not call.watches(f"{name}.{each}" for each in MATRICES):
            z = fused_attention(q, k, v, scale, rule.cap, context.sight)
        else:
            z = self._pattern(q, k, scale, context.sight, call) @ v
        z = call(f"{name}.hook_z", z.transpose(1, 2))  # [batch, query, head, d_head]
        return self.out(z.flatten(2))

    def _pattern(self, q: Tensor, k: Tensor, scale: float, sight: Sight, call: Call) -> Tensor:
        scores = q @ k.mT  # [batch, head, query, key]
        if scale != 1:
            scores *= scale
        if self.rule.cap:
            scores = soft_cap(call(f"{self.name}.hook_uncapped_scores", scores), self.rule.cap)
        if sight.whole is not None:
            scores += sight.whole
        scores = call(f"{self.name}.hook_attn_scores", scores)
        return call(f"{self.name}.hook_pattern", scores.softmax(-1))

    def _project(self, x: Tensor, linear: Linear, norm: nn.Module | None = None) -> Tensor:
        """[batch, token, head, d_head]: the queries, the keys or the values."""
        if x.dim() > 3:
            return project_apart(x, linear, norm, self.config)
        x = linear(x)
        shape = *x.shape[:-1], -1, self.config.d_head
        if norm:
            x = norm(x if self.config.qk_norm == "layer" else x.view(shape))
        return x.view(shape)

    def _keys_and_values(self, for_k: Tensor, for_v: Tensor, call: Call) -> tuple[Tensor, Tensor]:
        if call.past and self.name in call.past.fixed:
            return call.past.fixed[self.name]
        k = call(f"{self.name}.hook_k", self._project(for_k, self.k, self.k_norm))
        return k, call(f"{self.name}.hook_v", self._project(for_v, self.v))


def project_apart(streams: Tensor, linear: Linear, norm: nn.Module | None, config: Config) -> Tensor:
    """Give each query head what it would get if all read its own stream, from [head, batch, token, d_model]."""
    heads = torch.arange(config.n_heads, device=streams.device)
    shared = heads // (config.n_heads * config.d_head // linear.out_features)  # grouped heads have the same weights
    if norm and config.qk_norm == "layer":  # that norm needs every head's numbers
        return norm(linear(streams)).unflatten(-1, (-1, config.d_head))[heads, :, :, shared].permute(1, 2, 0, 3)
    matrices = linear.weight.to(streams.dtype).unflatten(0, (-1, config.d_head))
    x = streams.flatten(1, 2) @ (matrices if len(matrices) == len(heads) else matrices[shared]).mT
    if linear.bias is not None:
        x = x + linear.bias.view(-1, 1, config.d_head)[shared]
    x = x.transpose(0, 1).unflatten(0, streams.shape[1:3])
    return norm(x) if norm else x


def per_query_head(x: Tensor, config: Config) -> Tensor:
    """Repeat grouped keys or values [..., kv head, d_head], so that each query head has its own."""
    group = config.n_heads // x.shape[-2]
    return x if group == 1 else x.repeat_interleave(group, dim=-2)
