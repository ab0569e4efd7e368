"""Heads in order, and the way from a ranking to an experiment."""

import math

from torch import Tensor

from ..analysis.heads import rank_heads
from ..language import listed, msg
from ..viz.heads import HeadRanking, head_ranking
from .controls import Button
from .setting import Changes
from .view import View

_SWITCHED_TOGETHER = 3


def best_heads(
    scores: Tensor,
    quantity: str,
    site: str = "self",
    count: int = 8,
    *,
    above: float = -math.inf,
    digits: int = 3,
    baseline: tuple[str, float] | None = None,
) -> HeadRanking:
    rows = [(head, score) for head, score in rank_heads(scores, count, site) if score > above]
    return head_ranking(rows, quantity, digits, baseline)


def largest_effects(effects: Tensor, quantity: str, site: str, floor: float, count: int = 10) -> HeadRanking:
    """Rank effects of either sign. One within `floor` is rounding, and is left out."""
    ranked = (head for head, size in rank_heads(effects.abs(), count, site) if size > floor)
    return head_ranking([(head, float(effects[head[:2]])) for head in ranked], quantity)


def switch_off_top(chart: HeadRanking, view: View, watching: Changes | None = None, above: float = 0) -> list[Button]:
    """Make the button that every ranking has. `watching` holds the output that the heads were ranked for."""
    top = [head for head, (_, value) in zip(chart.heads, chart.rows, strict=True) if value > above][:_SWITCHED_TOGETHER]
    if not top:
        return []
    names = listed(top)
    if set(top) <= set(view.heads_off):
        left = tuple(head for head in view.heads_off if head not in top)
        return [Button(msg("Switch {heads} back on", heads=names), {View.heads_off: left}, "undo")]
    off = tuple(dict.fromkeys([*view.heads_off, *top]))
    return [Button(msg("Switch off {heads}", heads=names), {View.heads_off: off, **(watching or {})}, "science")]
