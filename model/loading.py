"""From a name or a folder to a ready model."""

import os
from collections import defaultdict
from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path

import torch
from torch import Tensor

from ..language import listed, msg, sentences
from . import native
from .catalogue import BUNDLED, canonical
from .checkpoint import Settings, damaged, read_json, read_optional_json, read_tensors, read_weights, refuse_adapter
from .config import Config
from .converters import convert_config, convert_weights, repeats_another
from .converters.identify import identified
from .converters.tasks import task_kind
from .devices import choose_device, free_bytes, within_gpu_memory
from .errors import InputError, LoadError
from .model import Model
from .origins import read_origins
from .segmentation import Segmenter
from .tokenizing.by_word import WordTokenizer
from .tokenizing.loading import load_tokenizers
from .tokenizing.tokenizer import Tokenizer
from .tokenizing.vocabularies import read_sentencepiece
from .tokenizing.word_list import WordListTokenizer
from .transformer import Transformer, working_dtype

DTYPES = {name: getattr(torch, name) for name in ("float32", "bfloat16", "float16", "float64")}
_GENERATION = (
    "bos_token_id",
    "eos_token_id",
    "decoder_start_token_id",
    "forced_bos_token_id",
    "bad_words_ids",
    "suppress_tokens",
)


def segmenting(model: Model) -> Model:
    """Give a model that cuts Chinese, and other text without spaces, into words."""
    source = model.tokenizer.segmenting(Segmenter())
    target = source if model.target_tokenizer is model.tokenizer else model.target_tokenizer.segmenting(Segmenter())
    return replace(model, tokenizer=source, target_tokenizer=target)


@within_gpu_memory()
def load(
    name: str | os.PathLike[str] | None = None,
    *,
    device: str = "auto",
    dtype: torch.dtype = torch.float32,
    max_tokens: int | None = None,
    progress: Callable[[float, str], object] | None = None,
) -> Model:
    name = BUNDLED if name is None else os.fspath(name).strip()
    if not name:
        raise LoadError(msg("Give a Hugging Face name or a folder."))
    if max_tokens is not None and max_tokens < 1:
        raise InputError(msg("The token limit must be at least 1, not {max_tokens}.", max_tokens=max_tokens))
    if dtype not in DTYPES.values():
        raise InputError(
            msg("The dtype must be one of {known}, not {given}.", known=listed(DTYPES.values()), given=repr(dtype))
        )
    place = choose_device(device, dtype)
    folder = native.ASSETS / "bundled" if name == BUNDLED else Path(os.path.expanduser(name))
    settings_known = True
    if not os.path.isdir(folder):
        if ("@" in name and os.path.isdir(os.path.expanduser(name.rpartition("@")[0]))) or name.startswith(
            f"{BUNDLED}@"
        ):
            raise LoadError(msg("{name} isn't on Hugging Face, so it has no revisions.", name=name.rpartition("@")[0]))
        if folder.is_absolute() or name.startswith("."):
            raise LoadError(msg("There is no folder {name}. Give the folder that holds config.json.", name=name))
        from .hub import fetch  # slow to import, and the bundled model doesn't need it

        name = canonical(name)
        folder, settings_known = fetch(name, lambda fetched: _check_early(fetched, place, dtype), progress)

    if not (folder / native.MANIFEST).exists():
        refuse_adapter([path.name for path in folder.iterdir()], name)
        _check_fits(_settings(folder), place, dtype)
        weights = read_weights(folder, partial(_placed, device=place, dtype=dtype))
        settings = identified(_settings(folder), weights)
        config, tensors = convert_weights(settings, weights)
        tokenizers = load_tokenizers(folder, settings, as_saved=not settings_known)
        if config.causal:
            tokenizers[0].mask_token = None  # its vocabulary may have one, which it never learnt to fill in
            config = replace(config, begin_id=_begin_id(config, tokenizers[0]))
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


def _begin_id(config: Config, tokenizer: Tokenizer) -> int | None:
    """Find a decoder's start token. A config's may be only its class's default, which is another vocabulary's."""
    configured = None if config.begin_id is None else tokenizer.spelling(config.begin_id)
    marks = tokenizer.start_token, configured if configured in tokenizer.special_tokens else None, tokenizer.end_token
    ids = (tokenizer.find(mark) for mark in marks if mark)
    return next((id_ for id_ in ids if id_ is not None and id_ < config.vocab_size), None)


def _pieces_of(folder: Path, config: Config) -> WordTokenizer:
    tokenizer = WordTokenizer(read_sentencepiece(folder / native.VOCABULARY).serialized_model_proto())
    if (size := tokenizer.processor.get_piece_size()) != config.vocab_size:
        raise LoadError(
            msg(
                "{folder} is another model's: it has {size} pieces, not {vocab_size}.",
                folder=folder / native.VOCABULARY,
                size=size,
                vocab_size=config.vocab_size,
            )
        )
    return tokenizer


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
                msg(
                    "The weights don't fit the config: {name} has shape {found}, and needs {needed}.",
                    name=name,
                    found=found,
                    needed=shapes.get(name),
                )
            )
        if not _is_plain(tensors[name]):
            raise LoadError(
                msg(
                    "{name} is quantised to {dtype}. Headscope needs the model's full weights.",
                    name=name,
                    dtype=tensors[name].dtype,
                )
            )
    tied = defaultdict(list)
    for name in tensors:
        tied[id(tensors[name])].append(name)
    for names in tied.values():
        tensors |= dict.fromkeys(names, _placed(tensors[names[0]], device, dtype).contiguous())
    network.load_state_dict(tensors, assign=True)
    return network.eval().requires_grad_(False)


def _is_plain(tensor: Tensor) -> bool:
    """Whole numbers and 8-bit floats mean nothing without the scales that go with them."""
    return tensor.is_floating_point() and tensor.itemsize > 1


def _placed(tensor: Tensor, device: torch.device, dtype: torch.dtype) -> Tensor:
    """Gains and biases are small, and keep their precision."""
    if not _is_plain(tensor):
        return tensor
    return tensor.to(device, dtype if tensor.dim() > 1 else working_dtype(dtype))


def skeleton(config: Config) -> Transformer:
    with torch.device("meta"):
        return Transformer(config)


def _settings(folder: Path) -> Settings:
    """Read the config, with what its generation settings change. Those don't touch padding, or a fine-tuned head."""
    config = read_json(folder / "config.json")
    generation = {} if task_kind(Settings(config)) else read_optional_json(folder / "generation_config.json")
    return Settings(config | {field: generation[field] for field in _GENERATION if generation.get(field) is not None})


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
    free = free_bytes(device)
    if needed > free:
        advice = msg("With --dtype bfloat16 it would fit.") if needed * 2 / dtype.itemsize <= free else ""
        raise LoadError(
            sentences(
                msg(
                    "This model needs about {needed:.2f} GB of memory, and {free:.2f} GB is free.",
                    needed=needed / 1000000000.0,
                    free=free / 1000000000.0,
                ),
                advice,
            )
        )
