"""The folder of a model that Headscope trained. docs/formats.md describes it."""

import json
from collections.abc import Mapping
from dataclasses import asdict
from pathlib import Path
from typing import Any

from safetensors.torch import save
from torch import Tensor

from .checkpoint import read_json
from .errors import LoadError
from .files import write_whole
from .tokenizer_words import WordTokenizer
from .transformer import Transformer

ASSETS = Path(__file__).parent.parent / "assets"
FORMAT_VERSION = 1
MANIFEST = "headscope.json"
WEIGHTS = "model.safetensors"
VOCABULARY = "tokenizer.model"


def read_versioned(path: Path, newest: int) -> dict[str, Any]:
    values = read_json(path)
    version = values.get("format_version")
    if not isinstance(version, int) or not 1 <= version <= newest:
        raise LoadError(
            f"{path} has format version {version!r}; this Headscope reads up to {newest}. Upgrade Headscope."
        )
    return values


def write_json(path: Path, values: Mapping[str, Any]) -> None:
    write_whole(path, (json.dumps(values, indent=1, ensure_ascii=False) + "\n").encode())


def write_half(path: Path, tensors: Mapping[str, Tensor]) -> None:
    write_whole(path, save({name: tensor.detach().cpu().half().contiguous() for name, tensor in tensors.items()}))


def network_name(stored: str) -> str:
    """A folder calls the stack `main`, and its layers `blocks`."""
    return stored.replace("main.blocks.", "blocks.layers.").replace("main.", "blocks.")


def _stored_name(name: str) -> str:
    return name.replace("blocks.", "main.").replace("main.layers.", "main.blocks.")


def save_encoder(folder: Path, network: Transformer, tokenizer: WordTokenizer) -> None:
    write_half(folder / WEIGHTS, {_stored_name(name): tensor for name, tensor in network.state_dict().items()})
    write_whole(folder / VOCABULARY, tokenizer.proto)
    sizes = "vocab_size", "d_model", "n_layers", "n_heads", "d_head", "d_mlp", "n_positions"
    config = {name: asdict(network.config)[name] for name in sizes}
    write_json(folder / MANIFEST, {"format_version": FORMAT_VERSION, "config": config})


def save_pointer(folder: Path, base: str) -> None:
    """Mark a folder as a parser for a pretrained model, which stays where it is."""
    write_json(folder / MANIFEST, {"format_version": FORMAT_VERSION, "base": base})
