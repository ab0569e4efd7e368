"""Filling slots in Chinese, which wants a space beside a Latin word or a number, and none between its own words."""

from collections.abc import Mapping
from string import Formatter
from typing import Any

import regex

_ENDS_IN_HAN = regex.compile(r"\p{Han} ?\Z")
_STARTS_WITH_HAN = regex.compile(r" ?\p{Han}")
_ENDS_IN_LATIN = regex.compile(r"[\p{Latin}\p{Greek}\d%)\]]\Z")
_STARTS_WITH_LATIN = regex.compile(r"[\p{Latin}\p{Greek}\d+−\[-]")
_ENDS_IN_MARK = regex.compile(r"[，。、；：？！（）] ?\Z")  # full-width, and so with room of its own
_STARTS_WITH_MARK = regex.compile(r" ?[，。、；：？！（）]")
_QUOTED = regex.compile(r"\p{Han} “|” \p{Han}")


def fill(template: str, slots: Mapping[str, Any]) -> str:
    """Do what `format_map` does, and mend the spaces round each slot. A translator can't know what it will hold."""
    formatter = Formatter()
    text = ""
    for words, name, spec, conversion in formatter.parse(template):
        text = _followed(text, words)
        if name:
            text = _followed(text, format(formatter.convert_field(slots[name], conversion), spec or ""))
    return text


def _followed(left: str, right: str) -> str:
    end = left[-2:]
    at_mark = _ENDS_IN_MARK.search(end) or _STARTS_WITH_MARK.match(right) or _QUOTED.search(end + right[:2])
    if at_mark or (_ENDS_IN_HAN.search(end) and _STARTS_WITH_HAN.match(right)):
        return left.removesuffix(" ") + right.removeprefix(" ")
    han_then_latin = _ENDS_IN_HAN.search(end) and _STARTS_WITH_LATIN.match(right)
    latin_then_han = _ENDS_IN_LATIN.search(end) and _STARTS_WITH_HAN.match(right)
    return f"{left.removesuffix(' ')} {right.removeprefix(' ')}" if han_then_latin or latin_then_han else left + right
