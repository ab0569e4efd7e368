"""All that the app has to know of a page."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import KW_ONLY, dataclass, field
from typing import Any

from ..model.sites import Head
from .controls import AnyControl
from .panel import PanelMaker
from .run import Run
from .setting import Changes, Setting
from .view import View


@dataclass(frozen=True)
class Section:
    """A row of controls with the panels that they steer. Each is made in turn, so the first needn't wait."""

    controls: Sequence[AnyControl] = ()
    panels: Sequence[PanelMaker] = ()
    lead: str = ""
    title: str = ""
    heads: Sequence[Head] = ()  # those that the lead names


Sections = Callable[[Run, View], Iterable[Section]]


@dataclass(frozen=True, eq=False)
class Page:
    path: str
    title: str
    sections: Sections
    settings: Sequence[Setting[Any]] = ()
    _: KW_ONLY
    reads_model: bool = True  # if not, it brings its own
    reads_text: Callable[[View], bool] = lambda _view: True
    former_paths: Mapping[str, Changes] = field(default_factory=dict)  # and what each opens
    prepare: Callable[[Run, View], View] = lambda _run, view: view  # makes a choice that had to wait for the run
    on_head: Callable[[Head, View], Changes] = lambda _head, _view: {}  # what a click on a head changes here besides

    # What lessons may name. docs/lessons.md lists them, and they are kept for good.
    panels: Mapping[str, PanelMaker] = field(default_factory=dict)
    textless_panels: Mapping[str, PanelMaker] = field(default_factory=dict)  # they don't read the visitor's text
    controls: Mapping[Setting[Any], AnyControl] = field(default_factory=dict)
