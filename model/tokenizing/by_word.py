"""The tokenizer of models that Headscope trains: treebank words, each split by SentencePiece."""

import re
from collections.abc import Sequence

from sentencepiece import SentencePieceProcessor

from ..encoding import Piece
from ..words import INVISIBLE, Span, straighten
from .tokenizer import Tokenizer


class WordTokenizer(Tokenizer):
    """Words come first, so raw text reaches the model just as its treebank did."""

    def __init__(self, proto: bytes) -> None:
        self.proto = proto
        self.processor = SentencePieceProcessor(model_proto=proto)

    def split(self, texts: Sequence[str], words: Sequence[Sequence[Span]]) -> list[Piece]:
        pieces = [self._added(self.processor.bos_id(), 0)]
        for part, (text, spans) in enumerate(zip(texts, words, strict=True)):
            for start, end in spans:
                for run in re.finditer(r"[^ ]+", straighten(text[start:end])):  # a treebank's word may hold spaces
                    pieces += self._word(run.group(), start + run.start(), part)
            pieces.append(self._added(self.processor.eos_id(), part))
        return pieces

    def _added(self, token_id: int, part: int) -> Piece:
        return Piece(token_id, self.spelling(token_id), part=part, special=True)

    def _word(self, word: str, start: int, part: int) -> list[Piece]:
        shown = [(at, each) for at, each in enumerate(word, start) if each not in INVISIBLE] or [(start, word[0])]
        word, character_of_byte = "".join(each for _, each in shown), [at for at, each in shown for _ in each.encode()]
        pieces, read = [], 0
        for index, token_id in enumerate(self.processor.encode(word)):
            spelling = self.spelling(token_id)
            size = 1 if self.processor.is_byte(token_id) else len(spelling[index == 0 :].encode())
            if size:  # a word-start mark that stands alone carries nothing
                span = character_of_byte[read], character_of_byte[read + size - 1] + 1
                pieces.append(Piece(token_id, spelling, span, part))
                read += size
        return pieces

    def decode(self, ids: Sequence[int], keep_special: bool = False) -> str:
        return self.processor.decode(list(ids))

    def spelling(self, token_id: int) -> str:
        return self.processor.id_to_piece(token_id)
