"""The chosen query and key: their vectors, the scores and weights of that row, and the heads that link them."""

import torch

from ...language import msg, sentences
from ...panels import MapOptions, Panel, Run, View, needs, of_run
from ...panels.rankings import best_heads, switch_off_top
from ...panels.wire import number
from ...viz import Axis, Heatmap, Lines, Series, shorten, tick_names
from .chosen import chosen_cell, chosen_pieces, describe_reading
from .long_text import resting_places

_MOST_BARS = 24


@needs("insides")
def query_and_key(run: Run, view: View) -> Panel | None:
    if view.single_head is None:
        return None
    q, k, numbers = chosen_pieces(run, view)
    names = msg("q of {token}", token=shorten(q.title, 10)), msg("k of {token}", token=shorten(k.name, 10))
    rows = Axis(msg("vector"), [*names, "q × k"])
    values = torch.stack([numbers.q, numbers.k, numbers.q * numbers.k])
    chart = Heatmap(values, Axis(msg("dimension of the head")), rows, msg("value"), "signed")
    caption = msg("The last row multiplies the two above, dimension by dimension. Its sum is q·k: blue cells raise it.")
    provenance = of_run(
        run, msg("q of “{query}” and k of “{key}” in head {head}", query=q.title, key=k.name, head=view.chosen_head)
    )
    return Panel(
        msg("Query, key and their product"), chart, caption, provenance, facts={"q·k": number(numbers.product)}
    )


def _strongest_keys(run: Run, view: View) -> list[int] | None:
    """The keys that get a bar, where there are too many for all to."""
    _, k, numbers = chosen_pieces(run, view)
    if not run.is_long or len(numbers.scores) <= _MOST_BARS:
        return None
    resting = resting_places(run, view.site, run.axes(MapOptions(view.site)).keys)
    highest = numbers.scores.masked_fill(resting, -torch.inf).topk(_MOST_BARS)
    return sorted({k.start, *highest.indices[highest.values > -torch.inf].tolist()})


def _row_chart(run: Run, view: View, values: torch.Tensor, quantity: str) -> Lines:
    key, keys = chosen_cell(run, view).key, run.axes(MapOptions(view.site)).keys
    if (shown := _strongest_keys(run, view)) is None:
        axis = Axis(msg("key"), tick_names(keys))
        return Lines([Series(quantity, values)], axis, quantity, bars=True, picked=range(key.start, key.end))
    axis = Axis(msg("key"), tick_names([keys[at] for at in shown]), numbered=shown)
    picked = [bar for bar, at in enumerate(shown) if key.start <= at < key.end]
    return Lines([Series(quantity, values[shown])], axis, quantity, bars=True, picked=picked)


def _on_bars(run: Run, view: View) -> str:
    if (shown := _strongest_keys(run, view)) is None:
        return ""
    weights = chosen_pieces(run, view).numbers.weights
    return msg(
        "Of the {count:,} keys, only the chosen one and the highest in the text are drawn. They hold {share:.0%} of the weight.",
        count=len(weights),
        share=float(weights[shown].sum()),
    )


def _own_numbers_note(run: Run, view: View) -> str:
    cell = chosen_cell(run, view)
    if any(tick.end - tick.start > 1 for tick in (cell.query, cell.key)) or cell.maps.renormalised:
        return msg("These are the model's own numbers, by piece, before any merging or renormalising.")
    return ""


@needs("insides")
def scores(run: Run, view: View) -> Panel | None:
    if view.single_head is None:
        return None
    q, k, numbers = chosen_pieces(run, view)
    is_cut = numbers.scores.isneginf().any()
    caption = sentences(
        _on_bars(run, view)
        or (msg("One score for each key that isn't masked.") if is_cut else msg("One score for each key.")),
        msg("The chosen key is masked.") if numbers.scores[k.start] == -torch.inf else msg("The chosen key is blue."),
        _own_numbers_note(run, view),
    )
    facts = {msg("Score for “{key}”", key=k.name): number(float(numbers.scores[k.start]))}
    provenance = of_run(run, msg("scores of “{query}” in head {head}", query=q.title, head=view.chosen_head))
    chart = _row_chart(run, view, numbers.scores, msg("score"))
    return Panel(msg("Scores of “{query}”", query=q.title), chart, caption, provenance, facts=facts)


@needs("insides")
def softmax(run: Run, view: View) -> Panel | None:
    if view.single_head is None:
        return None
    q, k, numbers = chosen_pieces(run, view)
    meaning = msg("The softmax raises e to each score and divides by the total, so the weights sum to 1.")
    facts = {msg("Weight on “{key}”", key=k.name): number(float(numbers.weights[k.start]))}
    provenance = of_run(run, msg("weights of “{query}” in head {head}", query=q.title, head=view.chosen_head))
    chart = _row_chart(run, view, numbers.weights, msg("weight"))
    caption = sentences(meaning, _on_bars(run, view), _own_numbers_note(run, view))
    return Panel(msg("After the softmax"), chart, caption, provenance, facts=facts)


def linking_heads(run: Run, view: View) -> Panel | None:
    cell = chosen_cell(run, view)
    if view.reading == "rollout" or cell.masked.all():
        return None
    title = msg("Strongest from “{query}” to “{key}”", query=cell.query.title, key=cell.key.name)
    provenance = of_run(run, describe_reading(cell.maps))
    seen = cell.by_head[~cell.masked]
    if seen.max() - seen.min() < 1e-6:
        return Panel(title, None, msg("Every head gives this pair the same number."), provenance)
    chart = best_heads(cell.by_head, cell.maps.quantity, view.site, digits=4)
    caption = msg("To see them all as thumbnails, choose “Weight on the chosen pair” under Find heads.")
    return Panel(title, chart, caption, provenance, controls=switch_off_top(chart, view, above=-torch.inf))
