"""The files in which sentence-transformers says how a text becomes one vector. No class that they name is imported."""

import json
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path, PurePosixPath
from typing import Any, NamedTuple

import torch
from torch import Tensor
from torch.nn import functional

from ..language import msg
from .checkpoint import Settings, check_shapes, damaged, read_json, read_tensors
from .errors import LoadError
from .pooling import POOLINGS, Dense, LayerNorm, Normalize, Step

MODULES = "modules.json"
MODEL_SETTINGS = "config_sentence_transformers.json"
_FAMILIES = "bert", "roberta", "distilbert", "camembert", "albert", "xlm-roberta", "xlnet"
TEXT_SETTINGS = tuple(f"sentence_{family}_config.json" for family in _FAMILIES)  # early versions named it by family
_WEIGHTS = "model.safetensors", "pytorch_model.bin"
_LIBRARY = "sentence_transformers."
_POOLING_FLAGS = "cls_token", "max_tokens", "mean_tokens", "mean_sqrt_len_tokens", "weightedmean_tokens", "lasttoken"
_ACTIVATIONS: dict[str, Callable[[Tensor], Tensor] | None] = {
    "Identity": None,
    "Tanh": torch.tanh,
    "ReLU": torch.relu,
    "GELU": functional.gelu,
    "SiLU": functional.silu,
    "Sigmoid": torch.sigmoid,
}
_PLAIN_TEXT = {"method": "forward", "method_output_name": "last_hidden_state"}


class Module(NamedTuple):
    type: str  # the class's full name, whose package differs from version to version
    path: PurePosixPath

    @property
    def kind(self) -> str:
        return self.type.rpartition(".")[2] if self.type.startswith(_LIBRARY) else ""


def absence_mark(snapshot: Path, file: str) -> Path:
    """Give the file by which the Hugging Face cache notes that a model has no such file."""
    return snapshot.parent.parent / ".no_exist" / snapshot.name / file


def is_known(folder: Path, file: str) -> bool:
    """Tell whether a file is there or surely doesn't exist. A copy in the cache may be only a part of its model."""
    is_cached = folder.parent.name == "snapshots" and folder.parent.parent.name.startswith("models--")
    return not is_cached or (folder / file).exists() or absence_mark(folder, file).exists()


def find(folder: Path, names: Sequence[str]) -> Path | None:
    """Give the first of these files that the model has."""
    for name in names:
        if not is_known(folder, name):
            raise LoadError(
                msg(
                    "The cached copy of this model may lack {file}, which says how a text becomes one vector. Open the model by its name while Hugging Face can be reached.",
                    file=name,
                )
            )
        if (folder / name).exists():
            return folder / name
    return None


def wanted_files(folder: Path) -> Iterator[Sequence[str]]:
    """Yield each file to fetch, as the names that it may have. The first must be there before the rest are asked for."""
    yield [MODULES]
    if (folder / MODULES).exists():
        yield [MODEL_SETTINGS]
        yield TEXT_SETTINGS
        for module in read_modules(folder / MODULES):
            if module.kind in ("Pooling", "Dense", "Normalize"):
                yield [str(module.path / "config.json")]
            if module.kind in ("Dense", "LayerNorm"):
                yield [str(module.path / name) for name in _WEIGHTS]


def read_modules(path: Path) -> list[Module]:
    try:
        modules = [Module(str(each["type"]), PurePosixPath(each["path"])) for each in json.loads(path.read_bytes())]
    except (OSError, ValueError, KeyError, TypeError) as error:
        raise damaged(path, error) from None
    for module in modules:
        if module.path.is_absolute() or ".." in module.path.parts or {"\\", ":"}.intersection(str(module.path)):
            raise LoadError(msg("{path} names a file outside its folder.", path=path))
    return modules


def settings_in(folder: Path, *names: str) -> Settings:
    path = find(folder, names)
    return Settings(read_json(path), path.relative_to(folder).as_posix()) if path else Settings({}, names[0])


def typed(settings: Settings, field: str, kind: type, default: Any = None) -> Any:
    if not isinstance(settings.get(field), kind | None):
        raise settings.refusal(field)
    return settings.get(field, default)


def _unhandled(module: Module) -> LoadError:
    return LoadError(
        msg(
            "This model makes a text's vector with the module {module}, which Headscope doesn't handle.",
            module=module.type[:120],
        )
    )


def check_order(modules: Sequence[Module]) -> None:
    """We handle the Transformer in the model's own folder, one pooling, and then layers on the pooled vector."""
    places = ("Transformer",), ("Pooling",), ("Dense", "LayerNorm", "Normalize", "Dropout")
    for at, module in enumerate(modules):
        if module.kind not in places[min(at, 2)] or (at == 0 and module.path.parts):
            raise _unhandled(module)
    if len(modules) < 2:
        raise LoadError(msg("{file} lists no Pooling module, so the model gives no vector for a text.", file=MODULES))


def read_text_settings(folder: Path) -> Settings:
    """Refuse what would make the library run the network, or its tokenizer, in another way than we do."""
    settings = settings_in(folder, *TEXT_SETTINGS)
    settings.only("transformer_task", "feature-extraction")
    settings.only("module_output_name", "token_embeddings")
    settings.only("tokenizer_name_or_path")
    for field in "processing_kwargs", "config_args", "config_kwargs", "tokenizer_args", "processor_kwargs":
        if set(typed(settings, field, dict, {})) - {"trust_remote_code", "padding_side", "use_fast"}:
            raise settings.refusal(field)
    modalities = typed(settings, "modality_config", dict, {"text": _PLAIN_TEXT})
    if "message" in modalities:
        raise reads_as_chat()
    if modalities.get("text") != _PLAIN_TEXT:
        raise settings.refusal("modality_config")
    return settings


def reads_as_chat() -> LoadError:
    return LoadError(
        msg(
            "To make a text's vector, sentence-transformers would put it in this model's chat template, which Headscope doesn't handle."
        )
    )


def _required(folder: Path, module: Module, *names: str) -> Path:
    files = [str(module.path / name) for name in names]
    if path := find(folder, files):
        return path
    raise LoadError(msg("{folder} has no {file}.", folder=folder, file=files[0]))


def _module_settings(folder: Path, module: Module) -> Settings:
    if module.kind != "Normalize":  # which had no settings in older versions
        _required(folder, module, "config.json")
    settings = settings_in(folder, str(module.path / "config.json"))
    settings.only("module_input_name", "sentence_embedding")
    settings.only("module_output_name", "sentence_embedding")
    return settings


def read_pooling(folder: Path, module: Module) -> tuple[tuple[str, ...], bool]:
    """Give the poolings, whose results are joined in this order, and whether they count a prompt's tokens."""
    settings = _module_settings(folder, module)
    flags = zip(POOLINGS, _POOLING_FLAGS, strict=True)
    flagged = [pooling for pooling, flag in flags if typed(settings, f"pooling_mode_{flag}", int)]
    named = settings.get("pooling_mode", flagged or "mean")
    poolings = tuple(named) if isinstance(named, list) else (named,)
    if not poolings or any(each not in POOLINGS for each in poolings):
        raise settings.refusal("pooling_mode")
    return poolings, bool(typed(settings, "include_prompt", int, True))


def read_steps(folder: Path, modules: Sequence[Module], width: int) -> tuple[Step, ...]:
    """`width` is that of the pooled vector."""
    steps: list[Step] = []
    for module in modules:
        if module.kind == "Dense":
            steps.append(dense := _dense(folder, module, width))
            width = len(dense.weight)
        elif module.kind == "LayerNorm":
            tensors = _tensors(folder, module, {"norm.weight": (width,), "norm.bias": (width,)})
            steps.append(LayerNorm(tensors["norm.weight"], tensors["norm.bias"]))
        elif module.kind == "Normalize":
            _module_settings(folder, module)
            steps.append(Normalize())
    return tuple(steps)


def _dense(folder: Path, module: Module, width: int) -> Dense:
    settings = _module_settings(folder, module)
    package, _, activation = typed(settings, "activation_function", str, "torch.nn.Tanh").rpartition(".")
    if not package.startswith("torch.") or activation not in _ACTIVATIONS:
        raise settings.refusal("activation_function")
    size = settings.size("out_features")
    has_residual = typed(settings, "use_residual", int, False)
    shapes: dict[str, tuple[int, ...]] = {"linear.weight": (size, width)}
    if typed(settings, "bias", int, True):
        shapes["linear.bias"] = (size,)
    if has_residual and size != width:
        shapes["residual.weight"] = size, width
    tensors = _tensors(folder, module, shapes)
    residual = torch.eye(width) if has_residual and size == width else tensors.get("residual.weight")
    return Dense(tensors["linear.weight"], tensors.get("linear.bias"), _ACTIVATIONS[activation], residual)


def _tensors(folder: Path, module: Module, shapes: dict[str, tuple[int, ...]]) -> dict[str, Tensor]:
    tensors = read_tensors(_required(folder, module, *_WEIGHTS))
    check_shapes(tensors, shapes, f"{module.path}/")
    return tensors
