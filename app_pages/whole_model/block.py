"""One layer, a step at a time."""

from dataclasses import replace

import torch
from torch import Tensor

from ...analysis.residual import before_gain, largest_difference, moments
from ...language import msg, msg_in, plural, sentences
from ...model.config import Config
from ...model.sites import Head, place_of, stack_config
from ...panels import Button, Choice, Group, Panel, Run, View, choices, choosing, needs, of_run
from ...panels.window import Window, rows_of, window_axis, window_choice, window_of
from ...viz import Axis, Heatmap, Lines, Series
from ...viz.block import block_diagram
from ...viz.scales import clipping_note, needs_log, signed_limits
from ...viz.steps import Step, activation_name, block_steps, norm_name
from ..attention.explorer import heatmap
from .settings import STEP

_DIMENSION = msg("dimension")
_MEAN = msg("mean")
_ORDERS = {
    "post": msg("Post-norm: each sub-layer's output is added to the stream, and the sum is normalised."),
    "pre": msg("Pre-norm: each sub-layer reads a normalised copy, and adds its output to the stream itself."),
    "output": msg("Each sub-layer reads the stream itself, and its output is normalised before it is added."),
    "both": msg("Each sub-layer reads a normalised copy, and its output is normalised again before it is added."),
    "parallel": msg(
        "Parallel: attention and the feed-forward both read the block's input, and their outputs are added together."
    ),
}


def _config(run: Run, view: View) -> Config:
    return stack_config(run.model.config, view.stack)


def _steps(run: Run, view: View) -> dict[str, Step]:
    return {step.name: step for step in block_steps(run.model, view.stack, view.layer, run.experiment)}


def _step(run: Run, view: View) -> Step:
    return _steps(run, view)[view[STEP]]


def _values(run: Run, view: View, hook: str) -> Tensor:
    block = f"{view.stack}.{view.layer}."
    read = (name for name in run.model.hook_names if name.startswith(block) and "attn.hook" not in name)
    return rows_of(run, view, block + hook, read)


def head(run: Run, view: View) -> Choice | None:
    return choices.head(run, view) if _step(run, view).kind == "attention" else None


@needs("insides")
def stepper(run: Run, view: View) -> Group:
    near = range(max(view.layer - 1, 0), min(view.layer + 2, _config(run, view).n_layers))
    places = [(layer, name) for layer in near for name in _steps(run, view.replace({View.layer: layer}))]
    at = places.index((view.layer, view[STEP]))

    def button(label: str, icon: str, to: int) -> Button:
        layer, name = places[to % len(places)]
        return Button(label, {View.layer: layer, STEP: name}, icon, disabled=not 0 <= to < len(places))

    return Group(
        "step", [button(msg("Step back"), "arrow_back", at - 1), button(msg("Next step"), "arrow_forward", at + 1)]
    )


def on_order(run: Run, view: View) -> str:
    """Say where this block's norms and sums stand."""
    config = _config(run, view)
    order = "" if {"norm", "residual"} & run.parts_off else _ORDERS[config.norm_placement]
    if view.layer == 0 and not config.first_norm:
        return sentences(order, msg("This layer's attention needs no norm, since the embeddings have just had one."))
    return order


@needs("insides")
def diagram(run: Run, view: View) -> Panel:
    config = _config(run, view)
    after_the_last = msg("final norm") if config.final_norm else msg("output")
    destination = msg("next block") if view.layer < config.n_layers - 1 else after_the_last
    picture = block_diagram(list(_steps(run, view).values()), view[STEP], destination)
    caption = on_order(run, view) or msg("The block's steps, in order.")
    title = msg("Layer {layer}", layer=view.layer)
    return Panel(title, picture, caption, of_run(run), size="strip", picks=lambda name: {STEP: name})


@needs("insides")
def equation(run: Run, view: View) -> Panel:
    step = _step(run, view)
    tokens, width = window_of(run, view).total, _values(run, view, step.hook).shape[1]
    is_last = step.name == list(_steps(run, view))[-1]
    hand_over = _hand_over(run, view, step) if is_last else ""
    shape = plural(
        "Shape: {count} token × {width} dimensions.", "Shape: {count} tokens × {width} dimensions.", tokens, width=width
    )
    caption = sentences(step.meaning, shape, hand_over)
    return Panel("", None, caption, of_run(run), size="strip", equation=step.equation)


def _hand_over(run: Run, view: View, step: Step) -> str:
    config = _config(run, view)
    following = view.layer + 1
    if following == config.n_layers:
        final = msg("It goes through one final {norm}.", norm=norm_name(config)) if config.final_norm else ""
        return sentences(msg("This is the last block, so {step} is the stack's output.", step=step.name), final)
    next_input = f"{view.stack}.{following}.hook_resid_pre"
    gap = largest_difference(_values(run, view, step.hook), rows_of(run, view, next_input))
    return msg(
        "{step} is the block's output, and it is layer {layer}'s input X. Largest difference between the two: {gap:g}.",
        step=step.name,
        layer=following,
        gap=gap,
    )


def activation(
    run: Run, hook: str, values: Tensor, title: str, window: Window | None = None, across: str = _DIMENSION
) -> Panel:
    """`values` are the rows in the window, or without one all of them."""
    stack, _ = place_of(hook)
    window = window or Window(0, len(values), len(values))
    limits = signed_limits(values)
    chart = Heatmap(values, Axis(across), window_axis(run, window, stack), msg("value"), "signed", limits)
    caption = sentences(
        msg("A row for each token. Blue is positive, orange negative."), window.note, clipping_note(values, limits)
    )
    return Panel(title, chart, caption, of_run(run, hook))


@needs("insides")
def matrix(run: Run, view: View) -> Panel:
    step = _step(run, view)
    hook = f"{view.stack}.{view.layer}.{step.hook}"
    title = msg("{step} in layer {layer}", step=step.name, layer=view.layer)
    panel = activation(run, hook, _values(run, view, step.hook), title, window_of(run, view))
    return panel if step.kind in ("attention", "add") else replace(panel, size="wide")


def step_head(view: View) -> Head:
    own = "decoder" if view.stack == "decoder" else "self"
    return Head(view.layer, view.head, "cross" if view[STEP] == "X_cross" else own)


@needs("insides")
def step_heatmap(run: Run, view: View) -> Panel | None:
    """Draw the attention of this step by piece, like the matrix beside it."""
    if _step(run, view).kind != "attention":
        return None
    return heatmap(run, View(choosing(step_head(view))))


def _by_token(run: Run, view: View, named: dict[str, Tensor], quantity: str, title: str, caption: str) -> Panel:
    series = [Series(name, values) for name, values in named.items()]
    every = torch.cat(list(named.values()))
    log = quantity != _MEAN and every.min() > 0 and any(map(needs_log, (every, *named.values())))
    window = window_of(run, view)
    chart = Lines(series, window_axis(run, window, view.stack), quantity, log=bool(log))
    measure = msg("{quantity} at {step} in layer {layer}", quantity=quantity, step=view[STEP], layer=view.layer)
    return Panel(title, chart, sentences(caption, window.note), of_run(run, measure))


@needs("insides")
def parts_and_sum(run: Run, view: View) -> Panel | None:
    steps = _steps(run, view)
    if steps[view[STEP]].kind != "add":
        return None
    lengths = {
        name: _values(run, view, steps[name].hook).norm(dim=-1) for name in (*steps[view[STEP]].reads, view[STEP])
    }
    caption = msg("The length of each token's vector in the parts that are added, and in their sum.")
    return _by_token(run, view, lengths, msg("norm"), msg("The parts and their sum"), caption)


def _stages(run: Run, view: View) -> dict[str, Tensor]:
    """Give the vectors before, inside and after a norm, if this step is one that is at work."""
    steps = _steps(run, view)
    if steps[view[STEP]].kind != "norm" or "norm" in run.parts_off:
        return {}
    before, after = (_values(run, view, steps[name].hook) for name in (steps[view[STEP]].reads[0], view[STEP]))
    return {
        msg_in("normalising", "before"): before,
        msg("normalised"): before_gain(run.trace, before),
        msg("after the learned gain"): after,
    }


@needs("insides")
def means(run: Run, view: View) -> Panel | None:
    if not (stages := _stages(run, view)):
        return None
    caption = msg("The mean is taken over a token's dimensions. Normalising brings it to 0.")
    if _config(run, view).norm_kind == "rms":
        caption = msg("RMSNorm doesn't subtract the mean, so it is only rescaled.")
    values = {name: moments(states)[0] for name, states in stages.items()}
    return _by_token(run, view, values, _MEAN, msg("Each token's mean"), caption)


@needs("insides")
def spreads(run: Run, view: View) -> Panel | None:
    if not (stages := _stages(run, view)):
        return None
    caption = msg("Normalising brings it to 1, whatever it was before.")
    if _config(run, view).norm_kind == "rms":
        squares = {name: states.square().mean(-1) for name, states in stages.items()}
        return _by_token(run, view, squares, msg("mean square"), msg("Each token's mean square"), caption)
    variances = {name: moments(states)[1] for name, states in stages.items()}
    return _by_token(run, view, variances, msg("variance"), msg("Each token's variance"), caption)


@needs("insides")
def hidden_units(run: Run, view: View) -> Panel | None:
    if _step(run, view).kind != "feed-forward":
        return None
    config = _config(run, view)
    hook = f"{view.stack}.{view.layer}.mlp.hook_post"
    values, window = _values(run, view, "mlp.hook_post"), window_of(run, view)
    if config.gated:
        title = msg("Hidden units after {function} and the gate", function=activation_name(config))
        return activation(run, hook, values, title, window, msg("hidden unit"))
    if config.activation != "relu":
        title = msg("Hidden units after {function}", function=activation_name(config))
        return activation(run, hook, values, title, window, msg("hidden unit"))
    fired = values.masked_fill(values <= 0, torch.nan)
    chart = Heatmap(
        fired, Axis(msg("hidden unit")), window_axis(run, window, view.stack), msg("activation"), "positive"
    )
    caption = msg(
        "A blank cell is a unit that ReLU set to 0. A blue one fired, and a stronger blue means a larger value."
    )
    return Panel(msg("Which ReLU units fire"), chart, sentences(caption, window.note), of_run(run, hook))


@needs("insides")
def firing(run: Run, view: View) -> Panel | None:
    if _step(run, view).kind != "feed-forward":
        return None
    config, window = _config(run, view), window_of(run, view)
    share = 100 * (_values(run, view, "mlp.hook_pre") > 0).float().mean(-1)
    chart = Lines(
        [Series(msg("firing"), share)], window_axis(run, window, view.stack), msg("units firing (%)"), bars=True
    )
    caption = msg(
        "The share of the {count} units whose input to {function} is positive.",
        count=config.d_mlp,
        function=activation_name(config),
    )
    provenance = of_run(run, msg("units firing in layer {layer}", layer=view.layer))
    return Panel(msg("How many fire for each token"), chart, sentences(caption, window.note), provenance)


CONTROLS = (choices.stack, choices.layer, head, stepper, window_choice)
DETAILS = (step_heatmap, parts_and_sum, means, spreads, hidden_units, firing)  # each belongs to one kind of step
