"""A setting is declared once, with all that the app has to know of it."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from dataclasses import KW_ONLY, dataclass, field
from typing import TYPE_CHECKING, Any, Generic, TypeVar, overload

if TYPE_CHECKING:
    from ..model.abilities import Ability
    from .codecs import Codec
    from .run import Run
    from .view import View

T = TypeVar("T")
Limit = Callable[[Any, "Run", "View"], str]  # says why a value doesn't fit a model and a text, or else nothing


@dataclass(frozen=True, eq=False)
class Setting(Generic[T]):
    name: str  # in links and lessons
    default: T  # None leaves the choice to the page, which makes it for the model and the text in hand
    codec: Codec = field(repr=False)
    _: KW_ONLY
    resets_with: tuple[Setting[Any], ...] = field(default=(), repr=False)  # those that its value points into
    limit: Limit | None = field(default=None, repr=False)
    needs: Ability | None = None  # a model without it keeps the default, and is offered no control
    fallback: T | None = None  # where the default may not fit either
    is_subject: bool = False  # it says what is studied, and not how that is looked at
    in_links: bool = True


class Shared(Setting[T]):
    """A setting of every page. `View.text` is the setting, and `view.text` its value."""

    @overload
    def __get__(self, view: None, owner: type) -> Setting[T]: ...
    @overload
    def __get__(self, view: View, owner: type) -> T: ...
    def __get__(self, view: View | None, owner: type) -> Setting[T] | T:
        return self if view is None else view[self]


Changes = Mapping[Setting[Any], Any]


def declared_in(namespace: object) -> tuple[Setting[Any], ...]:
    """The settings of a module or a class, in the order in which it declares them."""
    return tuple(each for each in vars(namespace).values() if isinstance(each, Setting))


def defaults(*settings: Setting[Any]) -> dict[Setting[Any], Any]:
    return {setting: setting.default for setting in settings}
