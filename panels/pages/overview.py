"""The whole model as a diagram, over the live view of the part that was clicked."""

from collections.abc import Iterator
from functools import partial

from ...model.model import Model
from ...model.sites import stack_config
from ...model.transformer import stack_hook
from ...syntax.parser import find_parser
from ...toys.recipe import Recipe
from ...toys.tasks import TASKS
from ...viz.overview import model_diagram
from ...viz.tables import Table
from .. import choices
from ..controls import Button, Control
from ..panel import Panel, Section, sentences, shows
from ..run import Run
from ..view import View
from . import block, distance, outputs, parses, positions, predictions

_LEAD = "Click any part to see it at work on your text."
_HEADS = {"text": "Classifier", "tokens": "Tagger", "answer": "Answer head"}


def page(run: Run, view: View) -> Iterator[Section]:
    yield Section(panels=[diagram])
    yield Section([_layer, _head, _full_page, _the_2017_design], [part, _beside], _LEAD)


def _head_title(model: Model) -> str:
    if model.config.task:
        return _HEADS[model.config.task.kind]
    return (
        "Parser" if find_parser(model) and not model.network.head else "Word scores" if model.network.head else "Output"
    )


def _picked(model: Model, view: View, value: str) -> dict[str, object]:
    stack, name = value.split()
    site = "self" if stack == "blocks" else "cross" if name == "X_cross" else "decoder"
    if not name.startswith("X"):
        return {"site": site, "inspect": name}
    not_in_first = name == "X_norm_1" and view.layer == 0 and not model.config.first_norm
    return {"site": site, "inspect": "block", "step": name} | ({"layer": 1} if not_in_first else {})


def diagram(run: Run, view: View) -> Panel:
    chosen = f"{view.stack} {view.step if view.inspect == 'block' else view.inspect}"
    picture = model_diagram(run.model, run.experiment, _head_title(run.model), chosen)
    paths = "The residual paths are cut." if "residual" in run.parts_off else "Orange arrows are residual paths."
    first = "" if run.model.config.first_norm else "Layer 0 has no norm of its own before attention."
    caption = sentences("Read from left to right.", paths, first)
    return Panel("The whole model", picture, caption, shows(run), size="strip", picks=partial(_picked, run.model, view))


def _layer(run: Run, view: View) -> Control | None:
    return choices.layer(run, view) if view.inspect == "block" else None


def _head(run: Run, view: View) -> Control | None:
    return block.head(run, view) if view.inspect == "block" else None


def _full_page(run: Run, view: View) -> Button | None:
    pages = {"positions": "positions", "block": "attention" if view.step in ("X_mha", "X_cross") else "block"}
    pages |= {"Parser": {"output": "syntax"}, "Output": {}}.get(_head_title(run.model), {"output": "predictions"})
    return (
        Button("Open its own page", {}, "open_in_full", page=pages[view.inspect], quiet=True)
        if view.inspect in pages
        else None
    )


def _the_2017_design(run: Run, view: View) -> Button | None:
    changes = {"model": Recipe("translate").name(), "text": TASKS["translate"].samples[0]}
    return (
        None
        if run.model.config.decoder
        else Button("See the 2017 design, as a toy translator", changes, "translate", quiet=True)
    )


def _activation(run: Run, hook: str, title: str) -> Panel:
    return block.activation(run, hook, run.having([hook])[hook], title)


def part(run: Run, view: View) -> Panel | None:
    match view.inspect:
        case "tokens":
            encoding = run.encodings[view.stack]
            rows = list(zip(range(len(encoding)), choices.token_names(encoding), encoding.ids, strict=True))
            caption = "The text is cut into tokens, and each becomes its number in the vocabulary."
            return Panel("Tokens", Table(("position", "token", "id"), rows), caption, shows(run, "token ids"))
        case "embeddings":
            scale = stack_config(run.model.config, view.stack).embed_scale
            title = "Each token's row of the embedding table" + ("" if scale == 1 else f", times √{scale**2:.0f}")
            return _activation(run, stack_hook(view.stack, "hook_embed"), title)
        case "positions":
            return _positions(run, view.change(positions="model"))
        case "input":
            return _activation(run, f"{view.stack}.0.hook_resid_pre", "The first block's input")
        case "block":
            return block.step_heatmap(run, view) or block.matrix(run, view)
        case "output" if run.model.config.task:
            return outputs.output(run, view)
        case "output" if run.model.network.head:
            return predictions.top_tokens(run, view)
        case "output" if find_parser(run.model):
            return parses.tree(run, view)
    return _activation(run, stack_hook(view.stack, "hook_final"), "Each token's output vector")


def _positions(run: Run, view: View) -> Panel | None:
    hook = stack_hook(view.stack, "hook_pos_embed")
    if hook in run.model.hook_names:
        return _activation(run, hook, "The vector added at each position")
    return (distance.bias_curves if positions.scheme(run, view) == "relative" else positions.angles)(run, view)


def _beside(run: Run, view: View) -> Panel | None:
    return block.matrix(run, view) if view.inspect == "block" and view.step in ("X_mha", "X_cross") else None
