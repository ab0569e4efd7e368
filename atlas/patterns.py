"""What a head does, in a line. It comes from measurements alone, each judged against chance."""

from collections.abc import Iterator
from typing import NamedTuple

from .scan import Atlas, Measured
from .sums import REACH
from .word_classes import CLASSES, PLURALS

FEWEST_CASES = 20
_TIMES_CHANCE = 2.5
_LEAST_GAIN = 0.12
_LEAST_CLASS_GAIN = 0.2  # there are a hundred pairs of classes, so one of them is often a little high
_NEAREST = 0.7  # of a link's weight, for it to be called one to the nearest such word
_MOSTLY = 0.5
_SELDOM = 0.01  # of all words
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
    plainer: float = 0.0  # how much of the weight a plainer rule accounts for
    by_class: bool = False

    @property
    def gain(self) -> float:
        return self.weight - max(self.chance, self.plainer)

    @property
    def is_clear(self) -> bool:
        least = _LEAST_CLASS_GAIN if self.by_class else _LEAST_GAIN
        return self.gain >= least and self.weight >= _TIMES_CHANCE * self.chance


def _by_token(atlas: Atlas, layer: int, head: int) -> Iterator[Pattern]:
    for name, looks in _LOOKS.items():
        if atlas.cases[name] >= FEWEST_CASES:
            values, chance = atlas.measured[name]
            yield Pattern(looks, float(values[layer, head]), float(chance))
    if atlas.cases["self"] >= FEWEST_CASES:
        values, chance = atlas.distances
        for offset, looks in _FIXED_OFFSETS.items():
            yield Pattern(looks, float(values[layer, head, REACH + offset]), float(chance[REACH + offset]))


def _by_class(atlas: Atlas, layer: int, head: int) -> Iterator[Pattern]:
    """A link between two classes must beat both the head's usual distances, and its liking for the second class."""
    shares = atlas.class_words / atlas.class_words.sum()
    from_all, chance = shares @ atlas.classes.values[layer, head], shares @ atlas.classes.chance
    for b, target in enumerate(_NAMED):
        if atlas.class_words[b] >= FEWEST_CASES:
            yield Pattern(f"at {PLURALS[target]}", float(from_all[b]), float(chance[b]), by_class=True)
        for a, source in enumerate(_NAMED):
            if atlas.class_words[a] >= FEWEST_CASES:
                table, goal = _goal(atlas, (layer, head, a, b), source, target)
                plainer = max(float(atlas.by_position[layer, head, a, b]), float(from_all[b]))
                weights = float(table.values[layer, head, a, b]), float(table.chance[a, b])
                yield Pattern(f"from {PLURALS[source]} to {goal}", *weights, plainer, by_class=True)


def _goal(atlas: Atlas, cell: tuple[int, int, int, int], source: str, target: str) -> tuple[Measured, str]:
    one, most = "punctuation mark" if target == "punctuation" else target, _NEAREST * atlas.classes.values[cell]
    if atlas.next_of_class.values[cell] >= most:
        return atlas.next_of_class, f"the next {one}"
    if atlas.last_of_class.values[cell] >= most:
        return atlas.last_of_class, f"the last {one} before them"
    return atlas.classes, f"other {PLURALS[target]}" if source == target else PLURALS[target]


def clear_patterns(atlas: Atlas, layer: int, head: int) -> list[Pattern]:
    """The clearest first."""
    found = (*_by_token(atlas, layer, head), *_by_class(atlas, layer, head))
    return sorted((pattern for pattern in found if pattern.is_clear), key=lambda pattern: -pattern.gain)


def describe(atlas: Atlas, layer: int, head: int) -> str:
    patterns, parked = clear_patterns(atlas, layer, head), float(atlas.scores["separator"][layer, head])
    name = f"{layer}.{head}"
    if patterns:
        return f"Head {name} looks {patterns[0].looks} ({patterns[0].weight:.2f}; chance is {patterns[0].chance:.2f})."
    if atlas.cases["self"] < FEWEST_CASES:
        return f"There is too little text to say what head {name} does."
    sure = float(atlas.links.sure[atlas.index(layer, head)])
    if parked >= _MOSTLY and sure >= max(FEWEST_CASES, _SELDOM * float(atlas.class_words.sum())):
        share = sure / float(atlas.class_words.sum())
        return (
            f"Head {name} is selective: it mostly rests ({parked:.2f}), but {share:.0%} of words have one strong link."
        )
    if parked >= _MOSTLY:
        return f"Head {name} has no clear pattern: it mostly rests on the first token or a separator ({parked:.2f})."
    return f"Head {name} has no clear pattern."
