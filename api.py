"""The public names, gathered from the layers that define them."""

import os
from collections.abc import Callable
from dataclasses import replace

import torch

from . import figures
from .analysis.attribution import attribute
from .analysis.composition import composition
from .analysis.direct import direct_effects
from .analysis.heads import head_scores
from .analysis.measures import answer_measure, token_measure
from .analysis.outputs import label_measure, span_measure
from .analysis.similarity import similarity_measure
from .analysis.sources import sources
from .analysis.sweeps import head_effects, patch_heads, patch_stream
from .atlas.scan import scan
from .circuits.circuit import find_circuit
from .circuits.paths import patch_paths
from .language import in_english
from .model import loading
from .model.catalogue import BUNDLED
from .model.errors import HeadscopeError
from .model.experiment import Experiment
from .model.model import Model
from .model.trace import Trace
from .syntax.parser import find_parser, parse
from .syntax.phrases import phrase_measure
from .viz.foreign import show

__all__ = [
    "Experiment",
    "HeadscopeError",
    "Model",
    "Trace",
    "answer_measure",
    "attribute",
    "composition",
    "direct_effects",
    "figures",
    "find_circuit",
    "head_effects",
    "head_scores",
    "label_measure",
    "load",
    "parse",
    "patch_heads",
    "patch_paths",
    "patch_stream",
    "phrase_measure",
    "scan",
    "show",
    "similarity_measure",
    "sources",
    "span_measure",
    "token_measure",
]


def load(
    name: str | os.PathLike[str] | None = None,
    *,
    device: str = "auto",
    dtype: torch.dtype = torch.float32,
    max_tokens: int | None = None,
    progress: Callable[[float, str], object] | None = None,
    memory: int | None = None,
    revision: str | None = None,
    segment: bool = False,
) -> Model:
    """Open the bundled model, a Hugging Face model by name, or a local folder.

    `device` is "cpu", "cuda" or "mps"; "auto" takes the best present. `progress(share, text)` follows downloads.
    A run that would take more than `memory` bytes, by default all that is free, is refused. `revision` is a branch,
    a tag or a commit, and does what `name@revision` does. With `segment`, Chinese and other text without spaces is cut
    into words.
    """
    if revision is not None:
        name = f"{os.fspath(name or BUNDLED)}@{revision}"
    report = (lambda share, text: progress(share, in_english(text))) if progress else None
    model = loading.load(name, device=device, dtype=dtype, max_tokens=max_tokens, progress=report)
    if segment:
        model = loading.segmenting(model)
    find_parser(model)  # refuses another model's
    return replace(model, memory=memory, draw=lambda trace: figures.explorer(trace)._repr_html_())
