"""Telling that a text is in a script which a model doesn't read."""

import regex

from ..language import CHINESE, ENGLISH
from .catalogue import catalogue_language
from .model import Model

_SCRIPTS = {ENGLISH: r"\p{Latin}", CHINESE: r"\p{Han}"}
_UNSPACED = r"[\p{Han}\p{Hiragana}\p{Katakana}\p{Line_Break=Complex_Context}]"
_WORD_START = regex.compile(rf"({_UNSPACED}|\p{{L}})(?:(?<!{_UNSPACED})[\p{{L}}--{_UNSPACED}]*)?", regex.V1)
_ENOUGH_CHARACTERS = 2000


def language_of(model: Model) -> str | None:
    return catalogue_language(model.name)


def majority_of(language: str, text: str) -> int:
    """Count the words in this language's script, less those in others. A Chinese character counts as a word."""
    initials = "".join(_WORD_START.findall(text))
    return 2 * len(regex.findall(_SCRIPTS[language], initials)) - len(initials)


def is_written_in(language: str, text: str, model: Model) -> bool:
    """Tell whether at least half of a text's words are in this language's script."""
    start = text[:_ENOUGH_CHARACTERS]
    for token in model.tokenizer.special_tokens:
        start = start.replace(token, "")
    return majority_of(language, start) >= 0


def cannot_read(model: Model, text: str) -> bool:
    """Tell whether a text is in another script than the model's, or else mostly unknown to its tokenizer."""
    if language := language_of(model):
        return not is_written_in(language, text, model)
    start = text[:_ENOUGH_CHARACTERS]
    pieces = model.tokenizer.split([start], [model.tokenizer.word_spans(start)])
    spans = [piece.span for piece in pieces if piece.unknown and piece.span]
    unknown = "".join(start[slice(*span)] for span in set(spans))
    return 2 * sum(map(str.isalpha, unknown)) > sum(map(str.isalpha, start))
