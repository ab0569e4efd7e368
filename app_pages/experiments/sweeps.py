"""Switching off each head in turn."""

from ...language import msg, sentences
from ...panels import Panel, Provenance, Run, View, needs, of_run
from ...panels.estimates import Swept
from ...panels.rankings import largest_effects, switch_off_top
from ...panels.watching.sweeps import Effects, HeadSweep
from ...panels.watching.watched import watched
from ...syntax.parser import note_on_unread_layers
from ...viz import head_map


def _swept(run: Run, view: View) -> tuple[Swept[Effects], str, str, Provenance]:
    """Give the sweep, its quantity, how to read it, and its provenance."""
    output = watched(run, view).output
    swept = HeadSweep(output=output, site=view.site, by=view.replacement).swept()
    quantity = msg("fall in {measure}", measure=output.measure.name)
    if view.replacement == "zero":
        how = msg("This shows how far the output falls when that head alone is zeroed.")
        measure = msg("{quantity} when each head is zeroed", quantity=quantity)
    else:
        how = msg("This shows how far the output falls when that head alone is set to its mean.")
        measure = msg("{quantity} when each head is set to its mean", quantity=quantity)
    colours = msg("Blue heads support the output, and orange ones work against it.")
    if output.measure.at_most is not None:
        colours = msg("This measure can only fall, so the bluest heads are those that change the output most.")
    return swept, quantity, sentences(how, colours), of_run(output.run, swept.marked(measure))


@needs("heads_off")
def effects(run: Run, view: View) -> Panel:
    swept, quantity, how, provenance = _swept(run, view)
    output = watched(run, view).output
    title = swept.marked(msg("Effect of switching off each head"))
    now = msg("Now: {measure}", measure=output.measure.name)
    facts = {now: f"{output.value:z.3f}"} if output.measure.at_most is None else {}
    falls, floor, _ = swept.result
    if falls.abs().max() <= floor:
        caption = msg("No difference: no single head changes this output beyond rounding.")
        return Panel(title, None, caption, provenance, facts=facts)
    chart = head_map(falls, quantity, view.site, signed=True)
    unread = note_on_unread_layers(run.model) if output.run.words else ""
    return Panel(title, chart, sentences(how, unread, swept.note), provenance, facts=facts)


@needs("heads_off")
def strongest_effects(run: Run, view: View) -> Panel | None:
    swept, quantity, how, provenance = _swept(run, view)
    chart = largest_effects(swept.result.by_head, quantity, view.site, swept.result.floor)
    if not chart.rows:
        return None
    buttons = switch_off_top(chart, view, watched(run, view).keep)
    return Panel(swept.marked(msg("The heads that matter most")), chart, how, provenance, controls=buttons)
