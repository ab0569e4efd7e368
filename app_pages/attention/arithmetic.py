"""Why one token looks at another: a table from q and k to the number on the lines."""

from collections.abc import Iterator

import torch

from ...analysis.maps import AttentionMaps
from ...analysis.pair import Merging, Pair, explain_merging
from ...analysis.ticks import Tick
from ...language import capitalised, joined, listed, msg, msg_in, plural
from ...model.passages import PASSAGE_UNITS
from ...panels import MapOptions, Panel, Run, View, heads_off, needs, of_run
from ...panels.wire import number
from ...viz import Table
from .chosen import Cell, chosen_cell, chosen_pieces, describe_reading
from .long_text import of_chosen_head

Row = tuple[str, str, float]  # a step, its working and its value
_MOST_TERMS = 6


@needs("insides")
def steps(run: Run, view: View) -> Panel:
    cell = chosen_cell(run, view)
    maps = cell.maps
    if view.reading == "rollout":
        rows = list(_merging_rows(run, view, cell))
        caption = msg(
            "Rollout follows attention through the layers. In each, a token keeps ½ of itself and takes ½ by the heads' mean attention. So it has no q or k."
        )
        if view.site == "cross":
            caption = msg(
                "This layer's mean cross-attention is multiplied by the encoder's whole rollout, so it has no q or k."
            )
    elif view.mean:
        heads = cell.values[view.layer].tolist()
        rows = [(maps.title(view.layer, head), maps.quantity, value) for head, value in enumerate(heads)]
        rows.append((msg("Mean"), msg("of the {count} heads", count=len(heads)), sum(heads) / len(heads)))
        caption = msg("Choose one head, to follow it from its q and k.")
    else:
        rows = [*_head_rows(run, view), *(_long_rows if run.is_long else _merging_rows)(run, view, cell)]
        caption = msg(
            "Read down the table. It goes from the model's own numbers to the one that the lines and the heatmap show."
        )
        if run.is_long:
            caption = msg(
                "Read down the table. It goes from the model's own numbers to the one for this query and key."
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


def _between(run: Run, view: View, query: Tick, key: Tick) -> AttentionMaps:
    """One cell of the chosen head, with nothing hidden."""
    return run.excerpt(MapOptions(view.site, view.reading), [query], [key], view.layer, view.head).result()


def _head_rows(run: Run, view: View) -> Iterator[Row]:
    q, k, numbers = chosen_pieces(run, view)
    score = float(numbers.scores[k.start])
    weight = float(numbers.weights[k.start])
    yield "q·k", _link(q.title, k.name), numbers.product
    if score == -torch.inf:
        link = _between(run, view, q, k)
        by_window = link.masked(0)[0, 0] and not (link.causal and k.start > q.start)
        yield msg("Score"), link.sight(0) if by_window else msg("the query may not see this key"), score
    elif numbers.cap:
        cap, before = numbers.cap
        yield msg("Scaled"), _scaling(numbers), before
        yield msg("Score"), msg("soft cap: {cap:g} × tanh({score:.4f} ÷ {cap:g})", cap=cap, score=before), score
    else:
        yield msg("Score"), _scaling(numbers), score
    if view.reading != "scores":
        yield msg("Weight"), _softmax(numbers, q.title), weight
    if view.reading == "norms":
        weighted = float(_between(run, view, q, k).values)
        length = f"{weighted / weight:.4f}" if weight else msg("the length")
        working = msg(
            "{weight:.4f} × {length}, for the vector that “{key}” hands over", weight=weight, length=length, key=k.name
        )
        is_off = view.chosen_head in heads_off(run)
        yield msg("Norm-weighted"), msg("what is left with this head switched off") if is_off else working, weighted


def _terms(values: list[float]) -> list[str]:
    shown = [number(value) for value in values[:_MOST_TERMS]]
    return shown if len(values) <= _MOST_TERMS else [*shown, "…"]


def _merging_rows(run: Run, view: View, cell: Cell) -> Iterator[Row]:
    by_piece = run.maps(MapOptions(view.site, view.reading))
    rows = by_piece.matrix(view.layer, view.single_head)[cell.query.start : cell.query.end]
    merging = explain_merging(rows, cell.maps, cell.column)
    if view.unit not in PASSAGE_UNITS:
        yield from _word_rows(cell, by_piece, merging)
    elif view.reading == "rollout":
        yield _whole_row(cell, merging.merged)
    else:
        q = chosen_pieces(run, view).query
        yield from _passage_rows(cell, q, float(merging.to_key[q.start - cell.query.start]), merging.merged)
    yield from _renormalising_rows(cell, merging.merged, merging.kept)


def _long_rows(run: Run, view: View, cell: Cell) -> Iterator[Row]:
    q = chosen_pieces(run, view).query
    to_key, merged = (float(_between(run, view, each, cell.key).values) for each in (q, cell.query))
    yield from _passage_rows(cell, q, to_key, merged)
    if cell.maps.renormalised:
        shown = of_chosen_head(run, view.replace({View.special: "hidden"}), [cell.query], cell.maps.keys)
        yield from _renormalising_rows(cell, merged, float(shown.values.sum()))


def _passage_rows(cell: Cell, q: Tick, to_key: float, merged: float) -> Iterator[Row]:
    """A passage has too many tokens to list, so only the strongest query is followed."""
    if (count := cell.key.end - cell.key.start) > 1:
        working = msg("the sum over its {count} tokens", count=count)
        if cell.maps.reading == "scores":
            working = msg("the log-sum-exp over its {count} tokens", count=count)
        yield msg("“{query}” to all of “{key}”", query=q.title, key=cell.key.name), working, to_key
    if cell.query.end - cell.query.start > 1:
        yield _whole_row(cell, merged)


def _whole_row(cell: Cell, merged: float) -> Row:
    count = cell.query.end - cell.query.start
    working = plural("from the query's only token", "the mean over the query's {count} tokens", count)
    return msg("All of “{query}” to “{key}”", query=cell.query.title, key=cell.key.name), working, merged


def _word_rows(cell: Cell, by_piece: AttentionMaps, merging: Merging) -> Iterator[Row]:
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


def _renormalising_rows(cell: Cell, merged: float, kept: float | None) -> Iterator[Row]:
    if kept is not None:
        working = msg("what “{query}” gives to tokens that aren't hidden", query=cell.query.title)
        yield msg("Still shown"), working, kept
        yield msg("Renormalised"), f"{merged:.4f} ÷ {kept:.4f}", merged / kept if kept else merged
