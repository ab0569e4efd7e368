"""Inside a circuit's feed-forward: the neurons that matter, where one fires, and what it promotes."""

from ...analysis.neuron_outputs import RANDOM_NEURONS, class_pushes
from ...circuits.neurons import MEASURED, NeuronEffects
from ...language import msg, msg_in, plural, sentences
from ...model.experiment import Neuron
from ...panels import Button, Changes, Choice, Group, Panel, Provenance, Run, View, defaults, for_many_texts
from ...viz import Ranking, Table
from ...viz.neurons import NeuronRanking, context_rows
from ..heads import corpus
from . import circuit_subjects as subjects
from .circuit_parts import chosen
from .neuron_requests import Contexts, Effects, Firing, Pushes, Signs, with_layer_on
from .settings import NEURON, NODE

_NEURONS_SHOWN = 8
_PROMOTED, _SUPPRESSED = 8, 4
_CLASSES_SHOWN = 12
_AS_IN_THE_CORPUS = defaults(View.second_text, View.target, View.chat, View.site)


def is_feed_forward(view: View) -> bool:
    return view[NODE].startswith("mlp ")


def _effects(run: Run, view: View) -> NeuronEffects:
    part = chosen(run, view)
    return Effects(part.subject, part.node.layer).result()


def _chosen_neuron(run: Run, view: View) -> Neuron | None:
    """Give the one that was chosen, or else the one that matters most, if any does."""
    if not is_feed_forward(view):
        return None
    number = view[NEURON]
    if number is None:
        number = next(iter(_effects(run, view).effects), None)
    return None if number is None else Neuron(chosen(run, view).node.layer, number)


def _sign(run: Run, view: View, neuron: Neuron) -> int:
    if not run.model.config.gated:
        return 1
    return int(Signs(subjects.subject_of(run, view), neuron.layer).result()[neuron.neuron])


def menu(run: Run, view: View) -> Choice | None:
    if not (neuron := _chosen_neuron(run, view)):
        return None
    off = (each.neuron for each in view.neurons_off if each.layer == neuron.layer)
    numbers = dict.fromkeys([*_effects(run, view).effects, *off, neuron.neuron])
    options = {number: str(Neuron(neuron.layer, number)) for number in numbers}
    return Choice(NEURON, msg("Neuron"), options, neuron.neuron, width=130)


def corpus_menu(run: Run, view: View) -> Group | None:
    return corpus.menu(run, view) if _chosen_neuron(run, view) else None


def _switch(neuron: Neuron, run: Run, view: View) -> Button:
    others = tuple(each for each in view.neurons_off if each != neuron)
    if neuron in view.neurons_off:
        return Button(msg("Switch neuron {neuron} back on", neuron=neuron), {View.neurons_off: others}, "undo")
    changes: Changes = {View.neurons_off: (*others, neuron), NEURON: neuron.neuron}
    label = msg("Switch off neuron {neuron}", neuron=neuron)
    return Button(label, {**changes, **subjects.holding_output(run, view)}, "science")


def _note_if_off(neuron: Neuron | None, view: View) -> str:
    return msg("Neuron {neuron} is switched off.", neuron=neuron) if neuron in view.neurons_off else ""


def ranking(run: Run, view: View) -> Panel | None:
    if not is_feed_forward(view):
        return None
    part, found, neuron = chosen(run, view), _effects(run, view), _chosen_neuron(run, view)
    layer = part.node.layer
    title = msg("Neurons of feed-forward {layer}", layer=layer)
    quantity = msg("rise in {measure}", measure=subjects.measure_name(part.subject))
    provenance = subjects.provenance(run, view, msg("{quantity} in B, with one neuron from A", quantity=quantity))
    controls = [_switch(neuron, run, view)] if neuron else []
    if not found.effects:
        caption = sentences(msg("No single neuron here changes this output."), _note_if_off(neuron, view))
        return Panel(title, None, caption, provenance, size="quarter", controls=controls)
    numbers = {str(Neuron(layer, number)): number for number in list(found.effects)[:_NEURONS_SHOWN]}
    rows = [(label, found.effects[number]) for label, number in numbers.items()]
    row = list(numbers).index(str(neuron)) if str(neuron) in numbers else None
    caption = sentences(
        msg("Each bar is a real run of B, in which one neuron fires as it does in A. Click one to look into it below."),
        msg(
            "All {count:,} together give {effect:z.3f}. An estimate chose which {measured} to run.",
            count=len(found.estimates),
            effect=found.together,
            measured=min(MEASURED, len(found.estimates)),
        ),
        _note_if_off(neuron, view),
    )

    def table() -> Table:
        rows = [(layer, at, each, found.effects.get(at, "")) for at, each in enumerate(found.estimates.tolist())]
        return Table((msg("layer"), msg("neuron"), msg("estimate"), quantity), rows)

    return Panel(
        title,
        NeuronRanking(rows, msg("neuron"), quantity, chosen=row),
        caption,
        provenance,
        size="quarter",
        picks=lambda label: {NEURON: numbers[label]},
        controls=controls,
        behind=table,
    )


def _note_on_sign(run: Run, sign: int) -> str:
    if not run.model.config.gated:
        return ""
    if sign < 0:
        return msg(
            "A gated neuron can fire with either sign. On A and B this one goes furthest below 0, so that side is shown."
        )
    return msg(
        "A gated neuron can fire with either sign. On A and B this one goes furthest above 0, so that side is shown."
    )


def contexts(run: Run, view: View) -> Panel | None:
    if not (neuron := _chosen_neuron(run, view)):
        return None
    layer, sign, source = neuron.layer, _sign(run, view, neuron), corpus.source(run, view)
    experiment = with_layer_on(for_many_texts(run), layer)
    peaks = Firing(run.model, experiment, layer, source).result()
    texts = peaks.strongest(neuron.neuron, sign)
    found = Contexts(run.model, experiment, layer, neuron.neuron, sign, texts).result()
    title = msg("Where neuron {neuron} fires most", neuron=neuron)
    provenance = corpus.of_corpus(run, view, msg("activation of neuron {neuron}", neuron=neuron))
    scanned = plural(
        "{count:,} text from {corpus} was read.",
        "{count:,} texts from {corpus} were read.",
        peaks.read,
        corpus=source.name,
    )
    notes = sentences(
        scanned,
        msg("Some texts were skipped ({count:,}).", count=peaks.skipped) if peaks.skipped else "",
        msg("A text's first token is left out, since some neurons fire there whatever it is.")
        if run.model.config.causal
        else "",
        _note_on_sign(run, sign),
        msg("This neuron is switched off, and is shown as it would fire.") if neuron in view.neurons_off else "",
    )
    if not found:
        return Panel(title, None, sentences(msg("It fires in none of these texts."), notes), provenance)

    def opened(row: str) -> Changes:
        context = found[int(row)]
        return {**_AS_IN_THE_CORPUS, View.text: context.text, View.layer: layer, View.query: context.token}

    rows = [(each.peak, each.words[each.word], each.text) for each in found]
    caption = msg(
        "A deeper blue means that it fires more on that word, and the number is its peak, at the underlined word. Click a text to open it."
    )
    return Panel(
        title,
        context_rows(found),
        sentences(caption, notes),
        provenance,
        picks=opened,
        leads_to="attention",
        behind=Table((msg("activation"), msg("word"), msg_in("text", "in")), rows).table,
    )


def promoted(run: Run, view: View) -> Panel | None:
    has_outputs = run.model.config.task or run.model.network.head
    if not has_outputs or not (neuron := _chosen_neuron(run, view)):
        return None
    measure = msg("output weights of neuron {neuron}", neuron=neuron)
    provenance = Provenance(run.model.described, "", run.experiment.message, measure)
    return (_classes if run.model.config.task else _tokens)(run, view, neuron, provenance)


def _caveats(run: Run, view: View, neuron: Neuron, has_bend: bool) -> str:
    """`has_bend`: the head has an activation of its own."""
    config = run.model.config
    later = config.n_layers - 1 - neuron.layer
    return sentences(
        plural(
            "This leaves out what the {count} later layer does with the neuron's output.",
            "This leaves out what the {count} later layers do with the neuron's output.",
            later,
        )
        if later
        else "",
        msg("This is only a rough guide, because this model reshapes the output on its way to the logits.")
        if has_bend or config.norm_placement == "post"
        else "",
        _note_on_sign(run, _sign(run, view, neuron)),
        msg("This neuron is switched off, and is shown as it would fire.") if neuron in view.neurons_off else "",
    )


def _tokens(run: Run, view: View, neuron: Neuron, provenance: Provenance) -> Panel:
    scores, chance = Pushes(run.model, neuron, _sign(run, view, neuron), run.experiment).result()
    order = scores.argsort(descending=True)
    ids = dict.fromkeys([*order[:_PROMOTED].tolist(), *order[-_SUPPRESSED:].tolist()])
    rows = [(run.model.target_tokenizer.label(at), float(scores[at])) for at in ids]
    title = msg("The tokens that neuron {neuron} promotes", neuron=neuron)
    verdict = ""
    if scores.max() <= chance:
        title = msg("Neuron {neuron} promotes no token clearly", neuron=neuron)
        verdict = msg("No blue bar passes the line, so these tokens may be an accident of its weights.")
        if -scores.min() > chance:
            title = msg("Neuron {neuron} mainly suppresses tokens", neuron=neuron)
            verdict = msg("No blue bar passes the line, but the longest orange one reaches further the other way.")
    caption = sentences(
        verdict,
        msg(
            "When it fires, its output weights raise the blue tokens' logits most, and lower the orange ones' most. The line is the best that {count} neurons with random weights reach.",
            count=RANDOM_NEURONS,
        ),
        _caveats(run, view, neuron, run.model.config.language_head == "masked"),
    )
    quantity = msg("standard deviations from the mean token")
    return Panel(title, Ranking(rows, msg("token"), quantity, 1, (msg("chance"), chance)), caption, provenance)


def _classes(run: Run, view: View, neuron: Neuron, provenance: Provenance) -> Panel:
    model, task = run.model, run.model.config.task
    assert task is not None
    pushes = class_pushes(model.transformer, neuron.layer, neuron.neuron, _sign(run, view, neuron), run.experiment)
    largest = pushes.abs().argsort(descending=True)[:_CLASSES_SHOWN].tolist()
    rows = sorted(((task.labels[at], float(pushes[at])) for at in largest), key=lambda row: -row[1])
    caption = sentences(
        msg(
            "When it fires at a token where the output is read, its output weights raise the blue outputs and lower the orange ones."
        ),
        _caveats(run, view, neuron, bool(task.activation)),
    )
    chart = Ranking(rows, msg("output"), msg("push, as a share of the largest"), 2)
    return Panel(msg("The outputs that neuron {neuron} promotes", neuron=neuron), chart, caption, provenance)
