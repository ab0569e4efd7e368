"""Parts of speech for any model's words, in English from the bundled model's tagger, and in Chinese from jieba."""

from collections.abc import Collection, Sequence
from functools import cache, lru_cache
from itertools import accumulate, chain, pairwise
from typing import NamedTuple

import torch
from torch import Tensor
from torch.nn.utils.rnn import pad_sequence

from ..language import CHINESE, ENGLISH, msg, msg_in
from ..model.batching import by_length
from ..model.corpus import BATCH_TOKENS
from ..model.encoding import Encoding, Piece, Unit
from ..model.loading import load
from ..model.model import Model
from ..model.scripts import majority_of
from ..syntax.parser import read_words, require_parser
from .chinese_classes import chinese_classes

_PUNCTUATION = msg_in("word class", "punctuation")


class WordClass(NamedTuple):
    name: str
    plural: str
    penn_tags: str = ""  # those that it takes in English


# By the names that links use. The last takes the rest.
WORD_CLASSES = {
    "determiner": WordClass(msg_in("word class", "determiner"), msg("determiners"), "DT PDT"),
    "adjective": WordClass(msg_in("word class", "adjective"), msg("adjectives"), "JJ JJR JJS"),
    "noun": WordClass(msg_in("word class", "noun"), msg("nouns"), "NN NNS NNP NNPS"),
    "pronoun": WordClass(msg_in("word class", "pronoun"), msg("pronouns"), "PRP PRP$ WP WP$ WDT EX"),
    "verb": WordClass(msg_in("word class", "verb"), msg("verbs"), "VB VBD VBG VBN VBP VBZ MD"),
    "adverb": WordClass(msg_in("word class", "adverb"), msg("adverbs"), "RB RBR RBS WRB"),
    "preposition": WordClass(msg_in("word class", "preposition"), msg("prepositions"), "IN TO RP"),
    "conjunction": WordClass(msg_in("word class", "conjunction"), msg("conjunctions"), "CC"),
    "number": WordClass(msg_in("word class", "number"), msg_in("word class", "numbers"), "CD"),
    "measure": WordClass(msg_in("word class", "measure word"), msg("measure words")),
    "localizer": WordClass(msg_in("word class", "localizer"), msg("localizers")),
    "particle": WordClass(msg_in("word class", "particle"), msg("particles")),
    "punctuation": WordClass(_PUNCTUATION, _PUNCTUATION, ", . : `` '' -LRB- -RRB- HYPH NFP"),
    "other": WordClass(msg_in("word class", "other"), msg_in("word class", "other words")),
}
CLASSES = tuple(WORD_CLASSES)
_LACKS = {ENGLISH: ("measure", "localizer", "particle"), CHINESE: ("determiner",)}
_STRETCH = 100  # words that are tagged together
_LONGEST_WORD = 40  # characters; a URL would be hundreds of pieces


def tagged_as(text: str) -> str:
    """Name the language whose classes a text gets: Chinese if it is mostly in Chinese characters, or else English."""
    return CHINESE if not text.isascii() and majority_of(CHINESE, text) > 0 else ENGLISH


def classes_in(languages: Collection[str]) -> list[str]:
    return [name for name in CLASSES if any(name not in _LACKS[language] for language in languages)]


@cache
def _tagger() -> tuple[Model, Tensor]:
    """The model, and the class of each of its tags."""
    model = load(device="cpu")
    of_tag = {tag: at for at, each in enumerate(WORD_CLASSES.values()) for tag in each.penn_tags.split()}
    tags = require_parser(model).network.config.tags
    return model, torch.tensor([of_tag.get(tag, len(CLASSES) - 1) for tag in tags])


@lru_cache(maxsize=20_000)
def _pieces(word: str) -> tuple[Piece, ...]:
    return _tagger()[0].tokenizer.encode_words([word]).pieces


def _encoding(words: Sequence[str]) -> Encoding:
    """Without labels or places. The tagger splits each word alone, so a word that comes again costs nothing."""
    inner, (first, *_, last) = [_pieces(word)[1:-1] for word in words], _pieces(words[0])
    bounds = pairwise(accumulate(map(len, inner), initial=1))
    return Encoding((first, *chain(*inner), last), (), tuple(Unit("", *each, False) for each in bounds))


def word_classes(texts: Sequence[Sequence[str]]) -> Tensor:
    """[text, word]: indices into CLASSES, padded with 0."""
    found = pad_sequence([torch.zeros(len(words), dtype=torch.long) for words in texts], True)
    english = []
    for row, words in enumerate(texts):
        if tagged_as(" ".join(words)) == CHINESE:
            found[row, : len(words)] = torch.tensor([CLASSES.index(name) for name in chinese_classes(words)])
        else:
            english.append(row)
    if english:
        classes = _english_classes([texts[row] for row in english])
        found[english, : classes.shape[1]] = classes
    return found


@torch.no_grad()
def _english_classes(texts: Sequence[Sequence[str]]) -> Tensor:
    model, class_of = _tagger()
    network = require_parser(model).network
    places = [(row, start) for row, words in enumerate(texts) for start in range(0, len(words), _STRETCH)]
    stretches = [[word[:_LONGEST_WORD] for word in texts[row][start : start + _STRETCH]] for row, start in places]
    encodings = list(map(_encoding, stretches))
    found = pad_sequence([torch.zeros(len(words), dtype=torch.long) for words in texts], True)
    for batch in by_length([len(each) for each in encodings], BATCH_TOKENS):
        vectors = read_words(model, [encodings[at] for at in batch], network.config.layers)
        for at, classes in zip(batch, class_of[network.tag(vectors[:, 1:]).argmax(-1)], strict=True):
            (row, start), count = places[at], len(stretches[at])
            found[row, start : start + count] = classes[:count]
    return found
