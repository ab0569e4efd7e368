"""The part of a circuit that was clicked: what feeds it, what a head does, and one edge checked exactly."""

from dataclasses import replace
from typing import NamedTuple

from ...analysis.maps import AttentionMaps, attention_maps
from ...circuits.graph import INPUT, OUTPUT, PARTS, Graph, Node
from ...language import capitalised, in_english, msg, sentences
from ...model.sites import Head
from ...panels import Button, Changes, Choice, MapOptions, Panel, Prompt, Run, View, choosing
from ...scheduling.request import remembered
from ...viz import Ranking, Table
from ...viz.circuit import PORT_TITLES, edge_title, node_title, receiver_title
from ..attention.chosen import describe_reading
from ..attention.explorer import attention_heatmap
from ..heads import profile
from . import circuit_subjects as subjects
from .circuit import choosing_node, graph_of, kept_edges, size_of
from .circuit_requests import Kept, OfPairs, PathEffects, Subject, WithoutEdge, contrast_of, scores_of
from .settings import NODE, PORT, SENDER

_SENDERS_SHOWN = 10


class Chosen(NamedTuple):
    subject: Subject
    graph: Graph
    name: str
    port: str

    @property
    def node(self) -> Node:
        return self.graph.by_name[self.name]

    @property
    def receiver(self) -> str:
        return f"{self.name} {self.port}".strip()


def chosen(run: Run, view: View) -> Chosen:
    """Give the chosen part, or else the output. A head opens on the input that its strongest edge enters."""
    subject = subjects.subject_of(run, view)
    graph, name = graph_of(subject), view[NODE] or OUTPUT
    if name not in graph.by_name:
        message = msg("This output is read after layer {layer}, so no later part can feed it.", layer=graph.depth - 1)
        raise Prompt(message, Button(msg("Go back to the output"), {NODE: ""}, "undo"))
    if graph.by_name[name].head is None:
        return Chosen(subject, graph, name, "")
    scores = scores_of(subject).scores
    strongest = max(PARTS, key=lambda part: float(scores[graph.receiver_index(f"{name} {part}")].abs().max()))
    return Chosen(subject, graph, name, view[PORT] or strongest)


def chosen_head(run: Run, view: View) -> Head | None:
    node = Graph.whole(run.model.config).by_name.get(view[NODE])
    return None if node is None or node.head is None else Head(node.layer, node.head)


def node_menu(run: Run, view: View) -> Choice:
    part = chosen(run, view)
    names = [OUTPUT, *part.graph.senders[1:], *([INPUT] if part.name == INPUT else [])]
    options = {name: capitalised(node_title(name)) for name in names}
    return Choice(NODE, msg("Show what feeds"), options, part.name, width=190)


def port_buttons(run: Run, view: View) -> Choice | None:
    part = chosen(run, view)
    options = {name: capitalised(title) for name, title in PORT_TITLES.items()}
    return Choice(PORT, msg("Through its"), options, part.port, style="buttons") if part.port else None


def senders(run: Run, view: View) -> Panel | None:
    part = chosen(run, view)
    if part.name == INPUT:
        return None
    graph, effects = part.graph, PathEffects(part.subject, part.receiver).result()
    measure = subjects.measure_name(part.subject)
    quantity = msg("rise in {measure}", measure=measure)
    title = msg("What feeds {receiver}", receiver=receiver_title(part.receiver))
    provenance = subjects.provenance(run, view, msg("{quantity} in B, with one edge from A", quantity=quantity))
    floor = contrast_of(part.subject, "measured").resolution
    ranked = [at for at in effects.abs().argsort(descending=True).tolist() if effects[at].abs() > floor]
    if not ranked:
        return Panel(title, None, msg("No edge into it changes this output."), provenance)
    rows = [(node_title(graph.senders[at]), float(effects[at])) for at in ranked[:_SENDERS_SHOWN]]
    by_label = {in_english(label): graph.senders[at] for (label, _), at in zip(rows, ranked, strict=False)}
    count = int(graph.edges[graph.receiver_index(part.receiver)].sum())
    table = Table((msg("sender"), quantity), list(zip(graph.senders[:count], effects.tolist(), strict=False)))
    caption = msg(
        "The model reads B, and only one sender's edge to this part carries what it does in A. Each bar is a real run. Click one to check that edge."
    )
    name, port = part.name, part.port or None
    return Panel(
        title,
        Ranking(rows, msg("sender"), quantity),
        caption,
        provenance,
        picks=lambda label: choosing_node(graph, name, port, by_label[label]),
        behind=table.table,
    )


def edge(run: Run, view: View) -> Panel | None:
    if not (sender := view[SENDER]):
        return None
    part = chosen(run, view)
    subject, graph = part.subject, part.graph
    is_named = sender in graph.senders and part.name != INPUT
    if not is_named or not graph.edges.flatten()[graph.place(sender, part.receiver)]:
        message = msg("There is no such edge: a part can feed only those that come after it.")
        raise Prompt(message, Button(msg("Clear the edge"), {SENDER: ""}, "close"))
    place, size = graph.place(sender, part.receiver), size_of(subject, view)
    without = WithoutEdge(subject, place, size).result()
    alone = PathEffects(subject, part.receiver, sender).result()[graph.senders.index(sender)]
    rows = [
        (msg("estimate"), float(scores_of(subject).scores.flatten()[place])),
        (msg("added to B"), float(alone)),
        (msg("taken from A"), without.source - without.circuits[0]),
    ]
    floor = contrast_of(subject, "measured").resolution
    signs_differ = len({value > 0 for _, value in rows[1:] if abs(value) > floor}) > 1
    in_circuit = msg("This edge isn't in the circuit that is drawn.")
    if (sender, part.receiver) in {each[:2] for each in kept_edges(subject, view)}:
        in_circuit = msg(
            "Without it, the circuit keeps {without:z.1%} of the effect and not {kept:z.1%}.",
            without=without.faithfulness[1],
            kept=Kept(subject, (size,)).result().faithfulness[0],
        )
    caption = sentences(
        msg(
            "The last two bars are real runs: the rise in B when only this edge comes from A, and the fall in A when only it comes from B."
        ),
        msg("They disagree in sign, so what this edge does depends on what the others carry.") if signs_differ else "",
        in_circuit,
        msg("The estimate comes from the pairs that chose the edges, and the real runs from those that measure them.")
        if isinstance(subject, OfPairs)
        else "",
    )
    measure = subjects.measure_name(subject)
    back = Button(
        msg("Look into {part}", part=node_title(sender)), choosing_node(graph, sender), "arrow_back", quiet=True
    )
    return Panel(
        capitalised(edge_title(sender, part.receiver)),
        Ranking(rows, msg("check"), msg("effect on the {measure}", measure=measure)),
        caption,
        subjects.provenance(run, view, measure),
        size="quarter",
        controls=[] if sender == INPUT else [back],
    )


def _switch(head: Head, view: View, keep: Changes) -> Button:
    others = tuple(each for each in view.heads_off if each != head)
    if head in view.heads_off:
        return Button(msg("Switch {heads} back on", heads=head), {View.heads_off: others}, "undo")
    return Button(msg("Switch off {heads}", heads=head), {View.heads_off: (*others, head), **keep}, "science")


def _attention_in_a(subject: Subject, unit: str) -> AttentionMaps:
    if isinstance(subject, OfPairs):
        return _attention_in_first_pair(subject, unit)
    return subject.output.run.maps(MapOptions(unit=unit))


@remembered
def _attention_in_first_pair(subject: OfPairs, unit: str) -> AttentionMaps:
    model, experiment, text = subject.source.model, subject.source.experiment, subject.result().scored[0].source
    return attention_maps(model.tracer.trace({"blocks": text}, experiment, keep=model.tracer.basic_hooks), unit=unit)


def attention(run: Run, view: View) -> Panel | None:
    if not (head := chosen_head(run, view)):
        return None
    subject = subjects.subject_of(run, view)
    maps = _attention_in_a(subject, "word" if view.unit == "word" else "piece")
    chart, caption = attention_heatmap(maps, head.layer, head.head)
    if isinstance(subject, OfPairs):
        caption = sentences(msg("This is the first pair, as the model reads it for the circuit."), caption)
    return Panel(
        msg("Where head {head} looks in A", head=head),
        replace(chart, height=330),
        caption,
        subjects.provenance(run, view, describe_reading(maps)),
        size="quarter",
        heads=[head],
        controls=[_switch(head, view, subjects.holding_output(run, view))],
    )


def over_corpus(run: Run, view: View) -> Panel | None:
    head = chosen_head(run, view)
    return profile.strongest(run, view.replace(choosing(head))) if head else None
