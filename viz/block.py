"""The diagram of a block, and charts of what flows through it."""

from collections.abc import Mapping, Sequence

import plotly.graph_objects as go
import torch
from torch import Tensor

from ..analysis.residual import before_gain, moments
from ..model.config import Config
from ..model.trace import Trace
from . import svg
from .charts import COLOURS, GREY, Axis, heatmap, lines
from .steps import Step, activation_name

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


def matrix_chart(values: Tensor, tokens: Axis, title: str) -> go.Figure:
    reach = float(values.abs().flatten().kthvalue(max(1, int(0.99 * values.numel()))).values) or 1.0
    reading = "A row for each token, a column for each dimension. Blue is positive, orange negative; the largest 1% share the end colours."
    return heatmap(values, Axis("dimension"), tokens, "value", title, reading, signed=True, limits=(-reach, reach))


def moment_charts(trace: Trace, before: Tensor, after: Tensor, tokens: Axis) -> tuple[go.Figure, go.Figure]:
    stages = {"before": before, "normalised": before_gain(trace, before), "after the learned gain": after}
    means, variances = ({name: moments(states)[which] for name, states in stages.items()} for which in (0, 1))
    if trace.config.norm_kind == "rms":
        squares = {name: states.square().mean(-1) for name, states in stages.items()}
        return (
            lines(means, tokens, "mean", "Each token's mean", "RMSNorm doesn't centre, so the mean is only rescaled."),
            lines(
                squares,
                tokens,
                "mean square",
                "Each token's mean square",
                "Normalising brings it to 1 for every token.",
            ),
        )
    return (
        lines(
            means, tokens, "mean", "Each token's mean", "Taken over a token's dimensions. Normalising brings it to 0."
        ),
        lines(
            variances,
            tokens,
            "variance",
            "Each token's variance",
            "Normalising brings it to 1, whatever it was before.",
        ),
    )


def firing_charts(config: Config, before: Tensor, after: Tensor, tokens: Axis) -> tuple[go.Figure, go.Figure]:
    """`before` and `after` are the feed-forward's hidden units on either side of the activation."""
    name, fired = activation_name(config), before > 0
    if config.activation == "relu" and not config.gated:
        reading = "A blank cell is a unit that ReLU set to 0. A blue one fired, and stronger blue means harder."
        units = heatmap(
            after.masked_fill(~fired, torch.nan),
            Axis("hidden unit"),
            tokens,
            "activation",
            "Which ReLU units fire",
            reading,
        )
        units.update_traces(colorscale=[[0, "rgba(26,133,200,0.35)"], [1, COLOURS[0]]])
    else:
        units = matrix_chart(after, tokens, f"Hidden units after {name}{' and the gate' * config.gated}").update_xaxes(
            title_text="hidden unit"
        )
    reading = f"The share of the {config.d_mlp} units whose input to {name} is positive."
    return units, lines(
        {"firing": 100 * fired.float().mean(-1)},
        tokens,
        "units firing (%)",
        "How many fire for each token",
        reading,
        bars=True,
    )


def length_chart(parts: Mapping[str, Tensor], tokens: Axis) -> go.Figure:
    reading = "The length of each token's vector in the parts that are added, and in their sum."
    return lines(
        {name: part.norm(dim=-1) for name, part in parts.items()}, tokens, "norm", "The parts and their sum", reading
    )
