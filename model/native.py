"""The folder of a model that Headscope trained. docs/formats.md describes it."""

import hashlib
import json
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import asdict
from pathlib import Path
from typing import Any

from safetensors.torch import save
from torch import Tensor

from ..language import msg
from .checkpoint import ADAPTER_CONFIG, ADAPTER_FILES, read_json, read_optional_json
from .config import Config, Task
from .errors import InputError, LoadError
from .files import write_together
from .origins import Origins, write_origins
from .tokenizing.by_word import WordTokenizer
from .tokenizing.word_list import WordListTokenizer
from .transformer import Transformer

ASSETS = Path(__file__).parent.parent / "assets"
FORMAT_VERSION = 3
# A folder has the earliest version that can hold it, so that as many releases as possible can open it.
_SIZES_ONLY = 1
_WHOLE_CONFIG = 2
MANIFEST = "headscope.json"
WEIGHTS = "model.safetensors"
VOCABULARY = "tokenizer.model"
PARSER_MANIFEST = "parser.json"
PARSER_WEIGHTS = "parser.safetensors"
PROBES_MANIFEST = "probes.json"
PROBES_WEIGHTS = "probes.safetensors"
_LISTINGS = PARSER_MANIFEST, PROBES_MANIFEST, MANIFEST  # the manifest, which makes a folder a model, is written last
_LISTED = WEIGHTS, VOCABULARY, PARSER_WEIGHTS, PROBES_WEIGHTS, ADAPTER_CONFIG, *ADAPTER_FILES
Parts = dict[str, bytes | dict[str, Any]]  # a folder's files by name; a dictionary is written as JSON


def read_versioned(path: Path, newest: int) -> dict[str, Any]:
    values = read_json(path)
    version = values.get("format_version")
    if not isinstance(version, int) or not 1 <= version <= newest:
        raise LoadError(
            msg(
                "{path} has format version {version}; this Headscope reads up to {newest}. Upgrade Headscope.",
                path=path,
                version=repr(version),
                newest=newest,
            )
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
            "format_version": _SIZES_ONLY,
            "config": {name: getattr(network.config, name) for name in sizes},
            "heads": write_origins(origins),
        },
    }


def toy_parts(
    config: Config, weights: Mapping[str, Tensor], tokenizers: Sequence[WordListTokenizer], name: str
) -> Parts:
    """The weights stay in float32, so that the folder gives the very numbers that the app showed."""
    lists = [{"words": each.words, "opens": each.opens, "closes": each.closes} for each in tokenizers]
    manifest = {
        "format_version": _WHOLE_CONFIG,
        "config": asdict(config, dict_factory=_stored_fields),
        "word_lists": lists,
        "heads": {},
        "toy": name,
    }
    return {WEIGHTS: save({_stored_name(name): tensor for name, tensor in weights.items()}), MANIFEST: manifest}


def _stored_fields(fields: list[tuple[str, Any]]) -> dict[str, Any]:
    """No toy needs these, and the format has no fields for them."""
    return {name: value for name, value in fields if name not in ("also_relative", "banned", "lacks", "no_attention")}


def read_config(stored: Mapping[str, Any]) -> Config:
    """JSON has lists for tuples, and dictionaries for the parts of a config."""

    def frozen(values: Mapping[str, Any]) -> dict[str, Any]:
        return {name: tuple(value) if isinstance(value, list) else value for name, value in values.items()}

    fields = frozen(stored)
    for name in "rotary", "scale_scores":  # some folders list these, always as the defaults that `rules` now gives
        fields.pop(name, None)
    fields["qk_norm"] = fields.get("qk_norm") or None
    for name, read in ("decoder", read_config), ("task", lambda values: Task(**frozen(values))):
        if fields.get(name):
            fields[name] = read(fields[name])
    return Config(**fields)


def pointer_parts(base: str, segment: bool = False, adapter: bool = False) -> Parts:
    """For a parser on a pretrained model, which stays where it is."""
    options = {name: True for name, is_on in (("adapter", adapter), ("segment", segment)) if is_on}
    return {MANIFEST: {"format_version": FORMAT_VERSION if options else _SIZES_ONLY, "base": base, **options}}


def refuse_if_taken(folder: Path) -> None:
    for name in MANIFEST, "config.json", *_LISTED, *_LISTINGS:
        if (folder / name).exists():
            raise InputError(
                msg(
                    "{folder} already holds a model ({name}). Choose another folder, or delete it first.",
                    folder=folder,
                    name=name,
                )
            )


def save_folder(folder: Path, parts: Parts) -> None:
    refuse_if_taken(folder)
    write_together({folder / name: content for name, content in folder_files(parts).items()})


def folder_files(parts: Parts) -> dict[str, bytes]:
    """Each of our JSON files names the digests of the others."""
    files = {name: content for name, content in parts.items() if isinstance(content, bytes)}
    digests = {name: hashlib.sha256(content).hexdigest() for name, content in files.items()}
    for name in _LISTINGS:
        if isinstance(values := parts.get(name), dict):
            files[name] = (json.dumps(values | {"sha256": digests}, indent=1, ensure_ascii=False) + "\n").encode()
    return files


def check_parts(folder: Path) -> None:
    """Refuse files that weren't saved together. The first release recorded no digests."""
    found: dict[str, str] = {}
    for name in _LISTED:
        with suppress(FileNotFoundError):  # whatever needs it says so
            found[name] = hashlib.sha256((folder / name).read_bytes()).hexdigest()
    for listing in reversed(_LISTINGS):
        recorded = read_optional_json(folder / listing).get("sha256")
        for name, digest in found.items():
            if isinstance(recorded, dict) and recorded.get(name, digest) != digest:
                raise LoadError(
                    msg(
                        "{path} isn't the file that {listing} was saved with: it is damaged, or one of them is another model's.",
                        path=folder / name,
                        listing=listing,
                    )
                )
