"""Which parts of the model wrote an output."""

from dataclasses import replace

import torch

from ...analysis.direct import Split, hooks_for_split, split, why_no_split
from ...analysis.heads import rank_heads
from ...analysis.measures import Measure
from ...model.sites import Head
from ...viz.axes import Axis, layer_axis
from ...viz.charts import Heatmap, Ranking
from ...viz.tables import Table
from ..controls import Button
from ..panel import Panel, Shows, sentences, shows
from ..run import Run
from ..view import View
from .watching import watched

_SHOWN = 10


def _split_of(run: Run, measure: Measure) -> Split:
    return split(run.having(hooks_for_split(run.trace)), measure, centred=True)


def _split(run: Run, view: View) -> tuple[Split, Shows] | None:
    subject, measure, key = watched(run, view)
    if why_no_split(subject.trace, measure):
        return None
    found = subject.derive(("split", key), lambda: _split_of(subject, measure))
    return found, shows(subject, f"direct effect on the {found.name}")


def heads(run: Run, view: View) -> Panel:
    title, (subject, measure, _) = "What each head writes towards it", watched(run, view)
    if not (made := _split(run, view)):
        caption = sentences("There is no split by head.", why_no_split(subject.trace, measure))
        sweep = Button(
            "See which heads matter instead", {"experiment": "heads"}, "science", page="experiments", quiet=True
        )
        return Panel("", None, caption, shows(subject), size="wide", controls=[sweep])
    found, about = made
    names = [
        f"cross {head}" if site == "cross" else str(head)
        for site, each in found.heads.items()
        for head in range(each.shape[1])
    ]
    values = torch.cat(list(found.heads.values()), dim=1)
    chart = Heatmap(values, Axis("head", names), layer_axis(len(values)), "direct effect", "signed")
    caption = "Each head's output, read through the final norm with its scale held fixed. Blue heads write for the answer, and orange ones against."
    return Panel(title, chart, caption, about, facts={found.name[:1].upper() + found.name[1:]: f"{found.whole:.3f}"})


def _ranked(found: Split) -> list[tuple[Head, float]]:
    every = [ranked for site, values in found.heads.items() for ranked in rank_heads(values, site=site)]
    return sorted(every, key=lambda each: -abs(each[1]))


def _reaction(share: float) -> str:
    """`share` is how much of what a head wrote is lost when it is zeroed."""
    if share < 0.7:
        return (
            "Later parts read what it wrote, and make up for its loss. So switching heads off can hide what they write."
        )
    if share > 1.3:
        return "Later parts build on what it wrote, so it matters more than it writes."
    return "Later parts change little, so here writing and mattering agree."


def strongest(run: Run, view: View) -> Panel | None:
    if not (made := _split(run, view)):
        return None
    (found, about), (subject, measure, key) = made, watched(run, view)
    ranked = [(head, value) for head, value in _ranked(found)[:_SHOWN] if abs(value) > measure.resolution]
    if not ranked:
        return Panel("The heads that write most", None, "No head writes anything towards this output.", about)
    (first, written), experiment = ranked[0], subject.experiment
    caption = "Writing and mattering can differ: with one head off, later ones often make up for it."
    if experiment.by == "zero":
        without = subject.with_fixed_answer().under(replace(experiment, heads=(*experiment.heads, first)))
        change = without.derive(("split", key), lambda: _split_of(without, measure)).whole - found.whole
        caption = sentences(
            f"Head {first} writes {written:+.2f}, and zeroing it changes the whole by {change:+.2f}.",
            _reaction(-change / written),
        )
    chart = Ranking([(str(head), value) for head, value in ranked], "head", "direct effect", digits=2)
    return Panel("The heads that write most", chart, caption, about)


def parts(run: Run, view: View) -> Panel | None:
    if not (made := _split(run, view)):
        return None
    found, about = made
    layers = [(f"feed-forward {layer}", value) for layer, value in enumerate(found.feed_forward.tolist())]
    fixed = [("embeddings", found.embeddings), ("biases", found.biases)]
    rows = [("all heads", sum(float(each.sum()) for each in found.heads.values())), *fixed, *layers]
    every = [*((f"head {head}", value) for head, value in _ranked(found)), *fixed, *layers]
    return Panel(
        "Every part",
        Ranking(rows, "part", "direct effect", digits=2),
        "The parts sum to the whole. Biases are what attention, the final norm and the head add for any text.",
        about,
        facts={"Their sum": f"{sum(value for _, value in rows):.3f}", "The whole": f"{found.whole:.3f}"},
        behind=lambda: Table(("part", "direct effect"), every),
    )
