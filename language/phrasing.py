"""Putting messages together. Each language has its own spaces, commas and conjunctions."""

from collections.abc import Iterable

from .message import Message, message_of, msg, msg_in, transformed, translated


def joined(separator: str, parts: Iterable[object]) -> str:
    """Do what `separator.join` does, and keep every part translatable."""
    texts = list(map(message_of, parts))
    return Message(lambda language: translated(separator, language).join(translated(each, language) for each in texts))


def sentences(*parts: str) -> str:
    """Join whole sentences into one caption, leaving out empty ones."""
    said = list(filter(None, parts))
    if len(said) < 2:
        return said[0] if said else ""
    return msg_in("two sentences", "{first} {rest}", first=said[0], rest=sentences(*said[1:]))


def listed(parts: Iterable[object]) -> str:
    """List things with commas: "a, b, c"."""
    return joined(msg(", "), parts)


def each_of(parts: Iterable[object]) -> str:
    """List one thing or more as "a, b and c"."""
    *others, last = parts
    return msg("{others} and {last}", others=listed(others), last=last) if others else str(last)


def any_of(parts: Iterable[object]) -> str:
    """List one thing or more as "a, b or c"."""
    *others, last = parts
    return msg("{others} or {last}", others=listed(others), last=last) if others else str(last)


def capitalised(text: str) -> str:
    """Raise the first letter, and leave the others as they are."""
    return transformed(text, lambda worded: worded[:1].upper() + worded[1:])
