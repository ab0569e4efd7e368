"""Controls as values. Each shows a setting of the view by `name`, and the app makes a widget of it."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from dataclasses import KW_ONLY, dataclass, field
from typing import Any, Literal

from ..model.errors import HeadscopeError


@dataclass(frozen=True)
class Choice:
    name: str
    label: str
    options: Mapping[Any, str]
    value: Any
    _: KW_ONLY
    style: Literal["menu", "bare menu", "buttons", "tabs", "slider"] = "menu"  # tabs and a bare menu show no label
    width: int = 220
    also: Mapping[str, Any] = field(default_factory=dict)  # what a choice settles besides
    typed: Callable[[str], Any] | None = None  # reads a value that is typed into a menu, where one may be


@dataclass(frozen=True)
class Several:
    name: str
    label: str
    options: Mapping[Any, str]
    value: tuple[Any, ...]
    _: KW_ONLY
    style: Literal["menu", "buttons"] = "menu"
    most: int | None = None
    placeholder: str = "none"
    width: int | None = None


@dataclass(frozen=True)
class Slider:
    name: str
    label: str
    limits: tuple[Any, Any, Any]  # the least, the most and the step
    value: float
    help: str | None = None


@dataclass(frozen=True)
class Ordinal:
    """One of very many things. It is shown from `first`, and stored from 0."""

    name: str
    label: str
    count: int
    value: int
    first: int = 1


@dataclass(frozen=True)
class Text:
    name: str
    label: str
    value: str
    placeholder: str = ""
    width: int | None = None  # None: as wide and as tall as it needs


@dataclass(frozen=True)
class Upload:
    name: str
    label: str
    most_megabytes: int


@dataclass(frozen=True)
class Button:
    label: str
    changes: Mapping[str, Any]
    icon: str | None = None  # a Material Symbols name
    _: KW_ONLY
    page: str | None = None  # to go to
    quiet: bool = False
    primary: bool = False
    disabled: bool = False


@dataclass(frozen=True)
class Download:
    name: str
    label: str
    file_name: str
    mime: str
    content: Callable[[], bytes]  # called on the click


@dataclass(frozen=True)
class Group:
    """Controls that go together. With a label, they wait behind a button."""

    name: str
    controls: Sequence[Control | None]
    label: str = ""
    icon: str | None = None


Control = Choice | Several | Slider | Ordinal | Text | Upload | Button | Download | Group


class Prompt(HeadscopeError):
    """Raised where there is nothing to show until the visitor does something. It isn't their mistake."""

    def __init__(self, message: str, *buttons: Button) -> None:
        super().__init__(message)
        self.buttons = buttons
