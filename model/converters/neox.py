"""GPT-NeoX, which Pythia is."""

from ..checkpoint import Settings
from ..config import AttentionRule, Config
from .llama import NORMS, decoder_config
from .rules import read_rotary, rope_settings
from .weights import Weights

_BLOCK = {**NORMS, "attn.out": "attention.dense", "mlp.up": "mlp.dense_h_to_4h", "mlp.down": "mlp.dense_4h_to_h"}


def neox_config(settings: Settings) -> Config:
    d_head = settings.size("hidden_size") // settings.size("num_attention_heads")
    base, share = settings.get("rotary_emb_base", 10000.0), settings.get("rotary_pct", 0.25)
    rule = AttentionRule(d_head**-0.5, read_rotary(settings, rope_settings(settings), d_head, base, share))
    return decoder_config(
        settings,
        d_head,
        norm_placement="parallel" if settings.get("use_parallel_residual", True) else "pre",
        norm_eps=settings.get("layer_norm_eps", 1e-5),
        rules=(rule,) * settings.size("num_hidden_layers"),
        qkv_bias=settings.get("attention_bias", True),
        out_bias=settings.get("attention_bias", True),
        activation=settings.activation("hidden_act", "gelu"),
    )


def neox_weights(weights: Weights, config: Config, settings: Settings) -> None:
    weights.ours["blocks.token_table"] = weights.first("embed_in.weight")
    weights.layers(_BLOCK, "layers.{}.", config.n_layers)
    for layer in range(config.n_layers):
        for kind in ("weight", "bias") if config.qkv_bias else ("weight",):
            # Each head's q, k and v lie together.
            fused = weights.take(f"layers.{layer}.attention.query_key_value.{kind}")
            for name, part in zip("qkv", fused.unflatten(0, (config.n_heads, 3, -1)).unbind(1), strict=True):
                weights.ours[f"blocks.layers.{layer}.attn.{name}.{kind}"] = part.flatten(0, 1)
    weights.modules({"blocks.final_norm": "final_layer_norm"})
    weights.unembedding("lm_head.weight", settings.get("tie_word_embeddings"))
