"""Cutting a text into the sentences that a parser reads, and carrying blocked links into one of them."""

from collections.abc import Sequence
from itertools import pairwise

from ..language import msg
from ..model.encoding import Encoding
from ..model.errors import InputError
from ..model.experiment import Experiment
from ..model.model import Model
from ..model.sentences import sentence_starts
from ..model.words import words_at
from ..scheduling.request import remembered


def split_sentences(model: Model, cuts: str, starts: Sequence[int] | None, *texts: str | None) -> list[list[str]]:
    """Give the words of each sentence. `starts` are the words that start one, where the visitor has said."""
    words, guessed = _split(model, cuts, *texts)
    if not words:
        raise InputError(msg("Type a sentence: the tokenizer finds nothing to read in this text."))
    firsts = guessed if starts is None else sorted({0, *(at for at in starts if at < len(words))})
    return [words[start:end] for start, end in pairwise([*firsts, len(words)])]


@remembered
def _split(model: Model, cuts: str, *texts: str | None) -> tuple[list[str], list[int]]:
    """Give the treebank words of the texts, and which of them seem to start a sentence."""
    words: list[str] = []
    starts: list[int] = []
    for text in filter(None, texts):
        spans = model.inputs.cutting_as(cuts).tokenizer.word_spans(text)
        starts += [len(words) + at for at in sentence_starts(text, spans)]
        words += words_at(text, spans)
    return words, starts


def links_within(
    experiment: Experiment, whole: list[int], sentence: Encoding, words_before: int
) -> list[tuple[int, int]]:
    """Renumber the blocked links that lie inside a sentence. They count the tokens of the `whole` text."""
    links = [(query, key) for query, key, site in experiment.blocked if site == "self"]
    if sentence.ids == whole:
        return links
    inner = [piece.id for piece in sentence.pieces if piece.span]
    lead = sentence.words[0].start
    starts = (at for at in range(lead + words_before, len(whole)) if whole[at : at + len(inner)] == inner)
    start = next(starts, len(whole))
    moved = [(query - start, key - start) for query, key in links]
    return [(query + lead, key + lead) for query, key in moved if 0 <= query < len(inner) and 0 <= key < len(inner)]
