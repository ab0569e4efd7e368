"""Grouping sentences of like length, so that little work goes into padding."""

import random
from collections.abc import Iterable, Iterator, Sequence


def by_length(
    lengths: Sequence[int], budget: int, order: Iterable[int] | None = None, exact: bool = False
) -> Iterator[list[int]]:
    """Yield batches of indices that hold about `budget` tokens. `order` breaks ties; `exact` allows no padding."""
    batch: list[int] = []
    for index in sorted(range(len(lengths)) if order is None else order, key=lengths.__getitem__):
        if batch and ((len(batch) + 1) * lengths[index] > budget or (exact and lengths[index] != lengths[batch[0]])):
            yield batch
            batch = []
        batch.append(index)
    if batch:
        yield batch


def shuffled_epochs(
    lengths: Sequence[int], budget: int, epochs: int, seed: int, exact: bool = False
) -> list[list[int]]:
    """The batches of a whole training run, the same for the same seed."""
    shuffler, batches = random.Random(seed), []
    for _ in range(epochs):
        epoch = list(by_length(lengths, budget, shuffler.sample(range(len(lengths)), len(lengths)), exact))
        batches += shuffler.sample(epoch, len(epoch))
    return batches
