"""Running totals for every head. None of them grows with the number of texts."""

import math

import torch
from torch import Tensor

from ..analysis.heads import HEAD_SCORES
from .batches import Attended, offsets_within
from .word_classes import CLASSES

REACH = 10  # in tokens; whatever is further counts as this far


class ScoreSums:
    """The scores of `head_scores`, over all the tokens of all texts that could show each."""

    def __init__(self, heads: int) -> None:
        self.totals = {name: torch.zeros(heads + 1, dtype=torch.float64) for name in HEAD_SCORES}
        self.cases = dict.fromkeys(HEAD_SCORES, 0)

    def add(self, batch: Attended) -> None:
        weights = batch.weights
        targets = batch.targets
        tokens = sum(map(len, batch.encodings))
        cases = {name: int(mask.any(-1).sum()) for name, mask in targets.items()}
        factors = {name: mask.float() for name, mask in targets.items()}
        factors["duplicate"] -= torch.diag_embed(targets["duplicate"].any(-1).float())
        factors["distance"] = batch.offsets.abs().float().expand(len(weights), -1, -1)
        sums = (weights.flatten(2) @ torch.stack(list(factors.values()), -1).flatten(1, 2)).sum(0).T
        entropy = -(weights * weights.clamp(min=1e-30).log_()).sum((0, 2, 3)) / math.log(2)
        for name, total in (*zip(factors, sums, strict=True), ("entropy", entropy)):
            self.totals[name] += total
            self.cases[name] += cases.get(name, tokens)

    def means(self) -> dict[str, Tensor]:
        return {name: (total / max(self.cases[name], 1)).clamp(min=0).float() for name, total in self.totals.items()}


class DistanceSums:
    """Weight that isn't parked, by how far it goes."""

    def __init__(self, heads: int) -> None:
        self.totals = torch.zeros(heads + 1, 2 * REACH + 1, dtype=torch.float64)
        self.tokens = 0

    def add(self, batch: Attended) -> None:
        weights = (batch.weights * ~batch.parked[:, None, None]).sum(0)
        places = batch.offsets.clamp(-REACH, REACH) + REACH
        self.totals.index_add_(1, places.flatten(), weights.flatten(1).double())
        self.tokens += sum(map(len, batch.encodings))

    def means(self) -> Tensor:
        return (self.totals / self.tokens).float()


class ClassSums:
    """Weight from the words of one class to other words of each: to any, to the next one, and to the last before."""

    def __init__(self, heads: int) -> None:
        self.totals = torch.zeros(3, heads + 1, len(CLASSES), len(CLASSES), dtype=torch.float64)
        self.words = torch.zeros(len(CLASSES))
        self._weight_at = torch.zeros(heads + 1, 2 * REACH + 1, dtype=torch.float64)  # by distance in words
        self._pairs_at = torch.zeros(2 * REACH + 1, len(CLASSES), len(CLASSES), dtype=torch.float64)

    def add(self, batch: Attended) -> None:
        member = batch.class_members
        offsets = offsets_within(member.shape[1])
        reaches = offsets != 0, *batch.nearest_of_class
        for total, reach in zip(self.totals, reaches, strict=True):
            to_classes = (batch.by_word * reach[..., None, :, :]).flatten(1, 2) @ member
            total += torch.einsum("twa,thwb->hab", member, to_classes.unflatten(1, (len(total), -1)))
        self.words += member.sum((0, 1))
        places = (offsets.clamp(-REACH, REACH) + REACH).flatten()
        self._weight_at.index_add_(1, places, batch.by_word.sum(0).flatten(1).double())
        self._pairs_at.index_add_(0, places, torch.einsum("tqa,tkb->qkab", member, member).flatten(0, 1).double())

    def by_position(self) -> Tensor:
        """What each head's weight to any word would be if it went by distance alone, as it does on average."""
        each = self._weight_at / self._pairs_at.sum((1, 2)).clamp(min=1)
        each[:, REACH] = 0
        return (torch.einsum("ho,oab->hab", each, self._pairs_at) / self.words.clamp(min=1)[:, None]).float()

    def means(self) -> Tensor:
        return (self.totals / self.words.clamp(min=1)[:, None]).float()
