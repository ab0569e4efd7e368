"""From a typed word to the tokens by which a model would write it at some place. "35" and " 35" are two tokens."""

from collections.abc import Sequence

import regex

from ..language import joined, msg, sentences
from ..model.encoding import Encoding
from ..model.errors import InputError
from ..model.model import Model
from ..model.segmentation import is_unspaced
from ..model.tokenizing.tokenizer import Tokenizer
from ..model.words import split_words

JOINER = "·"  # as in a token's label, it joins what follows to the text before
_LINE_BREAKS = "↵", r"\n"  # a one-line box can't hold the real one
_CHARACTERS_OF_CONTEXT = 40
_PIECES_NAMED = 6
_OPENS = r"[\p{Ps}\p{Pi}\p{Sc}¿¡]"
_NO_SPACE_FOLLOWS = regex.compile(
    r"""(?: [\s\p{Ps}¿¡@、。，：；！？]            # a line break, a space, a bracket, or a Chinese stop
      | (?:^|[\s\p{Ps}=]) ["'`\#\p{Pi}]        # a quotation mark that opens
      | \S [\p{Pd}/_]                         # well-, and/
      | [^\Ws] ['’]                           # don', but not dogs'
    )\Z""",
    regex.VERBOSE,
)
# How the text ends, and what then continues a number. "to 17" goes on, and the list "1 2 3" doesn't.
_IN_A_NUMBER = (
    (r"(?<!\d,? )\b\d{1,3}[.:]?", r"\d"),
    (r"(?<!\d,? )\b\d{1,3},", r"\d{3}\b"),
    (r"\d", r"(s|st|nd|rd|th)\b"),
    (r"\p{Sc}", r"\d"),
)


def spelt_ids(model: Model, typed: str, encoding: Encoding, position: int) -> list[int]:
    """Spell `typed` as the model's prediction at `position` of what its last stack read."""
    tokenizer, word = model.target_tokenizer, typed.strip() or typed
    word = "\n" if word in _LINE_BREAKS else word
    before = _text_before(model, encoding, position)
    if not word:
        ids = []
    elif word.startswith(JOINER) and word[1:]:
        word = word[1:]
        ids = _joined(tokenizer, word, within_word=True)
    elif typed.startswith(" ") and word.strip():
        ids = _plain(tokenizer, f" {word}")
    elif not before:
        ids = _plain(tokenizer, word)
    elif _takes_space(before, word, _has_space_before(model, encoding, position)):
        ids = _plain(tokenizer, f" {word}")
    else:
        within_word = before[-1].isdigit() and word[0].isalnum() and not is_unspaced(word[0])
        ids = _joined(tokenizer, word, within_word) or _plain(tokenizer, word)
    if not ids:
        raise InputError(msg("{word!r} isn't one token of this model: it has no pieces for it.", word=typed.strip()))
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


def named_pieces(model: Model, ids: Sequence[int]) -> str:
    """Name the first few tokens of a word, as in “token” + “·ization”."""
    names = joined(" + ", (msg("“{text}”", text=model.target_tokenizer.label(each)) for each in ids[:_PIECES_NAMED]))
    return joined("", [names, "…"]) if ids[_PIECES_NAMED:] else names


def not_one_token(model: Model, word: str, ids: Sequence[int]) -> str:
    said = msg(
        "“{word}” isn't one token of this model: it is read as {pieces}.", word=word, pieces=named_pieces(model, ids)
    )
    is_chinese = regex.fullmatch(r"\p{Han}{2,}", word)
    return sentences(said, msg("Type just one character, such as “{first}”.", first=word[0]) if is_chinese else "")


def _text_before(model: Model, encoding: Encoding, position: int) -> str:
    """Give the text before the predicted token. After a special token a text starts anew."""
    pieces = encoding.pieces[: position + 1 if model.config.output.causal else position]
    ends = [at for at, piece in enumerate(pieces, 1) if piece.special and piece.spelling != model.tokenizer.mask_token]
    return model.target_tokenizer.spell([piece.id for piece in pieces[max(ends, default=0) :]])


def _has_space_before(model: Model, encoding: Encoding, position: int) -> bool:
    """Tell whether a space was typed before an encoder's token, such as its mask."""
    own, previous = encoding.pieces[position], encoding.pieces[position - 1]
    if model.config.output.causal or not own.span or not previous.span:
        return False
    typed = model.tokenizer.spell([own.id]).strip().removeprefix("##")
    return own.span[1] - previous.span[1] > len(typed)


def _takes_space(before: str, word: str, was_typed: bool) -> bool:
    opens_quotation = word[0] == '"' and before.count('"') % 2 == 0
    if not (word[0].isalnum() or opens_quotation or regex.match(_OPENS, word)) or is_unspaced(word[0]):
        return False
    end = before[-_CHARACTERS_OF_CONTEXT:]
    in_a_number = any(regex.search(rf"{ending}\Z", end) and regex.match(start, word) for ending, start in _IN_A_NUMBER)
    return was_typed or not (in_a_number or _NO_SPACE_FOLLOWS.search(end))


def _plain(tokenizer: Tokenizer, text: str) -> list[int]:
    words = split_words(text, tokenizer.special_tokens)
    pieces = [piece for piece in tokenizer.split([text], [words]) if piece.span]
    return [] if any(piece.unknown for piece in pieces) else [piece.id for piece in pieces]


def _joined(tokenizer: Tokenizer, word: str, within_word: bool) -> list[int]:
    """Spell a word with no space before it, though the tokenizer may put one before every text."""
    names = [word, f"##{word}"] if within_word else [word]
    readings: list[Sequence[int]] = [_plain(tokenizer, word)]
    readings += [[found] for name in names if (found := tokenizer.find(name)) is not None]
    after_a_break = _plain(tokenizer, f"\n{word}")
    readings += [after_a_break[1:], after_a_break[2:]]
    return next((list(ids) for ids in readings if ids and tokenizer.spell(ids) == word), [])
