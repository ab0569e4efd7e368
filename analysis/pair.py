"""Why one token attends to another: every number from q and k to the one that is shown."""

from dataclasses import dataclass
from typing import NamedTuple

import torch
from torch import Tensor

from ..model.sites import SITES, Head, check_index, site_config
from ..model.trace import Trace
from .maps import AttentionMaps, mean_score


@dataclass(frozen=True, eq=False)
class Pair:
    q: Tensor  # [d_head], after any rotation
    k: Tensor
    divisor: float  # usually √d; 1 where scores aren't scaled
    cap: tuple[float, float] | None  # a soft cap, and the score that the layer recorded before it
    bias: float  # for the distance, in a model with relative positions
    scores: Tensor  # the query's whole row
    weights: Tensor

    @property
    def product(self) -> float:
        return float(self.q @ self.k)


def explain_pair(trace: Trace, head: Head, query: int, key: int) -> Pair:
    trace.config.require("insides")
    config, site = site_config(trace.config, head.site), SITES[head.site]
    q, k = trace.vectors(head, "q"), trace.vectors(head, "k")
    check_index(query, len(q), "token")
    check_index(key, len(k), "token")

    def row(stage: str) -> Tensor:
        return trace.attention_in(head.site, head.layer).rows(range(query, query + 1), head.head, stage)[0, 0]

    rule, cap = trace.model.transformer.attention_of(head).rule, None
    if rule.cap:
        cap = rule.cap, float(row("uncapped_scores")[key])
    bias = 0.0
    if config.has_distance_bias and head.site != "cross" and "positions" not in trace.parts_off:
        offset = torch.tensor(key - query, device=trace.model.device)
        bias = float(trace.model.transformer.stack(site.stack).relative_bias(offset)[head.head])
    scores, weights = row("attn_scores"), row("pattern")
    return Pair(q[query], k[key], 1.0 if "scaling" in trace.parts_off else 1 / rule.scale, cap, bias, scores, weights)


class Merging(NamedTuple):
    """How one cell of some maps comes from the model's own numbers, which are by piece."""

    pieces: Tensor  # [query's piece, key's piece]
    to_key: Tensor  # [query's piece]: over the key's pieces
    merged: float  # over the query's pieces too
    kept: float | None  # how much of the row is still shown, where it is renormalised

    @property
    def value(self) -> float:
        return self.merged / self.kept if self.kept else self.merged


def explain_merging(by_piece: Tensor, maps: AttentionMaps, column: int) -> Merging:
    """`by_piece` is one head's [query's piece, token] in the reading of `maps`, with nothing merged or hidden."""
    key, rows = maps.keys[column], by_piece.double()
    pieces = rows[:, key.start : key.end]
    to_key = pieces.logsumexp(-1) if maps.reading == "scores" else pieces.sum(-1)
    shown = [token for tick in maps.keys for token in range(tick.start, tick.end)]
    kept = float(rows[:, shown].sum(-1).mean()) if maps.renormalised else None
    return Merging(pieces, to_key, float(mean_score(to_key, 0)), kept)
