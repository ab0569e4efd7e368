"""The family of a checkpoint whose config doesn't name one, as older ones don't."""

from collections.abc import Collection

from ...language import msg
from ..checkpoint import Settings
from ..errors import LoadError

_TENSOR_STARTS = {
    "bert.": "bert",
    "roberta.": "roberta",
    "albert.": "albert",
    "distilbert.": "distilbert",
    "gpt_neox.": "gpt_neox",
    "encoder.albert_layer_groups.": "albert",
    "wpe.": "gpt2",
    "transformer.wpe.": "gpt2",
    "encoder.block.0.layer.0.SelfAttention.": "t5",
}


def identified(settings: Settings, tensors: Collection[str]) -> Settings:
    """`settings` with what the tensors' names make plain."""
    found: dict[str, object] = {"model_type": settings.get("model_type") or _family(settings, tensors)}
    if found["model_type"] in ("t5", "mt5") and not any("decoder.block." in name for name in tensors):
        found["architectures"] = [*settings.get("architectures", ()), "T5EncoderModel"]
    return Settings({**settings.values, **found})


def _family(settings: Settings, tensors: Collection[str]) -> str:
    for start, family in _TENSOR_STARTS.items():
        if any(name.startswith(start) for name in tensors):
            return family
    # A bare RoBERTa has BERT's names, but pads with 1 and has one segment.
    like_bert = settings.get("pad_token_id", 0) == 0 and settings.get("type_vocab_size", 2) > 1
    if "encoder.layer.0.attention.self.query.weight" in tensors and like_bert:
        return "bert"
    raise LoadError(
        msg(
            'config.json has no model_type, and the weights don\'t make it plain. Add one, such as "model_type": "bert".'
        )
    )
