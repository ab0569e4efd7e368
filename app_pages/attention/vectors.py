"""The chosen query and key: their vectors, the scores and weights of that row, and the heads that link them."""

import torch

from ...language import sentences
from ...panels import MapOptions, Panel, Run, View, of_run
from ...panels.rankings import best_heads, switch_off_top
from ...panels.wire import number
from ...viz import Axis, Heatmap, Lines, Series, shorten, tick_names
from .chosen import chosen_cell, chosen_pieces, describe_reading


def query_and_key(run: Run, view: View) -> Panel | None:
    if view.single_head is None:
        return None
    q, k, numbers = chosen_pieces(run, view)
    rows = Axis("vector", [f"q of {shorten(q.title, 10)}", f"k of {shorten(k.name, 10)}", "q × k"])
    values = torch.stack([numbers.q, numbers.k, numbers.q * numbers.k])
    chart = Heatmap(values, Axis("dimension of the head"), rows, "value", "signed")
    caption = "The last row multiplies the two above, dimension by dimension. Its sum is q·k: blue cells raise it."
    provenance = of_run(run, f"q of “{q.title}” and k of “{k.name}” in head {view.chosen_head}")
    return Panel("Query, key and their product", chart, caption, provenance, facts={"q·k": number(numbers.product)})


def _row_chart(run: Run, view: View, values: torch.Tensor, quantity: str) -> Lines:
    key = chosen_cell(run, view).key
    axis = Axis("key", tick_names(run.maps(MapOptions(view.site)).keys))
    return Lines([Series(quantity, values)], axis, quantity, bars=True, picked=range(key.start, key.end))


def _own_numbers_note(run: Run, view: View) -> str:
    cell = chosen_cell(run, view)
    if any(tick.end - tick.start > 1 for tick in (cell.query, cell.key)) or cell.maps.renormalised:
        return "These are the model's own numbers, by piece, before any merging or renormalising."
    return ""


def scores(run: Run, view: View) -> Panel | None:
    if view.single_head is None:
        return None
    q, k, numbers = chosen_pieces(run, view)
    caption = sentences(
        "One score for each key that isn't masked." if numbers.scores.isneginf().any() else "One score for each key.",
        "The chosen key is masked." if numbers.scores[k.start] == -torch.inf else "The chosen key is blue.",
        _own_numbers_note(run, view),
    )
    facts = {f"Score for “{k.name}”": number(float(numbers.scores[k.start]))}
    provenance = of_run(run, f"scores of “{q.title}” in head {view.chosen_head}")
    chart = _row_chart(run, view, numbers.scores, "score")
    return Panel(f"Scores of “{q.title}”", chart, caption, provenance, facts=facts)


def softmax(run: Run, view: View) -> Panel | None:
    if view.single_head is None:
        return None
    q, k, numbers = chosen_pieces(run, view)
    meaning = "The softmax raises e to each score and divides by the total, so the weights sum to 1."
    facts = {f"Weight on “{k.name}”": number(float(numbers.weights[k.start]))}
    provenance = of_run(run, f"weights of “{q.title}” in head {view.chosen_head}")
    chart = _row_chart(run, view, numbers.weights, "weight")
    return Panel("After the softmax", chart, sentences(meaning, _own_numbers_note(run, view)), provenance, facts=facts)


def linking_heads(run: Run, view: View) -> Panel | None:
    cell = chosen_cell(run, view)
    if view.reading == "rollout" or cell.masked.all():
        return None
    title = f"Strongest from “{cell.query.title}” to “{cell.key.name}”"
    provenance = of_run(run, describe_reading(cell.maps))
    seen = cell.by_head[~cell.masked]
    if seen.max() - seen.min() < 1e-6:
        return Panel(title, None, "Every head gives this pair the same number.", provenance)
    chart = best_heads(cell.by_head, cell.maps.quantity, view.site, digits=4)
    caption = "To see them all as thumbnails, choose “Weight on the chosen pair” under Find heads."
    return Panel(title, chart, caption, provenance, controls=switch_off_top(chart, view, above=-torch.inf))
