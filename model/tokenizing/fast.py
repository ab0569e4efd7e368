"""A checkpoint's tokenizer, run by the `tokenizers` library."""

from collections.abc import Sequence

import tokenizers

from ..encoding import Piece
from ..words import Span
from .tokenizer import Tokenizer


class FastTokenizer(Tokenizer):
    def __init__(
        self, backend: tokenizers.Tokenizer, use_segments: bool, masks: Sequence[str], unknowns: Sequence[str]
    ) -> None:
        """`masks` and `unknowns` are what those two tokens may be called."""
        backend.no_truncation()  # some checkpoints ask for a silent cut
        backend.no_padding()
        self.backend, self.use_segments = backend, use_segments
        added = backend.get_added_tokens_decoder()
        self._specials = {id_: token.content for id_, token in added.items() if token.special}
        self.special_tokens = frozenset(() if backend.encode_special_tokens else self._specials.values())
        self.mask_token = next((token for token in masks if token in self.special_tokens), None)
        self._unknown_ids = {id_ for id_, token in self._specials.items() if token in unknowns}

    def split(self, texts: Sequence[str], words: Sequence[Sequence[Span]]) -> list[Piece]:
        encoded = self.backend.encode(texts[0], texts[1] if len(texts) > 1 else None)
        pieces, part = [], 0
        rows = encoded.ids, encoded.offsets, encoded.sequence_ids, encoded.type_ids, encoded.special_tokens_mask
        for id_, span, sequence, segment, added in zip(*rows, strict=True):
            part = part if added else sequence or 0
            unknown = id_ in self._unknown_ids
            special = bool(added) or (id_ in self._specials and not unknown)
            place = None if added else span
            pieces.append(
                Piece(id_, self.spelling(id_), place, part, segment if self.use_segments else 0, special, unknown)
            )
        return pieces

    def decode(self, ids: Sequence[int], keep_special: bool = False) -> str:
        # T5 answers a masked text with sentinels, which are part of its answer.
        kept = [id_ for id_ in ids if keep_special or self._specials.get(id_, "<extra_id_").startswith("<extra_id_")]
        return self.backend.decode(kept, skip_special_tokens=False)

    def spelling(self, token_id: int) -> str:
        return self.backend.id_to_token(token_id) or f"<unused {token_id}>"

    def find(self, spelling: str) -> int | None:
        return self.backend.token_to_id(spelling)
