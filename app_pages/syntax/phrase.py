"""Which heads find one phrase, and which it depends on."""

from dataclasses import replace

from torch import Tensor

from ...language import msg, sentences
from ...panels import MapOptions, Panel, Run, View, of_run
from ...panels.choices import encoder_head
from ...panels.origins import origin
from ...panels.rankings import best_heads, switch_off_top
from ...panels.watching.sweeps import HeadSweep
from ...panels.watching.watched import Output, chosen_phrase, phrase_name
from ...scheduling.request import remembered
from ...syntax.phrases import kept_inside, phrase_measure
from ...syntax.tree import Bracket
from ...viz import Frame
from ..attention.explorer import attention_heatmap
from .parses import scientific

_SHOWN = 6


@remembered
def _shares(sentence: Run, phrase: Bracket) -> tuple[Tensor, float]:
    return kept_inside(sentence.trace, phrase.start, phrase.end)


def inside(run: Run, view: View) -> Panel:
    sentence = run.sentence(view.sentence)
    phrase = chosen_phrase(sentence, view)
    name = phrase_name(sentence, phrase)
    title = msg("Heads that look inside the phrase")
    provenance = of_run(sentence, msg("share of attention kept inside {phrase}", phrase=name))
    sure = sentence.parse().confidence(phrase)
    facts = {msg("Probability of {phrase}", phrase=name): f"{sure:.3f}" if sure >= 0.001 else scientific(sure)}
    if phrase.end - phrase.start == len(sentence.source.words):
        caption = msg("This phrase is the whole sentence, so every head keeps its attention inside.")
        return Panel(title, None, caption, provenance, size="quarter", facts=facts)
    caption = msg(
        "Each bar shows how much of the phrase's attention to other words stays inside the phrase. Chance is attention spread evenly."
    )
    if phrase.end - phrase.start == 1:
        caption = msg("The phrase is one word, so this is its attention to itself. Chance is attention spread evenly.")
    shares, chance = _shares(sentence, phrase)
    chart = best_heads(shares, msg("share kept inside"), count=_SHOWN, baseline=(msg("chance"), chance))
    buttons = switch_off_top(chart, view, {View.phrase: phrase}, above=chance)
    return Panel(title, chart, caption, provenance, size="quarter", facts=facts, controls=buttons)


def costliest(run: Run, view: View) -> Panel:
    sentence = run.sentence(view.sentence)
    phrase = chosen_phrase(sentence, view)
    output = Output(sentence, phrase_measure, phrase)
    falls, floor, _ = HeadSweep(output=output, site="self", by=view.replacement).result()
    title = msg("Heads whose removal costs it most")
    provenance = of_run(sentence, msg("fall in {measure}", measure=output.measure.name))
    chart = best_heads(falls, msg("fall in log-odds"), count=_SHOWN, above=floor)
    if not chart.rows:
        return Panel(
            title, None, msg("No single head's removal lowers this phrase's log-odds."), provenance, size="quarter"
        )
    caption = msg(
        "Each bar shows how far the phrase's log-odds fall when that head alone is switched off. A head can look at a phrase without mattering to it."
    )
    buttons = switch_off_top(chart, view, {View.phrase: phrase})
    return Panel(title, chart, caption, provenance, size="quarter", controls=buttons)


def heatmap(run: Run, view: View) -> Panel:
    sentence = run.sentence(view.sentence)
    phrase = chosen_phrase(sentence, view)
    head = encoder_head(run, view)
    maps = sentence.maps(MapOptions(unit="word", special=view.special))
    words = [at for at, tick in enumerate(maps.queries) if not tick.special]
    span = words[phrase.start], words[phrase.end - 1] + 1
    chart = replace(attention_heatmap(maps, *head[:2])[0], frame=Frame(span, span))
    caption = msg("Each row shows where one word looks. Weight inside the frame stays within the phrase.")
    provenance = of_run(sentence, msg("attention weight by word"))
    return Panel(
        msg("Head {head}", head=head), chart, sentences(caption, origin(run.model, head)), provenance, heads=[head]
    )
