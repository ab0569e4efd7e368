"""Gemma 2 and the text model of Gemma 3: Llama's block with a norm on each side of a sub-layer."""

from dataclasses import replace

from ..checkpoint import Settings
from ..config import AttentionRule, Config
from .llama import OUTPUT_NORMS, llama_shape, llama_weights
from .rules import by_layer, looking_back, read_rotary, rope_settings, two_rotaries
from .weights import Weights

_NORMS = {"ln1": "input_layernorm", "ln2": "pre_feedforward_layernorm", **OUTPUT_NORMS}


def _gemma(settings: Settings, logit_cap: float | None) -> tuple[Config, float]:
    """All but the rules of attention, and their scale."""
    settings.only("use_bidirectional_attention", False)
    config = llama_shape(settings.with_defaults(head_dim=256, num_key_value_heads=4, max_position_embeddings=8192))
    return replace(
        config,
        norm_placement="both",
        embed_scale=config.d_model**0.5,
        activation=settings.activation("hidden_activation", "gelu_pytorch_tanh"),
        mlp_bias=False,
        logit_cap=settings.unless_null("final_logit_softcapping", logit_cap),
    ), settings.get("query_pre_attn_scalar", 256) ** -0.5


def gemma2_config(settings: Settings) -> Config:
    config, scale = _gemma(settings, 30.0)
    rotary = read_rotary(settings, rope_settings(settings), config.d_head, settings.get("rope_theta", 10000.0))
    full = AttentionRule(scale, rotary, cap=settings.unless_null("attn_logit_softcapping", 50.0))
    sliding = replace(full, window=looking_back(settings, 4096))
    return replace(config, rules=by_layer(settings, full, sliding, lambda layer: layer % 2 == 0))


def gemma3_config(settings: Settings) -> Config:
    settings.only("attn_logit_softcapping")  # `transformers` would ignore it
    config, scale = _gemma(settings, None)
    bases = settings.get("rope_theta", 1e6), settings.get("rope_local_base_freq", 1e4)
    far, near = two_rotaries(settings, config.d_head, bases, stretch_both=False)
    full, sliding = AttentionRule(scale, far), AttentionRule(scale, near, looking_back(settings, 4096))
    period = settings.size("sliding_window_pattern", 6)
    return replace(config, qk_norm="head", rules=by_layer(settings, full, sliding, lambda layer: (layer + 1) % period))


def gemma_weights(weights: Weights, config: Config, settings: Settings) -> None:
    llama_weights(weights, config, settings, _NORMS)
    for name, tensor in weights.ours.items():
        if name.endswith(".weight") and tensor.dim() == 1:  # Gemma stores each norm's gain less 1
            weights.ours[name] = tensor.cpu().double() + 1
