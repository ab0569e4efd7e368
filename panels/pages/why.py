"""Why one token looks at another: from q and k to the number on the lines."""

from collections.abc import Iterator
from dataclasses import replace
from typing import NamedTuple

import torch

from ...analysis.maps import Tick
from ...analysis.pair import Merging, Pair, explain_merging, explain_pair
from ...model.sites import SITES
from ...viz.axes import Axis, shorten, tick_names
from ...viz.charts import Heatmap, Lines, Series
from ...viz.tables import Table
from ..choices import token_choice
from ..controls import Choice
from ..panel import Panel, sentences, shows
from ..run import Run
from ..view import View
from .rankings import best_heads
from .selection import chosen_pair, describe_reading

Row = tuple[str, str, float]  # a step, its working and its value
_MOST_TERMS = 6


class Pieces(NamedTuple):
    """The strongest link between a piece of the chosen query and a piece of the chosen key, in the chosen head."""

    query: Tick
    key: Tick
    pair: Pair


def query(run: Run, view: View) -> Choice:
    pair = chosen_pair(run, view)
    return token_choice("token", "From (query)", pair.maps.queries, pair.row)


def key(run: Run, view: View) -> Choice:
    pair = chosen_pair(run, view)
    return token_choice("key", "To (key)", pair.maps.keys, pair.column)


def _by_piece(view: View) -> View:
    return replace(view, unit="piece", special="shown")


def chosen_pieces(run: Run, view: View) -> Pieces:
    return run.once(("pieces", view), lambda: _find_pieces(run, view))


def _find_pieces(run: Run, view: View) -> Pieces:
    chosen, plain = chosen_pair(run, view), run.maps(_by_piece(view).change(reading="weights"))
    weights = plain.matrix(view.layer, view.head)[
        chosen.query.start : chosen.query.end, chosen.key.start : chosen.key.end
    ]
    row, column = divmod(int(weights.argmax()), weights.shape[1])
    q, k = chosen.query.start + row, chosen.key.start + column
    kinds = "q", "k", "rot_q", "rot_k", "uncapped_scores", "attn_scores"
    trace = run.having(SITES[view.site].hook(view.layer, kind) for kind in kinds)
    return Pieces(plain.queries[q], plain.keys[k], explain_pair(trace, view.chosen_head, q, k))


def number(value: float) -> str:
    return "masked" if value == -torch.inf else f"{value:.4f}"


def arithmetic(run: Run, view: View) -> Panel:
    chosen, by_piece = chosen_pair(run, view), run.maps(_by_piece(view))
    maps = chosen.maps

    def merging(head: int | None) -> Merging:
        return explain_merging(by_piece.matrix(view.layer, head), maps, chosen.row, chosen.column)

    if view.reading == "rollout":
        rows = [*_piece_rows(run, view, merging(None)), *_merging_rows(run, view, merging(None))]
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
        merged = merging(view.head)
        rows = [*_head_rows(run, view), *_piece_rows(run, view, merged), *_merging_rows(run, view, merged)]
        caption = "Read down, from the model's own numbers to the one on the lines and in the heatmap."
    title = f"{maps.title(view.layer, view.single_head)}: from “{chosen.query.title}” to “{chosen.key.name}”"
    facts = {maps.quantity.capitalize(): "masked" if chosen.masked[view.layer] else number(rows[-1][2])}
    about = shows(run, describe_reading(maps))
    return Panel(title, Table(("step", "working", "value"), rows), caption, about, facts=facts)


def _scaling(pair: Pair) -> str:
    scaled = f"{pair.product:.4f} ÷ √{pair.divisor**2:g}" if pair.divisor != 1 else f"{pair.product:.4f}, unscaled"
    return f"{scaled}, {pair.bias:+.4f} for the distance" if pair.bias else scaled


def _head_rows(run: Run, view: View) -> Iterator[Row]:
    q, k, pair = chosen_pieces(run, view)
    score, weight = float(pair.scores[k.start]), float(pair.weights[k.start])
    yield "q·k", f"“{q.title}” to “{k.name}”", pair.product
    if score == -torch.inf:
        maps = run.maps(View(site=view.site))
        is_later = maps.causal and k.start > q.start
        by_window = maps.masked(view.layer)[q.start, k.start] and not is_later
        yield "Score", maps.sight(view.layer) if by_window else "the query may not see this key", score
    elif pair.cap:
        cap, before = pair.cap
        yield "Scaled", _scaling(pair), before
        yield "Score", f"soft cap: {cap:g} × tanh({before:.4f} ÷ {cap:g})", score
    else:
        yield "Score", _scaling(pair), score
    if view.reading != "scores":
        seen = int((pair.scores > -torch.inf).sum())
        over = (
            f"all {seen} scores"
            if seen == len(pair.scores)
            else f"the {seen} unmasked scores"
            if seen > 1
            else "the only unmasked score"
        )
        yield "Weight", f"the softmax of {over} of “{q.title}”", weight
    if view.reading == "norms":
        weighted = float(run.maps(_by_piece(view)).matrix(view.layer, view.head)[q.start, k.start])
        length = f"{weighted / weight:.4f}" if weight else "the length"
        working = f"{weight:.4f} × {length}, for the vector that “{k.name}” hands over"
        if view.chosen_head in run.experiment.heads_off(run.model.config, view.site):
            working = "what is left with this head switched off"
        yield "Norm-weighted", working, weighted


def _piece_rows(run: Run, view: View, merging: Merging) -> Iterator[Row]:
    if merging.pieces.numel() == 1 and view.reading != "rollout":
        return  # the rows above have reached it
    chosen, by_piece = chosen_pair(run, view), run.maps(_by_piece(view))
    for q, values in enumerate(merging.pieces.tolist(), chosen.query.start):
        for k, value in enumerate(values, chosen.key.start):
            yield f"“{by_piece.queries[q].title}” to “{by_piece.keys[k].name}”", by_piece.quantity, value


def _merging_rows(run: Run, view: View, merging: Merging) -> Iterator[Row]:
    chosen, by_piece = chosen_pair(run, view), run.maps(_by_piece(view))
    word = chosen.key.name

    def listed(values: list[float], separator: str) -> str:
        shown = separator.join(map(number, values[:_MOST_TERMS]))
        return shown if len(values) <= _MOST_TERMS else f"{shown}{separator}…"

    if merging.pieces.shape[1] > 1:
        for at, (values, total) in enumerate(zip(merging.pieces.tolist(), merging.to_key.tolist(), strict=True)):
            working = f"log-sum-exp of {listed(values, ', ')}" if view.reading == "scores" else listed(values, " + ")
            yield f"“{by_piece.queries[chosen.query.start + at].title}” to all of “{word}”", working, total
    if len(merging.pieces) > 1:
        working = f"the mean of {listed([each for each in merging.to_key.tolist() if each > -torch.inf] or [-torch.inf], ', ')}"
        yield f"All of “{chosen.query.title}” to “{word}”", working, merging.merged
    if merging.kept is not None:
        yield "Still shown", f"what “{chosen.query.title}” gives to tokens that aren't hidden", merging.kept
        yield "Renormalised", f"{merging.merged:.4f} ÷ {merging.kept:.4f}", merging.value


def _own_numbers_note(run: Run, view: View) -> str:
    chosen = chosen_pair(run, view)
    merged = chosen.query.end - chosen.query.start > 1 or chosen.key.end - chosen.key.start > 1
    if merged or chosen.maps.renormalised:
        return "These are the model's own numbers, by piece, before any merging or renormalising."
    return ""


def vectors(run: Run, view: View) -> Panel | None:
    if view.single_head is None:
        return None
    q, k, pair = chosen_pieces(run, view)
    rows = Axis("vector", [f"q of {shorten(q.title, 10)}", f"k of {shorten(k.name, 10)}", "q × k"])
    chart = Heatmap(
        torch.stack([pair.q, pair.k, pair.q * pair.k]), Axis("dimension of the head"), rows, "value", "signed"
    )
    caption = "The last row multiplies the two above, dimension by dimension. Its sum is q·k: blue cells raise it."
    about = shows(run, f"q of “{q.title}” and k of “{k.name}” in head {view.chosen_head}")
    return Panel("Query, key and their product", chart, caption, about, facts={"q·k": number(pair.product)})


def _row_chart(run: Run, view: View, values: torch.Tensor, quantity: str) -> Lines:
    chosen, keys = chosen_pair(run, view).key, run.maps(View(site=view.site)).keys
    picked = range(chosen.start, chosen.end)
    return Lines([Series(quantity, values)], Axis("key", tick_names(keys)), quantity, bars=True, picked=picked)


def scores(run: Run, view: View) -> Panel | None:
    if view.single_head is None:
        return None
    q, k, pair = chosen_pieces(run, view)
    caption = sentences(
        "One score for each key that isn't masked." if pair.scores.isneginf().any() else "One score for each key.",
        "The chosen key is masked." if pair.scores[k.start] == -torch.inf else "The chosen key is blue.",
        _own_numbers_note(run, view),
    )
    facts = {f"Score for “{k.name}”": number(float(pair.scores[k.start]))}
    about = shows(run, f"scores of “{q.title}” in head {view.chosen_head}")
    return Panel(f"Scores of “{q.title}”", _row_chart(run, view, pair.scores, "score"), caption, about, facts=facts)


def softmax(run: Run, view: View) -> Panel | None:
    if view.single_head is None:
        return None
    q, k, pair = chosen_pieces(run, view)
    meaning = "The softmax raises e to each score and divides by the total, so the weights sum to 1."
    facts = {f"Weight on “{k.name}”": number(float(pair.weights[k.start]))}
    about = shows(run, f"weights of “{q.title}” in head {view.chosen_head}")
    chart = _row_chart(run, view, pair.weights, "weight")
    return Panel("After the softmax", chart, sentences(meaning, _own_numbers_note(run, view)), about, facts=facts)


def linking_heads(run: Run, view: View) -> Panel | None:
    chosen = chosen_pair(run, view)
    if view.reading == "rollout" or chosen.masked.all():
        return None
    title, about = (
        f"Strongest from “{chosen.query.title}” to “{chosen.key.name}”",
        shows(run, describe_reading(chosen.maps)),
    )
    seen = chosen.by_head[~chosen.masked]
    if seen.max() - seen.min() < 1e-6:
        return Panel(title, None, "Every head gives this pair the same number.", about)
    caption = "To see them all as thumbnails, choose “Weight on the chosen pair” under Find heads."
    return Panel(title, best_heads(chosen.by_head, chosen.maps.quantity, view.site, digits=4), caption, about)
