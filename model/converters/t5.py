"""T5 and mT5, with a plain or a gated feed-forward."""

from dataclasses import replace

from ..checkpoint import Settings
from ..config import AttentionRule, Config
from .weights import Weights

_PROJECTIONS = {"q": "q", "k": "k", "v": "v", "out": "o"}


def t5_config(settings: Settings) -> Config:
    projection = settings.get("feed_forward_proj", "relu")
    activation = "gelu_new" if projection == "gated-gelu" else projection.removeprefix("gated-")
    encoder = Config(
        vocab_size=settings.size("vocab_size"),
        d_model=settings.size("d_model"),
        n_layers=settings.size("num_layers"),
        n_heads=settings.size("num_heads"),
        d_head=settings.size("d_kv"),
        d_mlp=settings.size("d_ff"),
        n_positions=None,
        norm_placement="pre",
        norm_kind="rms",
        norm_eps=settings.get("layer_norm_epsilon", 1e-6),
        final_norm=True,
        positions="relative",
        relative_buckets=settings.size("relative_attention_num_buckets", 32),
        relative_max_distance=settings.size("relative_attention_max_distance", 128),
        rules=(AttentionRule(1.0),) * settings.size("num_layers"),
        qkv_bias=False,
        out_bias=False,
        activation=settings.activation("dense_act_fn", activation)
        if settings.get("dense_act_fn")
        else Settings({"feed_forward_proj": activation}).activation("feed_forward_proj", "relu"),
        gated=projection.startswith("gated-"),
        mlp_bias=False,
    )
    if {"T5EncoderModel", "MT5EncoderModel"}.intersection(settings.get("architectures", ())):
        return encoder
    scaled = settings.get("scale_decoder_outputs", settings.get("tie_word_embeddings", True))
    n_layers = settings.size("num_decoder_layers", encoder.n_layers)
    decoder = replace(
        encoder,
        n_layers=n_layers,
        rules=encoder.rules[:1] * n_layers,
        causal=True,
        cross_attention=True,
        language_head="linear",
        logit_scale=encoder.d_model**-0.5 if scaled else 1.0,
    )
    start = settings.get("decoder_start_token_id", settings.get("pad_token_id", 0))
    return replace(encoder, decoder=decoder, start_ids=(start,), stop_ids=settings.ids("eos_token_id") or (1,))


def mt5_config(settings: Settings) -> Config:
    values = settings.with_defaults(feed_forward_proj="gated-gelu").values
    return t5_config(Settings({**values, "scale_decoder_outputs": False}))


def _block(config: Config) -> dict[str, str]:
    table = {f"attn.{ours}": f"0.SelfAttention.{theirs}" for ours, theirs in _PROJECTIONS.items()}
    table["ln1"] = "0.layer_norm"
    if config.cross_attention:
        table |= {f"cross_attn.{ours}": f"1.EncDecAttention.{theirs}" for ours, theirs in _PROJECTIONS.items()}
        table["ln_cross"] = "1.layer_norm"
    last = 2 if config.cross_attention else 1
    linears = {"up": "wi_0", "linear": "wi_1", "down": "wo"} if config.gated else {"up": "wi", "down": "wo"}
    table |= {f"mlp.{ours}": f"{last}.DenseReluDense.{theirs}" for ours, theirs in linears.items()}
    return table | {"ln2": f"{last}.layer_norm"}


def t5_weights(weights: Weights, config: Config, _settings: Settings) -> None:
    for ours, theirs, stack in ("blocks", "encoder", config), ("decoder", "decoder", config.decoder):
        if stack is None:
            return
        weights.ours[f"{ours}.token_table"] = weights.first(f"{theirs}.embed_tokens.weight", "shared.weight")
        bias = f"{theirs}.block.0.layer.0.SelfAttention.relative_attention_bias.weight"
        weights.ours[f"{ours}.bias_table"] = weights.first(bias)
        weights.layers(_block(stack), theirs + ".block.{}.layer.", stack.n_layers, ours)
        weights.modules({f"{ours}.final_norm": f"{theirs}.final_layer_norm"})
    weights.unembedding("lm_head.weight", tied=True)
