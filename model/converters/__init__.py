"""One small converter for each family, chosen by the checkpoint's `model_type`."""

from collections.abc import Callable
from dataclasses import replace
from itertools import combinations
from typing import NamedTuple

import torch
from torch import Tensor

from ...language import msg
from ..checkpoint import Settings
from ..config import Config
from ..errors import LoadError, UnhandledError
from . import bart, bert, gemma, gpt2, llama, modernbert, neox, opt, t5
from .tasks import convert_task
from .weights import Weights


class Family(NamedTuple):
    config: Callable[[Settings], Config]
    weights: Callable[[Weights, Config, Settings], None]
    tied: bool = True  # whether the language head is the token table, where the config doesn't say


FAMILIES = {
    "albert": Family(bert.albert_config, bert.albert_weights),
    "bart": Family(bart.bart_config, bart.bart_weights),
    "bert": Family(bert.bert_config, bert.bert_weights),
    "camembert": Family(bert.roberta_config, bert.bert_weights),
    "distilbert": Family(bert.distilbert_config, bert.distilbert_weights),
    "electra": Family(bert.electra_config, bert.bert_weights),
    "gemma2": Family(gemma.gemma2_config, gemma.gemma_weights),
    "gemma3_text": Family(gemma.gemma3_config, gemma.gemma_weights),
    "gpt2": Family(gpt2.gpt2_config, gpt2.gpt2_weights),
    "gpt_neox": Family(neox.neox_config, neox.neox_weights, tied=False),
    "llama": Family(llama.llama_config, llama.llama_weights, tied=False),
    "marian": Family(bart.marian_config, bart.bart_weights),
    "mistral": Family(llama.mistral_config, llama.llama_weights, tied=False),
    "modernbert": Family(modernbert.modernbert_config, modernbert.modernbert_weights),
    "mpnet": Family(bert.mpnet_config, bert.mpnet_weights),
    "mt5": Family(t5.mt5_config, t5.t5_weights),
    "olmo2": Family(llama.olmo2_config, llama.olmo2_weights, tied=False),
    "opt": Family(opt.opt_config, opt.opt_weights),
    "phi3": Family(llama.phi3_config, llama.phi3_weights, tied=False),
    "qwen2": Family(llama.qwen2_config, llama.llama_weights, tied=False),
    "qwen3": Family(llama.qwen3_config, llama.llama_weights, tied=False),
    "roberta": Family(bert.roberta_config, bert.bert_weights),
    "t5": Family(t5.t5_config, t5.t5_weights),
    "xlm-roberta": Family(bert.roberta_config, bert.bert_weights),
}


# Settings that our layers don't follow, and `transformers` does. It silently ignores the others that we refuse.
_LEFT_TO_THE_LIBRARY = {
    "activation",
    "activation_function",
    "classifier_activation",
    "dense_act_fn",
    "hidden_act",
    "hidden_activation",
    "inner_group_num",
    "is_decoder",
    "layer_norm_elementwise_affine",
    "rope_parameters",
    "rope_scaling",
    "scale_attn_by_inverse_layer_idx",
    "use_bidirectional_attention",
}


def needs_library(settings: Settings) -> bool:
    """Tell whether a checkpoint is one that we don't convert, and that `transformers` may run."""
    family = settings.get("model_type")
    if not isinstance(family, str):
        return False
    if family not in FAMILIES:
        _refuse_quantised(settings)
        return True
    try:
        convert_config(settings)
    except UnhandledError as error:
        if error.field not in _LEFT_TO_THE_LIBRARY:
            raise
        return True
    return False


def _refuse_quantised(settings: Settings) -> None:
    settings.only("quantization_config")
    settings.only("compression_config")  # its older name


def convert_config(settings: Settings) -> Config:
    family = settings.get("model_type")
    if not isinstance(family, str):
        raise LoadError(msg("config.json has no model_type, so this isn't a transformers checkpoint."))
    if family not in FAMILIES:
        raise LoadError(
            msg(
                "Headscope adds adapters only to the architectures that it runs itself, and {family} isn't one. Merge the adapter with merge_and_unload(), and open the result.",
                family=repr(family),
            )
        )
    _refuse_quantised(settings)
    if _has_own_code(settings):
        raise settings.refusal("auto_map")
    settings.only("pruned_heads", {})
    settings.only("add_cross_attention", False)
    config = replace(FAMILIES[family].config(settings), banned=banned_runs(settings))
    settings.only("is_causal", config.causal)
    return config


def _has_own_code(settings: Settings) -> bool:
    """Tell whether the checkpoint's maths is its own code, which we never run."""
    named = settings.get("auto_map", {})
    if not isinstance(named, dict):
        return True
    # A tokenizer's code comes as a list. A lone name is a repository's, which `transformers` ignores.
    code = [each for role, each in named.items() if not (role == "AutoTokenizer" and isinstance(each, str))]
    # Phi-3's checkpoints still name the code that they first came with.
    return not all(settings.get("model_type") == "phi3" and "_phi3.Phi3" in str(each) for each in code)


def banned_runs(settings: Settings) -> tuple[tuple[int, ...], ...]:
    """Give the runs of tokens that the model must never write. As in `transformers`, it may always stop."""
    runs = settings.get("bad_words_ids", [])
    if not all(isinstance(run, list) and run and all(isinstance(id_, int) for id_ in run) for run in runs):
        raise settings.refusal("bad_words_ids")
    stops = [[id_] for id_ in settings.ids("eos_token_id")]
    return (*(tuple(run) for run in runs if run not in stops), *((id_,) for id_ in settings.ids("suppress_tokens")))


def is_tied(settings: Settings) -> bool:
    """Tell whether the language head is the token table."""
    family = FAMILIES.get(settings.get("model_type"))
    return settings.get("tie_word_embeddings", family is None or family.tied)


def repeats_another(name: str, settings: Settings) -> bool:
    """Whether one of our tensors will be the very same as another, and so take no memory."""
    if name == "head.weight":
        return is_tied(settings)
    if settings.get("model_type") == "albert" and name.startswith("blocks.layers."):
        return int(name.split(".")[2]) >= settings.size("num_hidden_groups", 1)
    return name == "decoder.token_table" and settings.get("share_encoder_decoder_embeddings", True)


def _share_stored_copies(tensors: dict[str, Tensor]) -> None:
    """Hold a tied table once, though the checkpoint stores it under each of its names."""
    names = [name for name in ("blocks.token_table", "decoder.token_table", "head.weight") if name in tensors]
    for first, second in combinations(names, 2):
        if tensors[first] is not tensors[second] and torch.equal(tensors[first], tensors[second]):
            tensors[second] = tensors[first]


def convert_weights(settings: Settings, tensors: dict[str, Tensor]) -> tuple[Config, dict[str, Tensor]]:
    """Return our tensors, and the config without a language head if the checkpoint has none."""
    config, weights = convert_config(settings), Weights(tensors)
    family = FAMILIES[settings.get("model_type")]
    family.weights(weights, config, settings.with_defaults(tie_word_embeddings=family.tied))
    _share_stored_copies(weights.ours)
    config = replace(config, task=convert_task(weights, config, settings))
    return (config, weights.ours) if "head.weight" in weights.ours else without_language_head(config, weights.ours)


def without_language_head(config: Config, tensors: dict[str, Tensor]) -> tuple[Config, dict[str, Tensor]]:
    headless = replace(config.output, language_head=None)
    ours = {name: tensor for name, tensor in tensors.items() if not name.startswith("head.")}
    return replace(config, decoder=headless) if config.decoder else headless, ours
