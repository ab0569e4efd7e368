"""Requests that edit each head in turn, and watch one output."""

import math
from dataclasses import dataclass, replace
from typing import NamedTuple

from torch import Tensor

from ...analysis.sweeps import head_effects, noise_floor, patch_heads, patch_stream, sweep_rows
from ...language import msg
from ...model.sites import SITES, site_config
from ...scheduling.request import Progress, Request
from ..estimates import ESTIMATE_COST, Swept, estimate_then_exact
from ..run import Run
from .watched import Output


class Effects(NamedTuple):
    by_head: Tensor  # [layer, head]; positive where the head supports the output
    floor: float  # the least effect that isn't rounding
    by_token: Tensor | None = None


@dataclass(frozen=True, kw_only=True)
class Sweep(Request[Effects]):
    output: Output
    site: str
    estimate: bool = False

    @property
    def optional(self) -> bool:  # type: ignore[override]
        return not self.estimate

    @property
    def edits(self) -> int:
        """How many are made at each layer. Each runs the layers from there on, if the model can resume."""
        return site_config(self.output.run.model.config, self.site).n_heads

    @property
    def cost(self) -> float:
        run = self.output.run
        layers = site_config(run.model.config, self.site).n_layers
        passes = (layers + 1) / 2 if run.model.config.can("insides") else layers
        return run.cost * (ESTIMATE_COST if self.estimate else self.edits * passes)

    @property
    def held_bytes(self) -> int:
        run = self.output.run
        if self.estimate:
            return 2 * run.bytes_for_gradients()
        return 4 * run.bytes_to_keep(run.stream_hooks)  # both texts' streams, and what is copied between them

    @property
    def batch_bytes(self) -> int:
        run = self.output.run
        return 0 if self.estimate else run.bytes_to_keep((), sweep_rows(run.encodings))

    def swept(self) -> Swept[Effects]:
        """Give the estimate until the exact result is there. A gradient takes more memory, so it may not fit."""
        quick = replace(self, estimate=True)
        at_a_peak = self.output.measure.at_most is not None  # where every slope is 0
        run = self.output.run
        if at_a_peak or run.is_long or quick.held_bytes > (run.model.memory or math.inf):
            return Swept(self.result())
        return estimate_then_exact(quick, self, lambda effects: effects.by_head)


@dataclass(frozen=True, kw_only=True)
class HeadSweep(Sweep):
    """How far the output falls when each head alone is switched off."""

    by: str

    label = msg("Switch off each head in turn")

    def compute(self, progress: Progress) -> Effects:
        trace = self.output.run.trace.without_attention()
        measure = self.output.measure
        falls = -head_effects(trace, measure, self.by, self.site, progress, estimate=self.estimate)
        return Effects(falls + 0.0, measure.resolution if self.estimate else noise_floor(trace, measure, self.site))


@dataclass(frozen=True, kw_only=True)
class PatchSweep(Sweep):
    """How far the output rises in `into` when one head's part, or one token's vector, comes from the output's run."""

    into: Run
    part: str

    label = msg("Patch each head and each position")

    @property
    def edits(self) -> int:
        return super().edits + len(self.into.encodings[SITES[self.site].stack])

    def compute(self, progress: Progress) -> Effects:
        a, b = (run.trace.without_attention() for run in (self.output.run, self.into))
        measure = self.output.measure
        if self.estimate:
            return Effects(patch_heads(a, b, measure, self.site, estimate=True, part=self.part), measure.resolution)
        of_heads = super().edits / self.edits
        by_head = patch_heads(a, b, measure, self.site, lambda share: progress(share * of_heads), part=self.part)
        stack = SITES[self.site].stack
        by_token = patch_stream(a, b, measure, stack, lambda share: progress(of_heads + share * (1 - of_heads)))
        return Effects(by_head, noise_floor(b, measure, self.site), by_token)
