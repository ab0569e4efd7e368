"""The panels, controls and views that a lesson can name. Each page lists its own."""

from collections.abc import Sequence

from ...panels import AnyControl
from ...panels.page import Section, Sections
from ..attention.page import CONTROLS as EXPLORER_CONTROLS
from ..menu import PAGES
from ..whole_model import block

_ALL = PAGES.values()
PANELS = {name: make for page in _ALL for name, make in {**page.panels, **page.textless_panels}.items()}
SELF_CONTAINED = {name for page in _ALL if not page.reads_model for name in page.panels}  # with their own model
TEXTLESS = SELF_CONTAINED | {name for page in _ALL for name in page.textless_panels}
CONTROLS = {setting.name: control for page in _ALL for setting, control in page.controls.items()}
IN_THE_HEADER = ("text", "model")


def _fixed(controls: Sequence[AnyControl], *panels: str) -> Sections:
    return lambda _run, _view: [Section(controls, [PANELS[name] for name in panels])]


_TOKENS = CONTROLS["token"], CONTROLS["key"]
# A step of format 1 names one of these instead of its panels.
VIEWS: dict[str, Sections] = {
    "explorer": _fixed(EXPLORER_CONTROLS, "explorer"),
    "heatmap": _fixed([], "heatmap"),
    "pair": _fixed(_TOKENS, "vectors", "heatmap", "arithmetic"),
    "softmax": _fixed(_TOKENS, "scores", "softmax", "linking_heads"),
    "phrase": _fixed([CONTROLS["layer"], CONTROLS["head"]], "phrase_heatmap", "phrase_heads", "phrase_costs"),
    "block": lambda _run, _view: [
        Section(block.CONTROLS, [block.diagram, block.matrix, block.equation, *block.DETAILS])
    ],
    **{path: PAGES[path].sections for path in ("positions", "residual", "predictions", "syntax", "experiments")},
}
