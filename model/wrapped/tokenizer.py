"""A tokenizer that `transformers` has loaded, as one of ours."""

from collections.abc import Sequence
from typing import Any

import regex

from ..chat import ChatTemplate
from ..encoding import Piece
from ..tokenizing.fast import FastTokenizer
from ..tokenizing.tokenizer import Tokenizer
from ..words import Span

_TRIAL = "The cat sat, didn't it?", "It did."  # English: never shown
_JOINERS = regex.compile(r"^##|@@$|</w>$")
_LONGEST_SKIP = 100  # characters


def converted(theirs: Any) -> Tokenizer:
    tokenizer = _on_its_backend(theirs) or AlignedTokenizer(theirs)
    tokenizer.start_token, tokenizer.end_token = theirs.bos_token, theirs.eos_token
    source = theirs.chat_template
    if source := source.get("default") if isinstance(source, dict) else source:
        named = {name: token for name, token in theirs.special_tokens_map.items() if isinstance(token, str)}
        tokenizer.chat_template = ChatTemplate(source, named)
    return tokenizer


def has_segments(theirs: Any) -> bool:
    return "token_type_ids" in theirs.model_input_names


def _on_its_backend(theirs: Any) -> Tokenizer | None:
    """Use the `tokenizers` library directly, which knows where each token was typed, unless the class adds to it."""
    if not (backend := getattr(theirs, "backend_tokenizer", None)):
        return None
    unknown = theirs.unk_token if theirs.unk_token != theirs.eos_token else None
    expected = theirs(*_TRIAL)["input_ids"]
    tokenizer = FastTokenizer(backend, has_segments(theirs), [theirs.mask_token, "<extra_id_0>"], [unknown or ""])
    return tokenizer if tokenizer.encode(*_TRIAL).ids == expected else None


class AlignedTokenizer(Tokenizer):
    """For a tokenizer that gives only ids. Each token's place is found by looking for its letters in the text."""

    def __init__(self, theirs: Any) -> None:
        self.theirs = theirs
        self.special_tokens = frozenset(theirs.all_special_tokens)
        self.mask_token = theirs.mask_token

    def split(self, texts: Sequence[str], words: Sequence[Sequence[Span]]) -> list[Piece]:
        encoded = self.theirs(*texts, return_token_type_ids=has_segments(self.theirs), verbose=False)
        typed = [
            (part, id_, span)
            for part, text in enumerate(texts)
            for ids in [self.theirs.encode(text, add_special_tokens=False, verbose=False)]
            for id_, span in zip(ids, self._places(text, ids, words[part]), strict=True)
        ]
        pieces, part, used = [], 0, 0
        for at, id_ in enumerate(encoded["input_ids"]):
            span = None
            if used < len(typed) and typed[used][1] == id_:  # the others are those that it added
                part, _, span = typed[used]
                used += 1
            spelling, unknown = self.spelling(id_), id_ == self.theirs.unk_token_id
            segment = encoded["token_type_ids"][at] if "token_type_ids" in encoded else 0
            special = span is None or (spelling in self.special_tokens and not unknown)
            pieces.append(Piece(id_, spelling, span, part, segment, special, unknown))
        return pieces

    def _places(self, text: str, ids: Sequence[int], words: Sequence[Span]) -> list[Span]:
        """Tokens whose letters aren't in the text, such as unknown ones, get the stretch between those that are."""
        places: list[Span] = []
        end, unplaced = 0, 0
        for id_ in ids:
            letters = _JOINERS.sub("", self.theirs.convert_tokens_to_string([self.spelling(id_)]).strip())
            skipped = f".{{0,{_LONGEST_SKIP}}}?" if unplaced else ""
            found = regex.match(rf"(?si)\s*({skipped})\s*({regex.escape(letters)})", text, pos=end)
            if letters and found:
                places += [*_shared_out(found.span(1), unplaced, words), found.span(2)]
                end, unplaced = found.end(), 0
            else:
                unplaced += 1
        start = len(text) - len(text[end:].lstrip())
        return places + _shared_out((start, max(start, len(text.rstrip()))), unplaced, words)

    def decode(self, ids: Sequence[int], keep_special: bool = False) -> str:
        return self.theirs.decode(list(ids), skip_special_tokens=not keep_special)

    def spelling(self, token_id: int) -> str:
        return (token_id < len(self.theirs) and self.theirs.convert_ids_to_tokens(token_id)) or f"<unused {token_id}>"

    def find(self, spelling: str) -> int | None:
        id_ = self.theirs.convert_tokens_to_ids(spelling)
        return id_ if id_ is not None and self.spelling(id_) == spelling else None


def _shared_out(stretch: Span, count: int, words: Sequence[Span]) -> list[Span]:
    """Give so many tokens a word each if the stretch has that many, and otherwise all of it."""
    inside = [(start, end) for start, end in words if stretch[0] <= start and end <= stretch[1]] if count else []
    return inside if len(inside) == count else [stretch] * count
