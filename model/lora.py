"""A LoRA adapter in PEFT's format, merged into its base's tensors as they are read."""

import re
from collections import defaultdict
from collections.abc import Callable, Iterable, Mapping
from pathlib import Path
from typing import NamedTuple

import torch
from torch import Tensor
from torch.nn.functional import pad

from ..language import msg
from .checkpoint import Settings, choose_adapter_file, is_plain, read_tensors
from .config import Config
from .converters import is_tied, without_language_head
from .converters.weights import HEADS, INPUT_TABLES, OUTPUT_TABLES, is_transposed, plain_name
from .errors import LoadError
from .lora_config import rank_and_scale, read_adapter_config, task_fields
from .tokenizing.loading import VOCABULARY_FILES, WHOLE

PREFIX = "base_model.model."
_WRAPPING = re.compile(r"\.(base_layer|modules_to_save)(?=\.)")
_LOGITS = re.compile(r"(classifier|score|classifi\w+\.out_proj)\.weight")
_TABLES = *INPUT_TABLES, *OUTPUT_TABLES


class Update(NamedTuple):
    """W + scale · BA (Hu et al. 2021). DoRA (Liu et al. 2024) then gives each row a length of its own."""

    a: Tensor  # [rank, in]
    b: Tensor  # [out, rank]
    scale: float
    lengths: Tensor | None  # [out]
    transposed: bool  # whether W is stored as [in, out]

    @property
    def shape(self) -> tuple[int, int]:
        return (self.a.shape[1], len(self.b)) if self.transposed else (len(self.b), self.a.shape[1])

    def applied(self, stored: Tensor, dtype: torch.dtype) -> Tensor:
        result = stored.to(dtype, copy=True)
        matrix = result.T if self.transposed else result
        matrix.addmm_(self.b.to(dtype), self.a.to(dtype), alpha=self.scale)
        if self.lengths is not None:
            matrix *= (self.lengths / matrix.norm(dim=1))[:, None]
        return result


class Adapter:
    """An adapter's tensors, each under the name of the base's tensor that it changes."""

    def __init__(self, folder: Path) -> None:
        files = [path.name for path in folder.iterdir()]
        self.folder = folder
        self.has_tokenizer = not {WHOLE, *VOCABULARY_FILES}.isdisjoint(files)
        self.config = read_adapter_config(folder)
        self.task = task_fields(self.config, folder)
        self.updates: dict[str, Update] = {}
        self.shifts: dict[str, Tensor] = {}  # added to biases
        self.whole: dict[str, Tensor] = {}  # in place of the base's, or beside them
        self.copies: set[str] = set()  # those of `whole` that PEFT trained as copies, and so are tied to nothing
        tensors = read_tensors(folder / choose_adapter_file(files, folder))
        if not tensors:
            raise LoadError(msg("The adapter in {folder} holds no tensors.", folder=folder))
        self.bytes = sum(tensor.nbytes for tensor in tensors.values())
        modules: dict[str, dict[str, Tensor]] = defaultdict(dict)
        for stored, tensor in tensors.items():
            name = _WRAPPING.sub("", stored.removeprefix(PREFIX))
            module, is_lora, part = name.partition(".lora_")
            if ".original_module." in name:
                continue
            if not (is_plain(tensor) and tensor.isfinite().all()):
                raise LoadError(msg("The adapter's {name} holds values that aren't finite decimal numbers.", name=name))
            if is_lora:
                modules[module][part.removesuffix(".weight")] = tensor
                continue
            self.whole[plain_name(name)] = tensor
            if any(f"{saved}." in name for saved in self.config.get("modules_to_save", ())):
                self.copies.add(plain_name(name))
        for module, parts in modules.items():
            self._add_update(module, parts)

    def _add_update(self, module: str, parts: Mapping[str, Tensor]) -> None:
        rank, scale = rank_and_scale(self.config, module)
        is_table = "embedding_A" in parts
        factors = ["embedding_A", "embedding_B"] if is_table else ["A", "B"]
        vectors = [
            part for part, on in (("magnitude_vector", "use_dora"), ("B.bias", "lora_bias")) if self.config.get(on)
        ]
        a, b = (parts.get(name, torch.empty(0)) for name in factors)
        fits = set(parts) == {*factors, *vectors} and a.dim() == b.dim() == 2 and len(a) == b.shape[1] == rank
        if not fits or any(parts[name].shape != (len(b),) for name in vectors):
            raise LoadError(
                msg("The adapter's tensors for {name} aren't those that adapter_config.json describes.", name=module)
            )
        name = plain_name(f"{module}.weight")
        # Like PEFT, we go by the kind of layer, whatever fan_in_fan_out says.
        self.updates[name] = Update(a, b, scale, parts.get("magnitude_vector"), is_table or is_transposed(name))
        if "B.bias" in parts:
            self.shifts[plain_name(f"{module}.bias")] = scale * parts["B.bias"].double()

    @property
    def names(self) -> set[str]:
        return {*self.updates, *self.shifts, *self.whole}

    @property
    def working_bytes(self) -> int:
        """What merging takes besides the model: the adapter, and the largest matrix before and after."""
        sizes = [len(each.b) * each.a.shape[1] for each in self.updates.values()]
        return self.bytes + 2 * torch.float32.itemsize * max(sizes, default=0)

    def settings(self, base: Settings) -> Settings:
        """Give the base's settings with the adapter's head and the size of its vocabulary."""
        changed = dict(self.task)
        if base.get("pad_token_id") is not None:
            changed.pop("pad_token_id", None)
        outputs = [tensor.shape[:1] for name, tensor in self.whole.items() if _LOGITS.fullmatch(name)]
        labels = base.get("id2label")
        if isinstance(labels, dict) and any(shape != (len(labels),) for shape in outputs):
            changed = {"id2label": None, "problem_type": None} | changed  # the base's were for another head
        if tables := [self.whole[name] for name in _TABLES if name in self.whole and self.whole[name].dim() == 2]:
            changed["vocab_size"] = len(tables[0])
        return Settings({**base.values, **changed})

    def check_sizes(self, config: Config) -> None:
        """Refuse another model's adapter by the config alone. Each matrix of a block reads or writes the stream."""
        depth = max(config.n_layers, config.output.n_layers)
        for name, update in self.updates.items():
            layer = re.search(r"\.(\d+)\.", name)
            if layer and "bias" not in name and (int(layer[1]) >= depth or config.d_model not in update.shape):
                raise _unfit(name)

    def merged(
        self,
        stored: Iterable[tuple[str, Tensor]],
        settings: Settings,
        dtype: torch.dtype,
        placed: Callable[[Tensor], Tensor],
    ) -> dict[str, Tensor]:
        """Give the base's tensors with the adapter in them. Each is summed in `dtype`, and at once `placed`."""
        weights, tables = {}, {}
        names = self.names
        for name, tensor in stored:
            if plain_name(name) in _TABLES and not names.isdisjoint(_TABLES):
                tables[plain_name(name)] = tensor
            elif plain_name(name) == "final_logits_bias":  # it grows with the vocabulary, and PEFT doesn't save it
                weights[name] = placed(pad(tensor, (0, max(settings.size("vocab_size") - tensor.shape[-1], 0))))
            else:
                weights[name] = placed(self._changed(plain_name(name), tensor, dtype))
        if tables:
            tables = {name: self._changed(name, each, dtype) for name, each in self._untied(tables, settings).items()}
            once = {id(tensor): placed(tensor) for tensor in set(tables.values())}
            weights |= {name: once[id(tensor)] for name, tensor in tables.items()}
        for name in sorted(names.difference(map(plain_name, weights))):
            if name in self.whole and name.startswith(HEADS):
                weights[name] = placed(self._changed(name, self.whole[name], dtype))
            elif not name.startswith("pooler."):  # only a classifier reads it, and one that lacks it is refused
                raise _unfit(name)
        return weights

    def with_its_head(self, config: Config, tensors: dict[str, Tensor]) -> tuple[Config, dict[str, Tensor]]:
        """Drop the base's language head if an encoder's task has replaced it, or the vocabulary has outgrown it."""
        if self.task and not config.task:
            raise LoadError(
                msg(
                    "The adapter was tuned for a task, and neither it nor its base holds all of that task's head. To open it without one, set task_type and auto_mapping in adapter_config.json to null."
                )
            )
        sizes = {len(tensors[name]) for name in ("head.weight", "head.bias") if name in tensors}
        if sizes - {config.output.vocab_size} or (self.task and config.language_head == "masked"):
            return without_language_head(config, tensors)
        return config, tensors

    def _untied(self, stored: dict[str, Tensor], settings: Settings) -> dict[str, Tensor]:
        """Put the token table under each of its names, since an adapter on one use of it leaves the others alone."""
        table = next(stored[name] for name in _TABLES if name in stored)
        uses = _TABLES if is_tied(settings) else INPUT_TABLES
        shared = [name for name in uses if name not in stored or torch.equal(stored[name], table)]
        table = next((self.whole[name] for name in shared if name in self.whole and name not in self.copies), table)
        return stored | dict.fromkeys(shared, table)

    def _changed(self, name: str, stored: Tensor, dtype: torch.dtype) -> Tensor:
        tensor = self.whole.get(name, stored)
        may_resize = (name in _TABLES or name.startswith(HEADS)) and tensor.shape[1:] == stored.shape[1:]
        if tensor.shape != stored.shape and not (may_resize and tensor.dim() == stored.dim()):
            raise _unfit(name)
        if not is_plain(tensor):
            return tensor  # to be refused as quantised
        if name in self.updates:
            if tensor.shape != self.updates[name].shape:
                raise _unfit(name)
            return self.updates[name].applied(tensor, dtype)
        if name in self.shifts:
            if tensor.shape != self.shifts[name].shape:
                raise _unfit(name)
            return (tensor + self.shifts[name]).to(dtype)
        return tensor


def _unfit(name: str) -> LoadError:
    return LoadError(
        msg(
            "The adapter changes {name}, and its base has no such tensor of that shape. Check that adapter_config.json names the model that it was trained on.",
            name=name,
        )
    )
