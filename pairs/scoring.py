"""Each pair's margin, in batches, and the accuracy of a set."""

import math
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from itertools import islice
from typing import NamedTuple

import torch
from torch import Tensor

from ..language import message_of, msg
from ..model.batching import by_length
from ..model.corpus import BATCH_TOKENS
from ..model.errors import InputError
from ..model.experiment import Experiment
from ..model.hooks import Hook
from ..model.model import Model
from ..model.runner import pad, run_batch
from .pair import Pair, Unusable
from .questions import Question, check_can_score, log_probabilities, questions

_WINDOW = 256  # pairs read ahead
LOGIT_ROWS = 256
_Z = 1.96  # for 95%


class Asked(NamedTuple):
    pair: Pair
    good: list[Question]
    bad: list[Question]

    @property
    def signed(self) -> list[tuple[int, Question]]:
        """The margin is the sum of these."""
        return [*((1, each) for each in self.good), *((-1, each) for each in self.bad)]


def ask(model: Model, pair: Pair | Unusable, experiment: Experiment) -> Asked | Unusable:
    if isinstance(pair, Unusable):
        return pair
    try:
        asked = Asked(pair, *questions(model, pair.good, pair.bad, experiment.looks_ahead("blocks")))
        model.room.check({"blocks": max(len(each.encoding) for _, each in asked.signed)}, ())
    except InputError as error:
        return Unusable(pair.row, message_of(error))
    return asked


def score_pairs(model: Model, pairs: Iterable[Pair | Unusable]) -> Iterator[tuple[Pair, float] | Unusable]:
    """In order, and in constant memory."""
    check_can_score(model)
    pairs = iter(pairs)
    while window := [ask(model, pair, Experiment()) for pair in islice(pairs, _WINDOW)]:
        found = iter(margins(model, [each for each in window if isinstance(each, Asked)], Experiment()).tolist())
        yield from ((each.pair, next(found)) if isinstance(each, Asked) else each for each in window)


@torch.no_grad()
def margins(
    model: Model,
    asked: Sequence[Asked],
    experiment: Experiment,
    hooks: Sequence[Hook] = (),
    progress: Callable[[float], object] | None = None,
) -> Tensor:
    """[pair]: the good sentence's score less the bad one's, in nats."""
    every = [(at, sign, question) for at, each in enumerate(asked) for sign, question in each.signed]
    totals, done = torch.zeros(len(asked), dtype=torch.float64), 0
    for batch in by_length([len(question.encoding) for _, _, question in every], BATCH_TOKENS):
        owners, signs, together = zip(*(every[index] for index in batch), strict=True)
        answers = _answers(model, together, experiment, hooks)
        totals.index_add_(0, torch.tensor(owners), answers.double() * torch.tensor(signs))
        done += len(batch)
        if progress:
            progress(done / len(every))
    if not totals.isfinite().all():
        raise InputError(msg("Under this experiment the numbers grow past what floating point can hold."))
    return totals


def _answers(model: Model, batch: Sequence[Question], experiment: Experiment, hooks: Sequence[Hook]) -> Tensor:
    measures = [question.measure(model) for question in batch]
    padded = pad(model.network, [question.encoding for question in batch])
    reads = {name for measure in measures for name in measure.reads}
    kept = run_batch(model.network, padded, reads, experiment=experiment, hooks=hooks)
    answers = torch.zeros(len(batch))
    for row, (question, measure) in enumerate(zip(batch, measures, strict=True)):
        if question.phrase:
            answers[row] = measure.compute(
                {name: kept[name][row : row + 1, : len(question.encoding)] for name in reads}
            )
    # All rows' tokens go through the language head together, since each call reads its whole table.
    asked = [(row, *each) for row, q in enumerate(batch) for each in zip(q.positions, q.ids, strict=True)]
    for start in range(0, len(asked), LOGIT_ROWS):
        rows, positions, ids = torch.tensor(asked[start : start + LOGIT_ROWS]).T
        answers.index_add_(0, rows, log_probabilities(model, kept["hook_final"][rows, positions], ids))
    return answers


def is_right(margins: Tensor) -> Tensor:
    """Tell which pairs the model gets right. A tie is wrong, or a model that knows nothing would score 100%."""
    return margins > 0


class Accuracy(NamedTuple):
    right: int
    total: int

    @staticmethod
    def of(margins: Tensor) -> "Accuracy":
        return Accuracy(int(is_right(margins).sum()), len(margins))

    @property
    def share(self) -> float:
        return self.right / self.total

    @property
    def interval(self) -> tuple[float, float]:
        """Wilson's, at 95%."""
        centre, size = self.right + _Z**2 / 2, self.total + _Z**2
        reach = _Z * math.sqrt(self.right * (1 - self.share) + _Z**2 / 4)
        return max((centre - reach) / size, 0.0), min((centre + reach) / size, 1.0)


def by_group(pairs: Sequence[Pair], margins: Tensor) -> dict[str, Tensor]:
    """Give each group's margins, in the file's order. Nothing, unless there are several groups."""
    places = defaultdict(list)
    for at, pair in enumerate(pairs):
        places[pair.group or msg("(no group)")].append(at)
    return {group: margins[each] for group, each in places.items()} if len(places) > 1 else {}
