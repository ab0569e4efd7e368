"""Why one token looks at another: a table from q and k to the number on the lines."""

from collections.abc import Iterator

import torch

from ...analysis.maps import AttentionMaps
from ...analysis.pair import Merging, Pair, explain_merging
from ...panels import MapOptions, Panel, Run, View, heads_off, of_run
from ...panels.wire import number
from ...viz import Table
from .chosen import Cell, chosen_cell, chosen_pieces, describe_reading

Row = tuple[str, str, float]  # a step, its working and its value
_MOST_TERMS = 6


def steps(run: Run, view: View) -> Panel:
    cell = chosen_cell(run, view)
    maps = cell.maps
    by_piece = run.maps(MapOptions(view.site, view.reading))

    def merging(head: int | None) -> Merging:
        return explain_merging(by_piece.matrix(view.layer, head), maps, cell.row, cell.column)

    if view.reading == "rollout":
        rows = list(_merging_rows(cell, by_piece, merging(None)))
        caption = "Rollout multiplies ½ of each layer's mean attention plus ½ of staying put, so it has no q or k."
        if view.site == "cross":
            caption = (
                "This layer's mean cross-attention is multiplied by the encoder's whole rollout, so it has no q or k."
            )
    elif view.mean:
        heads = [merging(head).value for head in range(maps.values.shape[1])]
        rows = [(maps.title(view.layer, head), maps.quantity, value) for head, value in enumerate(heads)]
        rows.append(("Mean", f"of the {len(heads)} heads", sum(heads) / len(heads)))
        caption = "Turn Layer mean off to follow one head from its q and k."
    else:
        rows = [*_head_rows(run, view, by_piece), *_merging_rows(cell, by_piece, merging(view.head))]
        caption = "Read down, from the model's own numbers to the one on the lines and in the heatmap."
    title = f"{maps.title(view.layer, view.single_head)}: from “{cell.query.title}” to “{cell.key.name}”"
    facts = {maps.quantity.capitalize(): "masked" if cell.masked[view.layer] else number(rows[-1][2])}
    table = Table(("step", "working", "value"), rows)
    return Panel(title, table, caption, of_run(run, describe_reading(maps)), facts=facts, heads=[view.chosen_head])


def _scaling(numbers: Pair) -> str:
    product = f"{numbers.product:.4f}"
    scaled = f"{product} ÷ √{numbers.divisor**2:g}" if numbers.divisor != 1 else f"{product}, unscaled"
    return f"{scaled}, {numbers.bias:+.4f} for the distance" if numbers.bias else scaled


def _head_rows(run: Run, view: View, by_piece: AttentionMaps) -> Iterator[Row]:
    q, k, numbers = chosen_pieces(run, view)
    score = float(numbers.scores[k.start])
    weight = float(numbers.weights[k.start])
    yield "q·k", f"“{q.title}” to “{k.name}”", numbers.product
    if score == -torch.inf:
        is_later = by_piece.causal and k.start > q.start
        by_window = by_piece.masked(view.layer)[q.start, k.start] and not is_later
        yield "Score", by_piece.sight(view.layer) if by_window else "the query may not see this key", score
    elif numbers.cap:
        cap, before = numbers.cap
        yield "Scaled", _scaling(numbers), before
        yield "Score", f"soft cap: {cap:g} × tanh({before:.4f} ÷ {cap:g})", score
    else:
        yield "Score", _scaling(numbers), score
    if view.reading != "scores":
        seen = int((numbers.scores > -torch.inf).sum())
        unmasked = f"the {seen} unmasked scores" if seen > 1 else "the only unmasked score"
        over = f"all {seen} scores" if seen == len(numbers.scores) else unmasked
        yield "Weight", f"the softmax of {over} of “{q.title}”", weight
    if view.reading == "norms":
        weighted = float(by_piece.matrix(view.layer, view.head)[q.start, k.start])
        length = f"{weighted / weight:.4f}" if weight else "the length"
        working = f"{weight:.4f} × {length}, for the vector that “{k.name}” hands over"
        is_off = view.chosen_head in heads_off(run)
        yield "Norm-weighted", "what is left with this head switched off" if is_off else working, weighted


def _listed(values: list[float], separator: str) -> str:
    shown = separator.join(map(number, values[:_MOST_TERMS]))
    return shown if len(values) <= _MOST_TERMS else f"{shown}{separator}…"


def _merging_rows(cell: Cell, by_piece: AttentionMaps, merging: Merging) -> Iterator[Row]:
    word = cell.key.name
    pieces = [(by_piece.queries[q].title, row) for q, row in enumerate(merging.pieces.tolist(), cell.query.start)]
    if merging.pieces.numel() > 1 or by_piece.reading == "rollout":  # or else the rows above have reached it
        for name, values in pieces:
            for k, value in enumerate(values, cell.key.start):
                yield f"“{name}” to “{by_piece.keys[k].name}”", by_piece.quantity, value
    if merging.pieces.shape[1] > 1:
        for (name, values), total in zip(pieces, merging.to_key.tolist(), strict=True):
            are_scores = by_piece.reading == "scores"
            working = f"log-sum-exp of {_listed(values, ', ')}" if are_scores else _listed(values, " + ")
            yield f"“{name}” to all of “{word}”", working, total
    if len(pieces) > 1:
        unmasked = [each for each in merging.to_key.tolist() if each > -torch.inf] or [-torch.inf]
        yield f"All of “{cell.query.title}” to “{word}”", f"the mean of {_listed(unmasked, ', ')}", merging.merged
    if merging.kept is not None:
        yield "Still shown", f"what “{cell.query.title}” gives to tokens that aren't hidden", merging.kept
        yield "Renormalised", f"{merging.merged:.4f} ÷ {merging.kept:.4f}", merging.value
