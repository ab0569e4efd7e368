from collections.abc import Iterator

from ...language import msg
from ...panels import Choice, Page, Run, Section, View, choices, declared_in
from ...panels.switches import REPLACEMENT, SWITCHES
from ...panels.watching.controls import WATCHING
from ...panels.watching.watched import lead
from . import compare, order, pair_effects, pair_files, pair_sets, patching, settings, sweeps

_SECTIONS = {
    "heads": msg("Which heads matter?"),
    "compare": msg("Compare"),
    "patch": msg("Patch"),
    "order": msg("Word order"),
    "pairs": msg("Many pairs"),
}
_LEADS = {
    "heads": msg(
        "A weight shows where a head looks, not whether it matters. Here each head is switched off in turn, and one output is watched."
    ),
    "compare": msg("Side A is the sentence and the model above. Give side B another sentence, another model, or both."),
    "patch": msg(
        "The model reads a second sentence, B, with one activation copied in from your sentence, A. If that brings back A's answer, the activation carries the difference between the two."
    ),
    "order": msg(
        "Shuffle the words, run the model again, and compare each token's vector with the one that it had before."
    ),
    "pairs": msg("Does the model prefer the good sentence of each pair to the bad one, and which heads make it do so?"),
}
_SECTION = Choice(settings.SECTION, msg("Section"), _SECTIONS, style="tabs", also={settings.NEW_COMPARISON: True})


def _sections(run: Run, view: View) -> Iterator[Section]:
    shown = view[settings.SECTION]
    yield Section([_SECTION], lead=_LEADS[shown])
    if shown == "heads":
        yield Section(
            [choices.site, WATCHING, REPLACEMENT], [sweeps.strongest_effects, sweeps.effects], lead(run, view)
        )
    elif shown == "patch":
        yield patching.section(run, view)
    elif shown == "pairs":
        yield pair_effects.section(run, view)
    elif shown == "order":
        yield Section([order.shuffle, order.window], [order.with_positions, order.without_positions])
    else:
        yield Section([compare.TEXT_B, compare.model_b])
        sides = compare.difference, compare.first, compare.second
        if compare.are_two_stages(view):
            yield Section([compare.controls], [compare.every_head, *sides, compare.ranking])
        else:
            yield Section([compare.controls], [compare.ranking, *sides])


PAGE = Page(
    "experiments",
    msg("Experiments"),
    _sections,
    declared_in(settings),
    reads_text=lambda view: view[settings.SECTION] != "pairs",
    prepare=compare.on_top_head,
    panels={
        "effects": sweeps.effects,
        "strongest_effects": sweeps.strongest_effects,
        "patched_heads": patching.every_head,
        "strongest_patches": patching.strongest,
        "patched_stream": patching.by_token,
        "side_a": compare.first,
        "side_b": compare.second,
        "difference": compare.difference,
        "changed_heads": compare.ranking,
        "changes_by_head": compare.every_head,
        "order_with_positions": order.with_positions,
        "order_without_positions": order.without_positions,
    },
    textless_panels={
        "pair_accuracy": pair_sets.accuracy,
        "pair_failures": pair_sets.failures,
        "pair_heads": pair_effects.strongest,
        "pair_map": pair_effects.every_head,
        "top_heads_off": pair_effects.top_heads_off,
    },
    controls={
        **SWITCHES,
        View.text_b: compare.TEXT_B,
        settings.SECTION: _SECTION,
        settings.MODEL_B: compare.model_b,
        settings.LAYER_B: compare.layer_b,
        settings.HEAD_B: compare.head_b,
        settings.SHUFFLE: order.shuffle,
        settings.PART: patching.PART_CHOICE,
        settings.PAIR_SET: pair_files.choice,
        settings.SET_BY: pair_effects.replacement,
    },
)
