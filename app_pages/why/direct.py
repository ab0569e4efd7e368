"""Which parts of the model wrote an output."""

from contextlib import suppress
from dataclasses import replace

from ...analysis.direct import Split, hooks_for_split, split, why_no_split
from ...analysis.heads import rank_heads
from ...language import sentences
from ...model.errors import HeadscopeError
from ...model.sites import Head
from ...panels import Panel, Provenance, Run, View, of_run
from ...panels.rankings import switch_off_top
from ...panels.watching.watched import Output, watched
from ...scheduling.request import remembered
from ...viz import Ranking, Table, head_maps, head_ranking

_SHOWN = 10


def why_not(run: Run, view: View) -> str:
    """Say why the output isn't a sum of what each part wrote, or nothing if it is."""
    with suppress(HeadscopeError):  # the panels say what is wrong with the output
        output = watched(run, view).output
        return why_no_split(output.run.trace, output.measure)
    return ""


@remembered
def _split_of(output: Output) -> Split:
    return split(output.run.trace_with(hooks_for_split(output.run.trace)), output.measure, centred=True)


def _split(run: Run, view: View) -> tuple[Split, Provenance]:
    output = watched(run, view).output
    found = _split_of(output)
    return found, of_run(output.run, f"direct effect on the {found.name}")


def heads(run: Run, view: View) -> Panel:
    if reason := why_not(run, view):
        return Panel("", None, f"There is no split by head. {reason}", of_run(run), size="wide")
    found, provenance = _split(run, view)
    caption = "Each head's output, read through the final norm with its scale held fixed. Blue heads support the output, and orange ones work against it."
    facts = {found.name[:1].upper() + found.name[1:]: f"{found.whole:.3f}"}
    chart = head_maps(found.heads, "direct effect", signed=True)
    return Panel("What each head writes towards it", chart, caption, provenance, facts=facts)


def _ranked(found: Split) -> list[tuple[Head, float]]:
    every = [ranked for site, values in found.heads.items() for ranked in rank_heads(values, site=site)]
    return sorted(every, key=lambda each: -abs(each[1]))


def _reaction(share: float) -> str:
    """Say how later parts react, from the share of what a head wrote that is lost when it is zeroed."""
    if share < 0:
        return "Later parts react so strongly to its loss that its whole effect is the opposite of what it writes."
    if share < 0.7:
        return (
            "Later parts read what it wrote, and make up for its loss. So switching heads off can hide what they write."
        )
    if share > 1.3:
        return "Later parts build on what it wrote, so it matters more than it writes."
    return "Later parts change little, so here writing and mattering agree."


def strongest(run: Run, view: View) -> Panel | None:
    if why_not(run, view):
        return None
    title = "The heads that write most"
    found, provenance = _split(run, view)
    chosen = watched(run, view)
    output = chosen.output
    least = output.measure.resolution
    ranked = [(head, value) for head, value in _ranked(found)[:_SHOWN] if abs(value) > least]
    if not ranked:
        return Panel(title, None, "No head writes anything towards this output.", provenance)
    first, written = ranked[0]
    experiment = output.run.experiment
    caption = "Writing and mattering can differ: with one head off, later ones often make up for it."
    if experiment.by == "zero":
        without = output.run.with_fixed_answer().under(replace(experiment, heads=(*experiment.heads, first)))
        change = _split_of(replace(output, run=without)).whole - found.whole
        caption = sentences(
            f"Head {first} writes {written:+.2f}, and zeroing it changes the whole by {change:+.2f}.",
            _reaction(-change / written),
        )
    chart = head_ranking(ranked, "direct effect", digits=2)
    return Panel(title, chart, caption, provenance, heads=[first], controls=switch_off_top(chart, view, chosen.keep))


def parts(run: Run, view: View) -> Panel | None:
    if why_not(run, view):
        return None
    found, provenance = _split(run, view)
    layers = [(f"feed-forward {layer}", value) for layer, value in enumerate(found.feed_forward.tolist())]
    fixed = [("embeddings", found.embeddings), ("biases", found.biases)]
    rows = [("all heads", sum(float(each.sum()) for each in found.heads.values())), *fixed, *layers]
    every = [*((f"head {head}", value) for head, value in _ranked(found)), *fixed, *layers]
    return Panel(
        "Every part",
        Ranking(rows, "part", "direct effect", digits=2),
        "The parts sum to the whole. Biases are what attention, the final norm and the head add for any text.",
        provenance,
        facts={"Their sum": f"{sum(value for _, value in rows):.3f}", "The whole": f"{found.whole:.3f}"},
        behind=Table(("part", "direct effect"), every).table,
    )
