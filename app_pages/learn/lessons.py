"""Lessons are TOML files. docs/lessons.md describes the format."""

import re
import tomllib
from collections.abc import Collection, Mapping
from dataclasses import dataclass
from difflib import get_close_matches
from functools import cache, lru_cache
from pathlib import Path
from typing import Any

from ...model.errors import InputError, TooLongError
from ...model.native import ASSETS
from ..menu import SETTINGS
from .names import CONTROLS, IN_THE_HEADER, PANELS, VIEWS
from .settings import PLACE

FORMAT_VERSION = 2
UPLOADED = "own"  # its name in links
MAX_BYTES = 1_000_000
MAX_STEPS = 50
MAX_PANELS = 6
_LISTS_OF_HEADS = ("overlay", "ablate", "tree_heads", "treebank_head")

Wording = Mapping[str, str]  # by language


@dataclass(frozen=True)
class LessonStep:
    say: Wording
    invite: Wording
    settings: Mapping[str, Any]  # by their names in links
    controls: tuple[str, ...]
    panels: tuple[str, ...] = ()
    view: str = ""  # format 1 names this instead


@dataclass(frozen=True)
class Lesson:
    title: Wording
    steps: tuple[LessonStep, ...]

    def __hash__(self) -> int:
        return hash(repr(self))


def worded(wording: Wording, language: str) -> str:
    """Give a text in one language, or else in the first that it has. Line breaks stay, and indentation goes."""
    text = wording.get(language, next(iter(wording.values()), ""))
    return "\n".join(" ".join(line.split()) for line in text.strip().splitlines())


@cache
def bundled_lessons() -> dict[str, Lesson]:
    return folder_lessons(ASSETS / "lessons")


def folder_lessons(folder: Path) -> dict[str, Lesson]:
    """Read lessons in their files' order. A number in front, as in 02-masks.toml, is no part of a lesson's name."""
    if not folder.is_dir():
        raise InputError(f"There is no folder {folder} to read lessons from.")
    lessons = {}
    files = (path for path in folder.iterdir() if path.suffix.lower() == ".toml" and not path.name.startswith("."))
    for path in sorted(files, key=lambda path: (int(re.sub(r"\D.*", "", path.stem) or 0), path.name)):
        if (name := re.sub(r"^\d+[-_ ]+(?=.)", "", path.stem)) in lessons:
            raise InputError(f"{folder} has two lessons named {name}. Rename {path.name}.")
        lessons[name] = read_lesson_file(path)
    if not lessons:
        raise InputError(f"{folder} has no lessons: no file in it ends in .toml.")
    return lessons


def offered_lessons(folder: Path | None) -> dict[str, Lesson]:
    """List the built-in lessons, after those of a teacher's folder."""
    own = folder_lessons(folder) if folder else {}
    for name in own.keys() & {*bundled_lessons(), UPLOADED}:
        raise InputError(f"Links already use the lesson name {name}. Rename that file in {folder}.")
    return own | bundled_lessons()


def read_lesson_file(path: Path) -> Lesson:
    try:
        with path.open("rb") as file:
            return read_lesson(file.read(MAX_BYTES + 1))
    except OSError as error:
        raise InputError(f"Can't read {path}: {error.strerror}.") from None
    except InputError as error:
        raise InputError(f"{path}: {error}") from None


@lru_cache(maxsize=64)
def read_lesson(content: bytes) -> Lesson:
    if len(content) > MAX_BYTES:
        raise TooLongError(f"The lesson is too long: the limit is {MAX_BYTES:,} bytes.")
    try:
        table = tomllib.loads(content.decode("utf-8-sig"))
    except UnicodeDecodeError:
        raise InputError("The lesson isn't UTF-8 text. Save it as UTF-8.") from None
    except (tomllib.TOMLDecodeError, RecursionError) as error:
        raise InputError(f"The lesson isn't valid TOML: {error}.") from None
    version = _version(table.get("format_version"))
    _only(table, {"format_version", "title", "settings", "steps"}, "The lesson")
    steps = table.get("steps")
    if not isinstance(steps, list) or not 1 <= len(steps) <= MAX_STEPS:
        raise InputError(f"A lesson needs 1 to {MAX_STEPS} steps, each under a line [[steps]].")
    shared = _settings(table.get("settings", {}), "The lesson")
    return Lesson(
        _wording(table, "title", "The lesson"),
        tuple(_step(step, f"Step {n}", shared, version) for n, step in enumerate(steps, 1)),
    )


def _version(version: object) -> int:
    if version is None:
        raise InputError(f"The lesson needs the line format_version = {FORMAT_VERSION} at the top.")
    if type(version) is not int:
        raise InputError(f"The lesson's format_version must be a whole number with no quotes, not {version!r}.")
    if not 1 <= version <= FORMAT_VERSION:
        raise InputError(f"The lesson has format_version = {version}, and this Headscope reads 1 to {FORMAT_VERSION}.")
    return version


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
    _only(table, set(SETTINGS) - {setting.name for setting in PLACE}, f"{where}'s settings")
    settings = {}
    for name, value in table.items():
        parts = value if isinstance(value, list) else [value]
        if name in _LISTS_OF_HEADS and any(isinstance(part, float) for part in parts):
            raise InputError(f"{where} must put the heads of {name} in quotes, since 7.10 as a number is 7.1.")
        try:
            settings[name] = SETTINGS[name].codec.read(
                ",".join(str(int(part) if isinstance(part, bool) else part) for part in parts)
            )
        except ValueError as error:
            raise InputError(f"{where} has a bad {name}: {str(error).rstrip('.')}.") from None
    return settings


def _names(table: Mapping[str, Any], field: str, known: Collection[str], where: str) -> tuple[str, ...]:
    names = table.get(field, [])
    if not isinstance(names, list):
        raise InputError(f"{where}'s {field} must be a list of names in square brackets.")
    for name in names:
        if not isinstance(name, str) or name not in known:
            near = get_close_matches(str(name), known, n=1)
            advice = f"Did you mean {near[0]}?" if near else "docs/lessons.md lists them."
            raise InputError(f"{where}'s {field} can't include {name!r}. {advice}")
    return tuple(dict.fromkeys(names))


def _step(table: Any, where: str, shared: Mapping[str, Any], version: int) -> LessonStep:
    _only(table, {"say", "invite", "settings", "controls", "view" if version == 1 else "panels"}, where)
    say = _wording(table, "say", where)
    invite = _wording(table, "invite", where, required=False)
    settings = {**shared, **_settings(table.get("settings", {}), where)}
    if version == 1:
        view = table.get("view")
        if not isinstance(view, str) or view not in VIEWS:
            raise InputError(f"{where} needs a view, one of {', '.join(VIEWS)}.")
        return LessonStep(say, invite, settings, _names(table, "controls", SETTINGS, where), view=view)
    panels = _names(table, "panels", PANELS, where)
    if not 1 <= len(panels) <= MAX_PANELS:
        raise InputError(f'{where} needs 1 to {MAX_PANELS} panels, such as panels = ["heatmap", "arithmetic"].')
    return LessonStep(say, invite, settings, _names(table, "controls", [*CONTROLS, *IN_THE_HEADER], where), panels)
