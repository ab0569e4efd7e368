"""Heads in order."""

from torch import Tensor

from ...analysis.heads import rank_heads
from ...viz.charts import Ranking
from ...viz.heads import head_ranking


def best_heads(
    scores: Tensor,
    quantity: str,
    site: str = "self",
    count: int = 8,
    *,
    above: float = -float("inf"),
    digits: int = 3,
    baseline: tuple[str, float] | None = None,
) -> Ranking:
    rows = [(head, score) for head, score in rank_heads(scores, count, site) if score > above]
    return head_ranking(rows, quantity, digits, baseline)


def largest_changes(changes: Tensor, quantity: str, site: str, floor: float, count: int = 10) -> Ranking:
    """Of either sign. A change within `floor` is rounding, and is left out."""
    ranked = (head for head, size in rank_heads(changes.abs(), count, site) if size > floor)
    return head_ranking([(head, float(changes[head.layer, head.head])) for head in ranked], quantity)
