"""Where a circuit's nodes stand: a column for each stage, and heights at which few edges pass behind a node."""

from collections import Counter
from collections.abc import Sequence
from itertools import accumulate, product
from typing import NamedTuple

import numpy as np

from ..circuits.graph import INPUT, OUTPUT, Edge, Graph

NODE_HEIGHT = 36
_PITCH = 22  # a node takes two rows
_FEWEST_ROWS = 12
_GAP_OF_HEADS, _GAP_OF_FEED_FORWARD = 80, 54  # the least room for a column
_EDGES_ROUTED = 70  # weaker ones are too faint to matter
_SWEEPS = 5
_COST_OF_A_SLOPE, _COST_OF_A_CROSSING = 0.011, 0.1  # against 1 for passing behind a node


class Layout(NamedTuple):
    centres: dict[str, tuple[float, float]]
    bands: dict[int, tuple[float, float]]  # each layer's left and right
    width: float
    height: float

    def stretched(self, width: float) -> "Layout":
        """Spread the columns over this width, unless they need more."""
        scale = max(width / self.width, 1)
        centres = {name: (x * scale, y) for name, (x, y) in self.centres.items()}
        bands = {layer: (left * scale, right * scale) for layer, (left, right) in self.bands.items()}
        return Layout(centres, bands, self.width * scale, self.height)


def lay_out(graph: Graph, edges: Sequence[Edge]) -> Layout:
    links = [(sender, graph.port_of(receiver)[0]) for sender, receiver, _ in edges]
    used = {INPUT, OUTPUT, *(name for link in links for name in link)}
    names = [name for name in graph.by_name if name in used]
    stages = [graph.by_name[name].stage for name in names]
    columns = sorted(set(stages))
    rooms = np.array([_GAP_OF_HEADS if stage % 2 else _GAP_OF_FEED_FORWARD for stage in columns], float)
    rooms[[0, -1]] = _GAP_OF_HEADS
    sides = list(accumulate(rooms.tolist(), initial=0.0))
    xs = np.array([sum(sides[columns.index(stage) : columns.index(stage) + 2]) / 2 for stage in stages])

    bands: dict[int, tuple[float, float]] = {}
    for at, stage in enumerate(columns[1:-1], 1):
        layer = (stage - 1) // 2
        bands[layer] = bands.get(layer, (sides[at],))[0], sides[at + 1]

    rows = max(_FEWEST_ROWS, 2 * max(Counter(stages).values()) + 1)
    ends = np.array([[names.index(name) for name in link] for link in links[:_EDGES_ROUTED]]).reshape(-1, 2)
    strengths = np.sqrt(np.abs([edge.score for edge in edges[:_EDGES_ROUTED]]))
    ys = _PITCH * (1.0 + _rows(xs, ends, strengths / (strengths.max(initial=0) or 1), rows))
    centres = dict(zip(names, zip(xs.tolist(), ys.tolist(), strict=True), strict=True))
    return Layout(centres, bands, sides[-1], _PITCH * (rows + 1.0))


def _rows(xs: np.ndarray, ends: np.ndarray, strengths: np.ndarray, count: int) -> np.ndarray:
    """Move each node in turn to its best row. The input and the output stay in the middle."""
    rows = np.zeros(len(xs))
    for x in set(xs):
        column = np.flatnonzero(xs == x)
        rows[column] = (count - 1) // 2 + 2 * np.arange(len(column)) - (len(column) - 1)
    start, end = ends.T
    along = (xs - xs[start, None]) / (xs[end] - xs[start])[:, None]  # [edge, node]
    passes = (along > 0) & (along < 1)
    eased = (3 - 2 * along.clip(0, 1)) * along.clip(0, 1) ** 2  # as the curves are drawn
    shares_span = (xs[start, None] < xs[end]) & (xs[end, None] > xs[start])
    left = np.where(xs[start, None] > xs[start], start[:, None], start)  # [edge, edge]: where both have begun
    right = np.where(xs[end, None] < xs[end], end[:, None], end)
    both = shares_span * strengths * strengths[:, None]
    own = np.arange(len(ends))[:, None]

    def cost(rows: np.ndarray) -> float:
        rise = rows[end] - rows[start]
        heights = rows[start, None] + eased * rise[:, None]
        behind = passes * (1.3 - np.abs(heights - rows)).clip(0, 0.6) / 0.6
        before, after = heights[own, left], heights[own, right]
        crossings = ((before - before.T) * (after - after.T) < 0) * both
        slopes = rise**2 * _GAP_OF_HEADS / (xs[end] - xs[start])
        return strengths @ (behind.sum(1) + _COST_OF_A_SLOPE * slopes) + _COST_OF_A_CROSSING * crossings.sum()

    routed = sorted({*ends.flat} - {0, len(xs) - 1})
    best = cost(rows)
    for _ in range(_SWEEPS):
        before = best
        for node, row in product(routed, range(count)):
            tried = rows.copy()
            tried[(xs == xs[node]) & (np.abs(rows - row) < 2)] = rows[node]  # whatever is in the way swaps with it
            tried[node] = row
            if (np.diff(np.sort(tried[xs == xs[node]])) >= 2).all() and (found := cost(tried)) < best:
                rows, best = tried, found
        if best == before:
            break
    return rows
