"""Parts of speech for any model's words, from the bundled model's tagger. They mean something only in English."""

from collections.abc import Sequence
from functools import cache, lru_cache
from itertools import accumulate, chain, pairwise

import torch
from torch import Tensor
from torch.nn.utils.rnn import pad_sequence

from ..model.batching import by_length
from ..model.corpus import BATCH_TOKENS
from ..model.encoding import Encoding, Piece, Unit
from ..model.loading import load
from ..model.model import Model
from ..syntax.parser import read_words, require_parser

# Each class with its plural, and the Penn tags that it takes. The last takes the rest.
_CLASSES = {
    "determiner": ("determiners", "DT PDT"),
    "adjective": ("adjectives", "JJ JJR JJS"),
    "noun": ("nouns", "NN NNS NNP NNPS"),
    "pronoun": ("pronouns", "PRP PRP$ WP WP$ WDT EX"),
    "verb": ("verbs", "VB VBD VBG VBN VBP VBZ MD"),
    "adverb": ("adverbs", "RB RBR RBS WRB"),
    "preposition": ("prepositions", "IN TO RP"),
    "conjunction": ("conjunctions", "CC"),
    "number": ("numbers", "CD"),
    "punctuation": ("punctuation", ", . : `` '' -LRB- -RRB- HYPH NFP"),
    "other": ("other words", ""),
}
CLASSES = tuple(_CLASSES)
PLURALS = {name: plural for name, (plural, _) in _CLASSES.items()}
_STRETCH = 100  # words that are tagged together
_LONGEST_WORD = 40  # characters; a URL would be hundreds of pieces


@cache
def _tagger() -> tuple[Model, Tensor]:
    """The model, and the class of each of its tags."""
    model = load(device="cpu")
    of_tag = {tag: at for at, (_, tags) in enumerate(_CLASSES.values()) for tag in tags.split()}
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


@torch.no_grad()
def word_classes(texts: Sequence[Sequence[str]]) -> Tensor:
    """[text, word]: indices into CLASSES, padded with 0."""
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
