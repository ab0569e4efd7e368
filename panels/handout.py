"""A lesson as slides in one HTML file, which needs no server and no network."""

import json
from collections.abc import Callable
from itertools import islice
from typing import Any

from latex2mathml.converter import convert

from ..model.catalogue import model_title
from ..model.errors import HeadscopeError, InputError
from ..viz.explorer import Explorer
from ..viz.offline import offline_page
from ..viz.scripts import WEB, bundle, stylesheet
from . import slides
from .banner import headline, outcome
from .bench import Bench
from .fit import open_run
from .lessons import Lesson, LessonStep, worded
from .panel import Panel
from .view import SETTINGS, View
from .wire import PLOTLY_JS, panel_json

_BUTTONS = {"en": ("Back", "Next"), "zh": ("上一步", "下一步")}
_BODY = """<noscript>These slides need JavaScript.</noscript>
<script>{plotly}</script>
<script>(() => {{
{script}
showSlides({deck});
}})();</script>"""


def handout(lesson: Lesson, language: str, bench: Bench, on_slide: Callable[[], object] = lambda: None) -> str:
    made = []
    for number, step in enumerate(lesson.steps, 1):
        try:
            made.append(_slide(step, language, bench))
        except HeadscopeError as error:
            raise InputError(f"Step {number} can't be drawn. {error}") from None
        on_slide()
    title, has_charts = (
        worded(lesson.title, language),
        any('"chart"' in each.get("json", "") for s in made for each in s["panels"]),
    )
    explorer_style = stylesheet(WEB / "controls.css", WEB / "explorer.css")
    deck = {"title": title, "buttons": _BUTTONS[language], "slides": made, "explorerStyle": explorer_style}
    plotly = PLOTLY_JS.read_text("utf-8") if has_charts else ""
    body = _BODY.format(plotly=plotly, script=bundle(WEB / "slides.js"), deck=json.dumps(deck).replace("<", "\\u003c"))
    return offline_page(title, stylesheet(WEB / "panel.css", WEB / "slides.css"), body, language)


def _slide(step: LessonStep, language: str, bench: Bench) -> dict[str, Any]:
    view = slides.step_view(step, View())
    run, view, changes = open_run(view, bench.model(view.model), bench)
    for name, value, reason in changes:
        raise InputError(f"Its {name} = {SETTINGS[name].write(value)} doesn't fit: {reason}.")
    makers = (make for section in slides.slide(step, run, view) for make in section.panels)
    panels = list(islice(filter(None, (make(run, view) for make in makers)), slides.SLIDE_PANELS))
    about = {each.shows.model: each.shows for each in panels if each.shows.model}
    return {
        "say": worded(step.say, language),
        "about": [": ".join(filter(None, [model_title(model), shows.text])) for model, shows in about.items()][:1],
        "changed": [headline(view), *outcome(run, view, panels).lines] if view.intervention else [],
        "panels": list(map(_panel, panels)),
    }


def _panel(panel: Panel) -> dict[str, Any]:
    if isinstance(panel.figure, Explorer):
        return {"size": panel.size, "explorer": [panel.figure.tab(slide=True)]}
    equation = convert(panel.equation, display="block") if panel.equation else ""
    return {"size": panel.size, "equation": equation, "json": panel_json(panel)}
