"""Joining our ES modules into one script, since pages must load nothing from anywhere."""

import re
from functools import cache
from pathlib import Path

WEB = Path(__file__).parent / "web"
_IMPORT = re.compile(r'^import \{[^}]*\} from "(.+)";\n', re.MULTILINE)


@cache
def bundle(entry: Path) -> str:
    """The module at `entry` after all that it imports. Top-level names must be unique across them."""
    sources: dict[Path, str] = {}

    def visit(path: Path) -> None:
        if path not in sources:
            source = path.read_text(encoding="utf-8")
            for relative in _IMPORT.findall(source):
                visit((path.parent / relative).resolve())
            sources[path] = re.sub(r"(?m)^export (?!default)", "", _IMPORT.sub("", source))

    visit(entry.resolve())
    return "\n".join(sources.values())


@cache
def stylesheet(*paths: Path) -> str:
    return "\n".join(path.read_text(encoding="utf-8") for path in paths)
