"""From a name or a folder to a ready model."""

import os
from collections import defaultdict
from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path

import torch
from torch import Tensor

from . import native
from .catalogue import BUNDLED, canonical
from .checkpoint import Settings, damaged, read_json, read_optional_json, read_tensors, read_weights
from .config import Config
from .converters import convert_config, convert_weights, repeats_another
from .converters.identify import identified
from .errors import InputError, LoadError
from .inputs import DEFAULT_MAX_TOKENS
from .memory import host_memory
from .model import Model
from .origins import read_origins
from .tokenizing.by_word import WordTokenizer
from .tokenizing.loading import load_tokenizers
from .tokenizing.tokenizer import Tokenizer
from .tokenizing.vocabularies import read_sentencepiece
from .tokenizing.word_list import WordListTokenizer
from .transformer import Transformer, working_dtype

DTYPES = {name: getattr(torch, name) for name in ("float32", "bfloat16", "float16", "float64")}


def load(
    name: str | os.PathLike[str] | None = None,
    *,
    device: str = "auto",
    dtype: torch.dtype = torch.float32,
    max_tokens: int = DEFAULT_MAX_TOKENS,
    progress: Callable[[float, str], object] | None = None,
) -> Model:
    name = BUNDLED if name is None else os.fspath(name).strip()
    if not name:
        raise LoadError("Give a Hugging Face name or a folder.")
    if max_tokens < 1:
        raise InputError(f"The token limit must be at least 1, not {max_tokens}.")
    if dtype not in DTYPES.values():
        raise InputError(f"The dtype must be one of torch.{', torch.'.join(DTYPES)}, not {dtype!r}.")
    place = choose_device(device)
    folder = native.ASSETS / "bundled" if name == BUNDLED else Path(os.path.expanduser(name))
    settings_known = True
    if not os.path.isdir(folder):
        if ("@" in name and os.path.isdir(os.path.expanduser(name.rpartition("@")[0]))) or name.startswith(
            f"{BUNDLED}@"
        ):
            raise LoadError(f"{name.rpartition('@')[0]} isn't on Hugging Face, so it has no revisions.")
        if folder.is_absolute() or name.startswith("."):
            raise LoadError(f"There is no folder {name}. Give the folder that holds config.json.")
        from .hub import fetch  # slow to import, and the bundled model doesn't need it

        name = canonical(name)
        folder, settings_known = fetch(name, lambda fetched: _check_early(fetched, place, dtype), progress)

    if not (folder / native.MANIFEST).exists():
        _check_fits(_settings(folder), place, dtype)
        weights = read_weights(folder, partial(_placed, device=place, dtype=dtype))
        settings = identified(_settings(folder), weights)
        config, tensors = convert_weights(settings, weights)
        tokenizers = load_tokenizers(folder, settings, as_saved=not settings_known)
        return Model(name, _assemble_from(tensors, config, place, dtype), *tokenizers, max_tokens)

    manifest = native.read_versioned(folder / native.MANIFEST, native.FORMAT_VERSION)
    native.check_parts(folder)
    if "base" in manifest:
        base = load(manifest["base"], device=device, dtype=dtype, max_tokens=max_tokens, progress=progress)
        return replace(base, name=name, folder=folder)
    try:
        config = native.read_config(manifest["config"])
        origins = read_origins(manifest.get("heads"), config.n_layers)
        lists = [WordListTokenizer(**each) for each in manifest.get("word_lists", ())]
    except (AttributeError, KeyError, TypeError, InputError) as error:
        raise damaged(folder / native.MANIFEST, error) from None
    readers: Sequence[Tokenizer] = lists or [_pieces_of(folder, config)]
    tensors = {native.network_name(name): tensor for name, tensor in read_tensors(folder / native.WEIGHTS).items()}
    return Model(
        name, assemble(config, tensors, place, dtype), readers[0], readers[-1], max_tokens, folder, origins=origins
    )


def _pieces_of(folder: Path, config: Config) -> WordTokenizer:
    tokenizer = WordTokenizer(read_sentencepiece(folder / native.VOCABULARY).serialized_model_proto())
    if (size := tokenizer.processor.get_piece_size()) != config.vocab_size:
        raise LoadError(
            f"{folder / native.VOCABULARY} is another model's: it has {size} pieces, not {config.vocab_size}."
        )
    return tokenizer


def choose_device(name: str) -> torch.device:
    present = {"cuda": torch.cuda.is_available(), "mps": torch.backends.mps.is_available(), "cpu": True}
    available = [kind for kind, found in present.items() if found]
    if name == "auto":
        return torch.device(available[0])
    if name not in available:
        raise LoadError(f"There is no {name!r} device here. Choose from auto, {', '.join(available)}.")
    return torch.device(name)


def assemble(config: Config, tensors: Mapping[str, Tensor], device: torch.device, dtype: torch.dtype) -> Transformer:
    """Build a network round copies of the given tensors, which must be exactly the ones it needs."""
    return _assemble_from({name: tensor.detach().clone() for name, tensor in tensors.items()}, config, device, dtype)


def _assemble_from(tensors: dict[str, Tensor], config: Config, device: torch.device, dtype: torch.dtype) -> Transformer:
    """The same, using up `tensors`, so that each is freed as soon as it has been copied."""
    network = skeleton(config)
    shapes = {name: tuple(tensor.shape) for name, tensor in network.state_dict().items()}
    for name in sorted({*shapes, *tensors}):
        found = tuple(tensors[name].shape) if name in tensors else None
        if found != shapes.get(name):
            raise LoadError(
                f"The weights don't fit the config: {name} has shape {found}, and needs {shapes.get(name)}."
            )
    tied = defaultdict(list)
    for name in tensors:
        tied[id(tensors[name])].append(name)
    for names in tied.values():
        tensors |= dict.fromkeys(names, _placed(tensors[names[0]], device, dtype).contiguous())
    network.load_state_dict(tensors, assign=True)
    return network.eval().requires_grad_(False)


def _placed(tensor: Tensor, device: torch.device, dtype: torch.dtype) -> Tensor:
    """Gains and biases are small, and keep their precision."""
    return tensor.to(device, dtype if tensor.dim() > 1 else working_dtype(dtype))


def skeleton(config: Config) -> Transformer:
    with torch.device("meta"):
        return Transformer(config)


def _settings(folder: Path) -> Settings:
    generation = read_optional_json(folder / "generation_config.json")
    token_ids = {
        field: value for field, value in generation.items() if field.endswith("_token_id") and value is not None
    }
    return Settings(read_json(folder / "config.json") | token_ids)


def _check_early(folder: Path, device: torch.device, dtype: torch.dtype) -> None:
    """Refuse what we can before any weights are fetched."""
    settings = _settings(folder)
    _check_fits(settings, device, dtype)
    if settings.get("model_type"):
        load_tokenizers(folder, settings)


def _check_fits(settings: Settings, device: torch.device, dtype: torch.dtype) -> None:
    """Refuse a model that we can't run, or that won't fit in memory."""
    if not settings.get("model_type") and settings.get("vocab_size"):
        return  # its weights may yet tell what it is
    config = convert_config(settings)
    own = (each for name, each in skeleton(config).named_parameters() if not repeats_another(name, settings))
    needed = sum(tensor.numel() for tensor in own) * dtype.itemsize
    free = torch.cuda.mem_get_info(device)[0] if device.type == "cuda" else host_memory().free
    if needed > free:
        advice = " With --dtype bfloat16 it would fit." if needed * 2 / dtype.itemsize <= free else ""
        raise LoadError(
            f"This model needs about {needed / 1e9:.2f} GB of memory, and {free / 1e9:.2f} GB is free.{advice}"
        )
