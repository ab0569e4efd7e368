"""BERT, and the encoders that follow it: RoBERTa, XLM-R, CamemBERT, ALBERT, DistilBERT, ELECTRA, MPNet."""

from dataclasses import replace

from ..checkpoint import Settings
from ..config import Config
from .weights import Weights

_BERT_BLOCK = {
    "attn.q": "attention.self.query",
    "attn.k": "attention.self.key",
    "attn.v": "attention.self.value",
    "attn.out": "attention.output.dense",
    "ln1": "attention.output.LayerNorm",
    "mlp.up": "intermediate.dense",
    "mlp.down": "output.dense",
    "ln2": "output.LayerNorm",
}
_ALBERT_BLOCK = {
    "attn.q": "attention.query",
    "attn.k": "attention.key",
    "attn.v": "attention.value",
    "attn.out": "attention.dense",
    "ln1": "attention.LayerNorm",
    "mlp.up": "ffn",
    "mlp.down": "ffn_output",
    "ln2": "full_layer_layer_norm",
}
_DISTILBERT_BLOCK = {
    "attn.q": "attention.q_lin",
    "attn.k": "attention.k_lin",
    "attn.v": "attention.v_lin",
    "attn.out": "attention.out_lin",
    "ln1": "sa_layer_norm",
    "mlp.up": "ffn.lin1",
    "mlp.down": "ffn.lin2",
    "ln2": "output_layer_norm",
}
_MPNET_BLOCK = _BERT_BLOCK | {
    "attn.q": "attention.attn.q",
    "attn.k": "attention.attn.k",
    "attn.v": "attention.attn.v",
    "attn.out": "attention.attn.o",
    "ln1": "attention.LayerNorm",
}
_DISTILBERT_FIELDS = {
    "hidden_size": "dim",
    "num_hidden_layers": "n_layers",
    "num_attention_heads": "n_heads",
    "intermediate_size": "hidden_dim",
}
# Each language head's dense layer, norm, unembedding and the other name of its bias.
_HEADS = (
    (
        "cls.predictions.transform.dense",
        "cls.predictions.transform.LayerNorm",
        "cls.predictions.decoder",
        "cls.predictions",
    ),
    ("lm_head.dense", "lm_head.layer_norm", "lm_head.decoder", "lm_head"),
    ("predictions.dense", "predictions.LayerNorm", "predictions.decoder", "predictions"),
    ("vocab_transform", "vocab_layer_norm", "vocab_projector", "vocab_projector"),
    ("generator_predictions.dense", "generator_predictions.LayerNorm", "generator_lm_head", "generator_lm_head"),
)


def bert_config(settings: Settings, activation: str = "gelu") -> Config:
    settings.only("position_embedding_type", "absolute")
    settings.only("is_decoder", False)
    d_model, n_heads = settings.size("hidden_size"), settings.size("num_attention_heads")
    return Config(
        vocab_size=settings.size("vocab_size"),
        d_model=d_model,
        n_layers=settings.size("num_hidden_layers"),
        n_heads=n_heads,
        d_head=d_model // n_heads,
        d_mlp=settings.size("intermediate_size"),
        n_positions=settings.size("max_position_embeddings", 512),
        norm_eps=settings.get("layer_norm_eps", 1e-12),
        embed_norm=True,
        positions="learned",
        n_segments=settings.size("type_vocab_size", 2),
        activation=settings.activation("hidden_act", activation),
        language_head="masked",
        logit_bias=True,
    )


def roberta_config(settings: Settings) -> Config:
    settings.only("hidden_act", "gelu")  # its language head uses this one whatever the blocks use
    padding_id = settings.get("pad_token_id", 1)
    positions = settings.size("max_position_embeddings", 512) - padding_id - 1
    return replace(bert_config(settings), padding_id=padding_id, n_positions=positions)


def mpnet_config(settings: Settings) -> Config:
    settings.only("relative_attention_num_buckets", 32)  # `transformers` uses that many whatever the config says
    like_roberta = roberta_config(Settings({**settings.values, "pad_token_id": 1}))  # and that id
    return replace(like_roberta, n_segments=0, also_relative=True)


def albert_config(settings: Settings) -> Config:
    settings.only("inner_group_num", 1)
    return replace(bert_config(settings, "gelu_new"), d_embed=settings.size("embedding_size", 128))


def electra_config(settings: Settings) -> Config:
    settings.only("hidden_act", "gelu")  # its heads use this one whatever the blocks use
    config, d_embed = bert_config(settings), settings.size("embedding_size", 128)
    return replace(config, d_embed=None if d_embed == config.d_model else d_embed)


def distilbert_config(settings: Settings) -> Config:
    fields = {ours: settings.size(theirs) for ours, theirs in _DISTILBERT_FIELDS.items()}
    config = bert_config(Settings({**settings.values, **fields, "hidden_act": None, "layer_norm_eps": None}))
    return replace(config, n_segments=0, activation=settings.activation("activation", "gelu"))


def bert_weights(weights: Weights, config: Config, settings: Settings) -> None:
    weights.layers(_BERT_BLOCK, "encoder.layer.{}.", config.n_layers)
    if config.d_embed:
        weights.modules({"blocks.embed_up": "embeddings_project"})
    _embeddings_and_head(weights, config, settings)


def mpnet_weights(weights: Weights, config: Config, settings: Settings) -> None:
    weights.layers(_MPNET_BLOCK, "encoder.layer.{}.", config.n_layers)
    weights.ours["blocks.bias_table"] = weights.first("encoder.relative_attention_bias.weight")
    _embeddings_and_head(weights, config, settings)


def albert_weights(weights: Weights, config: Config, settings: Settings) -> None:
    weights.modules({"blocks.embed_up": "encoder.embedding_hidden_mapping_in"})
    for layer in range(config.n_layers):  # the layers of a group share their tensors
        group = layer * settings.size("num_hidden_groups", 1) // config.n_layers
        weights.modules(
            _ALBERT_BLOCK, f"blocks.layers.{layer}.", f"encoder.albert_layer_groups.{group}.albert_layers.0."
        )
    _embeddings_and_head(weights, config, settings)


def distilbert_weights(weights: Weights, config: Config, settings: Settings) -> None:
    weights.layers(_DISTILBERT_BLOCK, "transformer.layer.{}.", config.n_layers)
    _embeddings_and_head(weights, config, settings)


def _embeddings_and_head(weights: Weights, config: Config, settings: Settings) -> None:
    tied_names = (f"{unembedding}.weight" for _, _, unembedding, _ in _HEADS)
    weights.ours["blocks.token_table"] = weights.first("embeddings.word_embeddings.weight", *tied_names)
    weights.ours["blocks.position_table"] = weights.first("embeddings.position_embeddings.weight")
    if config.n_segments:
        weights.ours["blocks.segment_table"] = weights.first("embeddings.token_type_embeddings.weight")
    weights.modules({"blocks.embed_norm": "embeddings.LayerNorm"})
    for dense, norm, unembedding, owner in _HEADS:
        if f"{dense}.weight" in weights:
            weights.modules({"head.dense": dense, "head.norm": norm})
            weights.unembedding(f"{unembedding}.weight", settings.get("tie_word_embeddings"))
            weights.ours["head.bias"] = weights.first(f"{unembedding}.bias", f"{owner}.bias")
