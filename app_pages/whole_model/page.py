from collections.abc import Iterator

from ...language import msg
from ...panels import Button, Page, Run, Section, View, choices, choosing, declared_in, needs
from ...toys.recipe import Recipe
from ...toys.tasks import TASKS
from . import block, parts, settings
from .settings import PART, STEP

_LEAD = msg("Read from left to right. Click any part to see it at work on your text.")
_OWN_PAGES = {"positions": "positions", "output": "predictions", "X_mha": "attention", "X_cross": "attention"}


@needs("insides")
def _sections(run: Run, view: View) -> Iterator[Section]:
    if view[PART] == "block":
        controls = choices.layer, block.head, block.stepper, parts.window, _own_page
        yield Section(controls, [parts.diagram, block.equation, block.matrix, *block.DETAILS], _LEAD)
    else:
        walk = Button(msg("Step through a block"), {PART: "block", STEP: "X"}, "arrow_forward")
        yield Section([walk, parts.window, _own_page, _the_2017_design], [parts.diagram, parts.part], _LEAD)


def _own_page(run: Run, view: View) -> Button | None:
    page = _OWN_PAGES.get(view[STEP] if view[PART] == "block" else view[PART])
    changes = choosing(block.step_head(view)) if page == "attention" else {}
    return Button(msg("Open its own page"), changes, "open_in_full", page=page, quiet=True) if page else None


def _the_2017_design(run: Run, view: View) -> Button | None:
    changes = {View.model: Recipe("translate").name(), View.text: TASKS["translate"].samples[0]}
    button = Button(msg("See the 2017 design, as a toy translator"), changes, "translate", quiet=True)
    return None if run.model.config.decoder else button


PAGE = Page(
    "model",
    msg("The whole model"),
    _sections,
    declared_in(settings),
    former_paths={"block": {PART: "block"}},
    panels={
        "model_diagram": parts.diagram,
        "model_part": parts.part,
        "block_diagram": block.diagram,
        "block_equation": block.equation,
        "block_matrix": block.matrix,
        "block_attention": block.step_heatmap,
        "block_parts": block.parts_and_sum,
        "block_means": block.means,
        "block_spreads": block.spreads,
        "block_units": block.hidden_units,
        "block_firing": block.firing,
    },
    controls={STEP: block.stepper},
)
