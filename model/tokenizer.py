"""What every tokenizer offers, whichever library does the splitting."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from itertools import accumulate

from headscope.model.encoding import Encoding, Piece, describe
from headscope.model.words import Span, plain_word, split_words


class Tokenizer(ABC):
    special_tokens: frozenset[str] = frozenset()  # strings that are one token when typed
    mask_token: str | None = None

    @abstractmethod
    def split(self, texts: Sequence[str], words: Sequence[Sequence[Span]]) -> list[Piece]:
        """Tokenize one text or a pair, adding the special tokens that the model expects."""

    @abstractmethod
    def decode(self, ids: Sequence[int], keep_special: bool = False) -> str: ...

    @abstractmethod
    def spelling(self, token_id: int) -> str: ...

    def encode(self, text: str, pair: str | None = None) -> Encoding:
        texts = [text] if pair is None else [text, pair]
        words = [split_words(each, self.special_tokens) for each in texts]
        return describe(self.split(texts, words), texts, words)

    def encode_words(self, words: Sequence[str]) -> Encoding:
        """Tokenize a sentence that is already split, so that exactly these words come back."""
        spellings = [plain_word(word) for word in words]
        encoding = self._encode_spaced(spellings)
        if len(encoding.words) != len(words):  # the tokenizer dropped a word, such as a control character
            encoding = self._encode_spaced([w if self._encode_spaced([w]).words else "?" for w in spellings])
        typed = iter(words)
        units = tuple(unit if unit.added else unit._replace(label=next(typed)) for unit in encoding.units)
        return Encoding(encoding.pieces, encoding.labels, units)

    def _encode_spaced(self, words: Sequence[str]) -> Encoding:
        ends = accumulate(len(word) + 1 for word in words)
        spans = [(end - len(word) - 1, end - 1) for word, end in zip(words, ends, strict=True)]
        texts = [" ".join(words)]
        return describe(self.split(texts, [spans]), texts, [spans])

    def label(self, token_id: int) -> str:
        """A readable name for a token that nobody typed, such as a prediction."""
        text = self.decode([token_id], keep_special=True)
        if "\ufffd" in text:
            return f"part of a character (#{token_id})"
        if text.startswith("##") and text.strip("#"):  # WordPiece's mark for a later piece of a word
            return f"·{text[2:]}"
        return text.strip() or ("↵" if "\n" in text else "␣")
