"""The tokenizer of a toy model: a short list of whole words."""

from collections.abc import Sequence

import regex

from ...language import msg
from ..encoding import Piece
from ..errors import InputError
from ..segmentation import Segmenter
from ..words import Span
from .tokenizer import Tokenizer

START, END = "<s>", "</s>"
_LETTER = r"\p{Latin}"
_NO_SPACE_BEFORE = regex.compile(r" (?=[\p{Han}。.])")


class WordListTokenizer(Tokenizer):
    """The start and end tokens come first in `words`. Case is ignored, and Chinese needs no spaces."""

    def __init__(self, words: Sequence[str], opens: bool, closes: bool) -> None:
        self.words, self.opens, self.closes = tuple(words), opens, closes
        self.ids = {word.lower(): index for index, word in enumerate(words)}
        known = "|".join(map(regex.escape, sorted(words[2:], key=len, reverse=True)))
        self.special_tokens = frozenset(word for word in words if word.startswith("("))  # or "(a" would be two words
        self._pattern = regex.compile(rf"(?i)({known})(?!(?<={_LETTER}){_LETTER})|{_LETTER}+|\S")

    def split(self, texts: Sequence[str], words: Sequence[Sequence[Span]]) -> list[Piece]:
        pieces = [Piece(0, START, special=True)] if self.opens else []
        for part, text in enumerate(texts):
            for found in self._pattern.finditer(text):
                if (token_id := self.ids.get((found[1] or "").lower())) is None:
                    known = " ".join(self.words[2:])
                    raise InputError(
                        msg(
                            "This toy model doesn't know “{word}”. Its words are: {known}",
                            word=found[0][:40],
                            known=known,
                        )
                    )
                pieces.append(Piece(token_id, self.words[token_id], found.span(), part))
        return [*pieces, Piece(1, END, part=len(texts) - 1, special=True)] if self.closes else pieces

    def segmenting(self, segmenter: Segmenter) -> Tokenizer:
        return self  # its tokens are its words

    def decode(self, ids: Sequence[int], keep_special: bool = False) -> str:
        return self.spell([each for each in ids if keep_special or each > 1]).strip()

    def spell(self, ids: Sequence[int]) -> str:
        return _NO_SPACE_BEFORE.sub("", "".join(f" {self.words[each]}" for each in ids))

    def spelling(self, token_id: int) -> str:
        return self.words[token_id]

    def label(self, token_id: int) -> str:
        return self.words[token_id]
