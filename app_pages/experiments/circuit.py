"""The circuit: its picture, and how much of the effect it keeps at each size."""

from dataclasses import dataclass
from math import floor, log10
from typing import NamedTuple

from ...circuits.graph import INPUT, OUTPUT, Edge, Graph
from ...circuits.selection import best_edges
from ...language import capitalised, msg, sentences
from ...model.sites import Head
from ...panels import Button, Changes, Choice, Panel, Run, View, choosing, heads_off
from ...scheduling.request import Progress, Request
from ...viz import Axis, Lines, Series, Table
from ...viz.circuit import EDGE_SIGN, Focus, draw_circuit, node_title
from ...viz.circuit_layout import Layout, lay_out
from . import circuit_subjects as subjects
from .circuit_requests import EdgeScores, Kept, Subject, contrast_of, scores_of
from .settings import EDGES, MOST_EDGES, NODE, PORT, SENDER

_SIZES = 10, 20, 40, 70, 100, 200, 400, MOST_EDGES
_WIDE, _NARROW = 1180, 780  # of the picture, alone and beside the chosen part
_COST_OF_AN_EDGE = 5e7
_POOR = 0.5
_NEAR = 0.15  # of the whole effect
_SMALL = 0.1  # an effect, beside the strongest edge


def graph_of(subject: Subject) -> Graph:
    return contrast_of(subject, "scored").graph


def _sizes(most: int) -> tuple[int, ...]:
    return tuple(sorted({min(size, most) for size in _SIZES}))


def size_of(subject: Subject, view: View) -> int:
    return min(view[EDGES], len(scores_of(subject).order))


def size_slider(run: Run, view: View) -> Choice:
    graph = Graph.whole(run.model.config)
    size = min(view[EDGES], graph.edge_count)
    options = {each: f"{each:,}" for each in sorted({*_sizes(graph.edge_count), size})}
    return Choice(EDGES, msg("Edges kept"), options, size, style="slider", width=200)


class Found(NamedTuple):
    edges: list[Edge]
    layout: Layout


@dataclass(frozen=True)
class _Picture(Request[Found]):
    subject: Subject
    size: int

    label = msg("Drawing the circuit")

    @property
    def cost(self) -> float:
        return _COST_OF_AN_EDGE * self.size

    def compute(self, progress: Progress) -> Found:
        scores, order = EdgeScores(self.subject).result()
        graph = graph_of(self.subject)
        edges = graph.named(best_edges(graph, order, self.size), scores)
        return Found(edges, lay_out(graph, edges))


def clear_button(run: Run, view: View) -> Button | None:
    is_chosen = view[NODE] or view[SENDER]
    return Button(msg("Show the whole circuit"), {NODE: "", SENDER: ""}, "close", quiet=True) if is_chosen else None


def kept_edges(subject: Subject, view: View) -> list[Edge]:
    return _Picture(subject, size_of(subject, view)).result().edges


def choosing_node(graph: Graph, name: str, port: str | None = None, sender: str = "") -> Changes:
    layer, head = graph.by_name[name]
    return {NODE: name, PORT: port, SENDER: sender, **({} if head is None else choosing(Head(layer, head)))}


def picture(run: Run, view: View) -> Panel:
    subject = subjects.subject_of(run, view)
    graph, size, edges = graph_of(subject), size_of(subject, view), kept_edges(subject, view)
    outcome = Kept(subject, (size,)).result()
    kept, by_chance = outcome.faithfulness
    effect = abs(outcome.source - outcome.into)
    digits = max(2, 1 - floor(log10(effect)))
    focus = Focus(view[NODE], view[PORT] or "", view[SENDER])
    off = {str(head) for head in heads_off(run)} | {f"mlp {layer}" for layer, _ in run.experiment.mlp_layers}
    measure = subjects.measure_name(subject)
    has_neighbour = view[NODE] not in ("", INPUT, OUTPUT) or bool(view[SENDER])
    layout = _Picture(subject, size).result().layout.stretched(_NARROW if has_neighbour else _WIDE)

    def picks(part: str) -> Changes:
        sender, _, receiver = part.rpartition(EDGE_SIGN)
        name, port = graph.port_of(receiver)
        if (name, sender) == (focus.node, focus.sender) and (not sender or port == focus.port):
            return {NODE: ""}
        return choosing_node(graph, name, port or None, sender)

    title = msg(
        "{size:,} of the {total:,} edges keep {share:z.0%} of the effect", size=size, total=graph.edge_count, share=kept
    )
    caption = sentences(
        msg(
            "The {measure} is {a} in A and {b} in B. With only these edges carrying A's numbers, and all others B's, it is {kept}.",
            measure=measure,
            a=f"{outcome.source:z.{digits}f}",
            b=f"{outcome.into:z.{digits}f}",
            kept=f"{outcome.circuits[0]:z.{digits}f}",
        ),
        msg("As many random edges keep {share:z.0%}.", share=by_chance),
        _verdict(kept, effect, edges),
        msg(
            "Widths and colours are estimates, and an edge is kept only as part of a strong path from input to output."
        ),
        capitalised(msg("{part} isn't in this circuit.", part=node_title(focus.node)))
        if focus.node and focus.node not in layout.centres
        else "",
        msg("Click a head, a feed-forward or an edge to look into it."),
        subjects.note_on_pairs(run, view),
    )
    return Panel(
        title,
        draw_circuit(graph, edges, layout, focus, off),
        caption,
        subjects.provenance(run, view, msg("each edge's estimated effect on the {measure}", measure=measure)),
        size="half" if has_neighbour else "wide",
        picks=picks,
        behind=Table((msg("sender"), msg("receiver"), msg("score")), edges).table,
    )


def _verdict(share: float, effect: float, edges: list[Edge]) -> str:
    if edges and effect < _SMALL * abs(edges[0].score):
        return msg("A and B hardly differ, since strong edges cancel each other out. So these shares say little.")
    if share < _POOR:
        return msg("So most of the effect runs through edges that aren't drawn; the slider adds more.")
    if share > 1 + _NEAR:
        return msg("They overshoot, because edges that work against the difference are missing.")
    return ""


def curve(run: Run, view: View) -> Panel:
    subject = subjects.subject_of(run, view)
    sizes = _sizes(len(scores_of(subject).order))
    shares = [100 * share for share in Kept(subject, sizes).result().faithfulness]
    best, chance = shares[: len(sizes)], shares[len(sizes) :]
    size = size_of(subject, view)
    chart = Lines(
        [Series(msg("the best edges"), best), Series(msg("random edges"), chance)],
        Axis(msg("edges kept"), [f"{each:,}" for each in sizes]),
        msg("effect kept (%)"),
        mark=sizes.index(size) if size in sizes else None,
    )
    enough = next((each for each, share in zip(sizes, best, strict=True) if abs(share / 100 - 1) <= _NEAR), None)
    caption = sentences(
        msg("Each point is a real run, where 0% is B's output and 100% is A's."),
        msg(
            "Of these sizes, {size:,} edges are the fewest that keep between {low:.0%} and {high:.0%}.",
            size=enough,
            low=1 - _NEAR,
            high=1 + _NEAR,
        )
        if enough
        else msg(
            "None of these sizes keeps between {low:.0%} and {high:.0%}, so this is a poor circuit. The chart of what feeds each part is exact all the same.",
            low=1 - _NEAR,
            high=1 + _NEAR,
        ),
        msg("Click a point to keep that many edges."),
    )
    provenance = subjects.provenance(run, view, subjects.measure_name(subject))
    return Panel(msg("Effect against size"), chart, caption, provenance, picks=lambda point: {EDGES: sizes[int(point)]})
