"""Which heads go from one word to another."""

from collections.abc import Callable, Iterable
from typing import NamedTuple

import torch
from torch import Tensor
from torch.nn.utils.rnn import pad_sequence

from ..model.experiment import Experiment
from ..model.model import Model
from ..model.segmentation import is_unspaced, without_stray_spaces
from ..model.words import split_words, straighten
from .batches import Attended, Line, read_all


class WordLink(NamedTuple):
    weights: Tensor  # [layer, head]
    chance: float
    cases: int


def _folded(text: str) -> str:
    return straighten(text).casefold()


def holding(lines: Iterable[Line], first: str, second: str) -> list[Line]:
    """Those that may have both words. A model's word can be several of a treebank's, as "didn't" is."""

    def has(text: str, word: str) -> bool:
        if is_unspaced(word):  # where it is cut is the model's to say
            return word in without_stray_spaces(text)
        return word in text and any(text.startswith(word, start) for start, _ in split_words(text))

    return [line for line in lines if all(has(_folded(line[1]), _folded(word)) for word in (first, second))]


def word_link(
    model: Model,
    lines: list[Line],
    first: str,
    second: str,
    experiment: Experiment | None,
    progress: Callable[[float], object],
) -> WordLink:
    """The mean weight from `first` to `second`, wherever it can see one. Case is ignored."""
    total, cases = torch.zeros(model.config.n_layers * model.config.n_heads + 1), 0

    def use(batch: Attended) -> None:
        nonlocal cases
        rows, columns = (
            batch.is_open
            & pad_sequence([torch.tensor([_folded(w) == word for w in each]) for each in batch.words], True)
            for word in (_folded(first), _folded(second))
        )
        wanted = rows[:, :, None] & columns[:, None] & ~torch.eye(rows.shape[1], dtype=torch.bool)
        wanted = wanted.tril() if batch.causal else wanted
        total.add_((batch.by_word * wanted[:, None]).sum((0, 2, 3)))
        cases += int(wanted.any(-1).sum())

    for done, _ in enumerate(read_all(model, lines, experiment, use), 1):
        progress(done / len(lines))
    means = total / max(cases, 1)
    return WordLink(means[:-1].view(model.config.n_layers, -1), float(means[-1]), cases)
