"""Splitting text into words as English treebanks do, keeping each word's place in the text."""

from collections.abc import Collection, Sequence
from functools import lru_cache
from itertools import pairwise, zip_longest

import regex

from .segmentation import CJK, RUN, Segmenter, places, without_stray_spaces

Span = tuple[int, int]  # half-open, as everywhere in Headscope

_STRAIGHT = str.maketrans(dict.fromkeys("“”„", '"') | dict.fromkeys("‘’`´ʼ＇", "'"))
INVISIBLE = "\u00ad\u2060"  # a soft hyphen and a word joiner only tell a typesetter where a word may break
_LETTER = rf"[[\p{{L}}\p{{M}}\p{{N}}_\u200c{INVISIBLE}]--{CJK}]"
_CLITIC = r"(?i:n't|'(?:s|m|d|re|ve|ll))\b"
# These come before a name or a number, and so never end a sentence.
TITLES = r"Mrs?|Ms|Messrs|Drs?|Prof|Rev|Fr|Hon|Pres|Gov|Sens?|Reps?|Gen|Lt|Col|Maj|Capt|Sgt|Cpl|Pvt|Adm|Cmdr|Brig|Mt|Ft|vs|cf"
_ABBREVIATION = r"St|Jr|Sr|Inc|Corp|Ltd|Co|Bros|Dept|Univ|Ave|Blvd|Rd|Figs?|Ph\.D|etc|al|approx"
_STATE = r"Ala|Ariz|Calif|Colo|Conn|Fla|Ga|Ind|Kan|Ky|Md|Mich|Minn|Mont|Neb|Nev|Okla|Ore|Tenn|Tex|Va|Vt|Wis|Wyo"
_OPENER = r"The|This|That|Then|There|They|He|She|It|We|You|So|But|And|In|If"  # no surname
_MONTH = r"Jan|Feb|Aug|Sept?|Oct|Nov|Dec"
_NUMBERED = r"[Nn]os?|[Vv]ol|pp?|Mar|Apr|Jun|Jul|Art|Sec|Ch|Eq"  # words or names too, unless a number follows
_PREFIX = r"(?i:e|co|de|re|un|ex|pre|non|mid|anti|semi|post|multi|inter)-(?=\p{L})"
_SPACED_CJK = regex.compile(rf"{CJK} +{CJK}")
_PLAIN = str.maketrans("\u00a0\u202f", "  ", INVISIBLE)


def straighten(text: str) -> str:
    """Turn curly quotes and look-alike apostrophes straight, one character for one."""
    return text.translate(_STRAIGHT)


def plain_word(word: str) -> str:
    """The spelling that parsers read: treebanks write one quotation mark in several ways."""
    return '"' if word in ("``", "''") else straighten(word).translate(_PLAIN).strip() or word


@lru_cache(maxsize=32)
def _word_pattern(whole: tuple[str, ...], spaced_cjk: bool) -> regex.Pattern[str]:
    run = rf"(?:(?!{_CLITIC}){_LETTER})+"
    choices = [
        *map(regex.escape, whole),
        r"(?:https?://|www\.)[^\s<>\"]*[\w/]",
        r"[\w.+-]{1,64}@[\w-]+(?:\.[\w-]+)+",
        rf"(?:{TITLES}|{_ABBREVIATION}|{_STATE}|{_MONTH})\.(?!\s*$)",  # at the very end, the dot is the sentence's
        rf"(?:{_NUMBERED})\.(?= ?\d)",
        r"(?<=, )(?:Del|Ill|La|Mass|Miss|Mo|Pa|Wash)\.(?=,)",  # states that are words too
        r"\p{L}(?:\.\p{L}\b)+(?:\.(?!\s*$))?",
        rf"[A-HJ-Z]\.(?= (?!(?:{_OPENER})\b)\p{{Lu}}[\p{{Ll}}.])",  # an initial
        r"\d+(?:[.,:/]\d+)+",
        _CLITIC,
        r"(?i:can(?=not\b)|gon(?=na\b)|wan(?=na\b)|got(?=ta\b))",
        rf"(?:{_PREFIX})?{run}(?:(?:&|(?!{_CLITIC})'){run})*",
        CJK + ("+" if spaced_cjk else ""),
        r"\.{2,}|-{2,}|[!?]+|''",
        r"(?=\S)\X",
    ]
    return regex.compile("|".join(choices), regex.V1)


def split_words(text: str, whole: Collection[str] = (), segmenter: Segmenter | None = None) -> list[Span]:
    """Find the words of `text`, never splitting a string of `whole`.

    Without a segmenter, Chinese and Japanese characters are a word each, unless the text groups them with spaces.
    """
    if segmenter is None:
        present = tuple(sorted((token for token in whole if token in text), key=lambda token: (-len(token), token)))
        pattern = _word_pattern(present, bool(_SPACED_CJK.search(text)))
        return [match.span() for match in pattern.finditer(straighten(text))]
    spans = split_words(RUN.sub(lambda run: " " * len(run[0]), text), whole)
    runs = list(RUN.finditer(text))
    for run, words in zip(runs, segmenter.cut([run[0] for run in runs]), strict=True):
        spans += places(words, run[0], run.start())
    return sorted(spans)


def words_at(text: str, spans: Sequence[Span]) -> list[str]:
    return [without_stray_spaces(text[start:end]) for start, end in spans]


def spaced_out(text: str, spans: Sequence[Span]) -> str:
    """Write a text with a space between any two of its words that touch, and none within a word."""
    gaps = (text[end:start] or " " for (_, end), (start, _) in pairwise(spans))
    return "".join(word + gap for word, gap in zip_longest(words_at(text, spans), gaps, fillvalue=""))


def shared_length(first: Sequence[object], second: Sequence[object]) -> int:
    """How many characters or tokens two texts agree on, from the start."""
    differing = (at for at, (a, b) in enumerate(zip(first, second, strict=False)) if a != b)
    return next(differing, min(len(first), len(second)))
