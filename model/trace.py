"""Everything that one run computed."""

from __future__ import annotations

import math
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import TYPE_CHECKING

import torch
from torch import Tensor

from ..language import in_english, msg
from .config import Config
from .costs import is_long, lengths_of, long_sites
from .encoding import Encoding
from .errors import InputError
from .experiment import Experiment
from .hooks import MATRICES, Hook, unknown_hook
from .layer_attention import LayerAttention
from .lazy import lazy
from .masks import out_of_sight
from .network import Resume, stack_hook
from .passages import passages
from .sites import SITES, Head, StackName, check_head, get_site, matrix_place, site_config, stack_config

if TYPE_CHECKING:
    from .model import Model

_LOGIT_ROWS = 128  # a row has a number for each token of the vocabulary


@dataclass(frozen=True, eq=False, repr=False)
class Trace:
    """The record of a run. Its tensors are on the CPU and have no batch axis. They are its own, not copies.

    Of a long text it holds the queries and keys, and works out attention weights from them when they are read.
    """

    model: Model
    encodings: Mapping[StackName, Encoding]
    experiment: Experiment
    hooks: tuple[Hook, ...]
    _activations: Mapping[str, Tensor]
    _patterns: Mapping[str, Tensor] = field(default_factory=dict)  # of the sites that aren't long
    _deferred: tuple[str, ...] = ()  # the hooks that are computed when they are read

    def __getitem__(self, name: str) -> Tensor:
        if self.holds(name):
            return self._activations[name]
        if name not in self._deferred:
            raise unknown_hook(name, list(self))
        if name.endswith(MATRICES):
            site, layer, stage = matrix_place(name)
            return self._whole(site, [layer], stage)[0]
        if name not in self._read_later:
            self.model.room.check(lengths_of(self.encodings), [name])
            self._read_later.update(self.model.tracer.record_more(self, [name]))
        return self._read_later[name]

    def __contains__(self, name: object) -> bool:
        return name in self._activations or name in self._deferred

    def __iter__(self) -> Iterator[str]:
        if not self._deferred:
            return iter(self._activations)
        return (name for name in self.model.hook_names if name in self)

    def holds(self, name: str) -> bool:
        """Tell whether a hook's activation is in memory, and not just to be had."""
        return name in self._activations

    @lazy
    def _read_later(self) -> dict[str, Tensor]:
        return {}

    def __repr__(self) -> str:
        return f"<Trace of {self.model.name}: {len(self.tokens)} tokens>"

    def _repr_html_(self) -> str | None:
        return self.model.draw(self) if self.model.draw else None

    @property
    def config(self) -> Config:
        return self.model.config

    @property
    def parts_off(self) -> set[str]:
        return self.experiment.parts_off(self.config)

    @property
    def tokens(self) -> list[str]:
        """A label for each token, spelt as it was typed."""
        return list(map(in_english, self.encodings["blocks"].labels))

    @property
    def token_ids(self) -> list[int]:
        return self.encodings["blocks"].ids

    @property
    def words(self) -> list[str]:
        """The text's words, without the special tokens that the tokenizer added."""
        return [unit.label for unit in self.encodings["blocks"].words]

    @property
    def sentences(self) -> list[str]:
        """The text's sentences. In a chat, those of the messages that were given."""
        return [each.text for each in passages(self.encodings["blocks"], "sentence") if not each.is_answer]

    @property
    def paragraphs(self) -> list[str]:
        return [each.text for each in passages(self.encodings["blocks"], "paragraph") if not each.is_answer]

    @property
    def target_tokens(self) -> list[str] | None:
        """What an encoder-decoder's decoder read."""
        return list(map(in_english, self.encodings["decoder"].labels)) if "decoder" in self.encodings else None

    @property
    def attention(self) -> Tensor:
        """[layer, head, query, key]"""
        return self.weights("self")

    @property
    def decoder_attention(self) -> Tensor | None:
        return self.weights("decoder") if "decoder" in self.encodings else None

    @property
    def cross_attention(self) -> Tensor | None:
        return self.weights("cross") if "decoder" in self.encodings else None

    @property
    def residual_norms(self) -> Tensor:
        """[layer + 1, token]: the first block's input, then each block's output."""
        return torch.stack([state.norm(dim=-1) for state in self.stream()])

    @property
    def output_stack(self) -> StackName:
        return "decoder" if self.config.decoder else "blocks"

    @lazy
    def logits(self) -> Tensor | None:
        """[token, vocabulary], or None without a language head. Computed when first read."""
        if self.model.network.head is None:
            return None
        return self.model.network.unembed(self[self.final_hook])

    @property
    def final_hook(self) -> str:
        return stack_hook(self.output_stack, "hook_final")

    @property
    def pooled_positions(self) -> list[int]:
        """Where a class of the whole text is read: an encoder's first token or all of them, or a decoder's last."""
        task = self.config.task
        assert task is not None
        if not self.config.output.causal:
            return list(range(len(self.tokens) if task.averaged else 1))
        return [max((at for at, id_ in enumerate(self.token_ids) if id_ != task.padding_id), default=0)]

    @lazy
    def class_logits(self) -> Tensor | None:
        """A fine-tuned head's: [label]; [token, label] for tags; [token, 2] for an answer's start and end."""
        if self.config.task is None:
            return None
        states = self[self.final_hook]
        whole = self.config.task.kind == "text"
        return self.model.network.classify(states[self.pooled_positions].mean(0) if whole else states)

    @lazy
    def surprisal(self) -> Tensor:
        """[token] of the last stack, in bits. NaN where nothing predicts the token from those before it."""
        ids = torch.tensor(self.encodings[self.output_stack].ids)
        bits = torch.full((len(ids),), torch.nan)
        if self.config.output.causal and self.model.network.head is not None:
            for at in torch.arange(1, len(ids)).split(_LOGIT_ROWS):
                logits = self.model.network.unembed(self[self.final_hook][at - 1]).float()
                bits[at] = torch.nn.functional.cross_entropy(logits, ids[at], reduction="none") / math.log(2)
        return bits

    @property
    def answer(self) -> str | None:
        """What a chat model wrote, or an encoder-decoder's target."""
        encoding = self.encodings[self.output_stack]
        if encoding.answer_start is None:
            return None
        return self.model.target_tokenizer.decode(encoding.ids[encoding.answer_start :])

    @property
    def nbytes(self) -> int:
        storages = (tensor.untyped_storage() for tensor in (*self._activations.values(), *self._read_later.values()))
        return sum({storage.data_ptr(): storage.nbytes() for storage in storages}.values())

    @property
    def is_long(self) -> bool:
        """Whether any of its attention is computed when it is read."""
        return bool(long_sites(self.config, lengths_of(self.encodings)))

    def pattern(self, layer: int, head: int, site: str = "self") -> Tensor:
        """One head's attention weights, [query, key]. This fits in memory where `attention` doesn't."""
        check_head(self.config, Head(layer, head, site))
        queries, _ = self.shape(site)
        return self.attention_in(site, layer).rows(range(queries), head)[0]

    def attention_in(self, site: str, layer: int) -> LayerAttention:
        return LayerAttention(self, site, layer)

    def shape(self, site: str) -> tuple[int, int]:
        """Count a site's queries and keys."""
        place = get_site(self.config, site)
        return len(self.encodings[place.stack]), len(self.encodings[place.key_stack])

    def weights(self, site: str = "self") -> Tensor:
        """The attention weights of "self", "decoder" or "cross": [layer, head, query, key]."""
        if not is_long(*self.shape(site)):
            return self._patterns[site]
        if site not in self._read_later:
            self._read_later[site] = self._whole(site, range(site_config(self.config, site).n_layers), "pattern")
        return self._read_later[site]

    def _whole(self, site: str, layers: Sequence[int], stage: str) -> Tensor:
        queries, keys = self.shape(site)
        shape = len(layers), site_config(self.config, site).n_heads, queries, keys
        self.model.room.check_weights(math.prod(shape))
        found = torch.empty(shape, dtype=self.model.network.dtype)
        for layer, place in zip(layers, found, strict=True):
            for head in range(len(place)):
                place[head] = self.attention_in(site, layer).rows(range(queries), head, stage)[0]
        return found

    def masked(self, site: str = "self") -> Tensor:
        """[layer, query, key]: where a token can't look. If all layers agree, the first axis has length 1."""
        config, (queries, keys) = site_config(self.config, site), self.shape(site)
        if site == "cross":
            return torch.zeros(1, queries, keys, dtype=torch.bool)
        windows = [config.rule(layer).window for layer in range(config.n_layers)]
        masks = {window: out_of_sight(keys, config.causal, window) for window in set(windows)}
        return torch.stack([masks[window] for window in (windows if len(masks) > 1 else masks)])

    def stream(self, stack: StackName = "blocks") -> list[Tensor]:
        """The first block's input, then each block's output: each [token, d_model]."""
        layers = range(stack_config(self.config, stack).n_layers)
        return [self[f"{stack}.0.hook_resid_pre"], *(self[f"{stack}.{layer}.hook_resid_post"] for layer in layers)]

    def with_activations(self, more: Mapping[str, Tensor]) -> Trace:
        """Return a copy that also holds these tensors, by hook name."""
        return replace(self, _activations={**self._activations, **more})

    def including(self, names: Iterable[str]) -> Trace:
        """Return a trace that holds these hooks' activations. Any that weren't kept are recorded now."""
        missing = [name for name in names if name not in self]
        return self.with_activations(self.model.tracer.record_more(self, missing)) if missing else self

    def of_another_run(self, activations: Mapping[str, Tensor]) -> Trace:
        """The same tokens with an edited run's activations."""
        patterns = {
            site: torch.stack([activations[SITES[site].hook(layer, "pattern")] for layer in range(len(weights))])
            for site, weights in self._patterns.items()
        }
        deferred = tuple(name for name in self._deferred if name.endswith(MATRICES))  # a rerun would lack the edit
        return replace(self, _activations=activations, _patterns=patterns, _deferred=deferred)

    def without_attention(self) -> Trace:
        """For long work that reads only the stream, and shouldn't keep the rest alive."""
        kept = {name: value for name, value in self._activations.items() if "attn." not in name}
        return replace(self, _activations=kept, _patterns={}, _deferred=())

    def resume(self, stack: StackName, layer: int, rows: int = 1) -> Resume:
        """Where to take this run up again, `rows` times over."""

        def repeated(name: str) -> Tensor:
            return self[name].to(self.model.device).expand(rows, -1, -1)

        # The recorded input of a block already has its hooks applied, so start from the output before it.
        stream = repeated(f"{stack}.{layer - 1}.hook_resid_post") if layer else None
        return Resume(stack, layer, stream, repeated("hook_final") if stack == "decoder" else None)

    def vectors(self, head: Head, kind: str) -> Tensor:
        """A head's "q", "k", "v" or "z" as attention used them, after any rotation: [token, d_head]."""
        check_head(self.config, head)
        if kind not in ("q", "k", "v", "z"):
            raise InputError(msg("A head has 'q', 'k', 'v' and 'z' vectors, not {kind!r}.", kind=kind))
        values = self.as_attended(head.site, head.layer, kind)
        group = site_config(self.config, head.site).n_heads // values.shape[1]  # of heads that share keys and values
        return values[:, head.head // group]

    def as_attended(self, site: str, layer: int, kind: str) -> Tensor:
        """The same for all of a layer's heads: [token, head, d_head]."""
        rotated = SITES[site].hook(layer, f"rot_{kind}")
        return self[rotated if rotated in self else SITES[site].hook(layer, kind)]
