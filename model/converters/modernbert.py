"""ModernBERT: a pre-norm encoder with rotary positions, most of whose layers see only a window."""

from ..checkpoint import Settings
from ..config import AttentionRule, Config
from .rules import by_layer, two_rotaries
from .weights import Weights


def modernbert_config(settings: Settings) -> Config:
    settings.only("classifier_pooling", "cls", "mean")
    activation = settings.activation("hidden_activation", "gelu")
    if settings.activation("classifier_activation", "gelu") != activation:
        raise settings.refusal("classifier_activation")
    d_model, n_heads = settings.size("hidden_size"), settings.size("num_attention_heads")
    d_head, period = d_model // n_heads, settings.size("global_attn_every_n_layers", 3)
    bases = settings.get("global_rope_theta", 160000.0), settings.get("local_rope_theta", 10000.0)
    far, near = two_rotaries(settings, d_head, bases, stretch_both=True)
    full = AttentionRule(d_head**-0.5, far)
    sliding = AttentionRule(d_head**-0.5, near, settings.size("local_attention", 128) // 2)
    return Config(
        vocab_size=settings.size("vocab_size"),
        d_model=d_model,
        n_layers=settings.size("num_hidden_layers"),
        n_heads=n_heads,
        d_head=d_head,
        d_mlp=settings.size("intermediate_size"),
        n_positions=settings.size("max_position_embeddings", 8192),
        norm_placement="pre",
        norm_eps=settings.get("norm_eps", 1e-5),
        norm_bias=settings.get("norm_bias", False),
        embed_norm=True,
        first_norm=False,
        final_norm=True,
        positions="rotary",
        rules=by_layer(settings, full, sliding, lambda layer: layer % period),
        qkv_bias=settings.get("attention_bias", False),
        out_bias=settings.get("attention_bias", False),
        activation=activation,
        gated=True,
        mlp_bias=settings.get("mlp_bias", False),
        language_head="masked",
        logit_bias=settings.get("decoder_bias", True),
    )


def modernbert_weights(weights: Weights, config: Config, settings: Settings) -> None:
    weights.ours["blocks.token_table"] = weights.first("embeddings.tok_embeddings.weight", "decoder.weight")
    weights.modules({"blocks.embed_norm": "embeddings.norm", "blocks.final_norm": "final_norm"})
    weights.layers({"attn.out": "attn.Wo", "ln2": "mlp_norm", "mlp.down": "mlp.Wo"}, "layers.{}.", config.n_layers)
    weights.fused({"attn.q": 1, "attn.k": 1, "attn.v": 1}, "layers.{}.attn.Wqkv", config.n_layers)
    weights.fused({"mlp.up": 1, "mlp.linear": 1}, "layers.{}.mlp.Wi", config.n_layers)
    weights.modules({f"blocks.layers.{at}.ln1": f"layers.{at}.attn_norm" for at in range(1, config.n_layers)})
    # A fine-tuned checkpoint has the same "head", trained to lead to its classifier instead.
    if "head.dense.weight" in weights and "classifier.weight" not in weights:
        weights.dense("head.dense", "head.dense")
        weights.modules({"head.norm": "head.norm"})
        weights.unembedding("decoder.weight", settings.get("tie_word_embeddings"))
        if config.logit_bias:
            weights.ours["head.bias"] = weights.first("decoder.bias")
