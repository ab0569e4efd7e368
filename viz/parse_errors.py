"""A parser's errors: how many there are of each kind, and one error among its sentence's brackets."""

from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass
from itertools import accumulate
from typing import Any

from ..language import joined, msg, msg_in
from ..syntax.error_kinds import Error
from ..syntax.tree import Bracket, Tree
from . import svg
from .axes import COLOURS, GREY, literal, shorten, with_key
from .charts import Ranking
from .marks import CHOSEN_LINE
from .trees import Marks, gained, lost

_WORD, _LABEL, _ROW, _MARGIN = 16, 13, 19, 8
_MOST_WHOLE = 12  # words; a longer sentence is shown only near the edges of the error's brackets
_CONTEXT = 2


@dataclass(frozen=True, eq=False)
class Counts(Ranking):
    """Bars with the chosen one framed. Under an experiment, each has a grey one above it for the count before."""

    chosen: str = ""
    before: Sequence[int] | None = None

    def plotly(self) -> dict[str, Any]:
        spec = super().plotly()
        (bars,) = spec["data"]
        frames = [CHOSEN_LINE["width"] if name == self.chosen else 0 for name, _ in self.rows]
        bars["marker"]["line"] = {"color": CHOSEN_LINE["color"], "width": frames}
        bars["textposition"] = "outside"
        most = max(*bars["x"], *(self.before or ()), 1)
        spec["layout"]["xaxis"] |= {"range": [0, 1.12 * most], "dtick": 1 if most < 6 else None}
        spec["layout"]["height"] = 60 + 22 * len(self.rows)
        if self.before is None:
            return spec
        bars |= {"name": literal(msg("after the change")), "showlegend": True, "constraintext": "none"}
        bars["textfont"] = {"size": 11}
        name, text = literal(msg("before the change")), list(map(str, self.before))
        old = bars | {"name": name, "x": list(self.before), "text": text, "marker": {"color": GREY}}
        spec["layout"]["bargap"] = 0.1
        return with_key(spec | {"data": [old]}, bars)


def _shown_words(count: int, error: Error) -> list[int | None]:
    """The places of the words to draw. None stands for a stretch that is left out."""
    spans = [*(bracket[1:] for bracket in (*error.extra, *error.missing)), error.moved or ()]
    near = {at for span in spans for edge in span for at in range(edge - _CONTEXT, edge + _CONTEXT)}
    shown: list[int | None] = []
    for at in range(count):
        is_lone_gap = {at - 1, at + 1} <= near | {-1, count}
        if count <= _MOST_WHOLE or at in near or is_lone_gap:
            shown.append(at)
        elif not shown or shown[-1] is not None:
            shown.append(None)
    return shown


def _stacked(tree: Tree, shown: Collection[int | None]) -> dict[int, int]:
    """Give each bracket whose ends are drawn, by its index, the first row that is clear of those inside it."""
    rows: dict[int, int] = {}
    heights = [0] * len(tree.words)
    for index, (_, start, end) in reversed(list(enumerate(tree.brackets))):
        if start in shown and end - 1 in shown:
            rows[index] = max(heights[start:end])
            heights[start:end] = [rows[index] + 1] * (end - start)
    return rows


def draw_error(gold: Tree, predicted: Tree, error: Error) -> svg.Drawing:
    """The gold brackets stand above the words, and the parser's hang below. Only this error's have a colour."""
    shown = _shown_words(len(gold.words), error)
    words = ["…" if at is None else shorten(gold.words[at], 20) for at in shown]
    names = msg_in("a tree's source", "gold"), msg_in("a tree's source", "parser")
    widths = [svg.text_width(word, _WORD) + 8 for word in words]
    column = {at: index for index, at in enumerate(shown)}
    for label, start, end in (*gold.brackets, *predicted.brackets):
        if end - start == 1 and start in column:
            widths[column[start]] = max(widths[column[start]], svg.text_width(f"+{label}", _LABEL) + 10)
    edges = list(accumulate(widths, initial=2.0 * _MARGIN + max(svg.text_width(name, _LABEL) for name in names)))
    above, below = _stacked(gold, column), _stacked(predicted, column)
    up, down = (_ROW * (1 + max(rows.values(), default=0)) for rows in (above, below))
    middle = up + 22.0

    def extent(start: int, end: int) -> tuple[float, float]:
        return edges[column[start]] + 2, edges[column[end - 1] + 1] - 2

    def brackets(tree: Tree, rows: dict[int, int], side: int, marks: Marks) -> Iterator[str]:
        unmarked = list(marks.brackets)  # a chain may hold a bracket twice, and only one of them be wrong
        for index, row in rows.items():
            bracket = tree.brackets[index]
            if is_marked := bracket in unmarked:
                unmarked.remove(bracket)
            y = middle + side * (22 + _ROW * row)
            yield _bracket(bracket, *extent(*bracket[1:]), y, side, marks if is_marked else None)

    parts = [
        svg.text(name, _MARGIN, middle + 22 * side + 4, _LABEL, text_anchor="start", font_style="italic")
        for name, side in zip(names, (-1, 1), strict=True)
    ]
    if error.moved:
        left, right = extent(*error.moved)
        shade = {"fill": COLOURS[0], "fill_opacity": "0.22", "rx": 5}
        parts.append(svg.element("rect", x=left, y=middle - 11, width=right - left, height=22, **shade))
    parts += [svg.text(word, edges[at] + widths[at] / 2, middle + 5, _WORD) for at, word in enumerate(words)]
    parts += [*brackets(gold, above, -1, lost(error.missing)), *brackets(predicted, below, 1, gained(error.extra))]
    description = msg("Gold and predicted brackets over: {words}", words=joined(" ", words))
    return svg.drawing(parts, edges[-1] + _MARGIN, middle + down + 20, description)


def _bracket(bracket: Bracket, left: float, right: float, y: float, side: int, marks: Marks | None) -> str:
    """A line whose ends turn towards the words, with its label in a gap."""
    name = f"{marks.sign}{bracket.label}" if marks else bracket.label
    centre = (left + right) / 2
    gap = min(svg.text_width(name, _LABEL) / 2 + 4, centre - left)
    tip = y - 7 * side
    path = f"M{left:.1f} {tip:.1f}V{y:.1f}H{centre - gap:.1f}M{centre + gap:.1f} {y:.1f}H{right:.1f}V{tip:.1f}"
    line = svg.stroke(path, marks.colour, 3) if marks else svg.stroke(path, GREY)
    style = {"font_weight": "bold"} if marks else {"opacity": "0.75"}
    return line + svg.text(name, centre, y + 4.5, _LABEL, **style)
