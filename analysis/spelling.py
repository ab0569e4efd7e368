"""From a typed word to the tokens by which a model would write it at some place. "35" and " 35" are two tokens."""

from collections.abc import Sequence

import regex

from ..model.encoding import Encoding
from ..model.errors import InputError
from ..model.model import Model
from ..model.tokenizing.tokenizer import Tokenizer
from ..model.words import split_words

JOINER = "·"  # as in a token's label, it joins what follows to the text before
_TOKENS_OF_CONTEXT = 8
_UNSPACED_SCRIPT = r"[\p{Han}\p{Hiragana}\p{Katakana}\p{Thai}\p{Lao}\p{Khmer}\p{Myanmar}]"
_NO_SPACE_FOLLOWS = regex.compile(
    r"""(?: [\s\p{Ps}\p{Pi}¿¡\p{Sc}@]     # a line break, a space, or a mark that opens something
       | (?:^|[\s\p{Ps}=]) ["'`\#]             # a straight quotation mark that opens
       | \S [\p{Pd}/_]                         # well-, and/
       | [^\Ws] ['’]                             # don', but not dogs'
       | [、。，：；！？]
    )\Z""",
    regex.VERBOSE,
)
_IN_A_NUMBER = regex.compile(r"(?<!\d )\b\d+[.:]?\Z")  # "to 17" goes on, and "1 2 3" doesn't


def spelt_ids(model: Model, typed: str, encoding: Encoding, position: int) -> list[int]:
    """Spell `typed` as the model's prediction at `position` of what its last stack read."""
    tokenizer, word = model.target_tokenizer, typed.strip() or typed
    before = _text_before(model, encoding, position)
    if word.startswith(JOINER) and word[1:]:
        word = word[1:]
        ids = _joined(tokenizer, word, within_word=True)
    elif typed.startswith(" ") and word.strip():
        ids = _plain(tokenizer, f" {word}")
    elif not before:
        ids = _plain(tokenizer, word)
    elif _takes_space(before, word):
        ids = _spaced_unless_an_ending(tokenizer, word)
    else:
        ids = _joined(tokenizer, word, within_word=before[-1].isdigit() and word[:1].isdigit()) or _plain(
            tokenizer, word
        )
    if not ids:
        raise InputError(f"{typed.strip()!r} isn't one token of this model: it has no pieces for it.")
    return ids


def as_typed(model: Model, token_id: int, encoding: Encoding, position: int) -> str:
    """Give what must be typed to mean this token there, or nothing if no typing does."""
    word = model.target_tokenizer.spell([token_id]).strip()
    for typed in (word, f" {word}", JOINER + word) if word else ():
        try:
            if spelt_ids(model, typed, encoding, position) == [token_id]:
                return typed
        except InputError:
            continue
    return ""


def _text_before(model: Model, encoding: Encoding, position: int) -> str:
    """Give the end of the text before the predicted token. After a special token a text starts anew."""
    end = position + 1 if model.config.output.causal else position
    ids: list[int] = []
    for piece in encoding.pieces[max(end - _TOKENS_OF_CONTEXT, 0) : end]:
        is_boundary = piece.special and piece.spelling != model.tokenizer.mask_token
        ids = [] if is_boundary else [*ids, piece.id]
    return model.target_tokenizer.spell(ids)


def _takes_space(before: str, word: str) -> bool:
    if not word[:1].isalnum() or regex.match(_UNSPACED_SCRIPT, word) or _NO_SPACE_FOLLOWS.search(before):
        return False
    return not (word[0].isdigit() and _IN_A_NUMBER.search(before))


def _plain(tokenizer: Tokenizer, text: str) -> list[int]:
    words = split_words(text, tokenizer.special_tokens)
    pieces = [piece for piece in tokenizer.split([text], [words]) if piece.span]
    return [] if any(piece.unknown for piece in pieces) else [piece.id for piece in pieces]


def _spaced_unless_an_ending(tokenizer: Tokenizer, word: str) -> list[int]:
    """Letters such as "ization" are one token only as the end of a word, so that is what they mean."""
    spaced = _plain(tokenizer, f" {word}")
    ending = _joined(tokenizer, word, within_word=False) if len(spaced) > 1 and word.islower() else []
    return ending if len(ending) == 1 else spaced


def _joined(tokenizer: Tokenizer, word: str, within_word: bool) -> list[int]:
    """Spell a word with no space before it, though the tokenizer may put one before every text."""
    names = [word, f"##{word}"] if within_word else [word]
    readings: list[Sequence[int]] = [_plain(tokenizer, word)]
    readings += [[found] for name in names if (found := tokenizer.find(name)) is not None]
    after_a_break = _plain(tokenizer, f"\n{word}")
    readings += [after_a_break[1:], after_a_break[2:]]
    return next((list(ids) for ids in readings if ids and tokenizer.spell(ids) == word), [])
