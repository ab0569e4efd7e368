"""A circuit drawn from left to right. Colour is an edge's sign, width its strength, and dashes the input that it enters."""

from collections.abc import Collection, Iterator, Sequence
from typing import NamedTuple

from ..circuits.graph import INPUT, OUTPUT, PARTS, Edge, Graph
from ..language import joined, msg, msg_in
from . import svg
from .axes import COLOURS, FRAME, GREY
from .circuit_layout import NODE_HEIGHT, Layout
from .marks import OFF_SIGN

EDGE_SIGN = ">"  # between the two names that a click on an edge picks
PORT_TITLES = {"q": msg("queries"), "k": msg("keys"), "v": msg("values")}
_BLUE, _ORANGE = COLOURS[0], COLOURS[4]
_DASHES = {"q": (10, 5), "k": (2.5, 3.5)}
_FEED_FORWARD = msg_in("short for feed-forward", "FF")
_ENDS = {INPUT: msg_in("circuit", "input"), OUTPUT: msg_in("circuit", "output")}
_LABEL, _SMALL = 16, 15
_LEGEND_LINE, _AXIS = 24, 22
_THICKEST, _THINNEST = 10.0, 0.8
_PORT_RADIUS, _PORT_STEP = 8, 14


class Focus(NamedTuple):
    node: str = ""
    port: str = ""
    sender: str = ""

    def touches(self, sender: str, node: str, port: str) -> bool:
        if self.sender:
            return (sender, node) == (self.sender, self.node) and self.port in ("", port)
        return self.node in ("", sender, node)


def node_title(name: str) -> str:
    if name in _ENDS:
        return msg("the input") if name == INPUT else msg("the output")
    kind, _, layer = name.partition(" ")
    return msg("feed-forward {layer}", layer=layer) if layer else msg("head {head}", head=kind)


def receiver_title(receiver: str) -> str:
    name, port = Graph.port_of(receiver)
    return msg("the {part} of head {head}", part=PORT_TITLES[port], head=name) if port else node_title(name)


def edge_title(sender: str, receiver: str) -> str:
    return msg("from {sender} to {receiver}", sender=node_title(sender), receiver=receiver_title(receiver))


def draw_circuit(
    graph: Graph, edges: Sequence[Edge], layout: Layout, focus: Focus, off: Collection[str]
) -> svg.Drawing:
    most = max((abs(edge.score) for edge in edges), default=0) or 1.0
    if focus.node not in layout.centres:
        focus = Focus()
    ports = {graph.port_of(edge.receiver) for edge in edges}
    by_strength = sorted(
        edges, key=lambda edge: (focus.touches(edge.sender, *graph.port_of(edge.receiver)), abs(edge.score))
    )
    parts = [
        *_bands(layout),
        *(_edge(edge, layout, most, focus) for edge in by_strength),
        *(_node(name, layout, ports, focus, name in off) for name in layout.centres),
    ]
    legend, top = _legend(most, layout.width)
    body = svg.element("g", parts, transform=f"translate(0 {top})")
    description = msg("A circuit of {count:,} edges, from the input to the output", count=len(edges))
    return svg.drawing([*legend, body], layout.width, top + layout.height + _AXIS, description, "circuit")


def _bands(layout: Layout) -> Iterator[str]:
    y = layout.height + _AXIS - 6
    yield svg.text(msg("layer"), layout.centres[INPUT][0], y, _SMALL, font_style="italic")
    for layer, (left, right) in layout.bands.items():
        box = {"x": left + 2, "y": 0, "width": right - left - 4, "height": layout.height + _AXIS}
        yield svg.element("rect", **box, rx=8, fill=GREY, fill_opacity="0.09")
        yield svg.text(str(layer), (left + right) / 2, y, _SMALL)


def _label(name: str) -> str:
    return _ENDS.get(name) or (_FEED_FORWARD if " " in name else name)


def _half_width(name: str) -> float:
    return svg.text_width(_label(name), _LABEL) / 2 + (10 if "." in name else 6)


def _port_centre(name: str, port: str, layout: Layout) -> tuple[float, float]:
    x, y = layout.centres[name]
    return x - _half_width(name), y + (_PORT_STEP * (PARTS.index(port) - 1) if port else 0)


def _line(path: str, colour: str, width: float, port: str, **more: object) -> str:
    dashes = " ".join(f"{length * max(1, width / 3.5):.1f}" for length in _DASHES.get(port, ()))
    return svg.stroke(path, colour, width, stroke_dasharray=dashes or None, **more)


def _edge(edge: Edge, layout: Layout, most: float, focus: Focus) -> str:
    name, port = Graph.port_of(edge.receiver)
    x0, y0 = layout.centres[edge.sender]
    x0 += _half_width(edge.sender)
    x1, y1 = _port_centre(name, port, layout)
    third = (x1 - x0) / 3
    path = f"M{x0:.1f} {y0:.1f}C{x0 + third:.1f} {y0:.1f} {x1 - third:.1f} {y1:.1f} {x1:.1f} {y1:.1f}"
    strength = (abs(edge.score) / most) ** 0.5
    width = max(_THICKEST * strength, _THINNEST)
    is_lit = focus.touches(edge.sender, name, port)
    opacity = (0.95 if focus.node else min(0.15 + 3 * strength, 0.85)) if is_lit else 0.12
    line = _line(path, _BLUE if edge.score >= 0 else _ORANGE, width, port, stroke_opacity=f"{opacity:.2f}")
    target = svg.stroke(path, GREY, width + 8, stroke_opacity="0.35" if is_lit and focus.sender else "0")
    description = msg("{name}: {value}", name=edge_title(*edge[:2]), value=f"{edge.score:+.3g}")
    return svg.pickable([target, line], f"{edge.sender}{EDGE_SIGN}{edge.receiver}", description)


def _node(name: str, layout: Layout, ports: Collection[tuple[str, str]], focus: Focus, is_off: bool) -> str:
    (x, y), half = layout.centres[name], _half_width(name)
    is_head, is_chosen = "." in name, name == focus.node
    height = NODE_HEIGHT if is_head else NODE_HEIGHT - 8
    box = {"x": x - half, "y": y - height / 2, "width": 2 * half, "height": height, "rx": 7 if is_head else 3}
    outline = {"stroke": FRAME if is_chosen else GREY, "stroke_width": 3.0 if is_chosen else 1.2}
    label = joined("", [OFF_SIGN, _label(name)]) if is_off else _label(name)
    parts = [
        svg.element("rect", **box, fill="#ffffff" if is_head else "#e4e7ec", **outline, data_chosen=is_chosen or None),
        svg.text(label, x + 2 * is_head, y + 5.5, _LABEL - 3 * is_off, "#111111", font_weight="bold"),
    ]
    description = node_title(name)
    if name not in _ENDS and not is_head:  # a button's name must hold its label
        description = msg("{name}: {value}", name=_FEED_FORWARD, value=description)
    own_ports = [_port(name, port, layout) for port in PARTS if (name, port) in ports]
    return "".join([svg.pickable(parts, name, description), *own_ports])


def _port(name: str, port: str, layout: Layout) -> str:
    x, y = _port_centre(name, port, layout)
    disc = svg.element("circle", cx=x, cy=y, r=_PORT_RADIUS, fill="#39404d", stroke="#ffffff")
    letter = svg.text(port, x, y + (3.0 if port == "q" else 4.6), _SMALL, "#ffffff", font_weight="bold")
    return svg.element("g", [disc, letter], pointer_events="none")


def _legend(most: float, room: float) -> tuple[list[str], int]:
    """Give its parts and its height."""
    entries = (
        (_BLUE, _THICKEST, "", msg("raises the output by about {score}", score=f"{most:.2g}")),
        (_BLUE, _THICKEST / 3, "", msg("by about {score}", score=f"{most / 9:.2g}")),
        (_ORANGE, _THICKEST / 2, "", msg("lowers it")),
        *((GREY, 3.0, port, msg("{port}: into {part}", port=port, part=title)) for port, title in PORT_TITLES.items()),
        (GREY, 0.0, "", msg("{short}: feed-forward", short=_FEED_FORWARD)),
    )
    parts, x, y = [], 0.0, _LEGEND_LINE // 2
    for colour, width, port, words in entries:
        sample = 36 if width else 0
        if x + sample + svg.text_width(words, _SMALL) > room:
            x, y = 0.0, y + _LEGEND_LINE
        parts += [_line(f"M{x:.1f} {y}h30", colour, width, port)] if width else []
        parts.append(svg.text(words, x + sample, y + 5, _SMALL, text_anchor="start"))
        x += sample + svg.text_width(words, _SMALL) + 16
    return parts, y + _LEGEND_LINE // 2 + 2
