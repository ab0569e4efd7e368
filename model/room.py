"""How much memory a model's run takes, and whether there is room for it."""

from collections.abc import Iterable
from dataclasses import dataclass

import torch

from ..language import msg
from .config import Config
from .costs import Lengths, as_recorded, kept_numbers, unhooked_numbers, working_numbers
from .memory import check_room


@dataclass(frozen=True)
class Room:
    config: Config
    dtype: torch.dtype  # of the activations
    budget: int | None  # in bytes; None for whatever is free

    def run_bytes(self, lengths: Lengths, keep: Iterable[str], rows: int = 1, hooked: Iterable[str] = ()) -> int:
        """Estimate the most memory that a run takes, besides the weights."""
        kept = list(keep)
        numbers = kept_numbers(self.config, lengths, kept) + working_numbers(self.config, lengths, [*kept, *hooked])
        return rows * numbers * self.dtype.itemsize

    def gradient_bytes(self, lengths: Lengths, hook_names: Iterable[str], rows: int = 1) -> int:
        """The same where a backward pass follows, and so every activation is held."""
        unhooked = 0 if self.config.can("insides") else unhooked_numbers(self.config, lengths)
        return self.run_bytes(lengths, hook_names, rows) + rows * unhooked * self.dtype.itemsize

    def trace_bytes(self, lengths: Lengths, keep: Iterable[str], hooked: Iterable[str] = ()) -> int:
        """The same for a trace, which leaves a long text's weights to be computed when they are read."""
        return self.run_bytes(lengths, as_recorded(self.config, lengths, keep), hooked=hooked)

    def check(self, lengths: Lengths, keep: Iterable[str], hooked: Iterable[str] = ()) -> None:
        """Refuse a trace that wouldn't fit."""
        check_room(self.trace_bytes(lengths, keep, hooked), self.budget)

    def check_weights(self, count: int) -> None:
        """Refuse to hold so many attention weights at once, if they wouldn't fit."""
        advice = msg("Read one head at a time with trace.pattern(layer, head).")
        check_room(count * self.dtype.itemsize, self.budget, advice)
