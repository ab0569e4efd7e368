"""From a checkpoint's folder to a network that `transformers` runs, with its tokenizer."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import torch

from ...language import message_of, msg, sentences
from ..checkpoint import Settings, choose_weight_file, shard_names
from ..converters import FAMILIES, convert_config
from ..errors import HeadscopeError, LoadError
from ..tokenizing.loading import tokenizer_files
from ..tokenizing.tokenizer import Tokenizer
from . import library, tokenizer
from .examining import UnsuitedError
from .network import WrappedNetwork
from .wrapping import wrap


@contextmanager
def _naming_the_setting(settings: Settings) -> Iterator[None]:
    """Where a family of ours came here for one setting and fails, that setting is the cause to name."""
    try:
        yield
    except LoadError as error:
        try:
            if settings.get("model_type") in FAMILIES:
                convert_config(settings)
        except LoadError as refusal:
            raise LoadError(sentences(message_of(refusal), message_of(error))) from error
        raise


def count_weights(folder: Path, settings: Settings) -> int:
    """Count a model's numbers from its config alone, and refuse one that plainly has no attention."""
    with _naming_the_setting(settings):
        model = library.skeleton(folder, settings)
    names = " ".join(f"{name} {type(module).__name__}" for name, module in model.named_modules()).lower()
    if "attn" not in names and "attention" not in names:
        raise _refusal(settings, msg("it has no attention"))
    return sum(each.numel() for each in model.parameters())


def open_wrapped(
    folder: Path, settings: Settings, device: torch.device, dtype: torch.dtype
) -> tuple[WrappedNetwork, Tokenizer]:
    files = [path.name for path in folder.iterdir()]
    tokenizer_files(files, folder)  # without them, the library would make an empty tokenizer
    shard_names(folder, choose_weight_file(files, folder))
    with _naming_the_setting(settings):
        theirs = library.load_tokenizer(folder, settings)
        model = library.load_model(folder, settings, dtype).to(device)
    try:
        network = wrap(model, settings, library.fills_masks(model), tokenizer.has_segments(theirs))
        return network, tokenizer.converted(theirs)
    except UnsuitedError as error:
        raise _refusal(settings, message_of(error)) from None
    except (HeadscopeError, torch.OutOfMemoryError):
        raise
    except Exception as error:  # a model's code can fail in any way
        raise library.failure(settings, error) from error


def _refusal(settings: Settings, reason: str) -> LoadError:
    family = repr(settings.get("model_type"))
    return LoadError(
        msg("Headscope can't show the architecture {family}, because {reason}.", family=family, reason=reason)
    )
