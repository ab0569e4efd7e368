"""What one visitor has chosen. The view is mirrored in the URL, so a link or a reload restores it."""

from collections import deque
from collections.abc import Collection, Mapping
from dataclasses import dataclass, field, replace
from typing import Any, Literal, NamedTuple

import streamlit as st

from ..panels.bench import File, Key
from ..panels.fit import Change
from ..panels.lessons import Lesson
from ..panels.link import read_link, refusal, write_link
from ..panels.view import EXPERIMENT, LESSON, SETTINGS, View
from ..toys.recipe import is_toy
from ..viz.axes import shorten
from . import cache, internals, jobs

LEARN = "learn"
_APPROVALS = 4  # a page may need several long jobs in a row


class Errand(NamedTuple):
    """A long job that the visitor asked for. It goes on while they are on other pages."""

    interest: jobs.Interest
    page: str
    view: View

    @property
    def task(self) -> jobs.Task:
        return self.interest.task


@dataclass
class Session:
    page: str = ""  # empty until the first run
    own_view: View = field(default_factory=View)
    lesson_view: View | None = None  # lessons have their own, so they never disturb the visitor's
    step_set_up: tuple[str, int] | None = None  # the lesson and slide whose settings that view started from
    given_by: dict[str, Literal["link", "lesson"]] = field(default_factory=dict)  # settings that nobody chose here
    notices: list[str] = field(default_factory=list)
    wanted_page: str | None = None  # a callback can't change the page, so the next run does

    wanted_model: str | None = None  # the view changes only once it has loaded
    typed_model: str | None = None  # None while the box for a name is closed
    load_error: str = ""
    approved_models: set[str] = field(default_factory=set)

    # A job goes on only while some session keeps an interest in it.
    awaited: jobs.Interest | None = None  # what the page waits for
    errand: Errand | None = None
    errand_is_shown: bool = False  # by the page that is being drawn
    approved_jobs: deque[Key] = field(default_factory=lambda: deque(maxlen=_APPROVALS))
    cancelled_job: Key | None = None
    fresh: dict[Key, Any] = field(default_factory=dict)  # what the next run replaces an estimate by, even if uncached

    pairing: bool = False  # whether the second sentence's box stays open while it is empty
    files: dict[str, File] = field(default_factory=dict)  # uploads, by the setting that names each
    own_lesson: Lesson | None = None
    learners_text: str = ""  # the last that was typed in a lesson
    lesson_error: str = ""
    explorer_serial: int = 0
    hold: cache.Hold = field(default_factory=cache.Hold)

    @property
    def view(self) -> View:
        if self.page != LEARN:
            return self.own_view
        return self.lesson_view or View(**{name: getattr(self.own_view, name) for name in LESSON})

    @view.setter
    def view(self, view: View) -> None:
        if self.page == LEARN:
            self.lesson_view = view
        else:
            self.own_view = view

    @property
    def presenting(self) -> bool:
        return self.page == LEARN and self.view.present

    def change(self, **values: Any) -> None:
        """What a control calls."""
        self.given_by = {}
        if is_toy(values.get("model", "")):  # it can't fail to load, so the changes that go with it needn't wait
            self.wanted_model = None
        elif "model" in values:
            self.wanted_model = values.pop("model")
        self.approved_models.update(filter(None, [self.wanted_model, values.get("other_model")]))
        self.move_to(self.view.change(**values), asked=values)

    def ask_for(self, page: str | None, changes: Mapping[str, Any]) -> None:
        """A change that may also lead to another page."""
        if page and page != self.page:
            self.page = self.wanted_page = page
        self.change(**changes)

    def move_to(self, view: View, asked: Collection[str] = ()) -> None:
        """Say so if a new text or model has cost the visitor some of their experiment."""
        before, self.view = self.view, view
        went = {name: getattr(before, name) for name in EXPERIMENT if name not in asked and not getattr(view, name)}
        if experiment := View(by=before.by, **went).intervention:
            lost = shorten(str(experiment), 200)
            self.notices.append(f"This was for the old text or model, and is cleared: {lost}. Back restores it.")
        if before.starts != view.starts and "starts" not in asked:
            self.notices.append("Your sentence splits were for the old text, and are cleared. Back restores them.")

    def approve(self, job: Key) -> None:
        self.approved_jobs.append(job)
        self.cancelled_job = None

    def cancel(self, job: Key) -> None:
        self.cancelled_job, self.awaited = job, None
        if self.errand and self.errand.task.key == job:
            self.errand = None

    def page_is_drawn(self) -> None:
        """It waits for nothing now. An errand is void once its own page has been given another subject."""
        self.awaited = None
        if self.errand and self.errand.page == self.page and self.errand.view.subject != self.view.subject:
            self.errand = None

    def settle(self, view: View, changes: list[Change]) -> None:
        """Take a view that was fitted to its model and text. Only a link's or a lesson's mistake earns a notice."""
        self.view = view
        for name, value, reason in changes:
            spelt = SETTINGS[name].write(value)
            if self.given_by.get(name) == "link":
                self.notices.append(refusal(name, spelt, reason))
            elif self.given_by.get(name) == "lesson":
                self.notices.append(f"This step's {name} = {spelt} was replaced by the default: {reason}.")

    def arrive(self, page: str) -> None:
        """The URL is read only when the visitor comes by it. At other times it may lag behind the view."""
        by_link = not self.page or internals.came_through_history()
        self.page, self.errand_is_shown = page, False
        if by_link:
            values, notices = read_link(st.query_params.to_dict())
            self.view = replace(View(**values), head_chosen="layer" in values or "head" in values)
            self.given_by = dict.fromkeys(values, "link")
            self.notices += notices
            if page == LEARN:  # a link that we wrote has the text, and all the rest of the step's view
                self.step_set_up = (self.view.lesson, self.view.slide) if "text" in values else None

    def update_link(self) -> None:
        link = write_link(self.view)
        if link != st.query_params.to_dict():
            st.query_params.from_dict(link)


def current() -> Session:
    if "session" not in st.session_state:
        st.session_state["session"] = Session()
    return st.session_state["session"]
