"""What each head does for a set of pairs, on average."""

import random
from collections.abc import Callable, Iterable, Sequence
from functools import partial
from typing import NamedTuple

import torch
from torch import Tensor

from ..analysis.direct import direct_effects, why_no_split
from ..analysis.measures import token_measure
from ..analysis.sweeps import Replacement, patch_heads, replaced_heads, switched_off
from ..language import message_of, msg, sentences
from ..model.batching import by_length
from ..model.corpus import BATCH_TOKENS
from ..model.errors import InputError
from ..model.experiment import Experiment
from ..model.hooks import Hook, HookPoint
from ..model.model import Model
from ..model.runner import pad, run_batch
from ..model.sites import SITES, Head
from ..model.trace import Trace
from ..model.words import shared_length
from .pair import Unusable
from .questions import Question, after_start, questions
from .scoring import Asked, margins

Progress = Callable[[float], object]
RANDOM_DRAWS = 3


class Averaged(NamedTuple):
    by_pair: Tensor  # [pair, layer, head]
    left_out: list[Unusable]

    @property
    def mean(self) -> Tensor:
        return self.by_pair.mean(0)

    @property
    def error(self) -> Tensor:
        """Two standard errors of the mean. One pair has no spread to measure."""
        count = len(self.by_pair)
        return 2 * self.by_pair.std(0) / count**0.5 if count > 1 else torch.zeros_like(self.mean)


def _average(asked: Sequence[Asked], effects_of: Callable[[Asked], Tensor], progress: Progress) -> Averaged:
    found, left_out = [], []
    for done, each in enumerate(asked, 1):
        try:
            found.append(effects_of(each))
        except _Unsuited as error:
            left_out.append(Unusable(each.pair.row, message_of(error)))
        progress(done / len(asked))
    if not found:
        raise InputError(sentences(msg("No pair of this set will do."), str(left_out[0])))
    return Averaged(torch.stack(found), left_out)


class _Unsuited(InputError):
    """This pair is, and others may not be."""


def _trace(model: Model, question: Question, experiment: Experiment) -> Trace:
    return model.tracer.trace({"blocks": question.encoding}, experiment, keep=model.tracer.basic_hooks)


def _outputs(model: Model) -> list[str]:
    return [SITES["self"].hook(layer, "z") for layer in range(model.config.n_layers)]


def replacement(model: Model, asked: Sequence[Asked], experiment: Experiment, by: str) -> Replacement:
    """What a head writes when it is off: "zero", or its mean over every token of the "set"."""
    if by == "zero":
        return switched_off("zero")
    encodings = [question.encoding for each in asked for _, question in each.signed]
    totals = dict.fromkeys(_outputs(model), torch.zeros(()))
    for batch in by_length(list(map(len, encodings)), BATCH_TOKENS, exact=True):
        kept = run_batch(
            model.network, pad(model.network, [encodings[at] for at in batch]), totals, experiment=experiment
        )
        totals = {name: total + kept[name].float().sum((0, 1)).cpu() for name, total in totals.items()}
    tokens = sum(map(len, encodings))
    return lambda name, z: (totals[name] / tokens).to(z).expand_as(z)


def ablation(
    model: Model, asked: Sequence[Asked], experiment: Experiment, by: str, estimate: bool, progress: Progress
) -> Averaged:
    """The change in the margin when one head is switched off in both sentences."""
    instead = replacement(model, asked, experiment, by)

    def change(question: Question) -> Tensor:
        return replaced_heads(_trace(model, question, experiment), question.measure(model), instead, estimate=estimate)

    return _average(asked, lambda each: torch.stack([sign * change(q) for sign, q in each.signed]).sum(0), progress)


def patching(
    model: Model, asked: Sequence[Asked], experiment: Experiment, part: str, estimate: bool, progress: Progress
) -> Averaged:
    """The change in the score of the contrast, or else of the bad sentence, when a head has the good one's `part`."""

    def change(source: Question, into: Question) -> Tensor:
        a, b = (_trace(model, each, experiment) for each in (source, into))
        return patch_heads(a, b, into.measure(model), estimate=estimate, part=part)

    def effects_of(each: Asked) -> Tensor:
        pair = each.pair
        try:
            sources, intos = questions(model, pair.good, pair.contrast or pair.bad, experiment.looks_ahead("blocks"))
        except InputError as error:
            raise _Unsuited(message_of(error)) from None
        if [len(q.encoding) for q in sources] != [len(q.encoding) for q in intos]:
            raise _Unsuited(msg("patching needs two sentences with as many tokens as each other."))
        return torch.stack(list(map(change, sources, intos))).sum(0)

    return _average(asked, effects_of, progress)


def direct(model: Model, asked: Sequence[Asked], experiment: Experiment, progress: Progress) -> Averaged:
    """What each head writes towards the good sentence's token and against the bad one's, where they first differ."""

    def effects_of(each: Asked) -> Tensor:
        if not model.config.causal or (each.good[:1] and each.good[0].phrase):
            raise InputError(
                msg(
                    "Direct effects over a set need a decoder, such as GPT-2. Its score for a token is a sum of what its parts wrote."
                )
            )
        good, bad = (after_start(model, text) for text in (each.pair.good, each.pair.bad))
        shared = shared_length(good.ids, bad.ids)
        if shared == min(len(good), len(bad)):
            raise _Unsuited(msg("one sentence is the start of the other, so no token has a rival."))
        trace = model.tracer.trace({"blocks": good}, experiment, keep=keep)
        measure = token_measure(trace, good.ids[shared], bad.ids[shared], shared - 1)
        if reason := why_no_split(trace, measure):
            raise InputError(reason)
        return direct_effects(trace, measure)

    keep = {
        *model.tracer.basic_hooks,
        *(name for name in model.hook_names if name.endswith(("hook_z", "hook_mlp_out"))),
    }
    return _average(asked, effects_of, progress)


class Knockout(NamedTuple):
    counts: list[int]
    top: Tensor  # [count, pair]: the margins
    random: Tensor  # [count, draw, pair]


def knockout(
    model: Model,
    asked: Sequence[Asked],
    experiment: Experiment,
    by: str,
    ranked: Sequence[Head],
    counts: list[int],
    progress: Progress,
) -> Knockout:
    """The margins with the first so many of `ranked` off together, and with as many of the other heads."""
    instead, config = replacement(model, asked, experiment, by), model.config
    others = [Head(layer, head) for layer in range(config.n_layers) for head in range(config.n_heads)]
    others = [head for head in others if head not in ranked[: max(counts)]]
    orders = [ranked, *(random.Random(seed).sample(others, len(others)) for seed in range(RANDOM_DRAWS))]
    found = []
    for heads in (order[:count] for count in counts for order in orders):
        found.append(margins(model, asked, experiment, _switching_off(heads, instead)))
        progress(len(found) / (len(counts) * len(orders)))
    by_count = torch.stack(found).unflatten(0, (len(counts), -1))
    return Knockout(counts, by_count[:, 0], by_count[:, 1:])


def _switching_off(heads: Iterable[Head], instead: Replacement) -> list[Hook]:
    def edit(head: int, z: Tensor, hook: HookPoint) -> None:
        z[0, :, head] = instead(hook.name, z[0])[:, head]

    return [(SITES["self"].hook(layer, "z"), partial(edit, head)) for layer, head, _ in heads]
