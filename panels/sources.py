"""Data for a page that reads many texts: ours, pasted or uploaded."""

import hashlib
import io
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cache

from ..model.errors import TooLongError
from ..model.lazy import lazy
from ..model.native import ASSETS
from ..syntax.treebank import read_lines
from ..viz.axes import shorten
from .controls import Prompt
from .run import Run
from .view import View

MAX_UPLOAD_MB = 10


@dataclass(frozen=True, eq=False)
class Source:
    name: str
    content: bytes

    @lazy
    def digest(self) -> bytes:
        return hashlib.sha256(self.content).digest()

    def lines(self) -> Iterator[str]:
        return read_lines(io.BytesIO(self.content))


@cache
def shipped(name: str, path: str) -> Source:
    return Source(name, (ASSETS / path).read_bytes())


def uploaded(run: Run, view: View, setting: str) -> Source | None:
    """The setting holds the file's name, and the bench the file."""
    if not (name := getattr(view, setting)):
        return None
    file = run.bench.files.get(setting)
    if file is None or file.name != name:
        raise Prompt(f"A link can't hold a file. Upload {shorten(name, 80)} again to see its scores.")
    return run.once(("upload", setting), lambda: Source(*file))


def pasted(name: str, text: str) -> Source | None:
    if len(text) > MAX_UPLOAD_MB * 1_000_000:
        raise TooLongError(f"You pasted {len(text):,} characters, and the limit is {MAX_UPLOAD_MB} million.")
    return Source(name, text.encode(errors="replace")) if text.strip() else None
