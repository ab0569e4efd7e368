"""What a sentence-embedding model is given: the text behind its prompt, and a second text to compare it with."""

from __future__ import annotations

from typing import TYPE_CHECKING

from ..model.model import Model
from .controls import Note, Text
from .view import View

if TYPE_CHECKING:
    from .run import Run


def text_as_read(view: View, model: Model) -> str:
    return view.text


def compared_text_box(run: Run, view: View) -> Text | None:
    return None


def is_compared(run: Run) -> bool:
    """Tell whether the second box stands open on every page, and takes the place of the Pair button."""
    return False


def note_on_embedding(run: Run, view: View) -> Note | None:
    return None
