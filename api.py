"""The public names, gathered from the layers that define them."""

from headscope import figures
from headscope.analysis.heads import head_scores
from headscope.analysis.measures import token_measure
from headscope.analysis.sweeps import head_effects, patch_heads, patch_stream
from headscope.model.errors import HeadscopeError
from headscope.model.experiment import Experiment
from headscope.model.loading import load
from headscope.model.model import Model
from headscope.model.trace import Trace
from headscope.syntax.parser import parse
from headscope.syntax.phrases import phrase_measure
from headscope.viz.foreign import show

__all__ = [
    "Experiment",
    "HeadscopeError",
    "Model",
    "Trace",
    "figures",
    "head_effects",
    "head_scores",
    "load",
    "parse",
    "patch_heads",
    "patch_stream",
    "phrase_measure",
    "show",
    "token_measure",
]

Trace._to_html = lambda trace: figures.explorer(trace)._repr_html_()
