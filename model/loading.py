"""From a name or a folder to a ready model."""

import os
from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path

import torch
from torch import Tensor

from ..language import listed, msg, sentences
from . import native
from .catalogue import BUNDLED
from .checkpoint import (
    ADAPTER_CONFIG,
    Settings,
    check_shapes,
    damaged,
    is_plain,
    read_json,
    read_optional_json,
    read_tensors,
    stored_weights,
)
from .config import Config
from .converters import convert_config, convert_weights, needs_library, repeats_another, without_language_head
from .converters.identify import identified
from .converters.tasks import task_kind
from .devices import choose_device, free_bytes, within_gpu_memory
from .embedding_files import MODULES
from .errors import InputError, LoadError
from .locating import Source, locate, locate_base
from .lora import Adapter
from .lora_config import read_adapter_config
from .model import Model
from .network import working_dtype
from .origins import read_origins
from .progress import Progress
from .segmentation import Segmenter
from .tokenizing.by_word import WordTokenizer
from .tokenizing.loading import load_tokenizers
from .tokenizing.tokenizer import Tokenizer
from .tokenizing.vocabularies import read_sentencepiece
from .tokenizing.word_list import WordListTokenizer
from .transformer import Transformer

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
    progress: Progress | None = None,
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
    source = locate(name, partial(_check_early, device=place, dtype=dtype), progress)
    name, folder = source.name, source.folder
    if not (folder / native.MANIFEST).exists():
        return replace(_open(source, None, place, dtype, progress), max_tokens=max_tokens)

    manifest = native.read_versioned(folder / native.MANIFEST, native.FORMAT_VERSION)
    native.check_parts(folder)
    if "base" in manifest:
        base = str(manifest["base"])
        if manifest.get("adapter") or (folder / ADAPTER_CONFIG).exists():
            model = replace(_open(source, base, place, dtype, progress), max_tokens=max_tokens)
        else:
            model = load(base, device=device, dtype=dtype, max_tokens=max_tokens, progress=progress)
        return replace(segmenting(model) if manifest.get("segment") else model, name=name, folder=folder)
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


def _open(
    source: Source, base_name: str | None, device: torch.device, dtype: torch.dtype, progress: Progress | None
) -> Model:
    """Open a checkpoint, or an adapter with its base. A tuned parser gives `base_name`, which overrides its adapter's."""
    base, adapter = source, None
    if base_name or (source.folder / ADAPTER_CONFIG).exists():
        adapter = Adapter(source.folder)
        named = base_name or adapter.config.get("base_model_name_or_path", "").strip()
        check = partial(_check_early, device=device, dtype=dtype, adapter=adapter)
        base = locate_base(source, named, None if base_name else adapter.config.get("revision"), check, progress)
    settings = _settings(base.folder, adapter)
    _check_fits(base.folder, settings, device, dtype, adapter)
    if not adapter and needs_library(settings):
        return _open_wrapped(source, settings, device, dtype)
    placed = partial(_placed, device=device, dtype=dtype)
    if adapter:
        weights = adapter.merged(stored_weights(base.folder), settings, working_dtype(dtype), placed)
    else:
        weights = {name: placed(tensor) for name, tensor in stored_weights(base.folder)}
    settings = identified(settings, weights)
    config, tensors = convert_weights(settings, weights)
    if adapter:
        config, tensors = adapter.with_its_head(config, tensors)
    if base_name and config.language_head == "masked":  # the tuned blocks no longer give what that head reads
        config, tensors = without_language_head(config, tensors)
    texts = source if adapter and adapter.has_tokenizer else base
    tokenizers = load_tokenizers(texts.folder, settings, as_saved=not texts.settings_known)
    network = _assemble_from(tensors, _for_tokenizer(config, tokenizers[0]), device, dtype)
    pooled_by = source if (source.folder / MODULES).exists() else base  # an adapter may bring its own pooling
    return Model(source.name, network, *tokenizers, base=base.name if adapter else None, checkpoint=pooled_by.folder)


def _open_wrapped(source: Source, settings: Settings, device: torch.device, dtype: torch.dtype) -> Model:
    from .wrapped.opening import open_wrapped  # importing `transformers` takes seconds

    network, tokenizer = open_wrapped(source.folder, settings, device, dtype)
    network.config = _for_tokenizer(network.config, tokenizer)
    return Model(source.name, network, tokenizer, tokenizer, checkpoint=source.folder)


def _for_tokenizer(config: Config, tokenizer: Tokenizer) -> Config:
    """Make a decoder's config and its tokenizer agree on the special tokens."""
    if not config.causal:
        return config
    tokenizer.mask_token = None  # its vocabulary may have one, which it never learnt to fill in
    return replace(config, begin_id=_begin_id(config, tokenizer))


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
    check_shapes(tensors, {name: tuple(tensor.shape) for name, tensor in network.state_dict().items()})
    for name in sorted(tensors):
        if not is_plain(tensors[name]):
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


def _placed(tensor: Tensor, device: torch.device, dtype: torch.dtype) -> Tensor:
    """Gains and biases are small, and keep their precision."""
    if not is_plain(tensor):
        return tensor
    return tensor.to(device, dtype if tensor.dim() > 1 else working_dtype(dtype))


def skeleton(config: Config) -> Transformer:
    with torch.device("meta"):
        return Transformer(config)


def _settings(folder: Path, adapter: Adapter | None) -> Settings:
    """Read the config, with what its generation settings change. Those don't touch padding, or a fine-tuned head."""
    settings = Settings(read_json(folder / "config.json"))
    settings = adapter.settings(settings) if adapter else settings
    generation = {} if task_kind(settings) else read_optional_json(folder / "generation_config.json")
    given = {field: generation[field] for field in _GENERATION if generation.get(field) is not None}
    return Settings({**settings.values, **given})


def _check_early(folder: Path, device: torch.device, dtype: torch.dtype, adapter: Adapter | None = None) -> None:
    """Refuse what we can before any weights are fetched."""
    if (folder / ADAPTER_CONFIG).exists():
        read_adapter_config(folder)
        return
    settings = _settings(folder, adapter)
    _check_fits(folder, settings, device, dtype, adapter)
    if settings.get("model_type") and not needs_library(settings):
        load_tokenizers(adapter.folder if adapter and adapter.has_tokenizer else folder, settings)


def _count_weights(folder: Path, settings: Settings, adapter: Adapter | None) -> int:
    if not adapter and needs_library(settings):
        from .wrapped.opening import count_weights  # importing `transformers` takes seconds

        return count_weights(folder, settings)
    config = convert_config(settings)
    if adapter:
        adapter.check_sizes(config)
    return sum(
        each.numel() for name, each in skeleton(config).named_parameters() if not repeats_another(name, settings)
    )


def _check_fits(
    folder: Path, settings: Settings, device: torch.device, dtype: torch.dtype, adapter: Adapter | None
) -> None:
    """Refuse a model that we can't run, or that won't fit in memory."""
    if not settings.get("model_type") and settings.get("vocab_size"):
        return  # its weights may yet tell what it is
    needed = _count_weights(folder, settings, adapter) * dtype.itemsize
    merging = adapter.working_bytes if adapter else 0
    free = free_bytes(device)
    if needed + merging > free:
        advice = msg("With --dtype bfloat16 it would fit.") if needed * 2 / dtype.itemsize + merging <= free else ""
        raise LoadError(
            sentences(
                msg(
                    "This model needs about {needed:.2f} GB of memory, and {free:.2f} GB is free.",
                    needed=(needed + merging) / 1e9,
                    free=free / 1e9,
                ),
                advice,
            )
        )
