"""Lessons are TOML files. docs/lessons.md describes the format."""

import re
import tomllib
from collections.abc import Collection, Mapping
from dataclasses import dataclass, field, replace
from difflib import get_close_matches
from functools import cache, lru_cache
from pathlib import Path
from typing import Any

from ...language import ENGLISH, languages, listed, message_of, msg, msg_in, sentences, transformed
from ...model.errors import InputError, TooLongError
from ...model.native import ASSETS
from ..menu import SETTINGS
from .names import CONTROLS, IN_THE_HEADER, PANELS, VIEWS
from .settings import PLACE

FORMAT_VERSION = 3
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
    variants: Mapping[str, "LessonStep"] = field(default_factory=dict)  # the step on a language's own example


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
        raise InputError(msg("There is no folder {folder} to read lessons from.", folder=folder))
    lessons = {}
    files = (path for path in folder.iterdir() if path.suffix.lower() == ".toml" and not path.name.startswith("."))
    for path in sorted(files, key=lambda path: (int(re.sub(r"\D.*", "", path.stem) or 0), path.name)):
        if (name := re.sub(r"^\d+[-_ ]+(?=.)", "", path.stem)) in lessons:
            raise InputError(
                msg("{folder} has two lessons named {name}. Rename {file}.", folder=folder, name=name, file=path.name)
            )
        lessons[name] = read_lesson_file(path)
    if not lessons:
        raise InputError(msg("{folder} has no lessons: no file in it ends in .toml.", folder=folder))
    return lessons


def offered_lessons(folder: Path | None) -> dict[str, Lesson]:
    """List the built-in lessons, after those of a teacher's folder."""
    own = folder_lessons(folder) if folder else {}
    for name in own.keys() & {*bundled_lessons(), UPLOADED}:
        raise InputError(
            msg("Links already use the lesson name {name}. Rename that file in {folder}.", name=name, folder=folder)
        )
    return own | bundled_lessons()


def read_lesson_file(path: Path) -> Lesson:
    try:
        with path.open("rb") as file:
            return read_lesson(file.read(MAX_BYTES + 1))
    except OSError as error:
        raise InputError(msg("Can't read {path}: {reason}.", path=path, reason=error.strerror)) from None
    except InputError as error:
        raise InputError(msg("{name}: {value}", name=path, value=error)) from None


@lru_cache(maxsize=64)
def read_lesson(content: bytes) -> Lesson:
    if len(content) > MAX_BYTES:
        raise TooLongError(msg("The lesson is too long: the limit is {limit:,} bytes.", limit=MAX_BYTES))
    try:
        table = tomllib.loads(content.decode("utf-8-sig"))
    except UnicodeDecodeError:
        raise InputError(msg("The lesson isn't UTF-8 text. Save it as UTF-8.")) from None
    except (tomllib.TOMLDecodeError, RecursionError) as error:
        raise InputError(msg("The lesson isn't valid TOML: {reason}.", reason=error)) from None
    version = _version(table.get("format_version"))
    where = msg("The lesson")
    _only(table, {"format_version", "title", "settings", "steps", *_variant_languages(version)}, where)
    steps = table.get("steps")
    if not isinstance(steps, list) or not 1 <= len(steps) <= MAX_STEPS:
        raise InputError(msg("A lesson needs 1 to {most} steps, each under a line [[steps]].", most=MAX_STEPS))
    shared = {ENGLISH: _settings(table, where)}
    for language in _variant_languages(version):
        part = _part(where, language)
        _only(table.get(language, {}), {"settings"}, part)
        shared[language] = _settings(table.get(language, {}), part)
    return Lesson(
        _wording(table, "title", where),
        tuple(
            _step(step, msg_in("lesson", "Step {number}", number=n), shared, version) for n, step in enumerate(steps, 1)
        ),
    )


def _version(version: object) -> int:
    if version is None:
        raise InputError(msg("The lesson needs the line format_version = {latest} at the top.", latest=FORMAT_VERSION))
    if type(version) is not int:
        raise InputError(
            msg("The lesson's format_version must be a whole number with no quotes, not {given}.", given=repr(version))
        )
    if not 1 <= version <= FORMAT_VERSION:
        raise InputError(
            msg(
                "The lesson has format_version = {given}, and this Headscope reads 1 to {latest}.",
                given=version,
                latest=FORMAT_VERSION,
            )
        )
    return version


def _variant_languages(version: int) -> list[str]:
    return [language for language in languages() if language != ENGLISH and version >= 3]


def _part(where: str, name: str) -> str:
    return msg("{where}'s {field}", where=where, field=name)


def _only(table: object, allowed: set[str], where: str) -> None:
    if not isinstance(table, dict):
        raise InputError(msg("{where} must be a table of fields.", where=where))
    for name in sorted(set(table) - allowed):
        raise InputError(
            msg("{where} has an unknown field, {field}. See docs/lessons.md for the fields.", where=where, field=name)
        )


def _wording(table: Mapping[str, Any], name: str, where: str, required: bool = True) -> Wording:
    value = table.get(name, {})
    wording = {ENGLISH: value} if isinstance(value, str) else value
    if (
        not isinstance(wording, dict)
        or not all(isinstance(text, str) for text in wording.values())
        or (required and not wording)
    ):
        raise InputError(
            msg('{where} needs {field} as text: {field} = "…", or {field}.en and {field}.zh.', where=where, field=name)
        )
    return wording


def _settings(owner: Mapping[str, Any], where: str) -> dict[str, Any]:
    table = owner.get("settings", {})
    _only(table, set(SETTINGS) - {setting.name for setting in PLACE}, _part(where, "settings"))
    settings = {}
    for name, value in table.items():
        parts = value if isinstance(value, list) else [value]
        if name in _LISTS_OF_HEADS and any(isinstance(part, float) for part in parts):
            raise InputError(
                msg(
                    "{where} must put the heads of {setting} in quotes, since 7.10 as a number is 7.1.",
                    where=where,
                    setting=name,
                )
            )
        try:
            settings[name] = SETTINGS[name].codec.read(
                ",".join(str(int(part) if isinstance(part, bool) else part) for part in parts)
            )
        except ValueError as error:
            reason = transformed(message_of(error), lambda text: text.rstrip(".。"))
            raise InputError(
                msg("{where} has a bad {setting}: {reason}.", where=where, setting=name, reason=reason)
            ) from None
    return settings


def _names(table: Mapping[str, Any], kind: str, known: Collection[str], where: str) -> tuple[str, ...]:
    names, where = table.get(kind, []), _part(where, kind)
    if not isinstance(names, list):
        raise InputError(msg("{where} must be a list of names in square brackets.", where=where))
    for name in names:
        if not isinstance(name, str) or name not in known:
            near = get_close_matches(str(name), known, n=1)
            advice = msg("Did you mean {name}?", name=near[0]) if near else msg("docs/lessons.md lists them.")
            raise InputError(sentences(msg("{where} can't include {name}.", where=where, name=repr(name)), advice))
    return tuple(dict.fromkeys(names))


def _step(table: Any, where: str, shared: Mapping[str, Mapping[str, Any]], version: int) -> LessonStep:
    """`shared` has the lesson's own settings, by language."""
    figures = "view" if version == 1 else "panels"
    _only(table, {"say", "invite", "settings", "controls", figures, *_variant_languages(version)}, where)
    say = _wording(table, "say", where)
    invite = _wording(table, "invite", where, required=False)
    settings = {**shared[ENGLISH], **_settings(table, where)}
    if version == 1:
        view = table.get("view")
        if not isinstance(view, str) or view not in VIEWS:
            raise InputError(msg("{where} needs a view, one of {views}.", where=where, views=listed(VIEWS)))
        return LessonStep(say, invite, settings, _names(table, "controls", SETTINGS, where), view=view)
    panels = _names(table, "panels", PANELS, where)
    if not 1 <= len(panels) <= MAX_PANELS:
        raise InputError(
            msg(
                '{where} needs 1 to {most} panels, such as panels = ["heatmap", "arithmetic"].',
                where=where,
                most=MAX_PANELS,
            )
        )
    step = LessonStep(say, invite, settings, _names(table, "controls", [*CONTROLS, *IN_THE_HEADER], where), panels)
    variants = {
        language: _variant(step, table[language], language, shared[language], _part(where, language))
        for language in _variant_languages(version)
        if language in table
    }
    return replace(step, variants=variants)


def _variant(step: LessonStep, table: Any, language: str, shared: Mapping[str, Any], where: str) -> LessonStep:
    """It takes none of the step's words and settings, which are about another sentence and another model's heads."""
    _only(table, {"say", "invite", "settings"}, where)
    say, invite = table.get("say"), table.get("invite", "")
    if not isinstance(say, str) or not isinstance(invite, str):
        raise InputError(msg('{where} needs say, and any invite, as one text: say = "…".', where=where))
    settings = {**shared, **_settings(table, where)}
    return replace(step, say={language: say}, invite={language: invite} if invite else {}, settings=settings)
