"""A PEFT adapter's settings: which of them we handle, and what they change in its base's."""

from pathlib import Path
from typing import Any

import regex

from ..language import msg
from .checkpoint import ADAPTER_CONFIG, Settings, read_json, read_optional_json
from .converters.tasks import task_kind
from .errors import LoadError

_TYPES: dict[str, Any] = {
    "base_model_name_or_path": str,
    "revision": str,
    "r": int,
    "lora_alpha": int | float,
    "rank_pattern": dict,
    "alpha_pattern": dict,
    "modules_to_save": list,
    "auto_mapping": dict,
}
_SWITCHES = "peft_type task_type init_lora_weights use_rslora use_dora lora_bias"
# These choose which tensors there are, and the file of weights shows that.
_SHOWN = "target_modules exclude_modules layers_to_transform layers_pattern bias fan_in_fan_out ensure_weight_tying"
# These matter only in training, or beside a switch that is refused.
_IDLE = """lora_dropout inference_mode merge_weights peft_version runtime_config megatron_core qalora_group_size
    loftq_config eva_config corda_config astra_config lora_ga_config"""
_KNOWN = {*_TYPES, *_SWITCHES.split(), *_SHOWN.split(), *_IDLE.split()}
_TASK_CLASSES = {
    "SEQ_CLS": ["ForSequenceClassification"],
    "TOKEN_CLS": ["ForTokenClassification", "T5EncoderModel"],  # T5 tags without its decoder
    "QUESTION_ANS": ["ForQuestionAnswering"],
}
_PATTERN_SECONDS = 1


def read_adapter_config(folder: Path) -> Settings:
    config = Settings(read_json(folder / ADAPTER_CONFIG), ADAPTER_CONFIG)
    if config.get("peft_type") != "LORA":
        raise LoadError(
            msg(
                "Headscope opens only LoRA adapters, and this one's peft_type is {kind}. Merge it with peft's merge_and_unload(), and save the result in a folder of its own.",
                kind=repr(config.get("peft_type"))[:80],
            )
        )
    config.only("task_type", *_TASK_CLASSES, "CAUSAL_LM", "SEQ_2_SEQ_LM", "FEATURE_EXTRACTION")
    # The others, such as PiSSA and LoftQ, also change the base's matrices.
    config.only("init_lora_weights", True, False, "gaussian", "eva", "orthogonal", "mica", "nora")
    if config.get("use_dora"):
        config.only("lora_bias", False)
    for field, value in config.values.items():
        if (value and field not in _KNOWN) or not isinstance(value, _TYPES.get(field, object) | None):
            raise config.refusal(field)
    return config


def rank_and_scale(config: Settings, module: str) -> tuple[float, float]:
    rank = _by_pattern(config, "rank_pattern", module, config.size("r", 8))
    alpha = _by_pattern(config, "alpha_pattern", module, config.get("lora_alpha", 8))
    if rank < 1:
        raise config.refusal("rank_pattern")
    return rank, alpha / (rank**0.5 if config.get("use_rslora") else rank)


def _by_pattern(config: Settings, field: str, module: str, default: float) -> float:
    """Give the value of the first pattern that matches the end of a module's name."""
    try:
        for pattern, value in config.get(field, {}).items():
            if regex.match(rf"(.*\.)?({pattern})$", module, timeout=_PATTERN_SECONDS):
                return float(value)
    except (regex.error, TimeoutError, TypeError, ValueError):
        raise config.refusal(field) from None
    return default


def task_fields(config: Settings, folder: Path) -> dict[str, Any]:
    """Give the fields of config.json for the head that an adapter was tuned with, or none if it has no such head."""
    classes = _TASK_CLASSES.get(config.get("task_type"), [str(config.get("auto_mapping", {}).get("base_model_class"))])
    if not task_kind(Settings({"architectures": classes})):
        return {}
    own = read_optional_json(folder / "config.json")  # PEFT doesn't save one, but people do, for the labels' names
    kept = {field: own[field] for field in ("id2label", "problem_type", "pad_token_id") if own.get(field) is not None}
    return {"architectures": classes, **kept}
