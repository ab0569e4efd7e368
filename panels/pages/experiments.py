"""The Experiments page: which panels each of its sections has."""

from collections.abc import Iterator

from .. import choices
from ..controls import Choice
from ..panel import Section
from ..run import Run
from ..view import View
from . import compare, order, pair_effects, sweeps, watching

_SECTIONS = {
    "heads": "Which heads matter?",
    "compare": "Compare",
    "patch": "Patch",
    "order": "Word order",
    "pairs": "Many pairs",
}
_LEADS = {
    "heads": "A weight shows where a head looks, not whether it matters. Here each head is switched off in turn, and one output is watched.",
    "compare": "A is the sentence and model above. Give B another sentence, another model, or both.",
    "patch": "Run a second sentence B, but copy in one activation from your sentence A. Where that brings A's answer back, the difference is carried.",
    "order": "Shuffle the words, run the model again, and compare each token's vector with the one that it had before.",
    "pairs": "Does the model prefer the good sentence of each pair to the bad one, and which heads does that take?",
}


def page(run: Run, view: View) -> Iterator[Section]:
    yield Section([section], lead=_LEADS[view.experiment])
    if view.experiment == "heads":
        yield Section([choices.site, *watching.CONTROLS], [sweeps.effects, sweeps.strongest_effects])
    elif view.experiment == "patch":
        panels = [sweeps.patched_heads, sweeps.strongest_patches, sweeps.patched_stream]
        yield Section([sweeps.other_sentence, choices.site, sweeps.part, *watching.CONTROLS], panels)
    elif view.experiment == "pairs":
        yield from pair_effects.sections(run, view)
    elif view.experiment == "order":
        yield Section([order.shuffle], [order.with_positions, order.without_positions])
    else:
        yield Section([compare.other_sentence, compare.other_model])
        yield Section(compare.CONTROLS, [compare.ranking, compare.difference, compare.first, compare.second])


def section(run: Run, view: View) -> Choice:
    return Choice("experiment", "Section", _SECTIONS, view.experiment, style="tabs")
