"""One layer's attention in a finished run. Any rows of it can be read, whether or not the run kept them."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING

import torch
from torch import Tensor

from .layers import soft_cap
from .lazy import lazy
from .masks import Sight
from .pausing import pause
from .sites import SITES, Head, site_config

if TYPE_CHECKING:
    from .trace import Trace

_BLOCK_VALUES = 1_000_000  # few enough to stay in the processor's cache


@dataclass(frozen=True, eq=False)
class LayerAttention:
    """A `stage` is "uncapped_scores", "attn_scores" or "pattern". With `head=None` all heads are read."""

    trace: Trace
    site: str
    layer: int

    def rows(self, queries: range, head: int | None = None, stage: str = "pattern") -> Tensor:
        """[head, query, key]"""
        if (kept := self._kept(stage, head, queries, self.sight.keys)) is not None:
            return kept
        heads = site_config(self.trace.config, self.site).n_heads if head is None else 1
        unseen = 0.0 if stage == "pattern" else -torch.inf
        found = torch.full((heads, len(queries), len(self.sight.keys)), unseen, dtype=self.sight.dtype)
        for some, keys, block in self.blocks(queries, head, stage):
            found[:, some.start - queries.start : some.stop - queries.start, keys.start : keys.stop] = block
        return found

    def blocks(
        self, queries: range, head: int | None = None, stage: str = "pattern"
    ) -> Iterator[tuple[range, range, Tensor]]:
        """Yield a few rows at a time: their queries, the keys that they can reach, and [head, query, key]."""
        heads = site_config(self.trace.config, self.site).n_heads if head is None else 1
        size = max(_BLOCK_VALUES // (heads * len(self.sight.reach(queries[-1:]))), 1)
        if self.sight.window is not None:
            size = min(size, 2 * self.sight.window + 1)  # or most of a block would be out of sight
        is_masked = stage != "uncapped_scores" and not self._is_recorded
        for start in range(0, len(queries), size):
            pause()
            some = queries[start : start + size]
            keys = self.sight.reach(some) if is_masked else self.sight.keys
            yield some, keys, self._block(stage, head, some, keys)

    @lazy
    def sight(self) -> Sight:
        trace, site = self.trace, SITES[self.site]
        queries = range(len(trace.encodings[site.stack]))
        if not trace.config.can("insides"):  # its weights are all recorded, so only the sizes are read
            keys = range(len(trace.encodings[site.key_stack]))
            return Sight(queries, keys, trace.model.network.dtype, torch.device("cpu"), is_cross=self.site == "cross")
        stack, blocked = trace.model.transformer.stack(site.stack), trace.experiment.blocked_by_site
        if self.site == "cross":
            sight = stack.cross_sight(queries, len(trace.encodings["blocks"]), blocked)
        else:
            sight = stack.sight(stack.config.rule(self.layer), queries, trace.parts_off, blocked)
        return replace(sight, device=torch.device("cpu"))

    @lazy
    def _is_recorded(self) -> bool:
        """A hook may have given weight to keys that are out of sight."""
        return any(self.trace.holds(SITES[self.site].hook(self.layer, stage)) for stage in ("attn_scores", "pattern"))

    def _kept(self, stage: str, head: int | None, queries: range, keys: range) -> Tensor | None:
        if not self.trace.holds(name := SITES[self.site].hook(self.layer, stage)):
            return None
        heads = slice(None) if head is None else slice(head, head + 1)
        return self.trace[name][heads, queries.start : queries.stop, keys.start : keys.stop]

    def _block(self, stage: str, head: int | None, queries: range, keys: range) -> Tensor:
        if (kept := self._kept(stage, head, queries, keys)) is not None:
            return kept
        if stage == "pattern":
            return self._block("attn_scores", head, queries, keys).softmax(-1)
        rule = self.trace.model.transformer.attention_of(Head(self.layer, 0, self.site)).rule
        if stage == "uncapped_scores":
            return self._products(head, queries, keys, 1 if "scaling" in self.trace.parts_off else rule.scale)
        scores = self._block("uncapped_scores", head, queries, keys)
        return self._biased(soft_cap(scores, rule.cap) if rule.cap else scores, head, queries, keys)

    def _products(self, head: int | None, queries: range, keys: range, scale: float) -> Tensor:
        q, k = self._queries_and_keys
        q, k = q[:, queries.start : queries.stop] * scale, k[:, keys.start : keys.stop]
        if head is not None:
            return (q[head] @ k[head * len(k) // len(q)].T)[None]
        by_group = q.reshape(len(k), -1, q.shape[-1])  # heads that share their keys are multiplied together
        return (by_group @ k.mT).view(len(q), len(queries), len(keys))

    @lazy
    def _queries_and_keys(self) -> tuple[Tensor, Tensor]:
        q, k = (self.trace.as_attended(self.site, self.layer, kind).transpose(0, 1) for kind in "qk")
        return q, k  # [head, token, d_head]

    def _biased(self, scores: Tensor, head: int | None, queries: range, keys: range) -> Tensor:
        if self.sight.is_plain:  # only keys from the first query on can be hidden
            keys = range(max(queries.start, keys.start), keys.stop) if self.sight.causal else range(0)
        if keys and (bias := self.sight.bias(queries, keys)) is not None:
            scores[..., -len(keys) :] += bias if head is None or bias.dim() == 2 else bias[head]
        return scores
