"""A lesson as slides in one HTML file, which needs no server and no network."""

import json
from collections.abc import Callable, Collection
from html import escape
from itertools import islice
from typing import Any

from latex2mathml.converter import convert

from ...language import in_language, message_of, msg, msg_in, sentences, translated
from ...model.catalogue import model_title
from ...model.errors import HeadscopeError, InputError
from ...panels import Panel, View
from ...panels.fit import fit
from ...panels.host import current_host
from ...panels.wire import PLOTLY_JS, panel_json
from ...scheduling.request import NotYet
from ...viz.explorer import Explorer
from ...viz.offline import offline_page
from ...viz.scripts import WEB, bundle, stylesheet
from ..banner import headline, outcome
from ..menu import PAGE_SETTINGS
from . import steps
from .lessons import Lesson, LessonStep, worded

BACK, NEXT = msg_in("lesson", "Back"), msg_in("lesson", "Next")
_BODY = """<noscript>{needs_script}</noscript>
<script>{plotly}</script>
<script>(() => {{
{script}
showSlides({deck});
}})();</script>"""


def handout(
    lesson: Lesson, language: str, on_slide: Callable[[], object] = lambda: None, lacking: Collection[str] = ()
) -> str:
    """A step whose example in this language needs one of the `lacking` models shows its usual example."""
    with in_language(language):
        made = []
        for number, step in enumerate(lesson.steps, 1):
            try:
                made.append(_slide(step, language, lacking))
            except NotYet:  # a long scan waits for a click, as it does on the page
                raise
            except HeadscopeError as error:
                failure = msg("Step {number} can't be drawn.", number=number)
                raise InputError(sentences(failure, message_of(error))) from None
            on_slide()
        return _page(worded(lesson.title, language), made, language)


def _page(title: str, slides: list[dict[str, Any]], language: str) -> str:
    has_charts = any('"chart"' in panel.get("json", "") for slide in slides for panel in slide["panels"])
    explorer_style = stylesheet(WEB / "controls.css", WEB / "explorer.css")
    buttons = translated(BACK), translated(NEXT)
    deck = {"title": title, "buttons": buttons, "slides": slides, "explorerStyle": explorer_style}
    body = _BODY.format(
        needs_script=escape(translated(msg("These slides need JavaScript."))),
        plotly=PLOTLY_JS.read_text("utf-8") if has_charts else "",
        script=bundle(WEB / "slides.js"),
        deck=json.dumps(deck).replace("<", "\\u003c"),
    )
    return offline_page(title, stylesheet(WEB / "panel.css", WEB / "slides.css"), body, language)


def _slide(usual: LessonStep, language: str, lacking: Collection[str]) -> dict[str, Any]:
    step = steps.preferred(usual, language, lacking)
    view = steps.step_view(step, View({View.language: language}))
    run, view, misfits = fit(view, current_host().model(view.model), PAGE_SETTINGS)
    for misfit in misfits:
        name, value, reason = misfit.setting.name, misfit.written, misfit.reason
        raise InputError(msg("Its {name} = {value} doesn't fit: {reason}.", name=name, value=value, reason=reason))
    makers = (make for section in steps.slide(step, run, view) for make in section.panels)
    made = islice(filter(None, (make(run, view) for make in makers)), steps.SLIDE_PANELS)
    panels = [panel.marked(run, view.chosen_head) for panel in made]
    about = [_source(panel.provenance.model, panel.provenance.text) for panel in panels if panel.provenance.model][:1]
    notes = [steps.fallback_note(step.variants[language])] if step is usual and language in step.variants else []
    changed = [headline(view), *outcome(run, view, panels).lines] if view.experiment else []
    return {
        "say": worded(step.say, language),
        "about": [translated(each) for each in (*notes, *about)],
        "changed": [translated(each) for each in changed],
        "panels": list(map(_panel, panels)),
    }


def _source(model: str, text: str) -> str:
    return msg("{name}: {value}", name=model_title(model), value=text) if text else model_title(model)


def _panel(panel: Panel) -> dict[str, Any]:
    if isinstance(panel.figure, Explorer):
        return {"size": panel.size, "explorer": [panel.figure.tab(slide=True)]}
    equation = convert(panel.equation, display="block") if panel.equation else ""
    return {"size": panel.size, "equation": equation, "json": panel_json(panel)}
