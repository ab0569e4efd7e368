"""A message keeps its id and its slots, so that one result can be drawn in any language."""

from collections.abc import Callable, Mapping
from typing import Any

from .catalogue import ENGLISH, current_language, translations
from .spacing import fill


class Message(str):
    """As a string it is English, which is what the API, the commands and CSV give. `translated` gives the rest.

    An f-string, `+` or `str.join` leaves only the English, so messages are put together through slots or `phrasing`.
    """

    worded: Callable[[str], str]  # in a given language

    def __new__(cls, worded: Callable[[str], str]) -> "Message":
        message = super().__new__(cls, worded(ENGLISH))
        message.worded = worded
        return message

    def __str__(self) -> str:
        return self  # so that what `__str__` gives, as a head's does, is still a message

    def __deepcopy__(self, _memo: object) -> "Message":
        return self

    def __reduce__(self) -> tuple[Any, ...]:
        return str, (self.worded(ENGLISH),)


def translated(text: str, language: str | None = None) -> str:
    """Word a message in the language that is being drawn in. Any other string, such as a user's, stays as it is."""
    return text.worded(language or current_language()) if isinstance(text, Message) else text


def in_english(text: str) -> str:
    """Give a plain string, as the API does. Libraries that store data refuse a subclass."""
    return translated(text, ENGLISH)


def message_of(value: object) -> str:
    """Give what `str` does, but translatable. An error or an experiment keeps that as its `message`."""
    message = getattr(value, "message", None)
    return message if isinstance(message, str) else str(value)


def msg(english: str, /, **slots: object) -> str:
    """Mark a text for translation. Its slots are named, as in `msg("Head {head} is off.", head=head)`."""
    return _filled(lambda language: translations(language).gettext(english), slots)


def msg_in(context: str, english: str, /, **slots: object) -> str:
    """Mark a text whose English has another meaning elsewhere, such as the head of a phrase."""
    return _filled(lambda language: translations(language).pgettext(context, english), slots)


def plural(one: str, several: str, /, count: int, **slots: object) -> str:
    """Mark a text whose grammar depends on `count`, which may also be a slot."""
    return _filled(lambda language: translations(language).ngettext(one, several, count), {"count": count, **slots})


def transformed(text: str, change: Callable[[str], str]) -> str:
    """Change a text's characters, and do the same to a message once it is translated."""
    if not isinstance(text, Message):
        return change(text)
    return Message(lambda language: change(text.worded(language)))


def _filled(template: Callable[[str], str], slots: Mapping[str, object]) -> Message:
    # Only numbers and strings are kept, so that a message keeps no model or traceback alive.
    kept: dict[str, Any] = {
        name: each if hasattr(each, "__float__") else message_of(each) for name, each in slots.items()
    }

    def worded(language: str) -> str:
        values = {name: translated(each, language) for name, each in kept.items()}
        return template(language).format_map(values) if language == ENGLISH else fill(template(language), values)

    return Message(worded)
