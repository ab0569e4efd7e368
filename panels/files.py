"""Data for a page that reads many texts: ours, pasted or uploaded."""

import io
from collections.abc import Iterator
from functools import cache
from typing import NamedTuple

from ..language import msg
from ..model.errors import InputError, TooLongError
from ..model.native import ASSETS
from ..model.reading import read_lines, read_texts
from ..viz.axes import shorten
from .controls import Prompt

MAX_UPLOAD_MB = 10
MOST_CHARACTERS = 200_000  # of a text that is read a sentence at a time


class File(NamedTuple):
    name: str
    content: bytes | None = None  # None while only a link names it

    def read(self) -> bytes:
        if self.content is None:
            raise Prompt(
                msg("A link can't hold a file. Upload {name} again to see its results.", name=shorten(self.name, 80))
            )
        return self.content

    def open(self) -> io.BytesIO:
        return io.BytesIO(self.read())

    def lines(self) -> Iterator[str]:
        return read_lines(self.open())

    def text(self) -> str:
        """All of it as one text, for the sentence box."""
        text = "".join(self.lines()).strip()
        if not text:
            raise InputError(msg("This file has no text."))
        check_characters(len(text))
        return text

    def texts(self) -> Iterator[str]:
        return read_texts(self.name, self.open())


def check_characters(count: int) -> None:
    if count > MOST_CHARACTERS:
        raise TooLongError(
            msg("The text has {count:,} characters; the limit is {most:,}.", count=count, most=MOST_CHARACTERS)
        )


@cache
def shipped(name: str, path: str) -> File:
    return File(name, (ASSETS / path).read_bytes())


def pasted(name: str, text: str) -> File | None:
    if len(text) > MAX_UPLOAD_MB * 1_000_000:
        raise TooLongError(
            msg(
                "You pasted {count:,} characters, and the limit is {most} million.",
                count=len(text),
                most=MAX_UPLOAD_MB,
            )
        )
    return File(name, text.encode(errors="replace")) if text.strip() else None
