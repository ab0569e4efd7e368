"""The requests behind a run: its pass through the network, what it writes, and its attention as it is shown."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import TYPE_CHECKING

from torch import Tensor

from ..analysis.excerpts import excerpt
from ..analysis.maps import AttentionMaps, attention_maps
from ..analysis.readings import hooks_read
from ..analysis.ticks import Tick
from ..language import msg
from ..model.costs import Lengths, kept_numbers, lengths_of, multiply_adds
from ..model.encoding import Encoding
from ..model.experiment import Experiment
from ..model.generation import Written
from ..model.model import Model
from ..model.sampling import GREEDY, Sampling
from ..model.sites import SITES, StackName, place_of, site_config
from ..model.trace import Trace
from ..scheduling.request import Progress, Request
from .view import MapOptions

if TYPE_CHECKING:
    from .run import Run

_TOKENS_IN_A_STEP = 16  # writing one token reads every weight, which takes as long as running this many
_ROWS_AT_ONCE = 64  # of an excerpt, with their copies
_COST_OF_A_WEIGHT = 300  # merging or renormalising one takes as long as this many multiply-adds


@dataclass(frozen=True)
class ForwardPass(Request[Trace]):
    """It keeps the attention and the stream. Only ids decide those, so texts that differ in spacing share one."""

    model: Model
    experiment: Experiment
    encodings: Mapping[StackName, Encoding] = field(compare=False)
    ids: str = field(init=False)

    start_label = msg("Run the model")

    def __post_init__(self) -> None:
        read = [[(piece.id, piece.segment) for piece in each.pieces] for each in self.encodings.values()]
        object.__setattr__(self, "ids", repr(read))  # a string is hashed only once

    @property
    def cost(self) -> float:
        return multiply_adds(self.model.config, lengths_of(self.encodings))

    @property
    def held_bytes(self) -> int:
        return self.model.room.trace_bytes(lengths_of(self.encodings), self.model.tracer.basic_hooks)

    def compute(self, progress: Progress) -> Trace:
        return self.model.tracer.trace(
            self.encodings, self.experiment, keep=self.model.tracer.basic_hooks, progress=progress
        )


@dataclass(frozen=True)
class Activations(Request[dict[str, Tensor]]):
    run: Run
    names: tuple[str, ...]

    @property
    def cost(self) -> float:
        layers = [layer for _, layer in map(place_of, self.names)]
        return self.run.cost * (max(layers) - min(layers) + 1) / self.run.model.config.n_layers

    @property
    def held_bytes(self) -> int:
        return self.run.bytes_to_keep(self.names)

    def compute(self, progress: Progress) -> dict[str, Tensor]:
        return self.run.model.tracer.record_more(self.run.trace, self.names)


@dataclass(frozen=True)
class Writing(Request[Written]):
    model: Model
    prompt: Encoding
    experiment: Experiment
    most_tokens: int
    sampling: Sampling = GREEDY
    begun: tuple[int, ...] = ()

    label = msg("Writing")
    start_label = msg("Let the model write")

    @property
    def _stack(self) -> StackName:
        return "decoder" if self.model.config.decoder else "blocks"

    @property
    def _final_lengths(self) -> Lengths:
        given = 0 if self.model.config.decoder else len(self.prompt)
        return {"blocks": len(self.prompt), self._stack: given + max(self.most_tokens, len(self.begun))}

    @property
    def cost(self) -> float:
        config, stack = self.model.config, self._stack
        step = self._final_lengths[stack] if self.experiment.looks_ahead(stack) else _TOKENS_IN_A_STEP
        reading = multiply_adds(config, {"blocks": len(self.prompt)})
        return reading + self.most_tokens * multiply_adds(config, {stack: step})

    @property
    def held_bytes(self) -> int:
        config = self.model.config.output  # keys and values are held for each query head, even where heads share them
        kept = [name for name in self.model.hook_names if name.endswith(("hook_k", "hook_v"))]
        kept = kept or 2 * [name for name in self.model.hook_names if name.endswith("hook_resid_post")]  # as large
        return self.model.room.run_bytes(self._final_lengths, kept * (config.n_heads // config.kv_heads))

    def compute(self, progress: Progress) -> Written:
        def on_token(ids: Sequence[int]) -> None:
            progress(len(ids) / self.most_tokens, tuple(ids))

        return self.model.writer.write(
            self.prompt, self.most_tokens, self.experiment, on_token, sampling=self.sampling, begun=self.begun
        )

    def status(self, so_far: Sequence[int]) -> str:
        text = self.model.target_tokenizer.spell(so_far).strip()
        return text and msg("The model is writing: “{text}”", text=text)


@dataclass(frozen=True)
class Maps(Request[AttentionMaps]):
    run: Run
    options: MapOptions

    label = msg("Reading the attention")

    @property
    def is_shared(self) -> bool:
        return self.options != MapOptions(self.options.site)  # those are the trace's own tensor, which is kept already

    @property
    def _hooks(self) -> list[str]:
        return hooks_read(self.run.model.config, self.options.reading, self.options.site)

    @property
    def cost(self) -> float:
        return _COST_OF_A_WEIGHT * weight_count(self.run, self.options.site) + (self.run.cost if self._hooks else 0)

    @property
    def held_bytes(self) -> int:
        copies = 3 * weight_count(self.run, self.options.site) * self.run.model.network.dtype.itemsize
        return copies + (self.run.bytes_to_keep(self._hooks) if self._hooks else 0)

    def compute(self, progress: Progress) -> AttentionMaps:
        site, reading, unit, special = self.options
        trace = self.run.trace.including(self._hooks)
        hidden, renormalised = special != "shown", special == "renormalised"
        return attention_maps(
            trace, site=site, reading=reading, unit=unit, hide_special=hidden, renormalised=renormalised
        )


@dataclass(frozen=True)
class Excerpt(Request[AttentionMaps]):
    run: Run
    options: MapOptions
    queries: tuple[Tick, ...]
    keys: tuple[Tick, ...]
    layer: int | None
    head: int | None

    label = msg("Reading the attention")

    @property
    def _heads(self) -> int:
        config = site_config(self.run.model.config, self.options.site)
        return (config.n_layers if self.layer is None else 1) * (config.n_heads if self.head is None else 1)

    @property
    def cost(self) -> float:
        rows = sum(tick.end - tick.start for tick in self.queries)
        width = site_config(self.run.model.config, self.options.site).d_head
        return self._heads * rows * self.keys[-1].end * width

    @property
    def held_bytes(self) -> int:
        heads = site_config(self.run.model.config, self.options.site).n_heads
        rows = len(self.queries) + _ROWS_AT_ONCE
        numbers = self._heads * len(self.queries) * len(self.keys) + heads * rows * self.keys[-1].end
        return 2 * numbers * self.run.model.network.dtype.itemsize

    def compute(self, progress: Progress) -> AttentionMaps:
        site, reading, unit, special = self.options
        return excerpt(
            self.run.trace_with(hooks_read(self.run.model.config, reading, site)),
            self.queries,
            self.keys,
            site=site,
            reading=reading,
            unit=unit,
            layer=self.layer,
            head=self.head,
            hidden=self.run.axes(self.options).hidden,
            renormalised=special == "renormalised",
            progress=progress,
        )


def weight_count(run: Run, site: str) -> int:
    """Count a site's attention weights without running the model."""
    names = (SITES[site].hook(layer, "pattern") for layer in range(site_config(run.model.config, site).n_layers))
    return kept_numbers(run.model.config, lengths_of(run.encodings), names)
