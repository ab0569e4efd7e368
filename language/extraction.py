"""Bringing the catalogues up to date with the source. `make messages` runs this; name a language to start one."""

import ast
import sys
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

from babel.messages.catalog import Catalog
from babel.messages.pofile import read_po, write_po

from .catalogue import FOLDER

ROOT = Path(__file__).parents[1]
MARKERS = ("msg", "msg_in", "plural")


class Marked(NamedTuple):
    """A message where the source makes it."""

    id: str | tuple[str, str]
    context: str | None
    path: str
    call: ast.Call


def source_files() -> list[Path]:
    packages = (init.parent for init in ROOT.glob("*/__init__.py"))
    return sorted([*ROOT.glob("*.py"), *(path for package in packages for path in package.rglob("*.py"))])


def marked_in(path: Path) -> Iterator[Marked]:
    """Read a file's messages from its syntax tree. Babel's own reader misses those in another message's slots."""
    calls = (node for node in ast.walk(ast.parse(path.read_bytes())) if isinstance(node, ast.Call))
    name = path.relative_to(ROOT).as_posix()
    for call in sorted(calls, key=lambda call: (call.lineno, call.col_offset)):
        if not isinstance(call.func, ast.Name) or call.func.id not in MARKERS:
            continue
        try:
            texts = [ast.literal_eval(text) for text in call.args[: 1 if call.func.id == "msg" else 2]]
        except ValueError:
            raise ValueError(f"{name}:{call.lineno}: a message must be written out, with named slots.") from None
        if call.func.id == "plural":
            yield Marked((texts[0], texts[1]), None, name, call)
        else:
            yield Marked(texts[-1], texts[0] if call.func.id == "msg_in" else None, name, call)


def template() -> Catalog:
    found = Catalog()
    for path in source_files():
        for each in marked_in(path):
            found.add(each.id, locations=[(each.path, 0)], context=each.context)
    return found


def read_catalogue(path: Path) -> Catalog:
    with path.open("rb") as file:
        return read_po(file, abort_invalid=True)


def write_catalogue(path: Path, catalogue: Catalog) -> None:
    with path.open("wb") as file:
        write_po(file, catalogue, width=0, include_lineno=False, ignore_obsolete=True)


def update(path: Path) -> None:
    """Add new messages and drop those that are gone. A reworded one keeps its translation, marked as fuzzy."""
    catalogue = read_catalogue(path) if path.exists() else Catalog(path.stem, project="Headscope", fuzzy=False)
    catalogue.update(template(), update_creation_date=False)
    write_catalogue(path, catalogue)


if __name__ == "__main__":
    for each in {*FOLDER.glob("*.po"), *(FOLDER / f"{language}.po" for language in sys.argv[1:])}:
        update(each)
