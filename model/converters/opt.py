"""OPT: BART's decoder block on its own, usually pre-norm."""

from ..checkpoint import Settings
from ..config import Config
from .bart import BLOCK, UNUSED_POSITIONS
from .llama import decoder_config
from .weights import Weights


def opt_config(settings: Settings) -> Config:
    settings.only("layer_norm_elementwise_affine", True)
    d_model, pre_norm = settings.size("hidden_size"), settings.get("do_layer_norm_before", True)
    d_embed, biased = settings.size("word_embed_proj_dim", d_model), settings.get("enable_bias", True)
    return decoder_config(
        settings.with_defaults(intermediate_size=settings.size("ffn_dim")),
        d_model // settings.size("num_attention_heads"),
        norm_placement="pre" if pre_norm else "post",
        final_norm=pre_norm and not settings.get("_remove_final_layer_norm"),
        positions="learned",
        d_embed=None if d_embed == d_model else d_embed,
        widened_first=d_embed != d_model,
        qkv_bias=biased,
        out_bias=biased,
        activation=settings.activation("activation_function", "relu"),
        mlp_bias=biased,
    )


def opt_weights(weights: Weights, config: Config, settings: Settings) -> None:
    weights.ours["blocks.token_table"] = weights.first("decoder.embed_tokens.weight", "lm_head.weight")
    weights.ours["blocks.position_table"] = weights.first("decoder.embed_positions.weight")[UNUSED_POSITIONS:]
    weights.layers(BLOCK, "decoder.layers.{}.", config.n_layers)
    if config.final_norm:
        weights.modules({"blocks.final_norm": "decoder.final_layer_norm"})
    if config.d_embed:
        weights.modules({"blocks.embed_up": "decoder.project_in", "head.dense": "decoder.project_out"})
    weights.unembedding("lm_head.weight", settings.get("tie_word_embeddings"))
