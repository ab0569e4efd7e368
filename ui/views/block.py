"""The Inside a block page: one layer, a step at a time."""

import streamlit as st

from ...analysis.residual import largest_difference
from ...model.sites import SITES, StackName, stack_config
from ...viz import block
from ...viz.attention import attention_heatmap
from ...viz.residual import token_axis
from ...viz.steps import Step, block_steps, norm_name
from .. import controls, display, state
from ..runs import Run
from ..text import paragraph

_ORDERS = {
    "post": "Post-norm: each sub-layer's output is added to the stream, and the sum is normalised.",
    "pre": "Pre-norm: each sub-layer reads a normalised copy, and adds its output to the stream itself.",
    "parallel": "Parallel: attention and the feed-forward both read the block's input, and their outputs are added together.",
}


def page(run: Run) -> None:
    with controls.row():
        site = controls.site(run.model.config, stacks_only=True)
        stack = SITES[site].stack
        config = stack_config(run.model.config, stack)
        layer = controls.number("layer", "Layer", config.n_layers)
        steps = {step.name: step for step in block_steps(config, run.trace.experiment)}
        name = state.valid("step", lambda name: name in steps, f"the steps here are {', '.join(steps)}")
        _stepper(list(steps), name, layer, config.n_layers)
    is_last = layer == config.n_layers - 1
    destination = "next block" if not is_last else "final norm" if config.final_norm else "output"
    picture = block.block_diagram(list(steps.values()), name, destination)
    display.drawing(
        picture,
        f"Layer {layer}",
        f"Click a step. {_ORDERS[config.norm_placement]}",
        lambda picked: state.put(step=picked),
    )

    step, prefix = steps[name], f"{stack}.{layer}."
    values, tokens = run.trace[prefix + step.hook], token_axis(run.trace, stack)
    with st.container(border=True, gap="xsmall"):
        st.latex(step.equation)
        paragraph(f"{step.meaning} Shape: {values.shape[0]} tokens × {values.shape[1]} dimensions.")
        if name == list(steps)[-1]:
            _hand_over(run, stack, layer, step, is_last)
    matrix = block.matrix_chart(values, tokens, f"{name} in layer {layer}")
    inputs = [run.trace[prefix + steps[read].hook] for read in step.reads]
    if step.kind == "attention":
        attended = "cross" if name == "X_cross" else "decoder" if stack == "decoder" else "self"
        display.charts([matrix, attention_heatmap(run.view(site=attended), layer, state.index("head", config.n_heads))])
    elif step.kind == "add":
        display.charts(
            [matrix, block.length_chart(dict(zip(step.reads, inputs, strict=True)) | {name: values}, tokens)]
        )
    else:
        display.chart(matrix)
    if step.kind == "norm":
        display.charts(block.moment_charts(run.trace, inputs[0], values, tokens))
    if step.kind == "feed-forward":
        display.charts(
            block.firing_charts(config, run.trace[prefix + "mlp.hook_pre"], run.trace[prefix + "mlp.hook_post"], tokens)
        )


def _stepper(names: list[str], name: str, layer: int, layers: int) -> None:
    if not controls.shown("step"):
        return
    at = layer * len(names) + names.index(name)
    for label, icon, to in ("Back", "arrow_back", at - 1), ("Next step", "arrow_forward", at + 1):
        place = {"layer": to // len(names), "step": names[to % len(names)]}
        st.button(
            label,
            icon=f":material/{icon}:",
            disabled=not 0 <= to < layers * len(names),
            on_click=state.put,
            kwargs=place,
        )


def _hand_over(run: Run, stack: StackName, layer: int, step: Step, is_last: bool) -> None:
    config = run.model.config
    if is_last:
        after = f" It goes through one final {norm_name(config)}." * config.final_norm
        paragraph(f"This is the last block, so {step.name} is the stack's output.{after}", "hs-strong")
        return
    gap = largest_difference(
        run.trace[f"{stack}.{layer}.{step.hook}"], run.trace[f"{stack}.{layer + 1}.hook_resid_pre"]
    )
    paragraph(
        f"{step.name} is the block's output, and it is layer {layer + 1}'s input X. Largest difference between the two: {gap:g}.",
        "hs-strong",
    )
