"""Marian's tokenizer: SentencePiece splits the text, and a separate vocabulary numbers the pieces."""

from collections.abc import Iterator, Sequence
from pathlib import Path

import regex

from ..encoding import Piece
from ..words import Span
from .tokenizer import Tokenizer
from .vocabularies import read_sentencepiece

SPECIAL_TOKENS = {"eos_token": "</s>", "pad_token": "<pad>", "unk_token": "<unk>"}
_TYPED_SPECIAL = regex.compile(f"({'|'.join(SPECIAL_TOKENS.values())})")
_LANGUAGE_CODE = regex.compile(r"(?s)>>.*?<<")


class MarianTokenizer(Tokenizer):
    def __init__(self, model_file: Path, vocabulary: dict[str, int]) -> None:
        self.processor, self.ids = read_sentencepiece(model_file), vocabulary
        self.spellings = {id_: piece for piece, id_ in vocabulary.items()}
        self.special_tokens = frozenset({*SPECIAL_TOKENS.values(), *filter(_LANGUAGE_CODE.fullmatch, vocabulary)})

    def split(self, texts: Sequence[str], words: Sequence[Sequence[Span]]) -> list[Piece]:
        pieces, start = [], 0
        for chunk in _TYPED_SPECIAL.split(texts[0]):
            for piece, (low, high) in self._pieces(chunk):
                id_, special = self.ids.get(piece, self.ids["<unk>"]), piece in self.special_tokens
                span = start + low, start + high
                pieces.append(Piece(id_, self.spelling(id_), span, special=special, unknown=piece not in self.ids))
            start += len(chunk)
        return [*pieces, Piece(self.ids["</s>"], "</s>", special=True)]

    def _pieces(self, chunk: str) -> Iterator[tuple[str, Span]]:
        whole = _TYPED_SPECIAL.fullmatch(chunk) or _LANGUAGE_CODE.match(chunk)
        start = whole.end() if whole else 0
        if whole:
            yield whole.group(), whole.span()
        split = self.processor.encode(chunk[start:], return_type="offset_mapping")
        for piece, (low, high) in zip(split["pieces"], split["offsets"], strict=True):
            yield piece, (start + low, start + high)

    def decode(self, ids: Sequence[int], keep_special: bool = False) -> str:
        pieces = (piece for piece in map(self.spelling, ids) if keep_special or piece not in self.special_tokens)
        return "".join(pieces).replace("▁", " ").lstrip()

    def spelling(self, token_id: int) -> str:
        return self.spellings.get(token_id, "<unk>")

    def find(self, spelling: str) -> int | None:
        return self.ids.get(spelling)
