"""All that is asked of `transformers`. This module is imported only to open a model that needs it."""

import os
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from copy import deepcopy
from pathlib import Path
from typing import Any

import torch
import transformers
from torch import nn
from transformers.models.auto import modeling_auto

from ...language import msg
from ..checkpoint import Settings
from ..converters.tasks import task_kind
from ..errors import HeadscopeError, LoadError, first_line

# Each gives the class that an architecture has for predicting tokens.
_MASKED = modeling_auto.MODEL_FOR_MASKED_LM_MAPPING_NAMES
_CAUSAL = modeling_auto.MODEL_FOR_CAUSAL_LM_MAPPING_NAMES
_SEQ_TO_SEQ = modeling_auto.MODEL_FOR_SEQ_TO_SEQ_CAUSAL_LM_MAPPING_NAMES
_IMAGE_AND_TEXT = modeling_auto.MODEL_FOR_IMAGE_TEXT_TO_TEXT_MAPPING_NAMES
_OWN_FILES_ONLY = {"local_files_only": True, "trust_remote_code": False}
_KERNELS = "USE_HUB_KERNELS"
_one_at_a_time = threading.RLock()  # the library changes global settings while it builds a model


@contextmanager
def _opening(settings: Settings) -> Iterator[None]:
    """Keep the library quiet, and from fetching kernels, which are remote code. Its errors become messages."""
    logging = transformers.utils.logging
    with _one_at_a_time:
        verbosity, had_bars = logging.get_verbosity(), logging.is_progress_bar_enabled()
        kernels = os.environ.get(_KERNELS)
        logging.set_verbosity_error()
        logging.disable_progress_bar()
        os.environ[_KERNELS] = "NO"
        try:
            yield
        except HeadscopeError:
            raise
        except Exception as error:  # a model's code can fail in any way
            raise failure(settings, error) from error
        finally:
            logging.set_verbosity(verbosity)
            if had_bars:
                logging.enable_progress_bar()
            if kernels is None:
                del os.environ[_KERNELS]
            else:
                os.environ[_KERNELS] = kernels


def failure(settings: Settings, error: Exception) -> LoadError:
    return LoadError(
        msg(
            "The transformers library can't open this {family} model and run it on a text ({cause}).",
            family=repr(settings.get("model_type")),
            cause=first_line(error),
        )
    )


def _config(folder: Path, settings: Settings) -> Any:
    family = settings.get("model_type")
    if family not in transformers.CONFIG_MAPPING:
        raise LoadError(
            msg(
                "Neither Headscope nor transformers {version} knows the architecture {family}, and a model's own code is never run. A newer transformers may know it.",
                version=transformers.__version__,
                family=repr(family),
            )
        )
    config = transformers.AutoConfig.from_pretrained(folder, **_OWN_FILES_ONLY)
    config.return_dict = True
    return config


def _classes(config: Any, settings: Settings) -> list[Any]:
    """List the classes that may fit the checkpoint, those with a head first."""
    usual_kinds = [_SEQ_TO_SEQ] if config.is_encoder_decoder else [_MASKED, _CAUSAL]
    with_head = [kind.get(config.model_type) for kind in (*usual_kinds, _IMAGE_AND_TEXT)]
    predicting = {name for kind in (_SEQ_TO_SEQ, _MASKED, _CAUSAL, _IMAGE_AND_TEXT) for name in kind.values()}
    named = [name for name in config.architectures or () if task_kind(settings) or name in predicting]
    bare = [name for name in config.architectures or () if name.endswith("Model")]
    usual = modeling_auto.MODEL_MAPPING_NAMES.get(config.model_type)
    names = dict.fromkeys(name for name in (*named, *with_head, *bare, usual) if isinstance(name, str))
    found: list[Any] = [getattr(transformers, name, None) for name in names]
    models = [each for each in found if transformers.PreTrainedModel in getattr(each, "__mro__", ())]
    fitting = [each for each in models if isinstance(config, each.config_class)]
    if not (reading_text := [each for each in fitting if each.main_input_name == "input_ids"]):
        raise LoadError(msg("The architecture {family} doesn't read text.", family=repr(config.model_type)))
    return reading_text


def skeleton(folder: Path, settings: Settings) -> nn.Module:
    """Build the model without its weights."""
    with _opening(settings), torch.device("meta"):
        config = _config(folder, settings)
        # While it builds, the library makes this dtype torch's default, which other threads would feel.
        return _classes(config, settings)[0]._from_config(config, dtype=torch.float32, attn_implementation="eager")


def load_model(folder: Path, settings: Settings, dtype: torch.dtype) -> nn.Module:
    """Load the first class for which the checkpoint has every weight. The library would make up the others."""
    with _opening(settings):
        config = _config(folder, settings)
        for each in _classes(config, settings):
            model, report = each.from_pretrained(
                folder,
                config=deepcopy(config),
                dtype=dtype,
                attn_implementation="eager",
                experts_implementation="eager",
                weights_only=True,
                ignore_mismatched_sizes=True,
                output_loading_info=True,
                **_OWN_FILES_ONLY,
            )
            absent = [name for name in report["missing_keys"] if not name.startswith("pooler.")]
            lacking = sorted([*absent, *(name for name, *_ in report["mismatched_keys"])])
            if report["unexpected_keys"] and settings.get("auto_map"):  # they are for its own code
                raise settings.refusal("auto_map")
            if not lacking:
                return model.eval().requires_grad_(False)
            del model
    raise LoadError(msg("The weights don't fit the config: {name} is missing, or has another shape.", name=lacking[0]))


def fills_masks(model: nn.Module) -> bool:
    return type(model).__name__ in _MASKED.values()


def load_tokenizer(folder: Path, settings: Settings) -> Any:
    with _opening(settings):
        return transformers.AutoTokenizer.from_pretrained(folder, **_OWN_FILES_ONLY)
