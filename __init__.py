"""See what a Transformer does with your sentence. docs/api.md describes these names.

Everything else in the package is internal, and may change.
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from .api import *  # noqa: F403

__all__ = [  # noqa: F405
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


def __getattr__(name: str) -> Any:
    # Importing torch takes seconds, which `headscope --help` shouldn't pay.
    if name in __all__:
        return getattr(import_module(".api", __name__), name)
    raise AttributeError(f"module 'headscope' has no attribute {name!r}")


def __dir__() -> list[str]:
    return __all__
