"""Controls as values. The app makes a widget of each. Without a `value`, one shows what its setting holds."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from dataclasses import KW_ONLY, dataclass, field
from typing import TYPE_CHECKING, Any, Literal, NamedTuple

from ..language import msg
from ..model.errors import HeadscopeError
from .setting import Changes, Setting

if TYPE_CHECKING:
    from .run import Run
    from .view import View


@dataclass(frozen=True)
class Choice:
    setting: Setting[Any]
    label: str
    options: Mapping[Any, str]
    value: Any = None
    _: KW_ONLY
    style: Literal["menu", "bare menu", "buttons", "tabs", "slider"] = "menu"  # tabs and a bare menu show no label
    width: int = 220
    also: Changes = field(default_factory=dict)  # what a choice settles besides
    typed: bool = False  # whether another value may be typed into a menu
    help: str | None = None
    name: str = ""  # tells it from other choices of the same setting


@dataclass(frozen=True)
class Several:
    setting: Setting[Any]
    label: str
    options: Mapping[Any, str]
    value: tuple[Any, ...] | None = None
    _: KW_ONLY
    style: Literal["menu", "buttons"] = "menu"
    most: int | None = None
    placeholder: str = msg("none")
    width: int | None = None


@dataclass(frozen=True)
class Slider:
    setting: Setting[Any]
    label: str
    limits: tuple[Any, Any, Any]  # the least, the most and the step
    value: float | None = None
    help: str | None = None
    _: KW_ONLY
    width: int = 260
    also: Changes = field(default_factory=dict)


@dataclass(frozen=True)
class Ordinal:
    """One of very many things. It is shown from `first`, and stored from 0."""

    setting: Setting[Any]
    label: str
    count: int
    value: int | None = None
    first: int = 1


@dataclass(frozen=True)
class Text:
    setting: Setting[str]
    label: str
    placeholder: str = ""
    width: int | None = None  # None: as wide and as tall as it needs
    also: Changes = field(default_factory=dict)
    value: str | None = None
    labelled: bool = True  # if not, only a screen reader gives its label


@dataclass(frozen=True)
class Upload:
    setting: Setting[Any]
    label: str
    most_megabytes: int


@dataclass(frozen=True)
class Button:
    label: str
    changes: Changes
    icon: str | None = None  # a Material Symbols name
    _: KW_ONLY
    page: str | None = None  # to go to
    quiet: bool = False
    primary: bool = False
    disabled: bool = False


@dataclass(frozen=True)
class Download:
    label: str
    file_name: str
    mime: str
    content: Callable[[], bytes]  # called on the click


@dataclass(frozen=True)
class Group:
    """Controls that go together. With a label they wait behind a button, whose menu shuts if that label changes."""

    name: str
    controls: Sequence[AnyControl]
    label: str = ""
    icon: str | None = None


Control = Choice | Several | Slider | Ordinal | Text | Upload | Button | Download | Group
# A control that depends on the run is a function, which returns None where it doesn't apply.
AnyControl = Control | Callable[["Run", "View"], Control | None] | None


class Prompt(HeadscopeError):
    """Raised where there is nothing to show until the visitor does something. It isn't their mistake."""

    def __init__(self, message: str, *buttons: Button) -> None:
        super().__init__(message)
        self.buttons = buttons


class Note(NamedTuple):
    """A line under the sentence box."""

    text: str
    buttons: Sequence[Button | Text] = ()
    warns: bool = False  # that the whole page means little
