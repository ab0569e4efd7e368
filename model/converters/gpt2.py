"""GPT-2."""

from torch import Tensor

from ..checkpoint import Settings
from ..config import AttentionRule, Config
from .weights import Weights

_LINEARS = {"attn.out": "attn.c_proj", "mlp.up": "mlp.c_fc", "mlp.down": "mlp.c_proj"}


def gpt2_config(settings: Settings) -> Config:
    settings.only("scale_attn_by_inverse_layer_idx", False)
    d_model, n_heads = settings.size("n_embd"), settings.size("n_head")
    return Config(
        vocab_size=settings.size("vocab_size"),
        d_model=d_model,
        n_layers=settings.size("n_layer"),
        n_heads=n_heads,
        d_head=d_model // n_heads,
        d_mlp=settings.size("n_inner", 4 * d_model),
        n_positions=settings.size("n_positions", 1024),
        norm_placement="pre",
        norm_eps=settings.get("layer_norm_epsilon", 1e-5),
        final_norm=True,
        positions="learned",
        causal=True,
        rules=() if settings.get("scale_attn_weights", True) else (AttentionRule(1.0),) * settings.size("n_layer"),
        activation=settings.activation("activation_function", "gelu_new"),
        language_head="linear",
        begin_id=next(iter(settings.ids("bos_token_id") or settings.ids("eos_token_id")), None),
        stop_ids=settings.ids("eos_token_id"),
    )


def _transposed(matrix: Tensor) -> Tensor:
    """In its own memory, since a copy of every matrix would leave the heap full of holes."""
    return matrix.reshape(matrix.shape[::-1]).copy_(matrix.t().clone())


def gpt2_weights(weights: Weights, config: Config, settings: Settings) -> None:
    weights.ours["blocks.token_table"] = weights.first("wte.weight", "lm_head.weight")
    weights.ours["blocks.position_table"] = weights.first("wpe.weight")
    weights.layers({"ln1": "ln_1", "ln2": "ln_2", **_LINEARS}, "h.{}.", config.n_layers)
    for layer in range(config.n_layers):
        ours = f"blocks.layers.{layer}."
        # GPT-2 stores its matrices as [in, out], and q, k and v side by side.
        for name in _LINEARS:
            weights.ours[f"{ours}{name}.weight"] = _transposed(weights.ours[f"{ours}{name}.weight"])
        for kind in "weight", "bias":
            together = _transposed(weights.first(f"h.{layer}.attn.c_attn.{kind}"))
            for name, part in zip("qkv", together.chunk(3), strict=True):
                weights.ours[f"{ours}attn.{name}.{kind}"] = part
    weights.modules({"blocks.final_norm": "ln_f"})
    weights.unembedding("lm_head.weight", settings.get("tie_word_embeddings"))
