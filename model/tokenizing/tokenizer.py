"""What every tokenizer offers, whichever library does the splitting."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from copy import copy
from dataclasses import replace
from itertools import accumulate, chain, pairwise

from ...language import msg
from ..chat import ChatTemplate, Messages, Switches
from ..encoding import Encoding, Piece, describe, with_roles
from ..lazy import lazy
from ..segmentation import Segmenter, is_unspaced
from ..words import Span, plain_word, shared_length, split_words, words_at


class Tokenizer(ABC):
    special_tokens: frozenset[str] = frozenset()  # strings that are one token when typed
    mask_token: str | None = None
    start_token: str | None = None  # as its settings name them, whether or not it adds them
    end_token: str | None = None
    chat_template: ChatTemplate | None = None
    segmenter: Segmenter | None = None

    @abstractmethod
    def split(self, texts: Sequence[str], words: Sequence[Sequence[Span]]) -> list[Piece]:
        """Tokenize one text or a pair, adding the special tokens that the model expects."""

    @abstractmethod
    def decode(self, ids: Sequence[int], keep_special: bool = False) -> str: ...

    @abstractmethod
    def spelling(self, token_id: int) -> str: ...

    def find(self, spelling: str) -> int | None:
        """Look a piece up by the vocabulary's own spelling. Only models that predict pieces need this."""
        return None

    def segmenting(self, segmenter: Segmenter) -> "Tokenizer":
        """Give this tokenizer with Chinese cut into words. Only the grouping of its tokens changes."""
        changed = copy(self)
        changed.segmenter = segmenter
        return changed

    def word_spans(self, text: str) -> list[Span]:
        return split_words(text, self.special_tokens, self.segmenter)

    def words_of(self, text: str) -> list[str]:
        return words_at(text, self.word_spans(text))

    def encode(self, text: str, pair: str | None = None) -> Encoding:
        texts = [text] if pair is None else [text, pair]
        words = list(map(self.word_spans, texts))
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

    def encode_ids(self, ids: Sequence[int]) -> Encoding:
        """Label tokens that a model wrote, by the text that they spell."""
        return self._described(self.spell(ids), self._written_pieces(ids, 0))

    def encode_continued(self, text: str, written: Sequence[int]) -> Encoding:
        """Tokenize a text whose end is the spelling of `written`, keeping those very tokens."""
        typed = text.removesuffix(self.spell(written))
        start = self.encode(typed)
        pieces = start.pieces[: start.open_length]
        whole = self._described(text, [*pieces, *self._written_pieces(written, len(typed))])
        return replace(whole, answer_start=len(pieces))

    def encode_chat(self, messages: Messages, switches: Switches | None = None) -> Encoding:
        """What the template makes of the messages. It writes the special tokens itself."""
        assert self.chat_template is not None
        text = self.chat_template.render(messages, switches)
        places = self.chat_template.places(messages, switches)
        words = self._words_by_message(text, [span for _, span in places])
        pieces = [piece for piece in self.split([text], [words]) if piece.span]
        # A line break would go with the next word, and so a message's first word would take some of the template.
        breaks = [
            piece.span
            for piece in pieces
            if piece.span and "\n" in text[slice(*piece.span)] and text[slice(*piece.span)].isspace()
        ]
        return with_roles(describe(pieces, [text], [sorted([*words, *breaks])]), places)

    def _words_by_message(self, text: str, messages: Sequence[Span]) -> list[Span]:
        """One message may be spaced into words and another not, so each is cut by itself."""
        if not (self.segmenter and is_unspaced(text)):
            return self.word_spans(text)
        parts = pairwise(sorted({0, len(text), *chain(*messages)}))
        return [(at + start, at + end) for at, until in parts for start, end in self.word_spans(text[at:until])]

    def _described(self, text: str, pieces: Sequence[Piece]) -> Encoding:
        return describe(pieces, [text], [self.word_spans(text) or [(0, len(text))]])

    def _written_pieces(self, ids: Sequence[int], offset: int) -> list[Piece]:
        text, pieces, start = self.spell(ids), [], 0
        for count, token_id in enumerate(ids, 1):
            so_far = self.spell(ids[:count])
            whole = max(start, shared_length(so_far, text))
            end = whole + 1 if len(so_far) > whole else whole  # a token may stop partway through a character
            spelling = self.spelling(token_id)
            span = offset + start, offset + min(end, len(text))
            pieces.append(Piece(token_id, spelling, span, special=spelling in self.special_tokens))
            start = whole
        return pieces

    def spell(self, ids: Sequence[int]) -> str:
        """What these tokens add to a text, with any space before the first."""
        before = self.decode(self._a_word, keep_special=True)
        return self.decode([*self._a_word, *ids], keep_special=True).removeprefix(before)

    @lazy
    def _a_word(self) -> list[int]:
        """Decoders drop the space at the very start of a text, so `spell` puts a word there."""
        return [piece.id for piece in self.encode("a").pieces if piece.span]

    def label(self, token_id: int) -> str:
        """A readable name for a token that nobody typed, such as a prediction. A dot joins it to the word before."""
        text = self.spell([token_id])
        if "\ufffd" in text:
            return msg("part of a character (#{number})", number=token_id)
        if text[:1].isalnum() and not is_unspaced(text[0]):
            return f"·{text}"
        return text.strip() or ("↵" if "\n" in text else "␣")
