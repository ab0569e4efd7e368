"""What a head does, in a line. It comes from measurements alone, each judged against chance."""

from collections.abc import Iterator
from typing import NamedTuple

from ..language import capitalised, msg
from .examples import Example
from .kinds import class_kinds, token_kind
from .scan import Atlas, Measured
from .sums import REACH
from .word_classes import CLASSES, WORD_CLASSES

FEWEST_CASES = 20
_TIMES_CHANCE = 2.5
_LEAST_GAIN = 0.12
_LEAST_CLASS_GAIN = 0.2  # there are over a hundred pairs of classes, so one of them is often a little high
_NEAREST = 0.7  # of a link's weight, for it to be called one to the nearest such word
_MOSTLY = 0.5
_SELDOM = 0.01  # of all words
_NAMED = [name for name in CLASSES if name != "other"]


class Pattern(NamedTuple):
    finding: str  # a sentence without its capital and its full stop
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
    name = f"{layer}.{head}"
    by_score = {
        "previous": msg("head {head} looks at the previous token", head=name),
        "next": msg("head {head} looks at the next token", head=name),
        "self": msg("head {head} looks from each token at itself", head=name),
        "duplicate": msg("head {head} looks from a repeated token at its other copies", head=name),
        "induction": msg(
            "head {head} looks from a repeated token at what followed it before, as an induction head does", head=name
        ),
    }
    by_offset = {
        -3: msg("head {head} looks three tokens back", head=name),
        -2: msg("head {head} looks two tokens back", head=name),
        2: msg("head {head} looks two tokens ahead", head=name),
        3: msg("head {head} looks three tokens ahead", head=name),
    }
    for score, finding in by_score.items():
        if atlas.cases[score] >= FEWEST_CASES:
            values, chance = atlas.measured[score]
            yield Pattern(finding, (token_kind(score),), float(values[layer, head]), float(chance))
    if atlas.cases["self"] >= FEWEST_CASES:
        values, chance = atlas.distances
        for offset, finding in by_offset.items():
            at = REACH + offset
            yield Pattern(finding, (token_kind(offset),), float(values[layer, head, at]), float(chance[at]))


def _by_class(atlas: Atlas, layer: int, head: int) -> Iterator[Pattern]:
    """A link between two classes must beat both the head's usual distances, and its liking for the second class."""
    shares = atlas.class_words / atlas.class_words.sum()
    from_all = shares @ atlas.classes.values[layer, head]
    chance = shares @ atlas.classes.chance
    for b, target in enumerate(_NAMED):
        if atlas.class_words[b] >= FEWEST_CASES:
            finding = msg("head {head} looks at {words}", head=f"{layer}.{head}", words=WORD_CLASSES[target].plural)
            yield Pattern(finding, class_kinds(CLASSES, target), float(from_all[b]), float(chance[b]), by_class=True)
        for a, source in enumerate(_NAMED):
            if atlas.class_words[a] >= FEWEST_CASES and atlas.class_words[b]:
                table, finding, kinds = _narrowest(atlas, (layer, head, a, b), source, target)
                plainer = max(float(atlas.by_position[layer, head, a, b]), float(from_all[b]))
                weights = float(table.values[layer, head, a, b]), float(table.chance[a, b])
                yield Pattern(finding, kinds, *weights, plainer, by_class=True)


def _narrowest(
    atlas: Atlas, cell: tuple[int, int, int, int], source: str, target: str
) -> tuple[Measured, str, tuple[int, ...]]:
    """Choose the narrowest goal that takes most of a link's weight. Return its table, its finding and its kinds."""
    head, words = f"{cell[0]}.{cell[1]}", WORD_CLASSES[source].plural
    one = msg("punctuation mark") if target == "punctuation" else WORD_CLASSES[target].name
    most = _NEAREST * atlas.classes.values[cell]
    if atlas.next_of_class.values[cell] >= most:
        finding = msg("head {head} looks from {words} to the next {word}", head=head, words=words, word=one)
        return atlas.next_of_class, finding, class_kinds([source], target, ["next"])
    if atlas.last_of_class.values[cell] >= most:
        finding = msg("head {head} looks from {words} to the last {word} before them", head=head, words=words, word=one)
        return atlas.last_of_class, finding, class_kinds([source], target, ["last"])
    if source == target:
        finding = msg("head {head} looks from {words} to other {words}", head=head, words=words)
    else:
        others = WORD_CLASSES[target].plural
        finding = msg("head {head} looks from {words} to {others}", head=head, words=words, others=others)
    return atlas.classes, finding, class_kinds([source], target)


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
        best = patterns[0]
        return msg(
            "{finding} ({weight:.2f}; chance is {chance:.2f}).",
            finding=capitalised(best.finding),
            weight=best.weight,
            chance=best.chance,
        )
    if atlas.cases["self"] < FEWEST_CASES:
        return msg("There is too little text to say what head {head} does.", head=name)
    sure, words = float(atlas.links.sure[atlas.index(layer, head)]), float(atlas.class_words.sum())
    if parked >= _MOSTLY and sure >= max(FEWEST_CASES, _SELDOM * words):
        return msg(
            "Head {head} is selective: it mostly rests on the first token or a separator ({parked:.2f}), but {share:.0%} of words give most of their weight to one word.",
            head=name,
            parked=parked,
            share=sure / words,
        )
    if parked >= _MOSTLY:
        return msg(
            "Head {head} has no clear pattern: it mostly rests on the first token or a separator ({parked:.2f}).",
            head=name,
            parked=parked,
        )
    return msg("Head {head} has no clear pattern.", head=name)
