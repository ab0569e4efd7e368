"""A task's examples as batches. Each example belongs to training, checking or testing for good, by its hash."""

import zlib
from collections.abc import Iterator, Sequence
from itertools import islice
from random import Random
from typing import Literal, NamedTuple

import torch
from torch import Tensor

from ..model.network import Batch, Tokens
from ..model.tokenizing.word_list import WordListTokenizer
from .tasks import Example, Task

Split = Literal["train", "check", "test"]


class Exercise(NamedTuple):
    batch: Batch
    rows: Tensor  # [answer]: which example
    positions: Tensor
    answers: Tensor
    sources: Tensor


def tokenizers(task: Task) -> tuple[WordListTokenizer, WordListTokenizer]:
    """For the text, and for what the model writes."""
    if task.architecture == "encoder-decoder":
        return WordListTokenizer(task.words, False, True), WordListTokenizer(task.answers, False, True)
    return (only := WordListTokenizer(task.words, True, False)), only


def examples(task: Task, split: Split, seed: int = 0) -> Iterator[Example]:
    random = Random(seed)
    while True:
        example = task.make(random)
        # A final stop is left out of the hash, or nearly the same sentence could be on both sides.
        bucket = zlib.crc32(" ".join(example.words).removesuffix(" .").encode()) % 10
        if split == {0: "test", 1: "check"}.get(bucket, "train"):
            yield example


def exercises(task: Task, split: Split, size: int, seed: int = 0) -> Iterator[Exercise]:
    drawn, (reader, _) = examples(task, split, seed), tokenizers(task)
    word_ids, answer_ids = ({word: at for at, word in enumerate(each)} for each in (task.words, task.answers))
    first, last = [0] if reader.opens else [], [1] if reader.closes else []
    while True:
        some = list(islice(drawn, size))
        text = _tokens([[*first, *map(word_ids.__getitem__, each.words), *last] for each in some])
        target = _tokens([[0, *map(answer_ids.__getitem__, each.target)] for each in some]) if some[0].target else None
        asked = [(row, a.position, answer_ids[a.word], a.source) for row, each in enumerate(some) for a in each.answers]
        yield Exercise(Batch(text, target), *torch.tensor(asked).T)


def _tokens(rows: Sequence[list[int]]) -> Tokens:
    lengths = tuple(map(len, rows))
    return Tokens(torch.tensor([row + [0] * (max(lengths) - len(row)) for row in rows]), lengths)
