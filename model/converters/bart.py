"""Marian, which is the 2017 encoder-decoder, and BART, which learns its positions."""

from dataclasses import replace
from typing import Any

import torch

from ..checkpoint import Settings
from ..config import Config
from .weights import Weights

_PROJECTIONS = {"q": "q_proj", "k": "k_proj", "v": "v_proj", "out": "out_proj"}
BLOCK = {
    **{f"attn.{ours}": f"self_attn.{theirs}" for ours, theirs in _PROJECTIONS.items()},
    "ln1": "self_attn_layer_norm",
    "mlp.up": "fc1",
    "mlp.down": "fc2",
    "ln2": "final_layer_norm",
}
_CROSS = {
    **{f"cross_attn.{ours}": f"encoder_attn.{theirs}" for ours, theirs in _PROJECTIONS.items()},
    "ln_cross": "encoder_attn_layer_norm",
}
UNUSED_POSITIONS = 2  # rows at the top of BART's tables


def _encoder_decoder(settings: Settings, **fields: Any) -> Config:
    settings.only("normalize_before", False)
    settings.only("add_final_layer_norm", False)
    d_model = settings.size("d_model")

    def stack(side: str) -> Config:
        return Config(
            vocab_size=settings.size("vocab_size"),
            d_model=d_model,
            n_layers=settings.size(f"{side}_layers"),
            n_heads=settings.size(f"{side}_attention_heads"),
            d_head=d_model // settings.size(f"{side}_attention_heads"),
            d_mlp=settings.size(f"{side}_ffn_dim"),
            n_positions=settings.size("max_position_embeddings", 1024),
            embed_scale=d_model**0.5 if settings.get("scale_embedding") else 1.0,
            activation=settings.activation("activation_function", "gelu"),
            **fields,
        )

    decoder = replace(stack("decoder"), causal=True, cross_attention=True, language_head="linear", logit_bias=True)
    if not settings.get("share_encoder_decoder_embeddings", True):
        decoder = replace(decoder, vocab_size=settings.size("decoder_vocab_size", decoder.vocab_size))
    start_ids = (settings.get("decoder_start_token_id", 2), *settings.ids("forced_bos_token_id"))
    return replace(stack("encoder"), decoder=decoder, start_ids=start_ids, stop_ids=settings.ids("eos_token_id"))


def marian_config(settings: Settings) -> Config:
    return _encoder_decoder(settings, sines_first=True)


def bart_config(settings: Settings) -> Config:
    return _encoder_decoder(settings, positions="learned", embed_norm=True)


def bart_weights(weights: Weights, config: Config, settings: Settings) -> None:
    for ours, theirs, stack in ("blocks", "encoder", config), ("decoder", "decoder", config.output):
        tables = f"{theirs}.embed_tokens.weight", "shared.weight", "decoder.embed_tokens.weight", "lm_head.weight"
        weights.ours[f"{ours}.token_table"] = weights.first(*tables)
        if stack.positions == "learned":
            weights.ours[f"{ours}.position_table"] = weights.first(f"{theirs}.embed_positions.weight")[
                UNUSED_POSITIONS:
            ]
            weights.modules({f"{ours}.embed_norm": f"{theirs}.layernorm_embedding"})
        weights.layers(BLOCK | (_CROSS if stack.cross_attention else {}), theirs + ".layers.{}.", stack.n_layers, ours)
    weights.unembedding("lm_head.weight", settings.get("tie_word_embeddings"), "decoder")
    weights.ours["head.bias"] = weights.theirs.get("final_logits_bias", torch.zeros(config.output.vocab_size)).flatten()
