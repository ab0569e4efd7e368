"""A snapshot as a folder that `headscope.load` opens."""

import io
import zipfile

from ..model import native
from .data import tokenizers
from .tasks import TASKS
from .training import Training


def folder_parts(training: Training, step: int | None = None) -> native.Parts:
    recipe, chosen = training.recipe, training.at(step)
    return native.toy_parts(recipe.config, chosen.weights, tokenizers(TASKS[recipe.task]), recipe.name(chosen.step))


def zipped(training: Training, step: int, folder: str) -> bytes:
    buffer = io.BytesIO()
    with zipfile.ZipFile(buffer, "w") as archive:
        for name, content in native.folder_files(folder_parts(training, step)).items():
            archive.writestr(f"{folder}/{name}", content)
    return buffer.getvalue()
