"""The one line that says when a model is run by the `transformers` library."""

from ..language import msg
from ..model.catalogue import model_title
from .controls import Note
from .run import Run
from .view import View


def note_on_library(run: Run, view: View) -> Note | None:
    if run.model.config.can("insides"):
        return None
    message = msg(
        "{model} runs through the transformers library, so the few views that look inside its layers are left out.",
        model=model_title(run.model.name),
    )
    return Note(message)
