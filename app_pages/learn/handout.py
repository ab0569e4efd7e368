"""A lesson as slides in one HTML file, which needs no server and no network."""

import json
from collections.abc import Callable
from itertools import islice
from typing import Any

from latex2mathml.converter import convert

from ...model.catalogue import model_title
from ...model.errors import HeadscopeError, InputError
from ...panels import Panel, View
from ...panels.fit import fit
from ...panels.host import current_host
from ...panels.wire import PLOTLY_JS, panel_json
from ...viz.explorer import Explorer
from ...viz.offline import offline_page
from ...viz.scripts import WEB, bundle, stylesheet
from ..banner import headline, outcome
from ..menu import PAGE_SETTINGS
from . import steps
from .lessons import Lesson, LessonStep, worded

_BUTTONS = {"en": ("Back", "Next"), "zh": ("上一步", "下一步")}
_BODY = """<noscript>These slides need JavaScript.</noscript>
<script>{plotly}</script>
<script>(() => {{
{script}
showSlides({deck});
}})();</script>"""


def handout(lesson: Lesson, language: str, on_slide: Callable[[], object] = lambda: None) -> str:
    made = []
    for number, step in enumerate(lesson.steps, 1):
        try:
            made.append(_slide(step, language))
        except HeadscopeError as error:
            raise InputError(f"Step {number} can't be drawn. {error}") from None
        on_slide()
    title = worded(lesson.title, language)
    has_charts = any('"chart"' in panel.get("json", "") for slide in made for panel in slide["panels"])
    explorer_style = stylesheet(WEB / "controls.css", WEB / "explorer.css")
    deck = {"title": title, "buttons": _BUTTONS[language], "slides": made, "explorerStyle": explorer_style}
    plotly = PLOTLY_JS.read_text("utf-8") if has_charts else ""
    body = _BODY.format(plotly=plotly, script=bundle(WEB / "slides.js"), deck=json.dumps(deck).replace("<", "\\u003c"))
    return offline_page(title, stylesheet(WEB / "panel.css", WEB / "slides.css"), body, language)


def _slide(step: LessonStep, language: str) -> dict[str, Any]:
    view = steps.step_view(step, View())
    run, view, misfits = fit(view, current_host().model(view.model), PAGE_SETTINGS)
    for misfit in misfits:
        raise InputError(f"Its {misfit.setting.name} = {misfit.written} doesn't fit: {misfit.reason}.")
    makers = (make for section in steps.slide(step, run, view) for make in section.panels)
    made = islice(filter(None, (make(run, view) for make in makers)), steps.SLIDE_PANELS)
    panels = [panel.marked(run, view.chosen_head) for panel in made]
    sources = (panel.provenance for panel in panels if panel.provenance.model)
    return {
        "say": worded(step.say, language),
        "about": [": ".join(filter(None, [model_title(each.model), each.text])) for each in sources][:1],
        "changed": [headline(view), *outcome(run, view, panels).lines] if view.experiment else [],
        "panels": list(map(_panel, panels)),
    }


def _panel(panel: Panel) -> dict[str, Any]:
    if isinstance(panel.figure, Explorer):
        return {"size": panel.size, "explorer": [panel.figure.tab(slide=True)]}
    equation = convert(panel.equation, display="block") if panel.equation else ""
    return {"size": panel.size, "equation": equation, "json": panel_json(panel)}
