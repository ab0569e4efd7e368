"""The Learn page: a lesson's words over the panels that its step names."""

from pathlib import Path

import streamlit as st

from ..app_pages.learn import steps
from ..app_pages.learn.handout import handout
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
from ..model.errors import HeadscopeError
from ..panels import Button, Choice, Download, View
from ..panels.files import File
from ..panels.fit import Misfit
from ..scheduling.request import remembered
from . import flags, screen, uploads
from .host import AppHost
from .messages import Messages
from .session import Session
from .text import paragraph, plain
from .widgets import Widgets, row, upload_box

_WORDS = {
    "en": {
        "back": "Back",
        "next": "Next",
        "present": "Present",
        "leave": "Leave",
        "restore": "Restore this step's example",
        "mine": "Use my sentence",
        "own": "Your own lesson",
        "lesson": "Lesson",
        "slides": "Slides",
        "about slides": "This lesson as one HTML file. It needs no server or network, and the arrow keys turn its slides.",
        "save": "Download",
    },
    "zh": {
        "back": "上一步",
        "next": "下一步",
        "present": "演示",
        "leave": "退出",
        "restore": "恢复本步的例子",
        "mine": "用我的句子",
        "own": "自己的课程",
        "lesson": "课程",
        "slides": "幻灯片",
        "about slides": "把这一课存成一个 HTML 文件。它不需要服务器和网络，用方向键翻页。",
        "save": "下载",
    },
}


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
        st.info(
            "This link is to your own lesson, and a link can't hold a file. Choose it again, and you come back to this step."
        )
        _uploader(visitor)
        _way_out(visitor, lessons)
        return
    view = _arrive(visitor, lessons)
    lesson = lessons[view[LESSON]]
    step = lesson.steps[view[SLIDE]]
    if not visitor.presenting:
        _menu(visitor, view, lessons)
    _card(visitor, view, lesson, step)
    screen.show(visitor, steps.as_page(step, view), steps.step_controls(step), "model" in step.controls)


def _offered() -> tuple[dict[str, Lesson], str]:
    """Give the lessons, and what is wrong with the host's folder. It is read each time, so an edit needs no restart."""
    try:
        return offered_lessons(flags.current().lessons), ""
    except HeadscopeError as error:
        return bundled_lessons(), f"The host's lessons can't be offered. {error}"


def _arrive(visitor: Session, lessons: dict[str, Lesson]) -> View:
    """Apply a step's settings on coming to it. After that the view is the learner's to change."""
    asked = view = visitor.view
    misfits = []
    if view[LESSON] not in lessons:
        misfits.append(Misfit(LESSON, view[LESSON], "there is no such lesson here"))
        view = view.replace({LESSON: next(iter(lessons))})
    count = len(lessons[view[LESSON]].steps)
    if view[SLIDE] >= count:
        misfits.append(Misfit(SLIDE, view[SLIDE], f"here it must be 0 to {count - 1}"))
        view = view.replace({SLIDE: 0})
    visitor.settle(asked, view, [misfit for misfit in misfits if misfit.value])
    place = view[LESSON], view[SLIDE]
    if visitor.step_set_up == place:
        return view
    step = lessons[view[LESSON]].steps[view[SLIDE]]
    linked = {setting: view[setting] for setting, by in visitor.given_by.items() if by == "link"}
    set_up = steps.step_view(step, view).replace(linked)
    if visitor.advance(view, set_up):
        visitor.step_set_up = place
        visitor.wanted_model = None
        visitor.given_by = dict.fromkeys(steps.step_settings(step), "lesson")
        visitor.given_by |= dict.fromkeys(linked, "link")
    return set_up


def _way_out(visitor: Session, lessons: dict[str, Lesson]) -> None:
    leave = {LESSON: next(iter(lessons)), PRESENT: False}
    st.button("Open the built-in lessons", key="hs-leave", on_click=visitor.change, args=(leave,))


def _menu(visitor: Session, view: View, lessons: dict[str, Lesson]) -> None:
    widgets = Widgets("lessons")
    words = _WORDS[view.language]
    numbers = {name: f"{number}. " for number, name in enumerate(bundled_lessons(), 1)}  # which the docs cite
    titles = {name: numbers.get(name, "") + worded(lesson.title, view.language) for name, lesson in lessons.items()}
    with row("hs-lesson-menu"):
        widgets.show(Choice(LESSON, words["lesson"], titles, width=420))
        widgets.show(Choice(View.language, "Language", {"en": "English", "zh": "简体中文"}, style="tabs"))
        widgets.show(Button(words["present"], {PRESENT: True}, "co_present"))
        with st.popover(words["own"], icon=":material/upload_file:"):
            _uploader(visitor)
        _slides_menu(visitor, view, lessons[view[LESSON]])


@remembered
def _slides(lesson: Lesson, language: str) -> bytes:
    return handout(lesson, language).encode()


def _slides_menu(visitor: Session, view: View, lesson: Lesson) -> None:
    words = _WORDS[view.language]
    menu = st.popover(words["slides"], icon=":material/download:", key="hs-slides", on_change="rerun")
    if not menu.open:
        return
    name = Path(visitor.own_lesson.name).stem if view[LESSON] == UPLOADED and visitor.own_lesson else view[LESSON]
    with menu, st.container(width=340), Messages().explained():
        paragraph(words["about slides"], language=view.language)
        with AppHost(visitor, st.empty(), waits=True).answering():
            page = _slides(lesson, view.language)
        Widgets("slides").show(Download(words["save"], f"{name}.html", "text/html", lambda: page))


def _uploader(visitor: Session) -> None:
    def take(file: File) -> None:
        try:
            read_lesson(file.read())
        except HeadscopeError as error:
            visitor.lesson_error = f"{file.name}: {error}"
            return
        awaited = visitor.view[LESSON] == UPLOADED and visitor.own_lesson is None
        visitor.own_lesson = file
        visitor.lesson_error = ""
        uploads.keep(visitor.browser, UPLOADED, file)
        if not awaited:
            visitor.change({LESSON: UPLOADED})  # an edited file opens on the same step
            visitor.step_set_up = None

    upload_box("A lesson file (TOML). docs/lessons.md describes the format.", "hs-lesson-file", 1, take)
    if visitor.lesson_error:
        st.error(plain(visitor.lesson_error), icon=":material/error:")


def _card(visitor: Session, view: View, lesson: Lesson, step: LessonStep) -> None:
    count = len(lesson.steps)
    language = view.language
    words = _WORDS[language]

    def move(by: int) -> None:
        visitor.change({SLIDE: min(max(visitor.view[SLIDE] + by, 0), count - 1)})

    def restore() -> None:
        visitor.step_set_up = None
        visitor.given_by = {}

    as_written = steps.step_view(step, view)
    if view.text != as_written.text:  # a model that the learner chose for their text comes with it
        model = {View.model: view.model} if view.model != as_written.model else {}
        visitor.learners_input = {View.text: view.text, **model}
    with st.container(key="hs-lesson", gap=None):
        with st.container(horizontal=True, vertical_alignment="center", gap="xsmall"):
            paragraph(f"{worded(lesson.title, language)} · {view[SLIDE] + 1}/{count}", "hs-lesson-title", language)
            if not steps.is_as_written(step, view):
                st.button(words["restore"], icon=":material/undo:", type="tertiary", on_click=restore)
            elif visitor.learners_input and steps.reads_text(step):
                Widgets("card").show(Button(words["mine"], visitor.learners_input, "edit", quiet=True))
            st.button(words["back"], key="hs-back", disabled=view[SLIDE] == 0, on_click=move, args=(-1,))
            is_last = view[SLIDE] == count - 1
            st.button(words["next"], key="hs-next", type="primary", disabled=is_last, on_click=move, args=(1,))
            if visitor.presenting:
                leave = {PRESENT: False}
                st.button(words["leave"], key="hs-leave", type="tertiary", on_click=visitor.change, args=(leave,))
        paragraph(worded(step.say, language), "hs-say", language)
        if step.invite:
            paragraph(worded(step.invite, language), "hs-invite", language)
