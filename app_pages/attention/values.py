"""What the chosen token fetches: each key's value, times its weight, summed."""

from typing import NamedTuple

import torch
from torch import Tensor

from ...language import joined, msg, msg_in, sentences
from ...model.sites import SITES
from ...panels import MapOptions, Panel, Run, View, needs, of_run
from ...viz import Axis, Heatmap, shorten
from .chosen import chosen_pieces

_SHOWN = 8  # keys


class _Fetched(NamedTuple):
    query: str
    names: list[str]
    weights: Tensor  # [key], of those shown
    values: Tensor  # [key, d_head]
    rest: Tensor | None  # the weighted sum of the others


def _vectors(run: Run, view: View, kind: str) -> Tensor:
    return run.trace_with([SITES[view.site].hook(view.layer, kind)]).vectors(view.chosen_head, kind).float()


def _fetched(run: Run, view: View) -> _Fetched:
    query, _, numbers = chosen_pieces(run, view)
    keys = run.axes(MapOptions(view.site)).keys
    weights = numbers.weights.float()
    values = _vectors(run, view, "v")
    ranked = weights.argsort(descending=True)
    order = ranked[numbers.scores[ranked] > -torch.inf].tolist()
    shown, others = sorted(order[:_SHOWN]), order[_SHOWN:]
    rest = weights[others] @ values[others] if others else None
    names = [shorten(keys[at].name, 12) for at in shown]
    return _Fetched(query.title, names, weights[shown], values[shown], rest)


@needs("insides")
def value_vectors(run: Run, view: View) -> Panel | None:
    if view.single_head is None:
        return None
    found = _fetched(run, view)
    chart = Heatmap(
        found.values, Axis(msg("dimension of the head")), Axis(msg("key"), found.names), msg("value"), "signed"
    )
    caption = sentences(
        msg("A token's value is the vector that it hands over. It is the same whichever token looks at it."),
        ""
        if found.rest is None
        else msg("These are the {count} that “{query}” weighs most.", count=_SHOWN, query=found.query),
    )
    return Panel(
        msg("The values"), chart, caption, of_run(run, msg("values in head {head}, by piece", head=view.chosen_head))
    )


@needs("insides")
def weighted_sum(run: Run, view: View) -> Panel | None:
    if view.single_head is None:
        return None
    found = _fetched(run, view)
    rows = list(found.weights[:, None] * found.values)
    names = [joined(" × ", [f"{weight:.3f}", name]) for weight, name in zip(found.weights, found.names, strict=True)]
    if found.rest is not None:
        rows.append(found.rest)
        names.append(msg("all the others"))
    rows.append(torch.stack(rows).sum(0))
    names.append(msg("their sum"))
    caption = msg(
        "Each row is a value times its weight. The last row adds them up, and is the head's output z for this token. Words aren't merged here, and no token is hidden."
    )
    if view.chosen_head in run.experiment.heads:
        rows.append(_vectors(run, view, "z")[chosen_pieces(run, view).query.start])
        names.append(msg("written instead"))
        caption = msg(
            "Each value times its weight, and their sum. This head is switched off, so it writes the last row instead."
        )
    chart = Heatmap(
        torch.stack(rows),
        Axis(msg("dimension of the head")),
        Axis(msg_in("arithmetic", "term"), names),
        msg("value"),
        "signed",
    )
    provenance = of_run(
        run, msg("weighted values for “{query}” in head {head}", query=found.query, head=view.chosen_head)
    )
    return Panel(msg("The weighted sum for “{query}”", query=found.query), chart, caption, provenance)
