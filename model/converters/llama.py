"""Llama, and the decoders that follow it closely: Mistral, Qwen2, Qwen3, Phi-3 and OLMo 2."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

from ..checkpoint import Settings
from ..config import AttentionRule, Config
from .rules import by_layer, looking_back, read_rotary, rope_kind, rope_settings
from .weights import Weights

NORMS = {"ln1": "input_layernorm", "ln2": "post_attention_layernorm"}
OUTPUT_NORMS = {"ln1_out": "post_attention_layernorm", "ln2_out": "post_feedforward_layernorm"}
_WRITERS = {"attn.out": "self_attn.o_proj", "mlp.down": "mlp.down_proj"}
_READERS = {
    "attn.q": "self_attn.q_proj",
    "attn.k": "self_attn.k_proj",
    "attn.v": "self_attn.v_proj",
    "mlp.up": "mlp.gate_proj",
    "mlp.linear": "mlp.up_proj",
}
_QK_NORMS = {"attn.q_norm": "self_attn.q_norm", "attn.k_norm": "self_attn.k_norm"}


def decoder_config(settings: Settings, d_head: int, **fields: Any) -> Config:
    usual: dict[str, Any] = {"norm_placement": "pre", "final_norm": True, "positions": "rotary"}
    return Config(
        vocab_size=settings.size("vocab_size"),
        d_model=settings.size("hidden_size"),
        n_layers=settings.size("num_hidden_layers"),
        n_heads=settings.size("num_attention_heads"),
        d_head=d_head,
        d_mlp=settings.size("intermediate_size"),
        n_positions=settings.size("max_position_embeddings", 2048),
        causal=True,
        language_head="linear",
        begin_id=next(iter(settings.ids("bos_token_id") or settings.ids("eos_token_id")), None),
        stop_ids=settings.ids("eos_token_id"),
        **usual | fields,
    )


def llama_shape(settings: Settings) -> Config:
    """All but the rules of attention."""
    n_heads = settings.size("num_attention_heads")
    return decoder_config(
        settings,
        settings.size("head_dim", settings.size("hidden_size") // n_heads),
        norm_kind="rms",
        norm_eps=settings.get("rms_norm_eps", 1e-6),
        n_kv_heads=settings.size("num_key_value_heads", n_heads),
        qkv_bias=settings.get("attention_bias", False),
        out_bias=settings.get("attention_bias", False),
        activation=settings.activation("hidden_act", "silu"),
        gated=True,
        mlp_bias=settings.get("mlp_bias", False),
    )


def llama_config(settings: Settings, window: int | None = None, share: float | None = None) -> Config:
    config = llama_shape(settings)
    rotary = read_rotary(settings, rope_settings(settings), config.d_head, settings.get("rope_theta", 10000.0), share)
    config = replace(config, rules=(AttentionRule(config.d_head**-0.5, rotary, window),) * config.n_layers)
    if rope_kind(rope_settings(settings)) != "longrope":
        return config
    # Past its original context, LongRoPE changes the angles of every position, earlier ones included.
    field = "original_max_position_embeddings"
    return replace(config, n_positions=settings.get(field, rope_settings(settings).get(field, config.n_positions)))


def mistral_config(settings: Settings) -> Config:
    settings.only("layer_types")  # `transformers` takes that for another family
    config = llama_config(settings.with_defaults(num_key_value_heads=8), looking_back(settings, 4096))
    return replace(config, qkv_bias=False, out_bias=False, mlp_bias=False)


def _qwen(settings: Settings) -> Config:
    config = llama_config(settings)
    window = looking_back(settings, 4096) if settings.get("use_sliding_window") else None
    full, first = config.rule(0), settings.get("max_window_layers", 28)
    rules = by_layer(settings, full, replace(full, window=window), lambda layer: layer >= first)
    return replace(config, rules=rules, mlp_bias=False)


def qwen2_config(settings: Settings) -> Config:
    return replace(_qwen(settings), qkv_bias=True, out_bias=False)


def qwen3_config(settings: Settings) -> Config:
    return replace(_qwen(settings.with_defaults(head_dim=128)), qk_norm="head")


def phi3_config(settings: Settings) -> Config:
    settings = settings.with_defaults(rms_norm_eps=1e-5, original_max_position_embeddings=4096)
    if rope_kind(rope := rope_settings(settings)) in ("su", "yarn"):  # its earlier names for LongRoPE
        settings = Settings({**settings.values, "rope_scaling": {**rope, "rope_type": "longrope"}})
    config = llama_config(settings, looking_back(settings, None), settings.get("partial_rotary_factor", 1.0))
    return replace(config, qkv_bias=False, out_bias=False, mlp_bias=False)


def olmo2_config(settings: Settings) -> Config:
    config = llama_config(settings.with_defaults(rms_norm_eps=1e-5))
    return replace(config, norm_placement="output", qk_norm="layer", mlp_bias=False)


def llama_weights(weights: Weights, config: Config, settings: Settings, norms: Mapping[str, str] = NORMS) -> None:
    weights.layers({**_READERS, **norms, **(_QK_NORMS if config.qk_norm else {})}, "layers.{}.", config.n_layers)
    _writers_and_ends(weights, config, settings)


def olmo2_weights(weights: Weights, config: Config, settings: Settings) -> None:
    llama_weights(weights, config, settings, OUTPUT_NORMS)


def phi3_weights(weights: Weights, config: Config, settings: Settings) -> None:
    weights.layers(NORMS, "layers.{}.", config.n_layers)
    heads = {"attn.q": config.n_heads, "attn.k": config.kv_heads, "attn.v": config.kv_heads}
    weights.fused(heads, "layers.{}.self_attn.qkv_proj", config.n_layers)
    weights.fused({"mlp.up": 1, "mlp.linear": 1}, "layers.{}.mlp.gate_up_proj", config.n_layers)
    _writers_and_ends(weights, config, settings)


def _writers_and_ends(weights: Weights, config: Config, settings: Settings) -> None:
    weights.ours["blocks.token_table"] = weights.first("embed_tokens.weight", "lm_head.weight")
    weights.layers(_WRITERS, "layers.{}.", config.n_layers)
    weights.modules({"blocks.final_norm": "norm"})
    weights.unembedding("lm_head.weight", settings.get("tie_word_embeddings"))
