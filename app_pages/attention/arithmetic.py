"""Why one token looks at another: a table from q and k to the number on the lines."""

from collections.abc import Iterator

import torch

from ...analysis.maps import AttentionMaps
from ...analysis.pair import Merging, Pair, explain_merging
from ...language import capitalised, joined, listed, msg, msg_in, plural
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
        return explain_merging(by_piece.matrix(view.layer, head)[cell.query.start : cell.query.end], maps, cell.column)

    if view.reading == "rollout":
        rows = list(_merging_rows(cell, by_piece, merging(None)))
        caption = msg(
            "Rollout follows attention through the layers. In each, a token keeps ½ of itself and takes ½ by the heads' mean attention. So it has no q or k."
        )
        if view.site == "cross":
            caption = msg(
                "This layer's mean cross-attention is multiplied by the encoder's whole rollout, so it has no q or k."
            )
    elif view.mean:
        heads = [merging(head).value for head in range(maps.values.shape[1])]
        rows = [(maps.title(view.layer, head), maps.quantity, value) for head, value in enumerate(heads)]
        rows.append((msg("Mean"), msg("of the {count} heads", count=len(heads)), sum(heads) / len(heads)))
        caption = msg("Choose one head, to follow it from its q and k.")
    else:
        rows = [*_head_rows(run, view, by_piece), *_merging_rows(cell, by_piece, merging(view.head))]
        caption = msg(
            "Read down the table. It goes from the model's own numbers to the one that the lines and the heatmap show."
        )
    title = msg(
        "{head}: from “{query}” to “{key}”",
        head=maps.title(view.layer, view.single_head),
        query=cell.query.title,
        key=cell.key.name,
    )
    facts = {capitalised(maps.quantity): msg("masked") if cell.masked[view.layer] else number(rows[-1][2])}
    table = Table((msg_in("arithmetic", "step"), msg("working"), msg("value")), rows)
    return Panel(title, table, caption, of_run(run, describe_reading(maps)), facts=facts, heads=[view.chosen_head])


def _scaling(numbers: Pair) -> str:
    product = f"{numbers.product:.4f}"
    scaled = (
        f"{product} ÷ √{numbers.divisor**2:g}" if numbers.divisor != 1 else msg("{product}, unscaled", product=product)
    )
    return msg("{scaled}, {bias:+.4f} for the distance", scaled=scaled, bias=numbers.bias) if numbers.bias else scaled


def _link(query: str, key: str) -> str:
    return msg("“{query}” to “{key}”", query=query, key=key)


def _softmax(numbers: Pair, query: str) -> str:
    seen = int((numbers.scores > -torch.inf).sum())
    if seen == len(numbers.scores):
        return msg("the softmax of all {count} scores of “{query}”", count=seen, query=query)
    return plural(
        "the softmax of the only unmasked score of “{query}”",
        "the softmax of the {count} unmasked scores of “{query}”",
        seen,
        query=query,
    )


def _head_rows(run: Run, view: View, by_piece: AttentionMaps) -> Iterator[Row]:
    q, k, numbers = chosen_pieces(run, view)
    score = float(numbers.scores[k.start])
    weight = float(numbers.weights[k.start])
    yield "q·k", _link(q.title, k.name), numbers.product
    if score == -torch.inf:
        is_later = by_piece.causal and k.start > q.start
        by_window = by_piece.masked(view.layer)[q.start, k.start] and not is_later
        yield msg("Score"), by_piece.sight(view.layer) if by_window else msg("the query may not see this key"), score
    elif numbers.cap:
        cap, before = numbers.cap
        yield msg("Scaled"), _scaling(numbers), before
        yield msg("Score"), msg("soft cap: {cap:g} × tanh({score:.4f} ÷ {cap:g})", cap=cap, score=before), score
    else:
        yield msg("Score"), _scaling(numbers), score
    if view.reading != "scores":
        yield msg("Weight"), _softmax(numbers, q.title), weight
    if view.reading == "norms":
        weighted = float(by_piece.matrix(view.layer, view.head)[q.start, k.start])
        length = f"{weighted / weight:.4f}" if weight else msg("the length")
        working = msg(
            "{weight:.4f} × {length}, for the vector that “{key}” hands over", weight=weight, length=length, key=k.name
        )
        is_off = view.chosen_head in heads_off(run)
        yield msg("Norm-weighted"), msg("what is left with this head switched off") if is_off else working, weighted


def _terms(values: list[float]) -> list[str]:
    shown = [number(value) for value in values[:_MOST_TERMS]]
    return shown if len(values) <= _MOST_TERMS else [*shown, "…"]


def _merging_rows(cell: Cell, by_piece: AttentionMaps, merging: Merging) -> Iterator[Row]:
    word = cell.key.name
    pieces = [(by_piece.queries[q].title, row) for q, row in enumerate(merging.pieces.tolist(), cell.query.start)]
    if merging.pieces.numel() > 1 or by_piece.reading == "rollout":  # or else the rows above have reached it
        for name, values in pieces:
            for k, value in enumerate(values, cell.key.start):
                yield _link(name, by_piece.keys[k].name), by_piece.quantity, value
    if merging.pieces.shape[1] > 1:
        for (name, values), total in zip(pieces, merging.to_key.tolist(), strict=True):
            if by_piece.reading == "scores":
                working = msg("log-sum-exp of {values}", values=listed(_terms(values)))
            else:
                working = joined(" + ", _terms(values))
            yield msg("“{query}” to all of “{key}”", query=name, key=word), working, total
    if len(pieces) > 1:
        unmasked = [each for each in merging.to_key.tolist() if each > -torch.inf] or [-torch.inf]
        working = msg("the mean of {values}", values=listed(_terms(unmasked)))
        yield msg("All of “{query}” to “{key}”", query=cell.query.title, key=word), working, merging.merged
    if merging.kept is not None:
        working = msg("what “{query}” gives to tokens that aren't hidden", query=cell.query.title)
        yield msg("Still shown"), working, merging.kept
        yield msg("Renormalised"), f"{merging.merged:.4f} ÷ {merging.kept:.4f}", merging.value
