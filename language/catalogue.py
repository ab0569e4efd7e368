"""The languages that Headscope speaks, and the one that is being drawn in. Each is a gettext file."""

import io
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from functools import cache, wraps
from gettext import GNUTranslations, NullTranslations
from pathlib import Path
from typing import ParamSpec, TypeVar

from babel import Locale
from babel.messages.mofile import write_mo
from babel.messages.pofile import read_po

P = ParamSpec("P")
T = TypeVar("T")
ENGLISH, CHINESE = "en", "zh"
FOLDER = Path(__file__).parents[1] / "assets" / "languages"

_language = ContextVar("language", default=ENGLISH)


@cache
def languages() -> tuple[str, ...]:
    return ENGLISH, *sorted(path.stem for path in FOLDER.glob("*.po"))


@cache
def language_name(language: str) -> str:
    """Name a language as its speakers do."""
    return Locale.parse(language).display_name or language


@cache
def translations(language: str) -> NullTranslations:
    """Compile a catalogue in memory, so that a translator's edit needs no build step."""
    if language == ENGLISH:
        return NullTranslations()
    compiled = io.BytesIO()
    with (FOLDER / f"{language}.po").open("rb") as file:
        write_mo(compiled, read_po(file))
    return GNUTranslations(io.BytesIO(compiled.getvalue()))


def current_language() -> str:
    return _language.get()


@contextmanager
def in_language(language: str) -> Iterator[None]:
    """Draw in a language, on this thread, until the block ends."""
    token = _language.set(language)
    try:
        yield
    finally:
        _language.reset(token)


def bound_to_language(function: Callable[P, T]) -> Callable[P, T]:
    """Make a function that is called later, or on another thread, draw in the language of now."""
    language = current_language()

    @wraps(function)
    def bound(*arguments: P.args, **named: P.kwargs) -> T:
        with in_language(language):
            return function(*arguments, **named)

    return bound


def nearest_language(locale: str | None) -> str:
    """Choose a language for a browser's locale, such as zh-TW."""
    regional = (locale or "").replace("-", "_")
    return next((each for each in (regional, regional.partition("_")[0]) if each in languages()), ENGLISH)
