"""The diagram, and the live view of each of its parts."""

from functools import partial

from ...language import msg, msg_in, sentences
from ...model.model import Model
from ...model.network import stack_hook
from ...model.sites import stack_config
from ...panels import Changes, Choice, Panel, Run, View, choices, defaults, needs, of_run
from ...panels.window import rows_of, window_choice, window_of
from ...syntax.parser import find_parser
from ...viz import Table
from ...viz.overview import model_diagram
from ..positions import distance, vectors
from ..positions.settings import SECTION
from ..predictions import fine_tuned, language
from ..syntax import parses
from . import block
from .settings import PART, STEP

_HEADS = {"text": msg("Classifier"), "tokens": msg("Tagger"), "answer": msg("Answer head")}


def _head_title(model: Model) -> str:
    if model.config.task:
        return _HEADS[model.config.task.kind]
    if model.network.head:
        return msg("Word scores")
    return msg("Parser") if find_parser(model) else msg("Output")


def _picked(view: View, value: str) -> Changes:
    stack, name = value.split()
    site = "self" if stack == "blocks" else "cross" if name == "X_cross" else "decoder"
    place: Changes = {View.site: site, View.layer: view.layer, View.head: view.head}
    return {**place, PART: "block", STEP: name} if name.startswith("X") else {**place, PART: name}


@needs("insides")
def diagram(run: Run, view: View) -> Panel:
    in_block = view[PART] == "block"
    chosen = f"{view.stack} {view[STEP] if in_block else view[PART]}"
    picture = model_diagram(run.model, run.experiment, _head_title(run.model), chosen, view.layer)
    paths = (
        msg("The residual paths are cut.")
        if "residual" in run.parts_off
        else msg("Arrows over the boxes are residual paths.")
    )
    caption = sentences(paths, block.on_order(run, view) if in_block else "")
    return Panel(msg("The whole model"), picture, caption, of_run(run), size="strip", picks=partial(_picked, view))


def _activation(run: Run, view: View, hook: str, title: str) -> Panel:
    return block.activation(run, hook, rows_of(run, view, hook), title, window_of(run, view))


def output_vectors(run: Run, view: View) -> Panel:
    return _activation(run, view, stack_hook(view.stack, "hook_final"), msg("Each token's output vector"))


def window(run: Run, view: View) -> Choice | None:
    """Offer the window for the parts that have a row for each token."""
    model = run.model
    if view[PART] == "positions" and stack_hook(view.stack, "hook_pos_embed") not in model.hook_names:
        return None
    if view[PART] == "output" and (model.config.task or model.network.head or find_parser(model)):
        return None
    return window_choice(run, view)


@needs("insides")
def part(run: Run, view: View) -> Panel | None:
    match view[PART]:
        case "tokens":
            encoding, shown = run.encodings[view.stack], window_of(run, view)
            rows = list(zip(range(len(encoding)), choices.token_names(encoding), encoding.ids, strict=True))
            caption = msg("The text is cut into tokens, and each becomes its number in the vocabulary.")
            table = Table((msg("position"), msg("token"), msg_in("vocabulary", "id")), rows[shown.tokens])
            return Panel(msg("Tokens"), table, sentences(caption, shown.note), of_run(run, msg("token ids")))
        case "embeddings":
            scale = stack_config(run.model.config, view.stack).embed_scale
            title = msg("Each token's row of the embedding table")
            if scale != 1:
                title = msg("Each token's row of the embedding table, times √{width:.0f}", width=scale**2)
            return _activation(run, view, stack_hook(view.stack, "hook_embed"), title)
        case "positions":
            return _positions(run, view.replace(defaults(SECTION)))
        case "input":
            return _activation(run, view, f"{view.stack}.0.hook_resid_pre", msg("The first block's input"))
        case "block":
            return block.step_heatmap(run, view) or block.matrix(run, view)
        case "output" if run.model.config.task:
            return fine_tuned.output(run, view)
        case "output" if run.model.network.head:
            return language.top_tokens(run, view)
        case "output" if find_parser(run.model):
            return parses.tree(run, view)
    return output_vectors(run, view)


def _positions(run: Run, view: View) -> Panel | None:
    hook = stack_hook(view.stack, "hook_pos_embed")
    if hook in run.model.hook_names:
        return _activation(run, view, hook, msg("The vector added at each position"))
    return (distance.bias_curves if vectors.scheme(run, view) == "relative" else vectors.angles)(run, view)
