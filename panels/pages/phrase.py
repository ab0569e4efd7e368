"""Which heads find one phrase, and which it depends on."""

from dataclasses import replace

from torch import Tensor

from ...analysis.heads import rank_heads
from ...syntax.phrases import kept_inside, phrase_measure
from ...syntax.tree import Bracket
from ...viz.axes import shorten
from ...viz.charts import Frame
from .. import choices
from ..controls import Button
from ..panel import Panel, sentences, shows
from ..run import Run
from ..view import View
from .attention import attention_heatmap
from .origins import origin
from .rankings import best_heads
from .sweeps import switch_off_each
from .watching import chosen_phrase

layer, head = choices.layer, choices.head
_SHOWN = 6
_SWITCHED_OFF_TOGETHER = 3


def _chosen(run: Run, view: View) -> tuple[Run, Bracket, str]:
    """The sentence, the phrase and its name."""
    sentence = run.sentence(view.sentence)
    phrase = chosen_phrase(sentence, view)
    return sentence, phrase, f"[{phrase.label} {shorten(sentence.parse().tree.text(phrase), 40)}]"


def _shares(sentence: Run, phrase: Bracket) -> tuple[Tensor, float]:
    trace = sentence.trace
    return sentence.derive(("inside", phrase), lambda: kept_inside(trace, phrase.start, phrase.end))


def _is_whole(sentence: Run, phrase: Bracket) -> bool:
    return phrase.end - phrase.start == len(sentence.source.words)


def best(run: Run, view: View) -> Button | None:
    sentence, phrase, _ = _chosen(run, view)
    first = rank_heads(_shares(sentence, phrase)[0], 1)[0][0]
    button = Button(f"Show the best, {first}", {"layer": first.layer, "head": first.head})
    return None if _is_whole(sentence, phrase) else button


def inside(run: Run, view: View) -> Panel:
    sentence, phrase, name = _chosen(run, view)
    shares, chance = _shares(sentence, phrase)
    chart = best_heads(shares, "share kept inside", count=_SHOWN, baseline=("chance", chance))
    caption = (
        "The share of the phrase's attention to other words that stays inside it. Chance is attention spread evenly."
    )
    if _is_whole(sentence, phrase):
        caption = "This phrase is the whole sentence, so every head keeps its attention inside."
    elif phrase.end - phrase.start == 1:
        caption = "The phrase is one word, so this is its attention to itself. Chance is attention spread evenly."
    return Panel(
        "Heads that look inside the phrase",
        None if _is_whole(sentence, phrase) else chart,
        caption,
        shows(sentence, f"share of attention kept inside {name}"),
        size="quarter",
        facts={f"Probability of {name}": f"{sentence.parse().confidence(phrase):.3f}"},
    )


def costliest(run: Run, view: View) -> Panel:
    sentence, phrase, _ = _chosen(run, view)
    measure = phrase_measure(sentence.trace.without_attention(), *phrase)
    changes, floor = switch_off_each(sentence, measure, phrase, "self", view.by)
    title, about = "Heads whose removal costs it most", shows(sentence, f"fall in {measure.name}")
    chart = best_heads(-changes, "fall in log-odds", count=_SHOWN, above=floor)
    if not chart.rows:
        return Panel(title, None, "No single head's removal lowers this phrase's log-odds.", about, size="quarter")
    costly = [each for each, fall in rank_heads(-changes, _SWITCHED_OFF_TOGETHER) if fall > floor]
    ablate = tuple(dict.fromkeys([*view.ablate, *costly]))
    button = Button(f"Switch off {', '.join(map(str, costly))}", {"ablate": ablate}, "science")
    caption = (
        "How far the phrase's log-odds fall when that head alone is switched off. Looking and mattering can differ."
    )
    return Panel(title, chart, caption, about, size="quarter", controls=[button])


def heatmap(run: Run, view: View) -> Panel:
    sentence, phrase, _ = _chosen(run, view)
    maps = sentence.maps(View(unit="word", special=view.special))
    words = [at for at, tick in enumerate(maps.queries) if not tick.special]
    span = words[phrase.start], words[phrase.end - 1] + 1
    chart = replace(attention_heatmap(maps, view.layer, view.head)[0], frame=Frame(span, span))
    caption = "Each row shows where one word looks. Weight inside the frame stays within the phrase."
    caption = sentences(caption, origin(run.model, view.chosen_head))
    return Panel(maps.title(view.layer, view.head), chart, caption, shows(sentence, "attention weight by word"))
