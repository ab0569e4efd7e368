"""Decoders with rotary positions: Llama, Qwen2, Qwen3 and GPT-NeoX."""

from dataclasses import replace
from typing import Any

from ..checkpoint import Settings
from ..config import Config, Rotary
from .weights import Weights

_NORMS = {"ln1": "input_layernorm", "ln2": "post_attention_layernorm"}
_LLAMA_BLOCK = {
    **_NORMS,
    "attn.q": "self_attn.q_proj",
    "attn.k": "self_attn.k_proj",
    "attn.v": "self_attn.v_proj",
    "attn.out": "self_attn.o_proj",
    "mlp.up": "mlp.gate_proj",
    "mlp.linear": "mlp.up_proj",
    "mlp.down": "mlp.down_proj",
}
_QK_NORMS = {"attn.q_norm": "self_attn.q_norm", "attn.k_norm": "self_attn.k_norm"}
_NEOX_BLOCK = {**_NORMS, "attn.out": "attention.dense", "mlp.up": "mlp.dense_h_to_4h", "mlp.down": "mlp.dense_4h_to_h"}


def _rotary(settings: Settings, d_head: int, base: float, share: float | None) -> Rotary:
    """`share` is the default part of each head that turns; None if the family always turns all of it."""
    field = "rope_scaling" if settings.get("rope_scaling") else "rope_parameters"
    rope = Settings(settings.get(field, {}))
    kind = rope.get("rope_type", rope.get("type", "default"))
    if kind not in ("default", "linear", "llama3"):
        raise settings.refusal(field)
    if share is None:
        settings.only("partial_rotary_factor", 1)
        rope.only("partial_rotary_factor", 1)
    bands = None
    if kind == "llama3":
        bands = rope.get("low_freq_factor"), rope.get("high_freq_factor"), rope.size("original_max_position_embeddings")
    width = int(d_head * rope.get("partial_rotary_factor", 1 if share is None else share))
    return Rotary(width, rope.get("rope_theta", base), 1.0 if kind == "default" else rope.get("factor", 1.0), bands)


def _decoder(settings: Settings, d_head: int, **fields: Any) -> Config:
    return Config(
        vocab_size=settings.size("vocab_size"),
        d_model=settings.size("hidden_size"),
        n_layers=settings.size("num_hidden_layers"),
        n_heads=settings.size("num_attention_heads"),
        d_head=d_head,
        d_mlp=settings.size("intermediate_size"),
        n_positions=settings.size("max_position_embeddings", 2048),
        final_norm=True,
        positions="rotary",
        causal=True,
        language_head="linear",
        begin_id=next(iter(settings.ids("bos_token_id") or settings.ids("eos_token_id")), None),
        stop_ids=settings.ids("eos_token_id"),
        **fields,
    )


def llama_config(settings: Settings, d_head: int | None = None) -> Config:
    settings.only("use_sliding_window", False)
    settings.only("layer_types", ["full_attention"] * settings.size("num_hidden_layers"))
    n_heads = settings.size("num_attention_heads")
    d_head = settings.size("head_dim", d_head or settings.size("hidden_size") // n_heads)
    return _decoder(
        settings,
        d_head,
        norm_placement="pre",
        norm_kind="rms",
        norm_eps=settings.get("rms_norm_eps", 1e-6),
        rotary=_rotary(settings, d_head, settings.get("rope_theta", 10000.0), None),
        n_kv_heads=settings.size("num_key_value_heads", n_heads),
        qkv_bias=settings.get("attention_bias", False),
        out_bias=settings.get("attention_bias", False),
        activation=settings.activation("hidden_act", "silu"),
        gated=True,
        mlp_bias=settings.get("mlp_bias", False),
    )


def qwen2_config(settings: Settings) -> Config:
    return replace(llama_config(settings), qkv_bias=True, out_bias=False, mlp_bias=False)


def qwen3_config(settings: Settings) -> Config:
    return replace(llama_config(settings, d_head=128), qk_norm=True, mlp_bias=False)


def neox_config(settings: Settings) -> Config:
    d_head = settings.size("hidden_size") // settings.size("num_attention_heads")
    return _decoder(
        settings,
        d_head,
        norm_placement="parallel" if settings.get("use_parallel_residual", True) else "pre",
        norm_eps=settings.get("layer_norm_eps", 1e-5),
        rotary=_rotary(settings, d_head, settings.get("rotary_emb_base", 10000.0), settings.get("rotary_pct", 0.25)),
        qkv_bias=settings.get("attention_bias", True),
        out_bias=settings.get("attention_bias", True),
        activation=settings.activation("hidden_act", "gelu"),
    )


def llama_weights(weights: Weights, config: Config, settings: Settings) -> None:
    weights.ours["blocks.token_table"] = weights.first("embed_tokens.weight", "lm_head.weight")
    weights.layers(_LLAMA_BLOCK | (_QK_NORMS if config.qk_norm else {}), "layers.{}.", config.n_layers)
    weights.modules({"blocks.final_norm": "norm"})
    weights.unembedding("lm_head.weight", settings.get("tie_word_embeddings", False))


def neox_weights(weights: Weights, config: Config, settings: Settings) -> None:
    weights.ours["blocks.token_table"] = weights.first("embed_in.weight")
    weights.layers(_NEOX_BLOCK, "layers.{}.", config.n_layers)
    for layer in range(config.n_layers):
        for kind in ("weight", "bias") if config.qkv_bias else ("weight",):
            # Each head's q, k and v lie together.
            fused = weights.first(f"layers.{layer}.attention.query_key_value.{kind}")
            for name, part in zip("qkv", fused.unflatten(0, (config.n_heads, 3, -1)).unbind(1), strict=True):
                weights.ours[f"blocks.layers.{layer}.attn.{name}.{kind}"] = part.flatten(0, 1)
    weights.modules({"blocks.final_norm": "final_layer_norm"})
    name = "embed_out.weight" if "embed_out.weight" in weights else "lm_head.weight"
    weights.unembedding(name, settings.get("tie_word_embeddings", False))
