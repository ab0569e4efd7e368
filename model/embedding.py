"""One vector for a whole text, made as sentence-transformers makes it."""

from __future__ import annotations

from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING

from torch import Tensor

from .config import Config

if TYPE_CHECKING:
    from .model import Model


@dataclass(frozen=True, eq=False)
class Embedder:
    pass


def read_embedder(checkpoint: Path | None, config: Config) -> Embedder:
    raise NotImplementedError


def embed(model: Model, text: str, prompt_name: str | None = None) -> Tensor:
    raise NotImplementedError
