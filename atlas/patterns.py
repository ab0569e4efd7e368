"""What a head does, in a line. It comes from measurements alone, each judged against chance."""

from collections.abc import Iterator
from typing import NamedTuple

from .scan import Atlas, Measured
from .sums import REACH
from .word_classes import CLASSES, PLURALS

FEWEST_CASES = 20
_TIMES_CHANCE = 2.5
_LEAST_GAIN = 0.12
_LEAST_CLASS_GAIN = 0.25  # there are a hundred pairs of classes, so one of them is often a little high
_NEAREST = 0.7  # of a link's weight, for it to be called one to the nearest such word
_MOSTLY = 0.5
_LOOKS = {
    "previous": "at the previous token",
    "next": "at the next token",
    "self": "from each token at itself",
    "duplicate": "from a repeated token at its other copies",
    "induction": "from a repeated token at what followed it before, as an induction head does",
}
_FIXED_OFFSETS = {-3: "three tokens back", -2: "two tokens back", 2: "two tokens ahead", 3: "three tokens ahead"}
_NAMED = [name for name in CLASSES if name != "other"]


class Pattern(NamedTuple):
    looks: str  # follows "The head looks"
    weight: float
    chance: float
    by_class: bool = False

    @property
    def is_clear(self) -> bool:
        least = _LEAST_CLASS_GAIN if self.by_class else _LEAST_GAIN
        return self.weight - self.chance >= least and self.weight >= _TIMES_CHANCE * self.chance


def _candidates(atlas: Atlas, layer: int, head: int) -> Iterator[Pattern]:
    for name, looks in _LOOKS.items():
        if atlas.cases[name] >= FEWEST_CASES:
            values, chance = atlas.measured[name]
            yield Pattern(looks, float(values[layer, head]), float(chance))
    if atlas.cases["self"] >= FEWEST_CASES:
        values, chance = atlas.distances
        for offset, looks in _FIXED_OFFSETS.items():
            yield Pattern(looks, float(values[layer, head, REACH + offset]), float(chance[REACH + offset]))
    tables = atlas.classes, atlas.next_of_class, atlas.last_of_class
    cells = [_with_chance(each, layer, head) for each in tables]
    for a, source in enumerate(_NAMED):
        if atlas.class_words[a] >= FEWEST_CASES:
            yield from (_class_link(source, target, *(each[a][b] for each in cells)) for b, target in enumerate(_NAMED))


def _with_chance(table: Measured, layer: int, head: int) -> list[list[tuple[float, float]]]:
    rows = zip(table.values[layer, head].tolist(), table.chance.tolist(), strict=True)
    return [list(zip(weights, chances, strict=True)) for weights, chances in rows]


def _class_link(
    source: str, target: str, to_any: tuple[float, float], to_next: tuple[float, float], to_last: tuple[float, float]
) -> Pattern:
    one = "punctuation mark" if target == "punctuation" else target
    if to_next[0] >= _NEAREST * to_any[0]:
        return Pattern(f"from {PLURALS[source]} to the next {one}", *to_next, by_class=True)
    if to_last[0] >= _NEAREST * to_any[0]:
        return Pattern(f"from {PLURALS[source]} to the last {one} before them", *to_last, by_class=True)
    return Pattern(f"from {PLURALS[source]} to {'other ' if source == target else ''}{PLURALS[target]}", *to_any, True)


def clear_patterns(atlas: Atlas, layer: int, head: int) -> list[Pattern]:
    """The clearest first. A rule of position explains its links between classes, so it wins where it is as good."""
    atlas.index(layer, head)
    clear = (pattern for pattern in _candidates(atlas, layer, head) if pattern.is_clear)
    return sorted(clear, key=lambda each: each.chance - each.weight + (0.1 if each.by_class else 0))


def describe(atlas: Atlas, layer: int, head: int) -> str:
    patterns, parked = clear_patterns(atlas, layer, head), float(atlas.scores["separator"][layer, head])
    name = f"{layer}.{head}"
    if patterns:
        return f"Head {name} looks {patterns[0].looks} ({patterns[0].weight:.2f}; chance is {patterns[0].chance:.2f})."
    if atlas.cases["self"] < FEWEST_CASES:
        return f"There is too little text to say what head {name} does."
    if parked >= _MOSTLY:
        return f"Head {name} has no clear pattern: it mostly rests on the first token or a separator ({parked:.2f})."
    return f"Head {name} has no clear pattern."
