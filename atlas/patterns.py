"""What a head does, in a line. It comes from measurements alone, each judged against chance."""

from collections.abc import Iterator
from typing import NamedTuple

from .examples import Example
from .kinds import class_kinds, token_kind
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
    kinds: tuple[int, ...]  # of the links that show it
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
            yield Pattern(looks, (token_kind(name),), float(values[layer, head]), float(chance))
    if atlas.cases["self"] >= FEWEST_CASES:
        values, chance = atlas.distances
        for offset, looks in _FIXED_OFFSETS.items():
            at = REACH + offset
            yield Pattern(looks, (token_kind(offset),), float(values[layer, head, at]), float(chance[at]))


def _by_class(atlas: Atlas, layer: int, head: int) -> Iterator[Pattern]:
    """A link between two classes must beat both the head's usual distances, and its liking for the second class."""
    shares = atlas.class_words / atlas.class_words.sum()
    from_all = shares @ atlas.classes.values[layer, head]
    chance = shares @ atlas.classes.chance
    for b, target in enumerate(_NAMED):
        if atlas.class_words[b] >= FEWEST_CASES:
            kinds = class_kinds(CLASSES, target)
            yield Pattern(f"at {PLURALS[target]}", kinds, float(from_all[b]), float(chance[b]), by_class=True)
        for a, source in enumerate(_NAMED):
            if atlas.class_words[a] >= FEWEST_CASES:
                table, goal, kinds = _goal(atlas, (layer, head, a, b), source, target)
                plainer = max(float(atlas.by_position[layer, head, a, b]), float(from_all[b]))
                weights = float(table.values[layer, head, a, b]), float(table.chance[a, b])
                yield Pattern(f"from {PLURALS[source]} to {goal}", kinds, *weights, plainer, by_class=True)


def _goal(
    atlas: Atlas, cell: tuple[int, int, int, int], source: str, target: str
) -> tuple[Measured, str, tuple[int, ...]]:
    """Choose the narrowest goal that takes most of a link's weight. Return its table, its name and its kinds."""
    one = "punctuation mark" if target == "punctuation" else target
    most = _NEAREST * atlas.classes.values[cell]
    if atlas.next_of_class.values[cell] >= most:
        return atlas.next_of_class, f"the next {one}", class_kinds([source], target, ["next"])
    if atlas.last_of_class.values[cell] >= most:
        return atlas.last_of_class, f"the last {one} before them", class_kinds([source], target, ["last"])
    several = f"other {PLURALS[target]}" if source == target else PLURALS[target]
    return atlas.classes, several, class_kinds([source], target)


def clear_patterns(atlas: Atlas, layer: int, head: int) -> list[Pattern]:
    """List the patterns that a head clearly shows, the clearest first."""
    found = (*_by_token(atlas, layer, head), *_by_class(atlas, layer, head))
    return sorted((pattern for pattern in found if pattern.is_clear), key=lambda pattern: -pattern.gain)


def headline_examples(atlas: Atlas, layer: int, head: int) -> list[Example]:
    """Give the strongest links that show the pattern which `describe` names, or else the strongest of all."""
    patterns = clear_patterns(atlas, layer, head)
    showing = atlas.kind_examples(layer, head, patterns[0].kinds) if patterns else []
    return showing or atlas.examples(layer, head)


def describe(atlas: Atlas, layer: int, head: int) -> str:
    patterns = clear_patterns(atlas, layer, head)
    parked = float(atlas.scores["separator"][layer, head])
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
