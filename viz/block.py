"""The diagram of a block."""

from collections.abc import Sequence

from . import svg
from .axes import COLOURS, GREY
from .steps import Step

_WIDTH, _HEIGHT, _GAP, _TOP = 112, 58, 26, 62
_COLOURS = {"input": GREY, "attention": COLOURS[0], "add": COLOURS[1], "norm": COLOURS[2], "feed-forward": COLOURS[3]}


def block_diagram(steps: Sequence[Step], chosen: str | None = None, destination: str = "next block") -> svg.Drawing:
    left = {step.name: 4.0 + index * (_WIDTH + _GAP) for index, step in enumerate(steps)}
    middle, bottom = _TOP + _HEIGHT / 2, _TOP + _HEIGHT
    parts, height = [], bottom + 10
    for step in steps:
        x, colour = left[step.name], _COLOURS[step.kind]
        for source in step.reads:
            start, end = left[source] + _WIDTH / 2, x + _WIDTH / 2
            if x - left[source] == _WIDTH + _GAP:
                parts += _arrow(f"M{x - _GAP} {middle}H{x - 7}", x - 1, middle, 0, GREY)
            elif step.kind == "add" and source == step.reads[0]:
                parts += _arrow(
                    f"M{start + 12} {_TOP}V{_TOP - 32}H{end - 12}V{_TOP - 7}", end - 12, _TOP - 1, 90, colour
                )
                parts.append(svg.text("residual path", (start + end) / 2, _TOP - 40, 13))
            else:
                drop = bottom + (34 if step.kind == "add" else 20)
                parts += _arrow(f"M{start} {bottom}V{drop}H{end}V{bottom + 7}", end, bottom + 1, -90, GREY)
                height = bottom + 44
        on = step.name == chosen
        style = {
            "fill": colour,
            "fill_opacity": "0.34" if on else "0.08",
            "stroke": colour,
            "stroke_width": 3.5 if on else 1.2,
            "data_chosen": "" if on else None,
        }
        box = svg.element("rect", x=x, y=_TOP, width=_WIDTH, height=_HEIGHT, rx=9, **style)
        labels = (
            svg.text(step.name, x + _WIDTH / 2, middle - 3, 16, font_weight="bold"),
            svg.text(step.title, x + _WIDTH / 2, middle + 17, 13),
        )
        parts.append(svg.pickable([box, *labels], step.name, f"{step.name}: {step.title}"))
    end = left[steps[-1].name] + _WIDTH + _GAP
    parts += _arrow(f"M{end - _GAP} {middle}H{end - 7}", end - 1, middle, 0, GREY)
    parts += [svg.text(word, end + 26, middle - 3 + 16 * line, 13) for line, word in enumerate(destination.split())]
    return svg.drawing(parts, end + 56, height, "The steps of one block")


def _arrow(path: str, x: float, y: float, angle: int, colour: str) -> list[str]:
    tip = svg.element("path", d="M0 0L-9 -5V5Z", fill=colour, transform=f"translate({x} {y}) rotate({angle})")
    return [svg.stroke(path, colour, 2, stroke_linejoin="round"), tip]
