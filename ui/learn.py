"""The Learn page: a lesson's words over the panels that its step names."""

from dataclasses import replace
from functools import partial

import streamlit as st

from ..model.errors import HeadscopeError
from ..panels import slides
from ..panels.controls import Choice, Download
from ..panels.fit import Change
from ..panels.handout import handout
from ..panels.lessons import UPLOADED, Lesson, LessonStep, bundled_lessons, offered_lessons, read_lesson, worded
from . import screen, settings
from .bench import AppBench
from .messages import Messages
from .session import Session
from .text import paragraph, plain
from .widgets import Widgets, row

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
    lessons = lessons | ({UPLOADED: visitor.own_lesson} if visitor.own_lesson else {})
    if fault and visitor.view.lesson not in {*lessons, UPLOADED, ""}:  # mending the file brings this step back
        st.error(plain(fault), icon=":material/error:")
        _way_out(visitor, lessons)
        return
    if fault:
        visitor.notices.append(fault)
    if visitor.view.lesson == UPLOADED and UPLOADED not in lessons:
        _ask_for_the_file(visitor, lessons)
        return
    lesson = _arrive(visitor, lessons)
    step = lesson.steps[visitor.view.slide]
    if not visitor.presenting:
        _menu(visitor, lessons)
    _card(visitor, lesson, step)
    if slides.is_self_contained(step):
        screen.show_alone(visitor, partial(slides.step_page, step), slides.step_controls(step))
    elif visitor.presenting:
        screen.show_slide(visitor, partial(slides.slide, step), slides.step_controls(step), "model" in step.controls)
    else:
        screen.show_page(visitor, partial(slides.step_page, step), controls=slides.step_controls(step))


def _offered() -> tuple[dict[str, Lesson], str]:
    """The lessons, and what is wrong with the host's folder. It is read each time, so an edit needs no restart."""
    try:
        return offered_lessons(settings.current().lessons), ""
    except HeadscopeError as error:
        return bundled_lessons(), f"The host's lessons can't be offered. {error}"


def _arrive(visitor: Session, lessons: dict[str, Lesson]) -> Lesson:
    """A step's settings are applied on coming to it. After that the view is the learner's to change."""
    view, changes = visitor.view, []
    if view.lesson not in lessons:
        changes.append(Change("lesson", view.lesson, "there is no such lesson here"))
        view = replace(view, lesson=next(iter(lessons)))
    steps = lessons[view.lesson].steps
    if view.slide >= len(steps):
        changes.append(Change("slide", view.slide, f"here it must be 0 to {len(steps) - 1}"))
        view = replace(view, slide=0)
    visitor.settle(view, [change for change in changes if change.value])
    if visitor.step_set_up != (view.lesson, view.slide):
        step, linked = steps[view.slide], [name for name, by in visitor.given_by.items() if by == "link"]
        visitor.view = replace(slides.step_view(step, view), **{name: getattr(view, name) for name in linked})
        visitor.step_set_up, visitor.wanted_model = (view.lesson, view.slide), None
        visitor.given_by = dict.fromkeys(step.settings, "lesson")
        visitor.given_by |= dict.fromkeys(linked, "link")
    return lessons[view.lesson]


def _ask_for_the_file(visitor: Session, lessons: dict[str, Lesson]) -> None:
    st.info(
        "This link is to your own lesson, and a link can't hold a file. Choose it again, and you come back to this step."
    )
    _uploader(visitor)
    _way_out(visitor, lessons)


def _way_out(visitor: Session, lessons: dict[str, Lesson]) -> None:
    leave = {"lesson": next(iter(lessons)), "present": False}
    st.button("Open the built-in lessons", key="hs-leave", on_click=visitor.change, kwargs=leave)


def _menu(visitor: Session, lessons: dict[str, Lesson]) -> None:
    view, widgets = visitor.view, Widgets("lessons")
    words = _WORDS[view.language]
    titles = {
        name: f"{n}. {worded(lesson.title, view.language)}" for n, (name, lesson) in enumerate(lessons.items(), 1)
    }
    with row("hs-lesson-menu"):
        widgets.show(Choice("lesson", words["lesson"], titles, view.lesson, width=420))
        widgets.show(Choice("language", "Language", {"en": "English", "zh": "简体中文"}, view.language, style="tabs"))
        st.button(words["present"], icon=":material/co_present:", on_click=visitor.change, kwargs={"present": True})
        with st.popover(words["own"], icon=":material/upload_file:"):
            _uploader(visitor)
        _slides_menu(visitor, lessons[view.lesson])


def _slides_menu(visitor: Session, lesson: Lesson) -> None:
    view, words = visitor.view, _WORDS[visitor.view.language]
    menu = st.popover(words["slides"], icon=":material/download:", key="hs-slides", on_change="rerun")
    if menu.open:
        with menu, st.container(width=340), Messages().explained():
            paragraph(words["about slides"], language=view.language)
            bench = AppBench(visitor, st.empty(), waits=True)
            page = bench.remember(
                ("", "slides", repr(lesson), view.language), lambda: handout(lesson, view.language, bench).encode()
            )
            Widgets("slides").show(Download("slides", words["save"], f"{view.lesson}.html", "text/html", lambda: page))


def _uploader(visitor: Session) -> None:
    key = "hs-lesson-file"

    def uploaded() -> None:
        visitor.lesson_error = ""
        try:
            if file := st.session_state[key]:
                awaited = visitor.view.lesson == UPLOADED and visitor.own_lesson is None
                visitor.own_lesson = read_lesson(file.getvalue())
                if not awaited:
                    visitor.change(lesson=UPLOADED)  # an edited file opens on the same step
                    visitor.step_set_up = None
        except HeadscopeError as error:
            visitor.lesson_error = str(error)

    label = "A lesson file (TOML). docs/lessons.md describes the format."
    if st.file_uploader(label, key=key, on_change=uploaded, max_upload_size=1) and visitor.lesson_error:
        st.error(plain(visitor.lesson_error), icon=":material/error:")


def _card(visitor: Session, lesson: Lesson, step: LessonStep) -> None:
    view, count = visitor.view, len(lesson.steps)
    words, language = _WORDS[view.language], view.language

    def move(steps: int) -> None:
        visitor.change(slide=min(max(visitor.view.slide + steps, 0), count - 1))

    def restore() -> None:
        visitor.step_set_up, visitor.given_by = None, {}

    if view.text != slides.step_view(step, view).text:
        visitor.learners_text = view.text
    with st.container(key="hs-lesson", gap=None):
        with st.container(horizontal=True, vertical_alignment="center", gap="xsmall"):
            paragraph(f"{worded(lesson.title, language)} · {view.slide + 1}/{count}", "hs-lesson-title", language)
            if not slides.is_as_written(step, view):
                st.button(words["restore"], icon=":material/undo:", type="tertiary", on_click=restore)
            elif visitor.learners_text and not slides.is_self_contained(step):
                mine = {"text": visitor.learners_text}
                st.button(words["mine"], icon=":material/edit:", type="tertiary", on_click=visitor.change, kwargs=mine)
            st.button(words["back"], key="hs-back", disabled=view.slide == 0, on_click=move, args=(-1,))
            st.button(
                words["next"], key="hs-next", type="primary", disabled=view.slide == count - 1, on_click=move, args=(1,)
            )
            if visitor.presenting:
                st.button(
                    words["leave"], key="hs-leave", type="tertiary", on_click=visitor.change, kwargs={"present": False}
                )
        paragraph(worded(step.say, language), "hs-say", language)
        if step.invite:
            paragraph(worded(step.invite, language), "hs-invite", language)
