"""How a model scores one sentence of a pair: as a sum over runs, each of which is asked one thing."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import NamedTuple

import torch
from torch import Tensor

from ..analysis.measures import Measure
from ..language import msg
from ..model.corpus import corpus_inputs
from ..model.encoding import Encoding, Piece, first_tokens, preceded_by
from ..model.errors import InputError
from ..model.inputs import TEXT
from ..model.model import Model
from ..model.words import shared_length
from ..syntax.parser import encode_sentence, find_parser
from ..syntax.phrases import measure_of_phrase
from ..syntax.tree import Bracket

_PHRASE = re.compile(r"([^\[\]]*)\[([A-Z]+) ([^\[\]]+)\]([^\[\]]*)")
_EXAMPLE = "She saw [NP the man with a beard]."  # English, as the parser is


class Question(NamedTuple):
    """Either the log-probabilities of these tokens at these positions, or the log-odds of a phrase."""

    encoding: Encoding
    positions: Sequence[int] = ()
    ids: Sequence[int] = ()
    phrase: Bracket | None = None

    def measure(self, model: Model) -> Measure:
        if self.phrase:
            return measure_of_phrase(model, self.encoding, self.phrase)

        def compute(activations: Mapping[str, Tensor]) -> Tensor:
            states = activations["hook_final"][:, list(self.positions)]
            return log_probabilities(model, states, torch.tensor(self.ids).expand(len(states), -1)).sum(-1)

        return Measure(msg("log-probability"), ("hook_final",), compute)


def log_probabilities(model: Model, states: Tensor, ids: Tensor) -> Tensor:
    """Of each of `ids` [...], from the output states [..., d_model] that predict it."""
    logits = model.network.unembed(states).float()
    return logits.gather(-1, ids[..., None])[..., 0] - logits.logsumexp(-1)


def scores_sentences(model: Model) -> bool:
    config = model.config
    if model.network.head is None or config.decoder:
        return False
    return bool(config.causal or model.tokenizer.mask_token)


def check_can_score(model: Model) -> None:
    if not scores_sentences(model) and not find_parser(model):
        raise InputError(
            msg(
                "Pairs need a decoder, a masked language model or a parser, and {model} is none of them.",
                model=model.name,
            )
        )


def without_brackets(text: str) -> str:
    return "".join(found.group(1, 3, 4)) if (found := _PHRASE.fullmatch(text)) else text


def names_phrase(text: str) -> bool:
    return _PHRASE.fullmatch(text) is not None


def questions(model: Model, first: str, second: str, whole: bool = False) -> tuple[list[Question], list[Question]]:
    """What to ask of each sentence. A decoder's scores leave out the start that they share, unless `whole`."""
    if names_phrase(first) and names_phrase(second):
        asked = [_phrase_question(model, first)], [_phrase_question(model, second)]
    elif not scores_sentences(model):
        raise InputError(
            msg("this model is a parser, so each sentence must name a phrase, as in {example}", example=_EXAMPLE)
        )
    elif model.config.causal:
        a, b = (after_start(model, text) for text in (first, second))
        start = 1 if whole else shared_length(a.ids, b.ids)
        asked = _decoder_questions(a, start, whole), _decoder_questions(b, start, whole)
    else:
        asked = _masked_questions(model, first), _masked_questions(model, second)
    a_read, b_read = ([(each.encoding.ids, *each[1:]) for each in side] for side in asked)
    if a_read == b_read:
        raise InputError(msg("the model reads both sentences alike."))
    return asked


def after_start(model: Model, text: str) -> Encoding:
    """A decoder's start token, and then the text, with no token to close it."""
    encoding = corpus_inputs(model).encode(text)
    encoding = first_tokens(encoding, encoding.open_length)
    if encoding.units[0].added:
        return encoding
    if model.config.begin_id is None:
        raise InputError(msg("this model has no start token to score a first word after."))
    start = Piece(model.config.begin_id, model.tokenizer.spelling(model.config.begin_id), special=True)
    return model.inputs.checked(replace(preceded_by([start], encoding), answer_start=None), TEXT)


def _decoder_questions(encoding: Encoding, start: int, whole: bool) -> list[Question]:
    end = len(encoding) - 1  # the last token predicts nothing that is scored
    read = encoding if whole else first_tokens(encoding, end)
    return [Question(read, range(start - 1, end), encoding.ids[start:])] if start <= end else []


def _masked_questions(model: Model, text: str) -> list[Question]:
    """The pseudo-log-likelihood (Salazar et al. 2020): each token is hidden in turn."""
    encoding = corpus_inputs(model).encode(text)
    typed = (at for at, piece in enumerate(encoding.pieces) if piece.span)
    return [Question(model.inputs.masked(encoding, at), [at], [encoding.ids[at]]) for at in typed]


def _phrase_question(model: Model, text: str) -> Question:
    parser, found = find_parser(model), _PHRASE.fullmatch(text)
    assert found
    if parser is None:
        raise InputError(msg("it names phrases in square brackets, and this model has no parser."))
    if found[2] not in parser.network.config.phrase_labels:
        raise InputError(msg("the parser has no label {label}.", label=found[2]))
    before, inside, after = map(model.tokenizer.words_of, found.group(1, 3, 4))
    if not inside:
        raise InputError(msg("a phrase in it has no words."))
    phrase = Bracket(found[2], len(before), len(before) + len(inside))
    encoding = encode_sentence(model, [*before, *inside, *after])
    return Question(corpus_inputs(model).checked(encoding, msg("sentence")), phrase=phrase)
