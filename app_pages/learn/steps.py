"""What a lesson's step shows: its view, and its controls and panels."""

from collections.abc import Collection, Iterator
from functools import partial

from ...language import msg
from ...model.catalogue import model_title
from ...panels import AnyControl, Changes, Page, Panel, Prompt, Run, Section, View, defaults
from ..menu import PAGE_SETTINGS, SETTINGS
from .lessons import Lesson, LessonStep
from .names import CONTROLS, PANELS, SELF_CONTAINED, TEXTLESS, VIEWS
from .settings import PLACE, PRESENT

SLIDE_PANELS = 2


def step_settings(step: LessonStep) -> Changes:
    return {SETTINGS[name]: value for name, value in step.settings.items()}


def step_view(step: LessonStep, place: View) -> View:
    """Start a step from the defaults, on whatever model. Only the place in the lesson is kept."""
    return View({**defaults(View.layer, View.head), **place.values_of(*PLACE), **step_settings(step)})


def step_model(step: LessonStep) -> str:
    return step.settings.get(View.model.name, View.model.default)


def variant_models(lesson: Lesson, language: str) -> list[str]:
    return sorted({step_model(step.variants[language]) for step in lesson.steps if language in step.variants})


def preferred(step: LessonStep, language: str, lacking: Collection[str]) -> LessonStep:
    """Give the step on the language's own example, if it has one whose model isn't `lacking`."""
    variant = step.variants.get(language)
    return variant if variant and step_model(variant) not in lacking else step


def in_view(step: LessonStep, view: View) -> LessonStep:
    """Give the step or its variant, whichever a view shows. A link holds settings, and doesn't say whose they are."""
    variant = step.variants.get(view.language, step)
    if step_model(variant) != step_model(step):
        return variant if view.model == step_model(variant) else step
    return step if is_as_written(step, view) and not is_as_written(variant, view) else variant


def has_learners_text(step: LessonStep, view: View) -> bool:
    return all(view.text != step_view(each, view).text for each in (step, *step.variants.values()))


def fallback_note(variant: LessonStep) -> str:
    return msg(
        "{model} isn't available here, so this step uses an English example.", model=model_title(step_model(variant))
    )


def step_controls(step: LessonStep) -> list[AnyControl]:
    return [CONTROLS[name] for name in step.controls if name in CONTROLS]


def reads_text(step: LessonStep) -> bool:
    return not step.panels or not TEXTLESS.issuperset(step.panels)


def as_page(step: LessonStep, view: View) -> Page:
    return Page(
        "learn",
        "",
        partial(slide if view[PRESENT] else _sections, step),
        PAGE_SETTINGS,
        reads_model=not step.panels or not SELF_CONTAINED.issuperset(step.panels),
        reads_text=lambda _view: reads_text(step),
    )


def _sections(step: LessonStep, run: Run, view: View) -> Iterator[Section]:
    if step.view:
        yield from VIEWS[step.view](run, view)
    else:
        yield Section(panels=[partial(_named_panel, step, name) for name in step.panels])


def slide(step: LessonStep, run: Run, view: View) -> Iterator[Section]:
    """Give the step's panels as one row, of which a slide shows the first SLIDE_PANELS."""
    yield Section(panels=[panel for section in _sections(step, run, view) for panel in section.panels])


def _named_panel(step: LessonStep, name: str, run: Run, view: View) -> Panel | None:
    """Make a panel. One that the learner's changes have left empty gives way, but the lesson's mistake is reported."""
    panel = PANELS[name](run, view)
    if panel is None and is_as_written(step, view) and name not in SELF_CONTAINED:  # those wait for training
        raise Prompt(msg("The panel {name} has nothing to show with this model and these settings.", name=name))
    return panel


def is_as_written(step: LessonStep, view: View) -> bool:
    """Whether the step's words are still about the picture."""
    return view == step_view(step, view)
