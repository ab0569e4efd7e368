"""Reading a Hugging Face checkpoint's files: its settings and its tensors. Nothing here runs their code."""

import json
import math
import pickle
from collections.abc import Collection, Iterator, Mapping
from pathlib import Path
from typing import Any

import torch
from safetensors import SafetensorError, safe_open
from torch import Tensor

from ..language import msg
from .config import Activation
from .errors import LoadError, UnhandledError, first_line

# In order of preference.
WEIGHT_FILES = (
    "model.safetensors",
    "model.safetensors.index.json",
    "pytorch_model.bin",
    "pytorch_model.bin.index.json",
)
ADAPTER_CONFIG = "adapter_config.json"
ADAPTER_FILES = "adapter_model.safetensors", "adapter_model.bin"

_ACTIVATIONS: dict[str, Activation] = {
    "relu": "relu",
    "gelu": "gelu",
    "gelu_python": "gelu",
    "gelu_new": "gelu_tanh",
    "gelu_fast": "gelu_tanh",
    "gelu_pytorch_tanh": "gelu_tanh",
    "silu": "silu",
    "swish": "silu",
}


class Settings:
    """A file of settings, read with the defaults that `transformers` gives to absent fields."""

    def __init__(self, values: Mapping[str, Any], file: str = "config.json") -> None:
        self.values, self.file = values, file

    def get(self, field: str, default: Any = None) -> Any:
        value = self.values.get(field)
        return default if value is None else value

    def with_defaults(self, **defaults: Any) -> "Settings":
        given = {field: self.get(field, default) for field, default in defaults.items()}
        return Settings({**self.values, **given}, self.file)

    def unless_null(self, field: str, default: Any) -> Any:
        """For a field where null means "none", and only its absence means the default."""
        return self.values.get(field, default)

    def size(self, field: str, default: int | None = None) -> int:
        value = self.get(field, default)
        if not isinstance(value, int) or value < 1:
            raise LoadError(
                msg(
                    "{file} needs a positive whole number for {field}, and has {value}.",
                    file=self.file,
                    field=field,
                    value=repr(value),
                )
            )
        return value

    def only(self, field: str, *handled: Any) -> None:
        """Refuse a value that would change the maths in a way that we don't implement."""
        if self.get(field) is not None and self.get(field) not in handled:
            raise self.refusal(field)

    def refusal(self, field: str) -> LoadError:
        value = json.dumps(self.get(field))[:80]
        return UnhandledError(
            msg(
                "{file} sets {field} = {value}, which changes the result in a way Headscope doesn't handle.",
                file=self.file,
                field=field,
                value=value,
            ),
            field,
        )

    def activation(self, field: str, default: str) -> Activation:
        self.only(field, *_ACTIVATIONS)
        return _ACTIVATIONS[self.get(field, default)]

    def ids(self, field: str) -> tuple[int, ...]:
        value = self.get(field, [])
        return tuple(value) if isinstance(value, list) else (value,)


def damaged(path: Path, error: Exception) -> LoadError:
    return LoadError(
        msg(
            "{path} is truncated or damaged ({cause}). Delete it and fetch it again.",
            path=path,
            cause=first_line(error),
        )
    )


def read_json(path: Path) -> dict[str, Any]:
    try:
        values = json.loads(path.read_bytes())
    except FileNotFoundError:
        raise LoadError(msg("{folder} has no {file}.", folder=path.parent, file=path.name)) from None
    except (OSError, ValueError) as error:
        raise damaged(path, error) from None
    if not isinstance(values, dict):
        raise LoadError(msg("{path} should hold a JSON object.", path=path))
    return values


def read_optional_json(path: Path) -> dict[str, Any]:
    return read_json(path) if path.exists() else {}


def choose_adapter_file(files: Collection[str], where: object) -> str:
    for name in ADAPTER_FILES:
        if name in files:
            return name
    raise LoadError(msg("{folder} has no {file}.", folder=where, file=ADAPTER_FILES[0]))


def choose_weight_file(files: Collection[str], where: object) -> str:
    for name in WEIGHT_FILES:
        if name in files:
            return name
    raise LoadError(msg("{where} has no PyTorch weights: no model.safetensors or pytorch_model.bin.", where=where))


def shard_names(folder: Path, weight_file: str) -> list[str]:
    if not weight_file.endswith(".json"):
        return [weight_file]
    names = sorted(set(read_json(folder / weight_file).get("weight_map", {}).values()))
    if any(Path(name).name != name for name in names):
        raise LoadError(msg("{path} names a file outside its folder.", path=folder / weight_file))
    return names


def is_plain(tensor: Tensor) -> bool:
    """Whole numbers and 8-bit floats mean nothing without the scales that go with them."""
    return tensor.is_floating_point() and tensor.itemsize > 1


def check_shapes(tensors: Mapping[str, Tensor], shapes: Mapping[str, tuple[int, ...]], prefix: str = "") -> None:
    """Refuse tensors that aren't exactly those that `shapes` lists."""
    for name in sorted({*shapes, *tensors}):
        found = tuple(tensors[name].shape) if name in tensors else None
        if found != shapes.get(name):
            raise LoadError(
                msg(
                    "The weights don't fit the config: {name} has shape {found}, and needs {needed}.",
                    name=prefix + name,
                    found=found,
                    needed=shapes.get(name),
                )
            )


def read_tensors(path: Path) -> dict[str, Tensor]:
    return dict(_stored_tensors(path))


def _stored_tensors(path: Path) -> Iterator[tuple[str, Tensor]]:
    if not path.exists():
        raise LoadError(msg("{folder} has no {file}.", folder=path.parent, file=path.name))
    try:
        if path.suffix == ".safetensors":
            with safe_open(path, "pt", backend="pread") as file:  # a mapped file's pages would count as ours
                for name in sorted(file.keys(), key=lambda name: -math.prod(file.get_slice(name).get_shape())):
                    yield name, file.get_tensor(name)
            return
        saved = torch.load(path, map_location="cpu", weights_only=True)
    except pickle.UnpicklingError:
        raise LoadError(
            msg("{path} holds more than plain tensors, and Headscope never runs pickled code.", path=path)
        ) from None
    except (SafetensorError, RuntimeError, EOFError, OSError) as error:
        raise damaged(path, error) from None
    for name in list(saved) if isinstance(saved, dict) else ():
        if isinstance(saved[name], Tensor):
            yield str(name), saved.pop(name).detach()


def stored_weights(folder: Path) -> Iterator[tuple[str, Tensor]]:
    """Read a checkpoint's tensors one by one, the largest first, so that little is ever held twice."""
    weight_file = choose_weight_file([path.name for path in folder.iterdir()], folder)
    for name in shard_names(folder, weight_file):
        yield from _stored_tensors(folder / name)
