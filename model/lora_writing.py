"""Writing the low-rank factors that we trained as an adapter that PEFT opens."""

import json
import os
from collections import defaultdict
from collections.abc import Mapping
from pathlib import Path

import torch
from torch import Tensor

from . import native
from .catalogue import split_revision
from .checkpoint import ADAPTER_CONFIG, ADAPTER_FILES, Settings, read_json, stored_weights
from .converters import convert_config, convert_weights, needs_library, repeats_another
from .converters.identify import identified
from .converters.weights import is_transposed, plain_name
from .errors import InputError
from .locating import Source, is_checkpoint, locate
from .lora import PREFIX

Factors = tuple[Tensor, Tensor]  # A [rank, in] and B [out, rank], which add BA to a matrix


def check_tunable(base: str) -> None:
    """Refuse a base that no adapter can be written for."""
    _tunable(base)


def _tunable(base: str) -> Source:
    def check(folder: Path) -> None:
        if not is_checkpoint(folder):
            raise InputError(
                f"{base} is an adapter or one of Headscope's own models. "  # English
                "Only a plain Hugging Face checkpoint can be tuned."  # English
            )
        settings = Settings(read_json(folder / "config.json"))
        if needs_library(settings):
            raise InputError(f"{base} can't be tuned, since Headscope doesn't run its layers itself.")  # English
        if settings.get("model_type"):
            last = convert_config(settings).n_layers - 1
            if repeats_another(f"blocks.layers.{last}.attn.q.weight", settings):
                raise InputError(f"The layers of {base} share their weights, so they can't be tuned apart.")  # English

    source = locate(base, check)
    check(source.folder)
    return source


def adapter_parts(base: str, factors: Mapping[str, Factors], segment: bool = False) -> native.Parts:
    """Give the files of an adapter with these factors, which are keyed by our names, such as blocks.layers.3.attn.q."""
    source = _tunable(base)
    modules = _their_factors(source.folder, factors)
    name = source.name if source.is_remote else os.path.realpath(source.folder)
    repository, revision = split_revision(name) if source.is_remote else (name, None)
    rank = min(len(a) for a, _ in modules.values())
    ranks = {module: len(a) for module, (a, _) in modules.items() if len(a) != rank}
    config = {
        "peft_type": "LORA",
        "task_type": None,
        "auto_mapping": {"base_model_class": "AutoModel", "parent_library": "transformers"},
        "base_model_name_or_path": repository,
        "revision": revision,
        "target_modules": list(modules),
        "r": rank,
        "lora_alpha": rank,
        "rank_pattern": ranks,
        "alpha_pattern": ranks,
        "fan_in_fan_out": any(is_transposed(f"{module}.weight") for module in modules),
        "inference_mode": True,
    }
    tensors = {
        f"{PREFIX}{module}.lora_{letter}.weight": factor
        for module, pair in modules.items()
        for letter, factor in zip("AB", pair, strict=True)
    }
    return {
        ADAPTER_CONFIG: json.dumps(config).encode(),  # on one line, so that git's line endings can't spoil its digest
        ADAPTER_FILES[0]: native.half_precision(tensors),
        **native.pointer_parts(name, segment=segment, adapter=True),
    }


def _their_factors(folder: Path, factors: Mapping[str, Factors]) -> dict[str, Factors]:
    """Name the factors as `AutoModel` does. Those of a fused matrix stand side by side, each in its own rows."""
    marked: dict[str, Tensor] = {}
    matrices: list[tuple[str, int]] = []
    # Each matrix stands in as two columns, its number and its rows', so that the converter shows where they go.
    for name, tensor in stored_weights(folder):
        if tensor.dim() == 2:
            height = tensor.shape[is_transposed(name)]
            marks = torch.stack([torch.full((height,), len(matrices)), torch.arange(height)], 1)
            matrices.append((plain_name(name).removesuffix(".weight"), height))
            marked[name] = marks.T.contiguous() if is_transposed(name) else marks
        elif tensor.dim() == 1:
            marked[name] = tensor
    ours = convert_weights(identified(Settings(read_json(folder / "config.json")), marked), marked)[1]
    parts = defaultdict(list)
    for name, (a, b) in factors.items():
        numbers, rows = ours[f"{name}.weight"].T
        module, height = matrices[int(numbers[0])]
        parts[module].append((a.cpu(), torch.zeros(height, len(a)).index_copy(0, rows, b.float().cpu())))
    return {
        module: (torch.cat([a for a, _ in pairs]), torch.cat([b for _, b in pairs], 1))
        for module, pairs in parts.items()
    }
