"""What a lesson's step shows: its view, and its controls and panels."""

from collections.abc import Iterator
from dataclasses import replace
from functools import partial

from .controls import Prompt
from .lessons import LessonStep
from .named import CONTROLS, PANELS, SELF_CONTAINED, VIEWS
from .panel import ControlMaker, Panel, Section
from .run import Run
from .view import LESSON, View

SLIDE_PANELS = 2


def step_view(step: LessonStep, place: View) -> View:
    """Each step starts from the defaults, on whatever model. Only the place in the lesson is kept."""
    return View(head_chosen=True, **{name: getattr(place, name) for name in LESSON}, **step.settings)


def is_self_contained(step: LessonStep) -> bool:
    return bool(step.panels) and all(name in SELF_CONTAINED for name in step.panels)


def step_controls(step: LessonStep) -> list[ControlMaker]:
    return [CONTROLS[name] for name in step.controls if name in CONTROLS]


def step_page(step: LessonStep, run: Run, view: View) -> Iterator[Section]:
    if step.view:
        yield from VIEWS[step.view](run, view)
    else:
        yield Section(panels=[partial(_named_panel, step, name) for name in step.panels])


def slide(step: LessonStep, run: Run, view: View) -> Iterator[Section]:
    """The same as one row, of which a slide shows the first SLIDE_PANELS."""
    yield Section(panels=[panel for section in step_page(step, run, view) for panel in section.panels])


def _named_panel(step: LessonStep, name: str, run: Run, view: View) -> Panel | None:
    """One that the learner's changes have left empty gives way to the next. The lesson's own mistake is reported."""
    panel = PANELS[name](run, view)
    if panel is None and is_as_written(step, view) and name not in SELF_CONTAINED:  # those wait for training
        raise Prompt(f"The panel {name} has nothing to show with this model and these settings.")
    return panel


def is_as_written(step: LessonStep, view: View) -> bool:
    """Whether the step's words are still about the picture."""
    return replace(view, head_chosen=True) == step_view(step, view)
