"""How much memory a model's run takes, and whether there is room for it."""

from collections.abc import Iterable
from dataclasses import dataclass

import torch

from .config import Config
from .costs import Lengths, kept_numbers, working_numbers
from .memory import check_room


@dataclass(frozen=True)
class Room:
    config: Config
    dtype: torch.dtype  # of the activations
    budget: int | None  # in bytes; None for whatever is free

    def run_bytes(self, lengths: Lengths, keep: Iterable[str], rows: int = 1) -> int:
        """Estimate the most memory that a run takes, besides the weights."""
        numbers = kept_numbers(self.config, lengths, keep) + working_numbers(self.config, lengths)
        return rows * numbers * self.dtype.itemsize

    def check(self, lengths: Lengths, keep: Iterable[str]) -> None:
        """Refuse a run that wouldn't fit."""
        check_room(self.run_bytes(lengths, keep), self.budget)
