"""The Learn page: guided lessons that set up the live views."""

from importlib import import_module

import streamlit as st

from .. import controls, display, header, state
from ..lessons import VIEWS, Lesson, LessonStep, bundled_lessons, read_lesson, worded
from ..params import LESSON, PARAMS
from ..text import explained, paragraph

_OWN = "own"
_WORDS = {
    "en": {
        "back": "Back",
        "next": "Next",
        "present": "Present",
        "leave": "Leave",
        "own": "Your own lesson",
        "lesson": "Lesson",
    },
    "zh": {
        "back": "上一步",
        "next": "下一步",
        "present": "演示",
        "leave": "退出",
        "own": "自己的课程",
        "lesson": "课程",
    },
}


def whole_page() -> None:
    lessons = bundled_lessons() | st.session_state.get("own_lesson", {})
    first = next(iter(lessons))
    name = (
        state.valid("lesson", lambda name: not name or name in lessons, "there is no such lesson here", first) or first
    )
    state.put(lesson=name)
    lesson, language = lessons[name], state.get("language")
    number = state.index("slide", len(lesson.steps))
    step = lesson.steps[number]
    _set_up(step, (name, number))
    if state.get("present"):
        st.session_state["only_controls"] = {"text", *step.controls}
        display.mount("presenting", key="hs-hidden-presenting")
    else:
        _lesson_menu(lessons, language)
    _card(lesson, number, language)
    _, run = header.show()
    if run:
        module, function = VIEWS[step.view]
        getattr(import_module(f"headscope.ui.views.{module}"), function)(run)


def _set_up(step: LessonStep, place: tuple[str, int]) -> None:
    """Apply a step's settings on arriving at it. After that the view is the learner's to change."""
    # A link copied from this page already holds the whole view, with the learner's changes.
    restored = st.session_state.pop("opened_link", False) and "text" in state.linked()
    entered = st.session_state.get("previous_page") != "learn"
    if (entered or st.session_state.get("lesson_place") != place) and not restored:
        if entered:
            state.set_aside()
        state.reset(set(PARAMS) - set(LESSON))
        state.put(**step.settings)
        st.session_state["lesson_text"] = state.get("text")
    st.session_state["lesson_place"] = place


def _lesson_menu(lessons: dict[str, Lesson], language: str) -> None:
    words = _WORDS[language]
    titles = {
        name: f"{number}. {worded(lesson.title, language)}" for number, (name, lesson) in enumerate(lessons.items(), 1)
    }
    with controls.row():
        controls.select("lesson", words["lesson"], titles, resets=["slide"], width=460, label_visibility="collapsed")
        controls.segments("language", "Language", {"en": "English", "zh": "简体中文"}, label_visibility="collapsed")
        st.button(words["present"], icon=":material/co_present:", on_click=state.put, kwargs={"present": True})
        with st.popover(words["own"], icon=":material/upload_file:"):
            file = st.file_uploader("A lesson file (TOML). docs/lessons.md describes the format.", max_upload_size=1)
    if file and file.file_id != st.session_state.get("own_lesson_file"):
        with explained():
            st.session_state.update(
                own_lesson={_OWN: read_lesson(file.getvalue())}, own_lesson_file=file.file_id, lesson_place=None
            )
            state.put(lesson=_OWN, slide=0)
            st.rerun()


def _card(lesson: Lesson, number: int, language: str) -> None:
    words, step, presenting = _WORDS[language], lesson.steps[number], state.get("present")
    with st.container(key="hs-lesson", gap="xsmall"):
        with st.container(horizontal=True, vertical_alignment="center"):
            paragraph(
                f"{worded(lesson.title, language)} · {number + 1}/{len(lesson.steps)}", "hs-strong hs-lesson", language
            )
            for word, key, to in ("back", "Left", number - 1), ("next", "Right", number + 1):
                st.button(
                    words[word],
                    key=f"lesson-{word}",
                    type="primary" if word == "next" else "secondary",
                    disabled=not 0 <= to < len(lesson.steps),
                    shortcut=key if presenting else None,
                    on_click=state.put,
                    kwargs={"slide": to},
                )
            if presenting:
                st.button(
                    words["leave"], type="tertiary", shortcut="Esc", on_click=state.put, kwargs={"present": False}
                )
        paragraph(worded(step.say, language), "hs-lesson", language)
        if step.invite:
            paragraph(worded(step.invite, language), "hs-lesson hs-invite", language)
