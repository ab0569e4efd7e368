"""Each head's links between words: the strongest, some at random, and the commonest."""

import random
from collections import Counter
from typing import NamedTuple

import torch
from torch import Tensor

from .batches import Attended

KEPT = 8
STRONG = 0.25  # the least weight at which a pair of words is counted
_MOST_PAIRS = 200_000  # of all heads together


class Example(NamedTuple):
    """One word looking at another. The weight is by word, as the Attention page gives it."""

    text: str
    words: tuple[str, ...]
    query: int  # among `words`
    key: int
    weight: float
    query_token: int  # where each word starts among the model's tokens
    key_token: int


class _Text(NamedTuple):
    text: str
    words: tuple[str, ...]
    starts: tuple[int, ...]


class _Best:
    """For each head, the links of highest priority so far, at most one from a text."""

    def __init__(self, heads: int) -> None:
        self.rows = torch.empty(0, heads, 5, dtype=torch.float64)  # priority, line, query, key, weight

    def add(self, *columns: Tensor) -> None:
        new = torch.stack([column.double() for column in torch.broadcast_tensors(*columns)], -1)
        rows = torch.cat([self.rows, new])
        order = rows[..., 0].argsort(dim=0, descending=True, stable=True)[:KEPT]
        self.rows = rows.gather(0, order[..., None].expand(-1, -1, rows.shape[-1]))

    def lines(self) -> set[int]:
        return set(self.rows[..., 1].long().unique().tolist())


class Links:
    def __init__(self, heads: int) -> None:
        self._strongest, self._typical = _Best(heads), _Best(heads)
        self._texts: dict[int, _Text] = {}
        self.pairs: list[Counter[tuple[str, str]]] = [Counter() for _ in range(heads)]
        self.sure = torch.zeros(heads)  # how many words gave most of their weight to one
        self.pruned: set[int] = set()  # heads whose rare pairs were forgotten on the way

    def add(self, batch: Attended) -> None:
        weights, keys = batch.by_word[:, :-1].max(-1)  # [text, head, query]
        lines = torch.tensor([number for number, _ in batch.lines])[:, None]

        def offer(best: _Best, priority: Tensor, queries: Tensor) -> None:
            at = queries.expand(weights.shape[:2])[..., None]
            best.add(priority, lines, queries, keys.gather(-1, at)[..., 0], weights.gather(-1, at)[..., 0])

        offer(self._strongest, *weights.max(-1))
        # Seeded by the line, so that the sample doesn't depend on how texts fall into batches.
        draws = [_draw(number, is_open) for (number, _), is_open in zip(batch.lines, batch.is_open, strict=True)]
        offer(self._typical, *(torch.tensor(column)[:, None] for column in zip(*draws, strict=True)))
        self.sure += (weights > 0.5).sum((0, 2))
        self._keep_texts(batch)
        self._count_pairs(batch, weights, keys)

    def _keep_texts(self, batch: Attended) -> None:
        for (number, text), words, encoding in zip(batch.lines, batch.words, batch.encodings, strict=True):
            self._texts[number] = _Text(text, tuple(words), tuple(word.start for word in encoding.words))
        self._texts = {number: self._texts[number] for number in self._strongest.lines() | self._typical.lines()}

    def _count_pairs(self, batch: Attended, weights: Tensor, keys: Tensor) -> None:
        words = [[word.lower() for word in each] for each in batch.words]
        most = _MOST_PAIRS // len(self.pairs)
        for head, counts in enumerate(self.pairs):
            rows, queries = (weights[:, head] >= STRONG).nonzero(as_tuple=True)
            links = zip(rows.tolist(), queries.tolist(), keys[rows, head, queries].tolist(), strict=True)
            counts.update([(words[row][query], words[row][key]) for row, query, key in links])
            if len(counts) > most:
                self.pairs[head] = Counter(dict(counts.most_common(most // 2)))
                self.pruned.add(head)

    def finish(self) -> None:
        self.pairs = [Counter(dict(counts.most_common(KEPT))) for counts in self.pairs]

    def examples(self, head: int, typical: bool) -> list[Example]:
        found = []
        for priority, line, query, key, weight in (
            (self._typical if typical else self._strongest).rows[:, head].tolist()
        ):
            if priority > 0:
                text, words, starts = self._texts[int(line)]
                found.append(Example(text, words, int(query), int(key), weight, starts[int(query)], starts[int(key)]))
        return found

    @property
    def nbytes(self) -> int:
        return sum(30 * len(each.text) for each in self._texts.values()) + 2000 * len(self.pairs)


def _draw(line: int, is_open: Tensor) -> tuple[float, int]:
    """A priority and a word. A text with more words is likelier to be drawn, so that every word is as likely."""
    shuffler, choices = random.Random(line), is_open.nonzero()[:, 0].tolist()
    return (shuffler.random() ** (1 / len(choices)), shuffler.choice(choices)) if choices else (0.0, 0)
