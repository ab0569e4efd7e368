"""Switching off each head in turn."""

from ...language import sentences
from ...panels import Panel, Provenance, Run, View, of_run
from ...panels.estimates import Swept
from ...panels.rankings import largest_effects, switch_off_top
from ...panels.watching.sweeps import Effects, HeadSweep
from ...panels.watching.watched import watched
from ...viz import head_map


def _swept(run: Run, view: View) -> tuple[Swept[Effects], str, str, Provenance]:
    """Give the sweep, its quantity, how to read it, and its provenance."""
    output = watched(run, view).output
    swept = HeadSweep(output=output, site=view.site, by=view.replacement).swept()
    quantity = f"fall in {output.measure.name}"
    off = "zeroed" if view.replacement == "zero" else "set to its mean"
    colours = "Blue heads support the output, and orange ones work against it."
    if output.measure.at_most is not None:
        colours = "This measure can only fall, so the bluest heads are those that change the output most."
    how = f"How far the output falls when that head alone is {off}. {colours}"
    return swept, quantity, how, of_run(output.run, swept.marked(f"{quantity} when each head is {off}"))


def effects(run: Run, view: View) -> Panel:
    swept, quantity, how, provenance = _swept(run, view)
    output = watched(run, view).output
    title = swept.marked("Effect of switching off each head")
    facts = {f"Now: {output.measure.name}": f"{output.value:z.3f}"} if output.measure.at_most is None else {}
    falls, floor, _ = swept.result
    if falls.abs().max() <= floor:
        caption = "No difference: no single head changes this output beyond rounding."
        return Panel(title, None, caption, provenance, facts=facts)
    chart = head_map(falls, quantity, view.site, signed=True)
    return Panel(title, chart, sentences(how, swept.note), provenance, facts=facts)


def strongest_effects(run: Run, view: View) -> Panel | None:
    swept, quantity, how, provenance = _swept(run, view)
    chart = largest_effects(swept.result.by_head, quantity, view.site, swept.result.floor)
    if not chart.rows:
        return None
    buttons = switch_off_top(chart, view, watched(run, view).keep)
    return Panel(swept.marked("The heads that matter most"), chart, how, provenance, controls=buttons)
