"""The Learn page: a lesson's words over the panels that its step names."""

from itertools import pairwise
from pathlib import Path

import streamlit as st

from ..app_pages.learn import steps
from ..app_pages.learn.handout import BACK, NEXT, handout
from ..app_pages.learn.lessons import (
    UPLOADED,
    Lesson,
    LessonStep,
    bundled_lessons,
    offered_lessons,
    read_lesson,
    worded,
)
from ..app_pages.learn.settings import LESSON, PRESENT, SLIDE
from ..language import message_of, msg, sentences
from ..model.errors import HeadscopeError
from ..panels import Button, Choice, Download, View
from ..panels.files import File
from ..panels.fit import Misfit
from ..scheduling.request import remembered
from . import flags, lesson_setup, screen, uploads
from .host import AppHost
from .messages import Messages
from .session import Session
from .text import caption, paragraph, plain
from .widgets import Widgets, row, upload_box


def show(visitor: Session) -> None:
    lessons, fault = _offered()
    visitor.own_lesson = visitor.own_lesson or uploads.recall(visitor.browser, UPLOADED)
    if visitor.own_lesson:
        lessons = lessons | {UPLOADED: read_lesson(visitor.own_lesson.read())}
    name = visitor.view[LESSON]
    if fault and name not in {*lessons, UPLOADED, ""}:  # mending the file brings this step back
        st.error(plain(fault), icon=":material/error:")
        _way_out(visitor, lessons)
        return
    if fault:
        visitor.notices.append(fault)
    if name == UPLOADED and UPLOADED not in lessons:
        request = msg(
            "This link is to your own lesson, and a link can't hold a file. Choose it again, and you come back to this step."
        )
        st.info(plain(request))
        _uploader(visitor)
        _way_out(visitor, lessons)
        return
    view = _find_place(visitor, lessons)
    lesson = lessons[view[LESSON]]
    if not visitor.presenting:
        _menu(visitor, view, lessons)
    step = lesson.steps[view[SLIDE]]
    view = lesson_setup.set_up(visitor, view, step)
    following = dict(pairwise(each for each in lessons if each != UPLOADED))
    _card(visitor, view, lesson, step, following.get(view[LESSON]))
    shown = steps.in_view(step, view)
    screen.show(visitor, steps.as_page(shown, view), steps.step_controls(shown), "model" in shown.controls)


def _offered() -> tuple[dict[str, Lesson], str]:
    """Give the lessons, and what is wrong with the host's folder. It is read each time, so an edit needs no restart."""
    try:
        return offered_lessons(flags.current().lessons), ""
    except HeadscopeError as error:
        return bundled_lessons(), sentences(msg("The host's lessons can't be offered."), message_of(error))


def _find_place(visitor: Session, lessons: dict[str, Lesson]) -> View:
    """Bring the view to a lesson and a step that there are."""
    asked = view = visitor.view
    misfits = []
    if view[LESSON] not in lessons:
        misfits.append(Misfit(LESSON, view[LESSON], msg("there is no such lesson here")))
        view = view.replace({LESSON: next(iter(lessons))})
    count = len(lessons[view[LESSON]].steps)
    if view[SLIDE] >= count:
        misfits.append(Misfit(SLIDE, view[SLIDE], msg("here it must be 0 to {last}", last=count - 1)))
        view = view.replace({SLIDE: 0})
    visitor.settle(asked, view, [misfit for misfit in misfits if misfit.value])
    return view


def _way_out(visitor: Session, lessons: dict[str, Lesson]) -> None:
    leave = {LESSON: next(iter(lessons)), PRESENT: False}
    st.button(plain(msg("Open the built-in lessons")), key="hs-leave", on_click=visitor.change, args=(leave,))


def _menu(visitor: Session, view: View, lessons: dict[str, Lesson]) -> None:
    widgets = Widgets("lessons")
    numbers = {name: f"{number}. " for number, name in enumerate(bundled_lessons(), 1)}  # which the docs cite
    titles = {name: numbers.get(name, "") + worded(lesson.title, view.language) for name, lesson in lessons.items()}
    with row("hs-lesson-menu"):
        widgets.show(Choice(LESSON, msg("Lesson"), titles, width=420))
        widgets.show(Button(msg("Present"), {PRESENT: True}, "co_present"))
        with st.popover(plain(msg("Your own lesson")), icon=":material/upload_file:"):
            _uploader(visitor)
        _slides_menu(visitor, view, lessons[view[LESSON]])


@remembered
def _slides(lesson: Lesson, language: str, lacking: tuple[str, ...]) -> bytes:
    return handout(lesson, language, lacking=lacking).encode()


def _slides_menu(visitor: Session, view: View, lesson: Lesson) -> None:
    menu = st.popover(plain(msg("Slides")), icon=":material/download:", key="hs-slides", on_change="rerun")
    if not menu.open:
        return
    name = Path(visitor.own_lesson.name).stem if view[LESSON] == UPLOADED and visitor.own_lesson else view[LESSON]
    with menu, st.container(width=340), Messages().explained():
        paragraph(
            msg("This lesson as one HTML file. It needs no server or network, and the arrow keys turn its slides.")
        )
        needed = steps.variant_models(lesson, view.language)
        lacking = tuple(
            model for model in needed if not lesson_setup.wait_for(visitor, model, st.empty(), can_skip=False)
        )
        with AppHost(visitor, st.empty(), waits=True).answering():
            page = _slides(lesson, view.language, lacking)
        Widgets("slides").show(Download(msg("Download"), f"{name}.html", "text/html", lambda: page))


def _uploader(visitor: Session) -> None:
    def take(file: File) -> None:
        try:
            read_lesson(file.read())
        except HeadscopeError as error:
            visitor.lesson_error = msg("{name}: {value}", name=file.name, value=error)
            return
        awaited = visitor.view[LESSON] == UPLOADED and visitor.own_lesson is None
        visitor.own_lesson = file
        visitor.lesson_error = ""
        uploads.keep(visitor.browser, UPLOADED, file)
        if not awaited:
            visitor.change({LESSON: UPLOADED})  # an edited file opens on the same step
            visitor.step_set_up = None

    upload_box(msg("A lesson file (TOML). docs/lessons.md describes the format."), "hs-lesson-file", 1, take)
    if visitor.lesson_error:
        st.error(plain(visitor.lesson_error), icon=":material/error:")


def _card(visitor: Session, view: View, lesson: Lesson, step: LessonStep, next_lesson: str | None) -> None:
    count = len(lesson.steps)
    language = view.language
    shown, variant = steps.in_view(step, view), step.variants.get(language)
    lacks_variant = variant is not None and shown is step and lesson_setup.is_lacking(steps.step_model(variant))

    def move(by: int) -> None:
        visitor.change({SLIDE: min(max(visitor.view[SLIDE] + by, 0), count - 1)})

    def restore() -> None:
        visitor.step_set_up = None
        visitor.given_by = {}

    def try_again() -> None:
        lesson_setup.memory().failures.clear()
        restore()

    if steps.has_learners_text(step, view):  # the model that their text was typed for comes with it
        is_usual = all(view.model == steps.step_model(each) for each in (step, shown))
        visitor.learners_input = {View.text: view.text, **({} if is_usual else {View.model: view.model})}
    with st.container(key="hs-lesson", gap=None):
        with st.container(horizontal=True, vertical_alignment="center", gap="xsmall"):
            paragraph(f"{worded(lesson.title, language)} · {view[SLIDE] + 1}/{count}", "hs-lesson-title")
            if variant and shown is step and not lacks_variant:
                own = msg("Use the example in my language")
                st.button(plain(own), icon=":material/translate:", type="tertiary", on_click=restore)
            elif not steps.is_as_written(shown, view):
                again = msg("Restore this step's example")
                st.button(plain(again), icon=":material/undo:", type="tertiary", on_click=restore)
            elif visitor.learners_input and steps.reads_text(shown):
                Widgets("card").show(Button(msg("Use my sentence"), visitor.learners_input, "edit", quiet=True))
            is_last = view[SLIDE] == count - 1
            with st.container(horizontal=True, gap="xsmall", width="content"):  # on a phone they wrap together
                st.button(plain(BACK), key="hs-back", disabled=view[SLIDE] == 0, on_click=move, args=(-1,))
                if is_last and next_lesson and not visitor.presenting:  # a clicker must not run on into it
                    label, onward = plain(msg("Next lesson")), {LESSON: next_lesson}
                    st.button(label, key="hs-next-lesson", type="primary", on_click=visitor.change, args=(onward,))
                else:
                    st.button(plain(NEXT), key="hs-next", type="primary", disabled=is_last, on_click=move, args=(1,))
            if visitor.presenting:
                leave = {PRESENT: False}
                st.button(plain(msg("Leave")), key="hs-leave", type="tertiary", on_click=visitor.change, args=(leave,))
        paragraph(worded(shown.say, language), "hs-say")
        if shown.invite:
            paragraph(worded(shown.invite, language), "hs-invite")
        if variant and lacks_variant:
            with st.container(horizontal=True, vertical_alignment="center", gap="xsmall"):
                caption(steps.fallback_note(variant))
                if failure := lesson_setup.memory().failures.get(steps.step_model(variant)):
                    label = plain(msg("Try again"))
                    st.button(
                        label, icon=":material/refresh:", type="tertiary", help=plain(failure), on_click=try_again
                    )
