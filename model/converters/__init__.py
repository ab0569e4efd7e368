"""One small converter for each family, chosen by the checkpoint's `model_type`."""

from collections.abc import Callable, Mapping
from dataclasses import replace

from torch import Tensor

from ..checkpoint import Settings
from ..config import Config
from ..errors import LoadError
from . import bart, bert, gpt2, rotary, t5
from .tasks import convert_task
from .weights import Weights

FAMILIES: dict[str, tuple[Callable[[Settings], Config], Callable[[Weights, Config, Settings], None]]] = {
    "albert": (bert.albert_config, bert.albert_weights),
    "bart": (bart.bart_config, bart.bart_weights),
    "bert": (bert.bert_config, bert.bert_weights),
    "distilbert": (bert.distilbert_config, bert.distilbert_weights),
    "gpt2": (gpt2.gpt2_config, gpt2.gpt2_weights),
    "gpt_neox": (rotary.neox_config, rotary.neox_weights),
    "llama": (rotary.llama_config, rotary.llama_weights),
    "marian": (bart.marian_config, bart.bart_weights),
    "qwen2": (rotary.qwen2_config, rotary.llama_weights),
    "qwen3": (rotary.qwen3_config, rotary.llama_weights),
    "roberta": (bert.roberta_config, bert.bert_weights),
    "t5": (t5.t5_config, t5.t5_weights),
    "xlm-roberta": (bert.roberta_config, bert.bert_weights),
}


def convert_config(settings: Settings) -> Config:
    family = settings.get("model_type")
    if family is None:
        raise LoadError("config.json has no model_type, so this isn't a transformers checkpoint.")
    if not isinstance(family, str) or family not in FAMILIES:
        raise LoadError(f"Headscope doesn't support the architecture {family!r}. It runs {', '.join(FAMILIES)}.")
    settings.only("quantization_config")
    settings.only("auto_map", {})  # the checkpoint's maths is its own code, which we never run
    settings.only("pruned_heads", {})
    settings.only("add_cross_attention", False)
    config = FAMILIES[family][0](settings)
    settings.only("is_causal", config.causal)
    return config


def repeats_another(name: str, settings: Settings, config: Config) -> bool:
    """Whether one of our tensors will be the very same as another, and so take no memory."""
    if name == "head.weight":
        return settings.get("tie_word_embeddings", config.positions != "rotary")
    if settings.get("model_type") == "albert" and name.startswith("blocks.layers."):
        return int(name.split(".")[2]) >= settings.size("num_hidden_groups", 1)
    return name == "decoder.token_table" and settings.get("share_encoder_decoder_embeddings", True)


def convert_weights(settings: Settings, tensors: Mapping[str, Tensor]) -> tuple[Config, dict[str, Tensor]]:
    """Return our tensors, and the config without a language head if the checkpoint has none."""
    config, weights = convert_config(settings), Weights(tensors)
    FAMILIES[settings.get("model_type")][1](weights, config, settings)
    config = replace(config, task=convert_task(weights, settings))
    if "head.weight" in weights.ours:
        return config, weights.ours
    headless = replace(config.output, language_head=None)
    ours = {name: tensor for name, tensor in weights.ours.items() if not name.startswith("head.")}
    return replace(config, decoder=headless) if config.decoder else headless, ours
