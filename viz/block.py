"""The diagram of a block, and the rows of boxes that it shares with the whole model's."""

from collections.abc import Callable, Sequence
from typing import NamedTuple

from wcwidth import wrap

from ..language import msg, translated
from . import svg
from .axes import COLOURS, GREY
from .labels import name_and_value
from .steps import Step

TYPE = 14
_NEXT_BLOCK = msg("next block")
_COLOURS = {"input": GREY, "attention": COLOURS[0], "add": COLOURS[1], "norm": COLOURS[2], "feed-forward": COLOURS[3]}


class Row(NamedTuple):
    steps: Sequence[Step]
    widths: Sequence[float]  # of their boxes
    top: float
    height: float
    gap: float
    prefix: str = ""  # before a step's name, in what a click picks
    lift: float = 32  # of a residual path, over the boxes

    def _place(self, name: str) -> int:
        return [step.name for step in self.steps].index(name)

    def left(self, name: str) -> float:
        return 4.0 + sum(width + self.gap for width in self.widths[: self._place(name)])

    def right(self, name: str) -> float:
        return self.left(name) + self.widths[self._place(name)]

    def centre(self, name: str) -> float:
        return (self.left(name) + self.right(name)) / 2

    def is_next(self, source: str, step: Step) -> bool:
        return self._place(step.name) == self._place(source) + 1

    def is_residual(self, source: str, step: Step) -> bool:
        return step.kind == "add" and source == step.reads[0] and not self.is_next(source, step)


def block_diagram(steps: Sequence[Step], chosen: str | None = None, destination: str = _NEXT_BLOCK) -> svg.Drawing:
    row = Row(steps, [112] * len(steps), top=62, height=58, gap=26)
    parts, middle = draw_steps(row, chosen, lambda step: [step.name, step.title], headed=True), row.top + row.height / 2
    links = [(source, step) for step in steps for source in step.reads if not row.is_next(source, step)]
    for source, step in links:
        if row.is_residual(source, step):
            parts.append(
                svg.text(msg("residual path"), (row.centre(source) + row.centre(step.name)) / 2, row.top - 40, 13)
            )
    end = row.right(steps[-1].name) + row.gap
    parts += arrow(f"M{end - row.gap} {middle}H{end - 7}", end - 1, middle, 0, GREY)
    lines = wrap(translated(destination), 8)
    width = max(52, *(svg.text_width(line, 13) for line in lines))
    parts += [
        svg.text(line, end + width / 2, middle + 13 + 16 * (at - len(lines) / 2), 13) for at, line in enumerate(lines)
    ]
    below = 10 if all(row.is_residual(*link) for link in links) else 44
    return svg.drawing(parts, end + width + 4, row.top + row.height + below, msg("The steps of one block"))


def draw_steps(
    row: Row, chosen: str | None, lines_of: Callable[[Step], Sequence[str]], headed: bool = False
) -> list[str]:
    """With `headed`, a box's first line is large."""
    parts, apart = [], 20 if headed else 16
    for step, width in zip(row.steps, row.widths, strict=True):
        colour, name, lines = _COLOURS[step.kind], row.prefix + step.name, lines_of(step)
        parts += [part for source in step.reads for part in _link(row, source, step)]
        style = {"fill": colour, "fill_opacity": "0.08", "stroke": colour, "stroke_width": 1.2}
        if name == chosen:
            style |= {"fill_opacity": "0.34", "stroke_width": 3.5, "data_chosen": ""}
        inside = [svg.element("rect", x=row.left(step.name), y=row.top, width=width, height=row.height, rx=9, **style)]
        for at, line in enumerate(lines):
            y, large = row.top + row.height / 2 + 5 + apart * (at - (len(lines) - 1) / 2), headed and not at
            inside.append(
                svg.text(line, row.centre(step.name), y, 16 if large else TYPE, font_weight="bold" if large else None)
            )
        parts.append(svg.pickable(inside, name, name_and_value(step.name, step.title) if step.hook else step.title))
    return parts


def _link(row: Row, source: str, step: Step) -> list[str]:
    x, top, bottom = row.left(step.name), row.top, row.top + row.height
    start, end, middle = row.centre(source), row.centre(step.name), (top + bottom) / 2
    if row.is_next(source, step):
        return arrow(f"M{x - row.gap} {middle}H{x - 7}", x - 1, middle, 0, GREY)
    if row.is_residual(source, step):
        return arrow(f"M{start + 8} {top}V{top - row.lift}H{end - 8}V{top - 7}", end - 8, top - 1, 90, _COLOURS["add"])
    drop = bottom + (34 if step.kind == "add" else 20)
    return arrow(f"M{start} {bottom}V{drop}H{end}V{bottom + 7}", end, bottom + 1, -90, GREY)


def arrow(path: str, x: float, y: float, angle: int, colour: str) -> list[str]:
    tip = svg.element("path", d="M0 0L-9 -5V5Z", fill=colour, transform=f"translate({x} {y}) rotate({angle})")
    return [svg.stroke(path, colour, 2, stroke_linejoin="round"), tip]
