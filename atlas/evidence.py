"""Each head's strongest links of every kind, which bear out what is said of it."""

import sys
from collections.abc import Sequence
from typing import NamedTuple

import torch
from torch import Tensor

from ..model.model import Model
from .batches import Attended
from .examples import KEPT, Example
from .kinds import KIND_COUNT, link_kinds

LEAST_WEIGHT = 0.1  # a weaker link is no example, and most links are weaker
_SPARE_TEXTS = 256


class _Offers(NamedTuple):
    """Links that may be kept. A slot holds one head's links of one kind."""

    slots: Tensor  # [link]
    weights: Tensor  # [link]
    places: Tensor  # [link, 3]: its text's row in the batch, its query and its key


class Evidence:
    """For each head and kind, the strongest links so far, at most one from a text."""

    def __init__(self, heads: int) -> None:
        self._weights = torch.zeros(heads * KIND_COUNT, KEPT)  # strongest first; 0 where there is none yet
        self._places = torch.zeros(heads * KIND_COUNT, KEPT, 3, dtype=torch.int32)  # line, query, key
        self._texts: dict[int, str] = {}  # by line; many are kept, so they are split into words only when asked for
        self._most_texts = _SPARE_TEXTS

    def add(self, batch: Attended) -> None:
        offers = self._offers(batch)
        if not len(offers.slots):
            return
        self._merge(offers, torch.tensor([number for number, _ in batch.lines]))
        self._texts.update(batch.lines)
        if len(self._texts) > self._most_texts:
            self.forget_unused_texts()

    def _offers(self, batch: Attended) -> _Offers:
        """Find the links that beat the weakest one of their slot, weakest first."""
        rows, heads, queries, keys = (batch.by_word[:, :-1] >= LEAST_WEIGHT).nonzero(as_tuple=True)
        by_class, by_token = (kinds[rows, queries, keys] for kinds in link_kinds(batch))
        (with_class,) = (by_class >= 0).nonzero(as_tuple=True)
        with_pattern, patterns = by_token.nonzero(as_tuple=True)
        links = torch.cat([with_class, with_pattern])
        slots = heads[links] * KIND_COUNT + torch.cat([by_class[with_class], patterns])
        weights = batch.by_word[rows, heads, queries, keys][links]

        (better,) = (weights > self._weights[slots, -1]).nonzero(as_tuple=True)
        better = better[weights[better].argsort(stable=True)]
        places = torch.stack([each[links[better]] for each in (rows, queries, keys)], -1)
        return _Offers(slots[better], weights[better], places)

    def _merge(self, offers: _Offers, lines: Tensor) -> None:
        slots, slot_of_offer = offers.slots.unique(return_inverse=True)
        rows = offers.places[:, 0]
        # The offers come weakest first, so a text's strongest is the one with the highest number.
        best = torch.full((len(slots) * len(lines),), -1)
        best.scatter_reduce_(0, slot_of_offer * len(lines) + rows, torch.arange(len(rows)), "amax")
        best = best.view(len(slots), len(lines)).topk(min(KEPT, len(lines))).values

        new_places = torch.cat([lines[rows, None], offers.places[:, 1:]], -1).int()
        places = torch.cat([self._places[slots], new_places[best]], 1)
        weights = torch.cat([self._weights[slots], offers.weights[best] * (best >= 0)], 1)
        order = weights.argsort(descending=True, stable=True)[:, :KEPT]
        self._weights[slots] = weights.gather(1, order)
        self._places[slots] = places.take_along_dim(order[..., None], 1)

    def forget_unused_texts(self) -> None:
        lines = self._places[..., 0][self._weights > 0].unique().tolist()
        self._texts = {line: self._texts[line] for line in lines}
        self._most_texts = 2 * len(lines) + _SPARE_TEXTS

    def examples(self, model: Model, head: int, kinds: Sequence[int]) -> list[Example]:
        """Give a head's strongest links of any of these kinds, strongest first."""
        slots = [head * KIND_COUNT + kind for kind in kinds]
        links = zip(self._weights[slots].flatten().tolist(), self._places[slots].flatten(0, 1).tolist(), strict=True)
        found: dict[int, Example] = {}
        for weight, (line, query, key) in sorted(links, key=lambda link: -link[0]):
            if weight and line not in found and len(found) < KEPT:
                text = self._texts[line]
                words = model.inputs.encode(text).words
                labels = tuple(word.label for word in words)
                found[line] = Example(text, labels, query, key, weight, words[query].start, words[key].start)
        return list(found.values())

    @property
    def nbytes(self) -> int:
        texts = sys.getsizeof(self._texts) + sum(map(sys.getsizeof, self._texts.values()))
        return self._weights.nbytes + self._places.nbytes + texts
