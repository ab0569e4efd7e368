"""Drawings of constituency trees and dependency arcs."""

from collections.abc import Callable, Collection, Sequence
from itertools import accumulate
from typing import NamedTuple

from ..language import joined, msg
from ..syntax.dependencies import Direction, as_looked
from ..syntax.induction import PHRASE, TAG
from ..syntax.tree import Bracket, Tree
from . import svg
from .axes import COLOURS, GREY, shorten

_WORD, _LABEL, _TAG, _MARGIN = 16, 15, 12, 8


class Marks(NamedTuple):
    """Brackets to pick out, by a sign as well as a colour."""

    brackets: Collection[Bracket]
    sign: str
    colour: str


def gained(brackets: Collection[Bracket]) -> Marks:
    return Marks(brackets, "+", COLOURS[2])


def lost(brackets: Collection[Bracket]) -> Marks:
    return Marks(brackets, "−", COLOURS[4])


def bracket_key(bracket: Bracket) -> str:
    return f"{bracket.label}:{bracket.start}-{bracket.end}"


def _columns(widths: Sequence[float]) -> tuple[list[float], list[float]]:
    """The edges and the centres of columns side by side."""
    edges = list(accumulate(widths, initial=float(_MARGIN)))
    return edges, [edge + width / 2 for edge, width in zip(edges, widths, strict=False)]


def draw_tree(
    tree: Tree,
    selected: Bracket | None = None,
    marks: Marks | None = None,
    confidence: Callable[[Bracket], float] | None = None,
) -> svg.Drawing:
    """Phrases hang by depth, and the words stay on one line, so the sentence can still be read."""
    words = [shorten(word, 28) for word in tree.words]
    marked = marks.brackets if marks else ()
    names = {b: "" if b.label == PHRASE and tree.tags[0] == TAG else b.label for b in tree.brackets}
    names |= {b: f"{marks.sign}{names[b]}" for b in tree.brackets if marks and b in marked}
    widths = [
        max(svg.text_width(word, _WORD), svg.text_width(tag, _TAG), 14) + 7
        for word, tag in zip(words, tree.tags, strict=True)
    ]
    for bracket, name in names.items():  # a label may not be wider than its words
        short = svg.text_width(name, _LABEL) + 14 - sum(widths[bracket.start : bracket.end])
        for at in range(bracket.start, bracket.end):
            widths[at] += max(short, 0) / (bracket.end - bracket.start)
    edges, centres = _columns(widths)
    depths = [sum(b.start <= at < b.end for b in tree.brackets) for at in range(len(words))]
    row = 42 if max(depths) <= 12 else 36 if max(depths) <= 20 else 28
    if not any(names.values()):  # no labels need room
        row = min(row, max(260 // max(*depths, 1), 12))
    baseline = 20 + row * max(depths) + 36
    branches: list[str] = []
    nodes: list[str] = []

    def leaf(at: int) -> tuple[float, float]:
        x, y = centres[at], 20.0 + row * depths[at]
        branches.append(svg.stroke(f"M{x:.1f} {y - 10}V{baseline - 32}", GREY))
        nodes.append(svg.text(words[at], x, baseline, _WORD))
        if tree.tags[at] != TAG:
            nodes.append(svg.text(tree.tags[at], x, baseline - 19, _TAG, opacity="0.75"))
        return x, y

    def phrase(bracket: Bracket, children: Sequence[tuple[float, float]]) -> tuple[float, float]:
        name = names[bracket]
        half = max(svg.text_width(name, _LABEL) / 2 + 5, 5)
        x = min(max((children[0][0] + children[-1][0]) / 2, edges[bracket.start] + half), edges[bracket.end] - half)
        y = children[0][1] - row
        branches.extend(
            svg.stroke(f"M{x:.1f} {y + (10 if name else -10)}L{cx:.1f} {cy - 10}", GREY) for cx, cy in children
        )
        if name:
            colour = marks.colour if marks and bracket in marked else COLOURS[0]
            strong = bracket == selected or bracket in marked
            style = {"fill": colour, "fill_opacity": "0.38" if strong else "0.13", "stroke": colour if strong else None}
            box = svg.element("rect", x=x - half, y=y - 10, width=2 * half, height=20, rx=6, stroke_width=2, **style)
            parts = [box, svg.text(name, x, y + 5, _LABEL, font_weight="bold")]
            if confidence:
                description = msg(
                    "{label}: {words} (probability {probability:.3f})",
                    label=bracket.label,
                    words=tree.text(bracket),
                    probability=confidence(bracket),
                )
                parts = [svg.pickable(parts, bracket_key(bracket), description)]
            nodes.extend(parts)
        return x, y

    tree.fold(leaf, phrase)
    if selected:
        nodes.append(
            svg.stroke(
                f"M{edges[selected.start] + 2:.1f} {baseline + 8}H{edges[selected.end] - 2:.1f}",
                COLOURS[0],
                3,
                data_chosen="",
            )
        )
    description = msg("Tree of: {words}", words=joined(" ", tree.words))
    return svg.drawing([*branches, *nodes], edges[-1] + _MARGIN, baseline + 14, description)


class Dependency(NamedTuple):
    word: int
    head: int
    relation: str


def draw_arcs(
    words: Sequence[str], picks: Sequence[int], gold: Sequence[Dependency] = (), direction: Direction = "dependent"
) -> svg.Drawing:
    """Above the words, an arrow from each to the word that it picks. Below them, the gold dependencies.

    With gold, a pick is judged only if it starts where a dependency does. A relation is written under its
    dependent, which has just one, so no two collide.
    """
    words = [shorten(word, 28) for word in words]
    relations = {each.word: each.relation for each in gold}
    widths = [
        max(svg.text_width(word, _WORD), svg.text_width(relations.get(at, ""), _TAG), 20) + 14
        for at, word in enumerate(words)
    ]
    edges, centres = _columns(widths)
    arcs = [(start, end) for start, end in enumerate(picks) if end >= 0]
    right = [as_looked(each.word, each.head, direction) for each in gold]

    def rise(start: int, end: int) -> float:
        return 14 + 17 * abs(end - start) ** 0.62

    def arc(start: int, end: int, y: float, side: int, colour: str, dashed: bool = False) -> list[str]:
        way = 1 if end > start else -1  # the ends differ, so that two words that pick each other show two arcs
        x0, x1, peak = centres[start] + 10 * way, centres[end] - 3 * way, y + side * rise(start, end) * 4 / 3
        curve = f"M{x0:.1f} {y:.1f}C{x0:.1f} {peak:.1f} {x1:.1f} {peak:.1f} {x1:.1f} {y + 5 * side:.1f}"
        tip = svg.element("path", d=f"M{x1:.1f} {y:.1f}l-4 {8 * side}h8Z", fill=colour)
        return [svg.stroke(curve, colour, 1.8, stroke_dasharray="5 4" if dashed else None), tip]

    middle = 26 + max((rise(*each) for each in arcs), default=0)
    parts = [svg.text(word, x, middle + 5, _WORD) for word, x in zip(words, centres, strict=True)]
    parts += [svg.text(relation, centres[at], middle + 22, _TAG) for at, relation in relations.items()]
    for start, end in arcs:
        if not gold or (start, end) in right:
            parts += arc(start, end, middle - 14, -1, COLOURS[0])
        elif any(start == asker for asker, _ in right):
            parts += arc(start, end, middle - 14, -1, COLOURS[4], dashed=True)
        else:
            parts.append(svg.element("g", arc(start, end, middle - 14, -1, GREY), opacity="0.35"))
    for start, end in right:
        found = (start, end) in arcs
        parts += arc(start, end, middle + 29, 1, COLOURS[0] if found else COLOURS[4], dashed=not found)
    below = max((rise(*each) + 20 for each in right), default=0)
    description = msg("Arcs over: {words}", words=joined(" ", words))
    return svg.drawing(parts, edges[-1] + _MARGIN, middle + 18 + below, description)
