"""The folder of a model that Headscope trained. docs/formats.md describes it."""

import hashlib
import json
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path
from typing import Any

from safetensors.torch import save
from torch import Tensor

from .checkpoint import read_json, read_optional_json
from .errors import InputError, LoadError
from .files import write_together
from .origins import Origins, write_origins
from .tokenizing.by_word import WordTokenizer
from .transformer import Transformer

ASSETS = Path(__file__).parent.parent / "assets"
FORMAT_VERSION = 1
MANIFEST = "headscope.json"
WEIGHTS = "model.safetensors"
VOCABULARY = "tokenizer.model"
PARSER_MANIFEST = "parser.json"
PARSER_WEIGHTS = "parser.safetensors"
Parts = dict[str, bytes | dict[str, Any]]  # a folder's files by name; a dictionary is written as JSON


def read_versioned(path: Path, newest: int) -> dict[str, Any]:
    values = read_json(path)
    version = values.get("format_version")
    if not isinstance(version, int) or not 1 <= version <= newest:
        raise LoadError(
            f"{path} has format version {version!r}; this Headscope reads up to {newest}. Upgrade Headscope."
        )
    return values


def half_precision(tensors: Mapping[str, Tensor]) -> bytes:
    return save({name: tensor.detach().cpu().half().contiguous() for name, tensor in tensors.items()})


def network_name(stored: str) -> str:
    """A folder calls the stack `main`, and its layers `blocks`."""
    return stored.replace("main.blocks.", "blocks.layers.").replace("main.", "blocks.")


def _stored_name(name: str) -> str:
    return name.replace("blocks.", "main.").replace("main.layers.", "main.blocks.")


def encoder_parts(network: Transformer, tokenizer: WordTokenizer, origins: Origins) -> Parts:
    sizes = "vocab_size", "d_model", "n_layers", "n_heads", "d_head", "d_mlp", "n_positions"
    return {
        WEIGHTS: half_precision({_stored_name(name): tensor for name, tensor in network.state_dict().items()}),
        VOCABULARY: tokenizer.proto,
        MANIFEST: {
            "format_version": FORMAT_VERSION,
            "config": {name: getattr(network.config, name) for name in sizes},
            "heads": write_origins(origins),
        },
    }


def pointer_parts(base: str) -> Parts:
    """For a parser on a pretrained model, which stays where it is."""
    return {MANIFEST: {"format_version": FORMAT_VERSION, "base": base}}


def refuse_if_taken(folder: Path) -> None:
    for name in MANIFEST, "config.json", WEIGHTS, VOCABULARY, PARSER_MANIFEST, PARSER_WEIGHTS:
        if (folder / name).exists():
            raise InputError(f"{folder} already holds a model ({name}). Choose another folder, or delete it first.")


def save_folder(folder: Path, parts: Parts) -> None:
    """Each JSON file names the digests of the others, and the manifest, which makes it a model, comes last."""
    refuse_if_taken(folder)
    files = {name: content for name, content in parts.items() if isinstance(content, bytes)}
    digests = {name: hashlib.sha256(content).hexdigest() for name, content in files.items()}
    for name in PARSER_MANIFEST, MANIFEST:
        if isinstance(values := parts.get(name), dict):
            files[name] = (json.dumps(values | {"sha256": digests}, indent=1, ensure_ascii=False) + "\n").encode()
    write_together({folder / name: content for name, content in files.items()})


def check_parts(folder: Path) -> None:
    """Refuse files that weren't saved together. The first release recorded no digests."""
    found: dict[str, str] = {}
    for name in WEIGHTS, VOCABULARY, PARSER_WEIGHTS:
        with suppress(FileNotFoundError):  # whatever needs it says so
            found[name] = hashlib.sha256((folder / name).read_bytes()).hexdigest()
    for listing in MANIFEST, PARSER_MANIFEST:
        recorded = read_optional_json(folder / listing).get("sha256")
        for name, digest in found.items():
            if isinstance(recorded, dict) and recorded.get(name, digest) != digest:
                raise LoadError(
                    f"{folder / name} isn't the file that {listing} was saved with: it is damaged, or one of them is another model's."
                )
