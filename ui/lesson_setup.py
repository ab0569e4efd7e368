"""Setting up a lesson's step: on the language's own example, or on the English one where its model is lacking."""

from dataclasses import dataclass, field

import streamlit as st
from streamlit.delta_generator import DeltaGenerator

from ..app_pages.learn import steps
from ..app_pages.learn.lessons import (
    LessonStep,
)
from ..app_pages.learn.settings import LESSON, SLIDE
from ..language import message_of, msg
from ..model.catalogue import model_title
from ..model.errors import HeadscopeError
from ..panels import Changes, View
from ..scheduling.request import NotYet
from ..toys.recipe import is_toy
from . import flags, models
from .host import AppHost
from .session import Session
from .text import paragraph, plain


@dataclass
class Memory:
    """What a visitor's lessons remember, to choose between a step's examples."""

    language: str = ""  # of the last step that was shown
    failures: dict[str, str] = field(default_factory=dict)  # why each model didn't load, so that it is tried only once


def memory() -> Memory:
    return st.session_state.setdefault("lesson-examples", Memory())


def set_up(visitor: Session, view: View, step: LessonStep) -> View:
    """Apply a step's settings on coming to it. After that the view is the learner's to change."""
    linked = {setting: view[setting] for setting, by in visitor.given_by.items() if by == "link"}
    has_switched = _has_switched_language(view, step) and View.text not in linked
    is_new = visitor.step_set_up != (view[LESSON], view[SLIDE])
    if is_new and View.model in linked:
        view = _start(visitor, view, steps.in_view(step, view), linked)
    elif is_new or (has_switched and not steps.has_learners_text(step, view)):
        view = _start(visitor, view, steps.preferred(step, view.language, _lacking(step)), linked)
    memory().language = view.language
    shown, waiting = steps.in_view(step, view), st.empty()
    if shown is not step and view.model == steps.step_model(shown) and not wait_for(visitor, view.model, waiting):
        view = _start(visitor, view, step, {})
    return view


def _start(visitor: Session, view: View, step: LessonStep, linked: Changes) -> View:
    started = steps.step_view(step, view).replace(linked)
    if visitor.advance(view, started):
        visitor.step_set_up = view[LESSON], view[SLIDE]
        visitor.wanted_model = None
        visitor.given_by = dict.fromkeys(steps.step_settings(step), "lesson")
        visitor.given_by |= dict.fromkeys(linked, "link")
    return started


def _has_switched_language(view: View, step: LessonStep) -> bool:
    """Whether the visitor has just changed to a language, or from one, that has its own example for this step."""
    both = {memory().language, view.language}
    return len(both) == 2 and not both.isdisjoint(step.variants)


def is_lacking(name: str) -> bool:
    chosen = flags.current()
    is_refused = chosen.shared and name not in chosen.offered and not is_toy(name)
    return is_refused or (name in memory().failures and not models.loaded([name]))


def _lacking(step: LessonStep) -> list[str]:
    return [name for name in map(steps.step_model, step.variants.values()) if is_lacking(name)]


def wait_for(visitor: Session, name: str, place: DeltaGenerator, can_skip: bool = True) -> bool:
    """Load the model of a language's own example, show in `place` how that goes, and return whether it is there."""
    if is_lacking(name) or is_toy(name) or models.loaded([name]):
        return not is_lacking(name)
    failures = memory().failures
    try:
        with place.container():
            paragraph(msg("Opening {model}, which is downloaded the first time only.", model=model_title(name)))
            bar = st.empty()
            if can_skip:
                skip = plain(msg("Use the English example meanwhile"))
                st.button(skip, on_click=failures.update, args=({name: msg("You chose not to wait for it.")},))
            AppHost(visitor, bar).load(name)
    except NotYet:  # the page asks for a click
        pass
    except HeadscopeError as error:
        failures[name] = message_of(error)
    place.empty()
    return not is_lacking(name)
