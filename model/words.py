"""Splitting text into words and sentences as English treebanks do, keeping each word's place in the text."""

from collections.abc import Collection, Sequence
from functools import lru_cache

import regex

Span = tuple[int, int]  # half-open, as everywhere in Headscope

_STRAIGHT = str.maketrans({"“": '"', "”": '"', "„": '"', "‘": "'", "’": "'", "`": "'"})
_CJK = r"[\p{Han}\p{Hiragana}\p{Katakana}ー]"
_LETTER = rf"[[\p{{L}}\p{{M}}\p{{N}}_]--{_CJK}]"
_CLITIC = r"(?i:n't|'(?:s|m|d|re|ve|ll))\b"
_ABBREVIATION = r"Mr|Mrs|Ms|Dr|Prof|St|Mt|Jr|Sr|Inc|Corp|Ltd|Co|Gen|Gov|Sen|Rep|Fig|Ph\.D|vs|etc|al|cf"
_MONTH = r"Jan|Feb|Aug|Sept?|Oct|Nov|Dec"
_PREFIX = r"(?i:e|co|de|re|un|ex|pre|non|mid|anti|semi|post|multi|inter)-(?=\p{L})"
_SPACED_CJK = regex.compile(rf"{_CJK} +{_CJK}")
_PARAGRAPH = regex.compile(r"\n\s*\n")
_CLOSERS = {'"', "'", "''", ")", "]"}


def straighten(text: str) -> str:
    """Turn curly quotes straight, one character for one."""
    return text.translate(_STRAIGHT)


def plain_word(word: str) -> str:
    """The spelling that parsers read: treebanks write one quotation mark in several ways."""
    return '"' if word in ("``", "''") else straighten(word)


@lru_cache(maxsize=32)
def _word_pattern(whole: tuple[str, ...], spaced_cjk: bool) -> regex.Pattern[str]:
    run = rf"(?:(?!{_CLITIC}){_LETTER})+"
    choices = [
        *map(regex.escape, whole),
        r"(?:https?://|www\.)[^\s<>\"]*[\w/]",
        r"[\w.+-]{1,64}@[\w-]+(?:\.[\w-]+)+",
        rf"(?:{_ABBREVIATION}|{_MONTH})\.(?!\s*$)",  # at the very end, the dot is the sentence's
        r"\p{L}(?:\.\p{L}\b)+(?:\.(?!\s*$))?",
        r"[A-HJ-Z]\.(?= \p{Lu}\p{Ll})",  # an initial
        r"\d+(?:[.,:/]\d+)+",
        _CLITIC,
        r"(?i:can(?=not\b)|gon(?=na\b)|wan(?=na\b)|got(?=ta\b))",
        rf"(?:{_PREFIX})?{run}(?:(?:&|(?!{_CLITIC})'){run})*",
        _CJK + ("+" if spaced_cjk else ""),
        r"\.{2,}|-{2,}|[!?]+|''",
        r"(?=\S)\X",
    ]
    return regex.compile("|".join(choices), regex.V1)


def split_words(text: str, whole: Collection[str] = ()) -> list[Span]:
    """Find the words of `text`, never splitting a string of `whole`.

    Chinese and Japanese characters are a word each, unless the text groups them with spaces.
    """
    present = tuple(sorted((token for token in whole if token in text), key=lambda token: (-len(token), token)))
    pattern = _word_pattern(present, bool(_SPACED_CJK.search(text)))
    return [match.span() for match in pattern.finditer(straighten(text))]


def split_sentences(text: str, spans: Sequence[Span]) -> list[list[str]]:
    """Group the words at `spans` into sentences."""
    sentences: list[list[str]] = [[]]
    ended, previous_end = False, 0
    for start, end in spans:
        word, gap = text[start:end], text[previous_end:start]
        closes = not gap and straighten(word) in _CLOSERS
        opens = bool(gap) and not word[0].islower() and word[0] not in ",;:.)]"
        if sentences[-1] and ((ended and (opens or sentences[-1][-1] in "。！？")) or _PARAGRAPH.search(gap)):
            sentences.append([])
        sentences[-1].append(word)
        ended = word == "." or word[0] in "!?。！？" or (ended and closes)
        previous_end = end
    return [sentence for sentence in sentences if sentence]
