"""The rows and columns of attention as it is shown: pieces, words, sentences or paragraphs."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

from ..language import joined, listed, msg, msg_in, transformed
from ..model.encoding import Encoding
from ..model.errors import InputError
from ..model.passages import PASSAGE_UNITS, passages
from ..model.sites import get_site, stack_config
from ..model.trace import Trace

UNITS = ("piece", "word", *PASSAGE_UNITS)
_UNWRITTEN = "…"  # what follows a target that has no end token
_ROLES = {
    "system": msg_in("chat role", "system"),
    "user": msg_in("chat role", "user"),
    "assistant": msg_in("chat role", "assistant"),
    "": msg_in("chat role", "template"),
}


class Tick(NamedTuple):
    """One row or column: a token, or a word or a passage that covers positions `start` to `end`.

    A target's row belongs to what it writes, which is the token one position later. By word, it covers the positions
    that write a word, and has that word's label. By piece, its label is the token read, and `writes` the one written.
    """

    label: str
    start: int
    end: int
    special: bool = False  # of a target's row: it writes no word
    continues: bool = False  # a later piece of a word
    part: int = 0  # which sentence of a pair
    role: str = ""  # in a chat, on the first of each message
    writes: str = ""  # of a target's row by piece: the token that the decoder is choosing while it reads this one
    doubt: str = ""  # of a word: " (unknown)" or " (partly unknown)". A piece's label says so itself

    @property
    def name(self) -> str:
        """The label, with a dot if it goes on from the piece before."""
        if self.continues:
            return transformed(self.label, lambda label: f"·{label}")
        return joined("", [self.label, self.doubt]) if self.doubt else self.label

    @property
    def title(self) -> str:
        """What to call it in a sentence: a target's row goes by what it writes, and any other by its name."""
        return self.writes or self.name


def ticks(encoding: Encoding, unit: str = "piece") -> tuple[Tick, ...]:
    found = _ticks(encoding, unit)
    roles = [encoding.pieces[tick.end - 1].role for tick in found]
    if not any(roles):
        return found
    return tuple(
        tick._replace(role=_ROLES.get(role, role)) if role != before else tick
        for tick, role, before in zip(found, roles, [None, *roles], strict=False)
    )


def _ticks(encoding: Encoding, unit: str) -> tuple[Tick, ...]:
    pieces = encoding.pieces
    if unit == "word":
        return tuple(
            Tick(u.label, u.start, u.end, u.added, False, pieces[u.start].part, doubt=encoding.doubt(u))
            for u in encoding.units
        )
    if unit in PASSAGE_UNITS:
        return tuple(_passage_ticks(encoding, unit))
    if unit != "piece":
        raise InputError(msg("There is no unit {unit}. Choose from {units}.", unit=repr(unit), units=listed(UNITS)))
    return tuple(
        Tick(encoding.labels[at], at, at + 1, u.added, at > u.start, pieces[at].part)
        for u in encoding.units
        for at in range(u.start, u.end)
    )


def _passage_ticks(encoding: Encoding, unit: str) -> Iterator[Tick]:
    """What lies between passages, as added tokens or a chat's template do, is a special tick."""

    def between(start: int, end: int) -> Iterator[Tick]:
        if start < end:
            yield Tick("".join(encoding.labels[start:end]), start, end, True, part=encoding.pieces[start].part)

    reached = 0
    for text, start, end, _ in passages(encoding, unit):
        yield from between(reached, start)
        yield Tick(" ".join(text.split()), start, end, part=encoding.pieces[start].part)
        reached = end
    yield from between(reached, len(encoding))


def _writing_ticks(target: Encoding, unit: str) -> tuple[Tick, ...]:
    """Make the rows of a target. Nothing writes its start token, and its last position writes what none reads."""
    read = ticks(target, unit)
    end = Tick(target.next_label or _UNWRITTEN, len(target), len(target) + 1, special=True)
    first = (read[0]._replace(start=1),) if read[0].end > 1 else ()
    written = (*first, *read[1:], end)
    if unit != "piece":
        return tuple(word._replace(start=word.start - 1, end=word.end - 1) for word in written)
    return tuple(
        tick._replace(writes=following.name, special=following.special)
        for tick, following in zip(read, written, strict=True)
    )


def tick_at(axis: Sequence[Tick], token: int | None) -> int | None:
    """The row or column that covers a token, if it is shown."""
    return next((at for at, tick in enumerate(axis) if token is not None and tick.start <= token < tick.end), None)


def axes(trace: Trace, site: str, unit: str) -> tuple[tuple[Tick, ...], tuple[Tick, ...]]:
    """Give the rows and the columns of a site's attention."""
    place = get_site(trace.config, site)
    queries, keys = (trace.encodings[stack] for stack in (place.stack, place.key_stack))
    rows = _writing_ticks(queries, unit) if rows_write(trace, site) else ticks(queries, unit)
    columns = ticks(keys, unit)
    if unit in PASSAGE_UNITS and stack_config(trace.config, place.key_stack).causal and columns[0].end > 1:
        # A decoder's heads rest on the first token, which would pass for attention to the whole first passage.
        first = Tick(keys.labels[0], 0, 1, special=True)
        columns = (first, columns[0]._replace(start=1), *columns[1:])
        rows = rows if rows_write(trace, site) else columns
    return rows, columns


def rows_write(trace: Trace, site: str) -> bool:
    """Tell whether a site's rows are a target's, so that each belongs to what it writes."""
    return get_site(trace.config, site).stack == "decoder" and trace.config.writes_target


def bands(axis: Sequence[Tick], most: int) -> tuple[Tick, ...]:
    """Join neighbours, so that there are about `most` at most. A special tick at either end stays alone."""
    if len(axis) <= most:
        return tuple(axis)
    first = 1 if axis[0].special or axis[0].start == 0 else 0
    last = len(axis) - 1 if axis[-1].special else len(axis)
    size = -(-(last - first) // (most - 2))
    runs = (axis[start : min(start + size, last)] for start in range(first, last, size))
    return (*axis[:first], *map(_band, runs), *axis[last:])


def _band(run: Sequence[Tick]) -> Tick:
    if len(run) == 1:
        return run[0]
    label = joined("", [run[0].title, " …"])
    return Tick(label, run[0].start, run[-1].end, all(each.special for each in run), part=run[0].part)
