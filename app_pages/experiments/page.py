from collections.abc import Iterator

from ...language import msg
from ...model.sites import Head
from ...panels import Changes, Choice, Page, Run, Section, View, choices, declared_in, needs
from ...panels.switches import REPLACEMENT, SWITCHES
from ...panels.watching.controls import WATCHING
from ...panels.watching.watched import lead
from . import (
    circuit,
    circuit_parts,
    circuit_subjects,
    compare,
    neurons,
    order,
    pair_effects,
    pair_files,
    pair_sets,
    patching,
    settings,
    sweeps,
)

_SECTIONS = {
    "heads": msg("Which heads matter?"),
    "compare": msg("Compare"),
    "patch": msg("Patch"),
    "circuit": msg("Circuit"),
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
    "circuit": msg(
        "An edge carries what one part writes to a later part. A circuit is the few edges that make the output differ between two sentences."
    ),
    "order": msg(
        "Shuffle the words, run the model again, and compare each token's vector with the one that it had before."
    ),
    "pairs": msg("Does the model prefer the good sentence of each pair to the bad one, and which heads make it do so?"),
}
_SECTION = Choice(settings.SECTION, msg("Section"), _SECTIONS, style="tabs", also={settings.NEW_COMPARISON: True})


@needs("heads_off")
def _heads(run: Run, view: View) -> Section:
    return Section([choices.site, WATCHING, REPLACEMENT], [sweeps.strongest_effects, sweeps.effects], lead(run, view))


@needs("insides")
def _circuit(run: Run, view: View) -> Iterator[Section]:
    yield Section(circuit_subjects.controls(run, view))
    controls = circuit.size_slider, circuit_subjects.SUBJECT, circuit_subjects.examples, circuit.clear_button
    if view[settings.SENDER]:
        yield Section(controls, [circuit.picture, circuit_parts.edge])
    else:
        yield Section(controls, [circuit.picture, circuit_parts.attention, neurons.ranking])
    is_inside = neurons.is_feed_forward(view) and not view[settings.SENDER]
    yield Section([neurons.menu, neurons.corpus_menu], [neurons.contexts, neurons.promoted]) if is_inside else Section()
    yield Section([circuit_parts.node_menu, circuit_parts.port_buttons], [circuit_parts.senders, circuit.curve])
    if head := circuit_parts.chosen_head(run, view):
        circuit_subjects.subject_of(run, view)  # with no circuit, the page ends here
        yield Section(panels=[circuit_parts.over_corpus], title=msg("What head {head} does over many texts", head=head))


def _reads_text(view: View) -> bool:
    shown = view[settings.SECTION]
    return shown != "pairs" and (shown, view[settings.CIRCUIT_OF]) != ("circuit", "pairs")


def _on_head(head: Head, view: View) -> Changes:
    return {settings.NODE: str(head), settings.SENDER: ""} if view[settings.SECTION] == "circuit" else {}


def _sections(run: Run, view: View) -> Iterator[Section]:
    shown = view[settings.SECTION]
    yield Section([_SECTION], lead=_LEADS[shown])
    if shown == "heads":
        yield _heads(run, view)
    elif shown == "patch":
        yield patching.section(run, view)
    elif shown == "circuit":
        yield from _circuit(run, view)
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
    reads_text=_reads_text,
    on_head=_on_head,
    prepare=compare.on_top_head,
    panels={
        "effects": sweeps.effects,
        "strongest_effects": sweeps.strongest_effects,
        "patched_heads": patching.every_head,
        "strongest_patches": patching.strongest,
        "patched_stream": patching.by_token,
        "circuit": circuit.picture,
        "circuit_curve": circuit.curve,
        "senders": circuit_parts.senders,
        "edge_check": circuit_parts.edge,
        "node_attention": circuit_parts.attention,
        "neurons": neurons.ranking,
        "neuron_contexts": neurons.contexts,
        "neuron_tokens": neurons.promoted,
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
        settings.EDGES: circuit.size_slider,
        settings.NODE: circuit_parts.node_menu,
        settings.PORT: circuit_parts.port_buttons,
        settings.NEURON: neurons.menu,
        settings.PAIR_SET: pair_files.choice,
        settings.SET_BY: pair_effects.replacement,
    },
)
