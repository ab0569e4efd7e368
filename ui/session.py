"""What one visitor has chosen. The view is mirrored in the URL, so a link or a reload restores it."""

import threading
from collections.abc import Collection, Sequence
from dataclasses import dataclass, field
from functools import partial
from typing import Any, Literal

import streamlit as st

from ..app_pages.experiments.settings import MODEL_B
from ..app_pages.learn.settings import LESSON, PLACE, PRESENT, SLIDE
from ..app_pages.link import read_link, refusal, restored, write_link
from ..language import ENGLISH, current_language, languages, msg, nearest_language
from ..model.catalogue import BUNDLED
from ..panels import Button, Changes, Page, Setting, declared_in
from ..panels.examples import first_sentence
from ..panels.files import File
from ..panels.fit import Misfit
from ..panels.view import EXPERIMENT, View
from ..panels.watching.controls import watch_again
from ..scheduling.cache import Lease
from ..toys.recipe import is_toy
from ..viz import shorten
from . import internals, uploads
from .jobs import Jobs

LEARN = "learn"


@dataclass
class Session:
    browser: str = field(default_factory=uploads.browser_token)
    browser_language: str = field(default_factory=lambda: nearest_language(st.context.locale))
    page: str = ""  # empty until the first run
    own_view: View = field(default_factory=View)
    lesson_view: View | None = None  # lessons have their own, so they never disturb the visitor's
    step_set_up: tuple[str, int] | None = None  # the lesson and slide whose settings that view started from
    given_by: dict[Setting[Any], Literal["link", "lesson"]] = field(default_factory=dict)  # what nobody chose here
    notices: list[str] = field(default_factory=list)
    offer: Button | None = None  # it brings back what a new text cleared
    wanted_page: str | None = None  # a callback can't change the page, so the next run does

    wanted_model: str | None = None  # the view changes only once it has loaded
    asked_with_model: Changes = field(default_factory=dict)  # what that change must not reset
    typed_model: str | None = None  # None while the box for a name is closed
    load_error: str = ""
    approved_models: set[str] = field(default_factory=set)

    jobs: Jobs = field(default_factory=Jobs)
    lease: Lease = field(default_factory=Lease)

    opened: set[Setting[str]] = field(default_factory=set)  # further text boxes, which stay open while they are empty
    asks_for_file: bool = False  # whether the box for a text file is open
    file_error: str = ""
    upload_count: int = 0
    own_lesson: File | None = None
    lesson_error: str = ""
    learners_input: Changes = field(default_factory=dict)  # the last text that was typed in a lesson, and its model
    explorer_serial: int = 0
    save_in_theme: bool = False
    _lock: threading.RLock = field(default_factory=threading.RLock)

    @property
    def view(self) -> View:
        if self.page != LEARN:
            return self.own_view
        return self.lesson_view or View(self.own_view.values_of(*PLACE))

    @view.setter
    def view(self, view: View) -> None:
        language = view.values_of(View.language)  # which the two views share
        if self.page == LEARN:
            self.lesson_view = view
            self.own_view = self.own_view.replace(language)
        else:
            self.own_view = view
            self.lesson_view = self.lesson_view and self.lesson_view.replace(language)

    @property
    def _comes_by_link(self) -> bool:
        return not self.page or internals.came_through_history()

    @property
    def language(self) -> str:
        """The language of this run. The menu needs it before the rest of a link is read."""
        if not self._comes_by_link:
            return self.view.language
        linked = st.query_params.get(View.language.name)
        return linked if linked in languages() else self.browser_language

    @property
    def presenting(self) -> bool:
        return self.page == LEARN and self.view[PRESENT]

    def change(self, changes: Changes, page: str | None = None) -> None:
        """Do what a control asks, which may also lead to another page."""
        with self._lock:
            if page and page != self.page:
                self.page = self.wanted_page = page
            changes = dict(changes)
            self.given_by = {}
            self.asked_with_model = {}
            if is_toy(changes.get(View.model, "")):  # it can't fail to load, so what goes with it needn't wait
                self.wanted_model = None
            elif View.model in changes:
                self.wanted_model = changes.pop(View.model)
                self.asked_with_model = changes
            self.approved_models.update(filter(None, [self.wanted_model, changes.get(MODEL_B)]))
            self._say_what_is_lost(self.view, view := self.view.change(changes), changes)
            self.view = view

    def advance(self, old: View, new: View, *, moved: bool = False) -> bool:
        """Take a view that a script has worked out from `old`, unless the visitor has changed theirs meanwhile.

        Streamlit lets a script run on after a newer one has started, and the newest edit must win.
        """
        with self._lock:
            if self.view != old:
                return False
            if moved:
                self._say_what_is_lost(old, new, ())
            self.view = new
            return True

    def _say_what_is_lost(self, old: View, new: View, asked: Collection[Setting[Any]]) -> None:
        went = {each: old[each] for each in EXPERIMENT if each not in asked and not new[each]}
        if experiment := View({**went, View.replacement: old.replacement}).experiment:
            lost = shorten(experiment.message, 200)
            self.notices.append(
                msg("This was for the old text or model, and is cleared: {lost}. Back restores it.", lost=lost)
            )
        if old.cuts != new.cuts and View.cuts not in asked:
            self.notices.append(
                msg("Your cuts between words were for the old text, and are cleared. Back restores them.")
            )
        if old.starts != new.starts and View.starts not in asked:
            self.notices.append(msg("Your sentence splits were for the old text, and are cleared. Back restores them."))
        if old.model != new.model or new.watch or new.versus:
            self.offer = None
        elif old.text != new.text:
            self.offer = watch_again(old) or self.offer

    def return_to(self, page: Page, then: View) -> None:
        """Bring back what a page showed at an earlier time, and leave what it doesn't read as it is now."""
        then = then.replace(self.view.values_of(View.language))
        self.page = page.path
        shared = declared_in(View) if page.reads_text(then) else (View.model, View.site, *EXPERIMENT)
        self.view = then if page.path == LEARN else self.view.change(then.values_of(*shared, *page.settings))

    def settle(self, old: View, fitted: View, misfits: Sequence[Misfit]) -> None:
        """Take a view that was fitted to its model and text. Only a link's or a lesson's mistake earns a notice."""
        if not self.advance(old, fitted):
            return
        for misfit in misfits:
            name, reason = misfit.setting.name, misfit.reason
            if self.given_by.get(misfit.setting) == "link":
                self.notices.append(refusal(name, misfit.written, reason))
            elif self.given_by.get(misfit.setting) == "lesson":
                self.notices.append(
                    msg(
                        "This step's {name} = {written} was replaced by the default: {reason}.",
                        name=name,
                        written=misfit.written,
                        reason=reason,
                    )
                )

    def arrive(self, page: str, opening: Changes) -> None:
        """Come to a page. The URL is read only when the visitor comes by it, since it may lag behind the view."""
        by_link = self._comes_by_link
        if by_link or page != self.page:
            self.given_by = {}
            self.offer = None
        self.page = page
        if by_link:
            link = restored(st.query_params.to_dict(), partial(uploads.recall_text, self.browser))
            values, notices = read_link(link)
            for setting, value in values.items():
                if isinstance(value, File):
                    values[setting] = self._upload(setting, value.name)
            text = {} if page == LEARN else {View.text: first_sentence(values.get(View.model, BUNDLED))}
            self.view = View({**text, **values, **opening, View.language: current_language()})
            self.given_by = dict.fromkeys(values, "link")
            self.notices += notices
            if page == LEARN:  # a link that we wrote has the text, and all the rest of the step's view
                self.step_set_up = (self.view[LESSON], self.view[SLIDE]) if View.text in values else None

    def _upload(self, setting: Setting[Any], name: str) -> File:
        """Find the file that a link names, if this visitor has it in use or this browser has sent it."""
        held = self.view[setting]
        if held and held.name == name:
            return held
        return uploads.recall(self.browser, f"{setting.name}/{name}") or File(name)

    def update_link(self) -> None:
        link = write_link(self.view, partial(uploads.keep_text, self.browser))
        if self.browser_language != ENGLISH:  # or a reload would go back to the browser's
            link[View.language.name] = self.view.language
        if link != st.query_params.to_dict():
            st.query_params.from_dict(link)


def current() -> Session:
    if "session" not in st.session_state:
        st.session_state["session"] = Session()
    return st.session_state["session"]
