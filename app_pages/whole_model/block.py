"""One layer, a step at a time."""

from dataclasses import replace

import torch
from torch import Tensor

from ...analysis.residual import before_gain, largest_difference, moments
from ...language import sentences
from ...model.config import Config
from ...model.sites import Head, place_of, stack_config
from ...panels import Button, Choice, Group, Panel, Run, View, choices, choosing, of_run
from ...viz import Axis, Heatmap, Lines, Series
from ...viz.block import block_diagram
from ...viz.scales import clipping_note, needs_log, signed_limits
from ...viz.steps import Step, activation_name, block_steps, norm_name
from ..attention.explorer import heatmap
from .settings import STEP

_ORDERS = {
    "post": "Post-norm: each sub-layer's output is added to the stream, and the sum is normalised.",
    "pre": "Pre-norm: each sub-layer reads a normalised copy, and adds its output to the stream itself.",
    "output": "Each sub-layer reads the stream itself, and its output is normalised before it is added.",
    "both": "Each sub-layer reads a normalised copy, and its output is normalised again before it is added.",
    "parallel": "Parallel: attention and the feed-forward both read the block's input, and their outputs are added together.",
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
    return run.trace_with(read)[block + hook]


def head(run: Run, view: View) -> Choice | None:
    return choices.head(run, view) if _step(run, view).kind == "attention" else None


def stepper(run: Run, view: View) -> Group:
    near = range(max(view.layer - 1, 0), min(view.layer + 2, _config(run, view).n_layers))
    places = [(layer, name) for layer in near for name in _steps(run, view.replace({View.layer: layer}))]
    at = places.index((view.layer, view[STEP]))

    def button(label: str, icon: str, to: int) -> Button:
        layer, name = places[to % len(places)]
        return Button(label, {View.layer: layer, STEP: name}, icon, disabled=not 0 <= to < len(places))

    return Group("step", [button("Step back", "arrow_back", at - 1), button("Next step", "arrow_forward", at + 1)])


def on_order(run: Run, view: View) -> str:
    """Say where this block's norms and sums stand."""
    config = _config(run, view)
    order = "" if {"norm", "residual"} & run.parts_off else _ORDERS[config.norm_placement]
    if view.layer == 0 and not config.first_norm:
        return sentences(order, "This layer's attention needs no norm, since the embeddings have just had one.")
    return order


def diagram(run: Run, view: View) -> Panel:
    config = _config(run, view)
    after_the_last = "final norm" if config.final_norm else "output"
    destination = "next block" if view.layer < config.n_layers - 1 else after_the_last
    picture = block_diagram(list(_steps(run, view).values()), view[STEP], destination)
    caption = on_order(run, view) or "The block's steps, in order."
    return Panel(f"Layer {view.layer}", picture, caption, of_run(run), size="strip", picks=lambda name: {STEP: name})


def equation(run: Run, view: View) -> Panel:
    step = _step(run, view)
    tokens, width = _values(run, view, step.hook).shape
    is_last = step.name == list(_steps(run, view))[-1]
    hand_over = _hand_over(run, view, step) if is_last else ""
    caption = sentences(step.meaning, f"Shape: {tokens} tokens × {width} dimensions.", hand_over)
    return Panel("", None, caption, of_run(run), size="strip", equation=step.equation)


def _hand_over(run: Run, view: View, step: Step) -> str:
    config = _config(run, view)
    following = view.layer + 1
    if following == config.n_layers:
        final = f"It goes through one final {norm_name(config)}." if config.final_norm else ""
        return sentences(f"This is the last block, so {step.name} is the stack's output.", final)
    next_input = f"{view.stack}.{following}.hook_resid_pre"
    gap = largest_difference(_values(run, view, step.hook), run.trace_with([next_input])[next_input])
    return f"{step.name} is the block's output, and it is layer {following}'s input X. Largest difference between the two: {gap:g}."


def activation(run: Run, hook: str, values: Tensor, title: str, across: str = "dimension") -> Panel:
    stack, _ = place_of(hook)
    limits = signed_limits(values)
    chart = Heatmap(values, Axis(across), choices.token_axis(run, stack), "value", "signed", limits)
    caption = sentences("A row for each token. Blue is positive, orange negative.", clipping_note(values, limits))
    return Panel(title, chart, caption, of_run(run, hook))


def matrix(run: Run, view: View) -> Panel:
    step = _step(run, view)
    hook = f"{view.stack}.{view.layer}.{step.hook}"
    panel = activation(run, hook, _values(run, view, step.hook), f"{step.name} in layer {view.layer}")
    return panel if step.kind in ("attention", "add") else replace(panel, size="wide")


def step_head(view: View) -> Head:
    own = "decoder" if view.stack == "decoder" else "self"
    return Head(view.layer, view.head, "cross" if view[STEP] == "X_cross" else own)


def step_heatmap(run: Run, view: View) -> Panel | None:
    """Draw the attention of this step by piece, like the matrix beside it."""
    if _step(run, view).kind != "attention":
        return None
    return heatmap(run, View(choosing(step_head(view))))


def _by_token(run: Run, view: View, named: dict[str, Tensor], quantity: str, title: str, caption: str) -> Panel:
    series = [Series(name, values) for name, values in named.items()]
    every = torch.cat(list(named.values()))
    log = quantity != "mean" and every.min() > 0 and any(map(needs_log, (every, *named.values())))
    chart = Lines(series, choices.token_axis(run, view.stack), quantity, log=bool(log))
    return Panel(title, chart, caption, of_run(run, f"{quantity} at {view[STEP]} in layer {view.layer}"))


def parts_and_sum(run: Run, view: View) -> Panel | None:
    steps = _steps(run, view)
    if steps[view[STEP]].kind != "add":
        return None
    lengths = {
        name: _values(run, view, steps[name].hook).norm(dim=-1) for name in (*steps[view[STEP]].reads, view[STEP])
    }
    caption = "The length of each token's vector in the parts that are added, and in their sum."
    return _by_token(run, view, lengths, "norm", "The parts and their sum", caption)


def _stages(run: Run, view: View) -> dict[str, Tensor]:
    """Give the vectors before, inside and after a norm, if this step is one that is at work."""
    steps = _steps(run, view)
    if steps[view[STEP]].kind != "norm" or "norm" in run.parts_off:
        return {}
    before, after = (_values(run, view, steps[name].hook) for name in (steps[view[STEP]].reads[0], view[STEP]))
    return {"before": before, "normalised": before_gain(run.trace, before), "after the learned gain": after}


def means(run: Run, view: View) -> Panel | None:
    if not (stages := _stages(run, view)):
        return None
    caption = "Taken over a token's dimensions. Normalising brings it to 0."
    if _config(run, view).norm_kind == "rms":
        caption = "RMSNorm doesn't centre, so the mean is only rescaled."
    values = {name: moments(states)[0] for name, states in stages.items()}
    return _by_token(run, view, values, "mean", "Each token's mean", caption)


def spreads(run: Run, view: View) -> Panel | None:
    if not (stages := _stages(run, view)):
        return None
    caption = "Normalising brings it to 1, whatever it was before."
    if _config(run, view).norm_kind == "rms":
        squares = {name: states.square().mean(-1) for name, states in stages.items()}
        return _by_token(run, view, squares, "mean square", "Each token's mean square", caption)
    variances = {name: moments(states)[1] for name, states in stages.items()}
    return _by_token(run, view, variances, "variance", "Each token's variance", caption)


def hidden_units(run: Run, view: View) -> Panel | None:
    if _step(run, view).kind != "feed-forward":
        return None
    config = _config(run, view)
    hook = f"{view.stack}.{view.layer}.mlp.hook_post"
    values = _values(run, view, "mlp.hook_post")
    if config.gated:
        return activation(
            run, hook, values, f"Hidden units after {activation_name(config)} and the gate", "hidden unit"
        )
    if config.activation != "relu":
        return activation(run, hook, values, f"Hidden units after {activation_name(config)}", "hidden unit")
    fired = values.masked_fill(values <= 0, torch.nan)
    chart = Heatmap(fired, Axis("hidden unit"), choices.token_axis(run, view.stack), "activation", "positive")
    caption = "A blank cell is a unit that ReLU set to 0. A blue one fired, and stronger blue means harder."
    return Panel("Which ReLU units fire", chart, caption, of_run(run, hook))


def firing(run: Run, view: View) -> Panel | None:
    if _step(run, view).kind != "feed-forward":
        return None
    config = _config(run, view)
    share = 100 * (_values(run, view, "mlp.hook_pre") > 0).float().mean(-1)
    chart = Lines([Series("firing", share)], choices.token_axis(run, view.stack), "units firing (%)", bars=True)
    caption = f"The share of the {config.d_mlp} units whose input to {activation_name(config)} is positive."
    return Panel("How many fire for each token", chart, caption, of_run(run, f"units firing in layer {view.layer}"))


CONTROLS = (choices.stack, choices.layer, head, stepper)
DETAILS = (step_heatmap, parts_and_sum, means, spreads, hidden_units, firing)  # each belongs to one kind of step
