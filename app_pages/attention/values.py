"""What the chosen token fetches: each key's value, times its weight, summed."""

from typing import NamedTuple

import torch
from torch import Tensor

from ...language import sentences
from ...model.sites import SITES
from ...panels import MapOptions, Panel, Run, View, of_run
from ...viz import Axis, Heatmap, shorten
from .chosen import chosen_pieces

_SHOWN = 8  # keys


class _Fetched(NamedTuple):
    query: str
    names: list[str]
    weights: Tensor  # [key], of those shown
    values: Tensor  # [key, d_head]
    rest: Tensor | None  # the weighted sum of the others
    output: Tensor


def _fetched(run: Run, view: View) -> _Fetched:
    query, _, numbers = chosen_pieces(run, view)
    head = view.chosen_head
    trace = run.trace_with(SITES[view.site].hook(view.layer, kind) for kind in "vz")
    keys = run.maps(MapOptions(view.site)).keys
    weights = numbers.weights.float()
    values = trace.vectors(head, "v").float()
    order = [at for at in weights.argsort(descending=True).tolist() if numbers.scores[at] > -torch.inf]
    shown, others = sorted(order[:_SHOWN]), order[_SHOWN:]
    rest = weights[others] @ values[others] if others else None
    names = [shorten(keys[at].name, 12) for at in shown]
    return _Fetched(query.title, names, weights[shown], values[shown], rest, trace.vectors(head, "z")[query.start])


def value_vectors(run: Run, view: View) -> Panel | None:
    if view.single_head is None:
        return None
    found = _fetched(run, view)
    chart = Heatmap(found.values, Axis("dimension of the head"), Axis("key", found.names), "value", "signed")
    caption = sentences(
        "A token's value is what it hands over, whoever asks.",
        "" if found.rest is None else f"These are the {_SHOWN} that “{found.query}” weighs most.",
    )
    return Panel("The values", chart, caption, of_run(run, f"values in head {view.chosen_head}, by piece"))


def weighted_sum(run: Run, view: View) -> Panel | None:
    if view.single_head is None:
        return None
    found = _fetched(run, view)
    rows = list(found.weights[:, None] * found.values)
    names = [f"{weight:.3f} × {name}" for weight, name in zip(found.weights, found.names, strict=True)]
    if found.rest is not None:
        rows.append(found.rest)
        names.append("all the others")
    rows.append(torch.stack(rows).sum(0))
    names.append("their sum")
    caption = "Each value times its weight, by piece and with nothing hidden. The last row adds them up, and is the head's output z for this token."
    if view.chosen_head in run.experiment.heads:
        rows.append(found.output.float())
        names.append("written instead")
        caption = (
            "Each value times its weight, and their sum. This head is switched off, so it writes the last row instead."
        )
    chart = Heatmap(torch.stack(rows), Axis("dimension of the head"), Axis("term", names), "value", "signed")
    provenance = of_run(run, f"weighted values for “{found.query}” in head {view.chosen_head}")
    return Panel(f"The weighted sum for “{found.query}”", chart, caption, provenance)
