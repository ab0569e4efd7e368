"""The diagram of a whole model."""

import re

from ..language import msg, plural, translated
from ..model.config import Config
from ..model.experiment import Experiment
from ..model.model import Model
from ..model.sites import StackName
from . import svg
from .axes import COLOURS, GREY
from .block import TYPE, Row, arrow, draw_steps
from .steps import Step, block_steps, norm_name

_HEIGHT, _GAP, _LIFT = 46, 14, 24
_FRAME, _ABOVE = 31, 52  # over the boxes: the top of their frame, and of its title
_NAME = 14  # the type of a step's name, as its equation has it
_INSIDE_ATTENTION = {"rotary": msg("Rotary positions"), "relative": msg("Distance bias")}


def _round_block(block: list[Step], config: Config, experiment: Experiment, first: str, head: str) -> list[Step]:
    """A stack's steps. Those outside the block are named as the page's `inspect` names them."""
    positioned = config.positions not in _INSIDE_ATTENTION and "positions" not in experiment.parts_off(config)
    entry = [("tokens", "input", first), ("embeddings", "input", msg("Embeddings"))]
    entry += [("positions", "add", msg("+ Positions"))] if positioned else []
    entry += [("input", "norm", norm_name(config))] if config.embed_norm else []
    leaving = [("final", "norm", norm_name(config))] if config.final_norm else []
    leaving += [("output", "input", head)] if head else []
    steps: list[Step] = []

    def extend(parts: list[tuple[str, str, str]]) -> None:
        for name, kind, title in parts:
            steps.append(Step(name, kind, title, "", tuple(each.name for each in steps[-1:]), "", ""))  # type: ignore[arg-type]

    extend(entry)
    steps += [block[0]._replace(title="X", reads=(steps[-1].name,)), *block[1:]]
    extend(leaving)
    return steps


def model_diagram(model: Model, experiment: Experiment, head: str, chosen: str, layer: int) -> svg.Drawing:
    """Draw each stack with the steps of one layer. `head` names what reads the last stack.

    A part is picked as its stack and its step: "decoder X_cross".
    """
    config = model.config
    stacks: dict[StackName, Config] = (
        {"blocks": config, "decoder": config.decoder} if config.decoder else {"blocks": config}
    )
    parts, rows, width = [], [], 0.0
    for number, (stack, own) in enumerate(stacks.items()):
        first = msg("Tokens") if len(stacks) == 1 else msg("Target") if number else msg("Source")
        block = block_steps(model, stack, min(layer, own.n_layers - 1), experiment)
        steps = _round_block(block, own, experiment, first, head if own is config.output else "")
        top = _ABOVE + number * (_HEIGHT + _below(config) + 16 + _ABOVE)
        row = Row(steps, list(map(_width, steps)), top, _HEIGHT, _GAP, f"{stack} ", _LIFT)
        parts += _frame(row, block, _stack_title(own), _below(own))
        parts += draw_steps(row, chosen, _lines)
        parts += [svg.text(step.name, row.centre(step.name), row.top + _HEIGHT + 15, _NAME) for step in block[1:]]
        if (within := _inside_attention(own)) and "positions" not in experiment.parts_off(own):
            parts += _positions_within(row, within, chosen)
        rows.append(row)
        width = max(width, row.right(steps[-1].name) + _GAP + 4)
    if len(rows) > 1:
        parts += _to_cross_attention(*rows)
    height = rows[-1].top + _HEIGHT + _below(config.output) + 4
    return svg.drawing(parts, width, height, msg("The whole model"), name="model")


def _stack_title(config: Config) -> str:
    layers, heads = config.n_layers, config.n_heads
    if config.causal:
        title = msg("Decoder block × {layers}; heads: {heads}, causal mask", layers=layers, heads=heads)
    else:
        title = msg("Encoder block × {layers}; heads: {heads}", layers=layers, heads=heads)
    windows = [rule.window for rule in config.rules if rule.window is not None]
    if not windows:
        return title
    if config.causal:
        return plural(
            "{title}; {count} layer sees {window} tokens back",
            "{title}; {count} layers see {window} tokens back",
            len(windows),
            title=title,
            window=windows[0],
        )
    return plural(
        "{title}; {count} layer sees {window} tokens each way",
        "{title}; {count} layers see {window} tokens each way",
        len(windows),
        title=title,
        window=windows[0],
    )


def _lines(step: Step) -> list[str]:
    return re.split(r"(?<=\w) |(?<=-)", translated(step.title), maxsplit=1)


def _width(step: Step) -> float:
    title = max(svg.text_width(line, TYPE) for line in _lines(step)) * 0.92 + 16  # that guess is generous
    return max(title, svg.text_width(step.name, _NAME) - _GAP + 4) if step.hook else title


def _below(config: Config) -> int:
    """The room under a row, where it has arrows or a box there."""
    return 46 if config.norm_placement == "parallel" or _inside_attention(config) else 26


def _frame(row: Row, block: list[Step], title: str, below: int) -> list[str]:
    left, right = row.left(block[0].name) - _GAP / 2, row.right(block[-1].name) + _GAP / 2
    box = {"x": left, "y": row.top - _FRAME, "width": right - left, "height": _HEIGHT + _FRAME + below, "rx": 12}
    outline = svg.element("rect", fill="none", stroke=GREY, stroke_dasharray="5 4", **box)
    return [outline, svg.text(title, left + 4, row.top - _FRAME - 6, 14, text_anchor="start", font_weight="bold")]


def _inside_attention(config: Config) -> str | None:
    return _INSIDE_ATTENTION.get("relative" if config.has_distance_bias else config.positions)


def _positions_within(row: Row, title: str, chosen: str) -> list[str]:
    name, x, y = f"{row.prefix}positions", row.left("X_mha") + 10, row.top + _HEIGHT
    style = {"fill": COLOURS[1], "fill_opacity": "0.34" if chosen == name else "0.08", "stroke": COLOURS[1]}
    box = svg.element("rect", x=x - 102, y=y + 18, width=116, height=24, rx=7, **style)
    label = svg.text(title, x - 44, y + 35, 13)
    return [*arrow(f"M{x} {y + 18}V{y + 7}", x, y + 1, -90, COLOURS[1]), svg.pickable([box, label], name, title)]


def _to_cross_attention(encoder: Row, decoder: Row) -> list[str]:
    """The line leaves the encoder sideways, since a step's name may be under its box."""
    start, end = encoder.right(encoder.steps[-1].name), decoder.centre("X_cross")
    lane = decoder.top - _ABOVE - 1
    path = f"M{start} {encoder.top + _HEIGHT / 2}h{_GAP}V{lane}H{end}V{decoder.top - 7}"
    note = svg.text(msg("keys and values"), end + 8, lane + 16, TYPE, text_anchor="start")
    return [*arrow(path, end, decoder.top - 1, 90, COLOURS[0]), note]
