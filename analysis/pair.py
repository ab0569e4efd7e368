"""Why one token attends to another: every number from q and k to the weight."""

from dataclasses import dataclass

import torch
from torch import Tensor

from ..model.sites import SITES, Head, check_index, site_config
from ..model.trace import Trace


@dataclass(frozen=True, eq=False)
class Pair:
    q: Tensor  # [d_head], after any rotation
    k: Tensor
    divisor: float  # √d, or 1 where scores aren't scaled
    bias: float  # for the distance, in a model with relative positions
    scores: Tensor  # the query's whole row
    weights: Tensor

    @property
    def product(self) -> float:
        return float(self.q @ self.k)


def explain_pair(trace: Trace, head: Head, query: int, key: int) -> Pair:
    config, site = site_config(trace.config, head.site), SITES[head.site]
    q, k = trace.vectors(head, "q"), trace.vectors(head, "k")
    check_index(query, len(q), "token")
    check_index(key, len(k), "token")
    scaled = config.scale_scores and "scaling" not in trace.experiment.off
    bias = 0.0
    if config.positions == "relative" and head.site != "cross" and "positions" not in trace.experiment.off:
        offset = torch.tensor(key - query, device=trace.model.device)
        bias = float(trace.model.network.stack(site.stack).relative_bias(offset)[head.head])
    scores, weights = (trace[site.hook(head.layer, name)][head.head, query] for name in ("attn_scores", "pattern"))
    return Pair(q[query], k[key], config.d_head**0.5 if scaled else 1.0, bias, scores, weights)
