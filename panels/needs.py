"""A model states what it can do. A panel or a setting states what it needs, so no page asks which kind it has."""

from collections.abc import Callable
from functools import wraps
from typing import Any, TypeVar

from ..model.abilities import Ability
from ..model.config import Config
from .controls import Button, Control
from .run import Run
from .setting import Setting
from .view import View

T = TypeVar("T")


def needs(ability: Ability) -> Callable[[Callable[[Run, View], T]], Callable[[Run, View], T]]:
    """Mark a panel, or a page's sections. For a model without the ability, a line says so in its place."""

    def marked(make: Callable[[Run, View], T]) -> Callable[[Run, View], T]:
        @wraps(make)
        def checked(run: Run, view: View) -> T:
            run.model.config.require(ability)
            return make(run, view)

        return checked

    return marked


def applies(setting: Setting[Any], config: Config) -> bool:
    return setting.needs is None or config.can(setting.needs)


def is_usable(control: Control, config: Config) -> bool:
    """Tell whether a model can do what a control would ask of it."""
    if isinstance(control, Button):
        return all(applies(setting, config) or value == setting.default for setting, value in control.changes.items())
    setting = getattr(control, "setting", None)
    return setting is None or applies(setting, config)
