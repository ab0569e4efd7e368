"""Lessons are TOML files. docs/lessons.md describes the format."""

import tomllib
from collections.abc import Mapping
from dataclasses import dataclass
from functools import cache
from typing import Any

from ..model.errors import InputError, TooLongError
from ..model.native import ASSETS
from .params import LESSON, PARAMS

FORMAT_VERSION = 1
MAX_BYTES = 1_000_000
MAX_STEPS = 50
# A lesson's name for a view, and the module and function in views/ that draw it.
VIEWS = {
    "explorer": ("attention", "heads"),
    "heatmap": ("attention", "heatmap"),
    "pair": ("attention", "why"),
    "softmax": ("attention", "softmax"),
    "positions": ("positions", "page"),
    "residual": ("residual", "page"),
    "block": ("block", "page"),
    "predictions": ("predictions", "page"),
    "syntax": ("syntax", "page"),
    "phrase": ("syntax", "phrase"),
    "experiments": ("experiments", "page"),
}

Wording = Mapping[str, str]  # by language


@dataclass(frozen=True)
class LessonStep:
    say: Wording
    invite: Wording
    view: str
    settings: Mapping[str, Any]  # read as a link's parameters are
    controls: tuple[str, ...]


@dataclass(frozen=True)
class Lesson:
    title: Wording
    steps: tuple[LessonStep, ...]


def worded(wording: Wording, language: str) -> str:
    return " ".join(wording.get(language, next(iter(wording.values()), "")).split())


@cache
def bundled_lessons() -> dict[str, Lesson]:
    return {
        path.stem.split("-", 1)[1]: read_lesson(path.read_bytes())
        for path in sorted((ASSETS / "lessons").glob("*.toml"))
    }


def read_lesson(content: bytes) -> Lesson:
    if len(content) > MAX_BYTES:
        raise TooLongError(f"The lesson has {len(content):,} bytes; the limit is {MAX_BYTES:,}.")
    try:
        table = tomllib.loads(content.decode("utf-8-sig"))
    except UnicodeDecodeError:
        raise InputError("The lesson isn't UTF-8 text. Save it as UTF-8.") from None
    except (tomllib.TOMLDecodeError, RecursionError) as error:
        raise InputError(f"The lesson isn't valid TOML: {error}.") from None
    if table.get("format_version") != FORMAT_VERSION:
        raise InputError(
            f"The lesson needs format_version = {FORMAT_VERSION} at the top, and has {table.get('format_version', 'none')}."
        )
    _only(table, {"format_version", "title", "settings", "steps"}, "The lesson")
    steps = table.get("steps")
    if not isinstance(steps, list) or not 1 <= len(steps) <= MAX_STEPS:
        raise InputError(f"A lesson needs 1 to {MAX_STEPS} steps, each under a line [[steps]].")
    shared = _settings(table.get("settings", {}), "The lesson")
    return Lesson(
        _wording(table, "title", "The lesson"),
        tuple(_step(step, f"Step {n}", shared) for n, step in enumerate(steps, 1)),
    )


def _only(table: object, allowed: set[str], where: str) -> None:
    if not isinstance(table, dict):
        raise InputError(f"{where} must be a table of fields.")
    if unknown := sorted(set(table) - allowed):
        raise InputError(f"{where} has an unknown field, {unknown[0]}. See docs/lessons.md for the fields.")


def _wording(table: Mapping[str, Any], field: str, where: str, required: bool = True) -> Wording:
    value = table.get(field, {})
    wording = {"en": value} if isinstance(value, str) else value
    if (
        not isinstance(wording, dict)
        or not all(isinstance(text, str) for text in wording.values())
        or (required and not wording)
    ):
        raise InputError(f'{where} needs {field} as text: {field} = "…", or {field}.en and {field}.zh.')
    return wording


def _settings(table: Any, where: str) -> dict[str, Any]:
    _only(table, set(PARAMS) - set(LESSON), f"{where}'s settings")
    settings = {}
    for name, value in table.items():
        parts = value if isinstance(value, list) else [value]
        if PARAMS[name].default in ((), None) and name != "bias" and any(isinstance(part, float) for part in parts):
            raise InputError(f"{where} must put the heads of {name} in quotes, since 7.10 as a number is 7.1.")
        try:
            settings[name] = PARAMS[name].read(
                ",".join(str(int(part) if isinstance(part, bool) else part) for part in parts)
            )
        except ValueError as error:
            raise InputError(f"{where} has a bad {name}: {str(error).rstrip('.')}.") from None
    return settings


def _step(table: Any, where: str, shared: Mapping[str, Any]) -> LessonStep:
    _only(table, {"say", "invite", "view", "settings", "controls"}, where)
    view, controls = table.get("view"), table.get("controls", [])
    if not isinstance(view, str) or view not in VIEWS:
        raise InputError(f"{where} needs a view, one of {', '.join(VIEWS)}.")
    if not isinstance(controls, list) or not all(isinstance(name, str) and name in PARAMS for name in controls):
        raise InputError(f'{where}\'s controls must list names of settings, such as ["layer", "head"].')
    settings = {**shared, **_settings(table.get("settings", {}), where)}
    return LessonStep(
        _wording(table, "say", where), _wording(table, "invite", where, required=False), view, settings, tuple(controls)
    )
