"""Running totals for every head. None of them grows with the number of texts."""

import math

import torch
from torch import Tensor
from torch.nn.functional import one_hot
from torch.nn.utils.rnn import pad_sequence

from ..analysis.heads import HEAD_SCORES, pattern_targets
from .batches import Attended
from .word_classes import CLASSES, word_classes

REACH = 10  # in tokens; whatever is further counts as this far


class ScoreSums:
    """The scores of `head_scores`, over all the tokens of all texts that could show each."""

    def __init__(self, heads: int) -> None:
        self.totals = {name: torch.zeros(heads + 1, dtype=torch.float64) for name in HEAD_SCORES}
        self.cases = dict.fromkeys(HEAD_SCORES, 0)

    def add(self, batch: Attended) -> None:
        weights, length = batch.weights, batch.weights.shape[-1]
        ids = pad_sequence([torch.tensor(each.ids) for each in batch.encodings], True, -1)
        special = pad_sequence([torch.tensor([p.special for p in each.pieces]) for each in batch.encodings], True)
        real = ids >= 0
        targets = pattern_targets(ids[:, :, None] == ids[:, None], special[:, None], _offsets(length), batch.causal)
        targets = {name: mask & real[:, :, None] & real[:, None] for name, mask in targets.items()}
        cases = {name: int(mask.any(-1).sum()) for name, mask in targets.items()}
        factors = {name: mask.float() for name, mask in targets.items()}
        factors["duplicate"] -= torch.diag_embed(targets["duplicate"].any(-1).float())
        factors["distance"] = _offsets(length).abs().float().expand(len(ids), -1, -1)
        sums = (weights.flatten(2) @ torch.stack(list(factors.values()), -1).flatten(1, 2)).sum(0).T
        entropy = -(weights * weights.clamp(min=1e-30).log_()).sum((0, 2, 3)) / math.log(2)
        for name, total in (*zip(factors, sums, strict=True), ("entropy", entropy)):
            self.totals[name] += total
            self.cases[name] += cases.get(name, int(real.sum()))

    def means(self) -> dict[str, Tensor]:
        return {name: (total / max(self.cases[name], 1)).clamp(min=0).float() for name, total in self.totals.items()}


def _offsets(length: int) -> Tensor:
    return torch.arange(length) - torch.arange(length)[:, None]


class DistanceSums:
    """Weight that isn't parked, by how far it goes."""

    def __init__(self, heads: int) -> None:
        self.totals, self.tokens = torch.zeros(heads + 1, 2 * REACH + 1, dtype=torch.float64), 0

    def add(self, batch: Attended) -> None:
        weights = (batch.weights * ~batch.parked[:, None, None]).sum(0)
        places = _offsets(weights.shape[-1]).clamp(-REACH, REACH) + REACH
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
        member = one_hot(word_classes(batch.words), len(CLASSES)).float() * batch.is_open[..., None]
        offsets = _offsets(member.shape[1])
        # [text, query, key]: how many words of the key's class come up to the query, less those up to the key.
        up_to = member.cumsum(1) @ member.transpose(1, 2)
        lead = up_to - up_to.diagonal(dim1=1, dim2=2)[:, None]
        alike = member @ member.transpose(1, 2)
        reaches = offsets != 0, (offsets > 0) & (lead == -1), (offsets < 0) & (lead == alike)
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
