"""A minimal pair as two texts of one length and one measure, which is what a circuit needs."""

from collections.abc import Mapping

from torch import Tensor

from ..analysis.measures import Measure
from ..circuits.contrast import Case
from ..language import msg
from ..model.corpus import corpus_inputs
from ..model.encoding import Encoding, first_tokens
from ..model.errors import InputError
from ..model.model import Model
from ..model.words import shared_length
from .pair import Pair
from .questions import Question, after_start, names_phrase, questions

_UNEVEN = msg("patching needs two sentences with as many tokens as each other.")
_NO_CONTRAST = msg("it needs a third sentence, in a column named contrast, whose context makes the bad word right.")


def case_of(model: Model, pair: Pair) -> Case:
    if names_phrase(pair.good) and names_phrase(pair.bad):
        return _of_phrase(model, pair)
    return _of_next_token(model, pair) if model.config.causal else _of_hidden_token(model, pair)


def _differences(a: Encoding, b: Encoding) -> list[int]:
    if len(a) != len(b):
        raise InputError(_UNEVEN)
    return [at for at, (ours, other) in enumerate(zip(a.ids, b.ids, strict=True)) if ours != other]


def _of_phrase(model: Model, pair: Pair) -> Case:
    source, into = (side[0] for side in questions(model, pair.good, pair.contrast or pair.bad))
    if source.phrase != into.phrase or not _differences(source.encoding, into.encoding):
        raise InputError(msg("its two sentences must differ in their words, and mark the same phrase."))
    if [word.start for word in source.encoding.words] != [word.start for word in into.encoding.words]:
        raise InputError(_UNEVEN)
    return Case(source.encoding, into.encoding, source.measure(model))


def _of_next_token(model: Model, pair: Pair) -> Case:
    good, bad = (after_start(model, text) for text in (pair.good, pair.bad))
    if not pair.contrast:
        return _of_shared_ending(model, good, bad)
    contrast, at = after_start(model, pair.contrast), shared_length(good.ids, bad.ids)
    if at >= min(len(good), len(bad)):
        raise InputError(msg("one sentence is the start of the other, so no token has a rival."))
    if contrast.ids[at : at + 1] not in ([good.ids[at]], [bad.ids[at]]):
        raise InputError(_UNEVEN)
    measure = _lead(model, at - 1, good.ids[at], bad.ids[at])
    return Case(first_tokens(good, at), first_tokens(contrast, at), measure)


def _of_shared_ending(model: Model, good: Encoding, bad: Encoding) -> Case:
    """Watch the words after the last that differs, as "is here" follows "the key" and "the keys"."""
    start = max(_differences(good, bad), default=len(good)) + 1
    if not any(map(str.isalnum, model.tokenizer.spell(good.ids[start:]))):
        raise InputError(_NO_CONTRAST)
    return Case(good, bad, Question(good, range(start - 1, len(good) - 1), good.ids[start:]).measure(model))


def _of_hidden_token(model: Model, pair: Pair) -> Case:
    if not pair.contrast:
        raise InputError(_NO_CONTRAST)
    good, bad, contrast = (corpus_inputs(model).encode(text) for text in (pair.good, pair.bad, pair.contrast))
    if len(differences := _differences(good, bad)) != 1:
        raise InputError(msg("its good and bad sentences must differ in exactly one token, which is then hidden."))
    _differences(good, contrast)
    (at,) = differences
    source, into = (model.inputs.masked(each, at) for each in (good, contrast))
    return Case(source, into, _lead(model, at, good.ids[at], bad.ids[at]))


def _lead(model: Model, position: int, good: int, bad: int) -> Measure:
    def compute(activations: Mapping[str, Tensor]) -> Tensor:
        logits = model.network.unembed(activations["hook_final"][:, position], [good, bad])
        return logits[:, 0] - logits[:, 1]

    return Measure(msg("lead of the good token over the bad one"), ("hook_final",), compute)
