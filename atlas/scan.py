"""Scanning a corpus, in batches and in constant memory."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

from torch import Tensor

from ..language import msg, sentences
from ..model.errors import InputError
from ..model.experiment import Experiment
from ..model.model import Model
from ..model.sites import Head, check_head
from .batches import Attended, Line, read_all
from .evidence import Evidence
from .examples import Example, Links
from .kinds import class_kinds
from .sums import ClassSums, DistanceSums, ScoreSums

_REASONS_KEPT = 5
OnLine = Callable[[int, InputError | None], object]  # told each line's number, and why if it was skipped


@dataclass
class Count:
    texts: int = 0
    skipped: int = 0
    reasons: list[str] = field(default_factory=list)  # for the first few skipped


class Measured(NamedTuple):
    """One quantity of every head, and of a head that looks evenly at all that it can see."""

    values: Tensor  # [layer, head, ...]
    chance: Tensor  # [...]


@dataclass(frozen=True, eq=False, repr=False)
class Atlas:
    model: Model
    count: Count
    measured: dict[str, Measured]  # by the names of `head_scores`
    cases: dict[str, int]  # how many tokens could show each
    distances: Measured  # [..., offset], from -REACH to REACH
    classes: Measured  # [..., from, to], by CLASSES
    next_of_class: Measured  # the part of that which goes to the nearest such word after
    last_of_class: Measured  # and to the nearest before
    by_position: Tensor  # [layer, head, from, to]: what the head's usual distances alone would give
    class_words: Tensor
    links: Links
    evidence: Evidence

    def __repr__(self) -> str:
        return f"<Atlas of {self.model.name}: {self.count.texts:,} texts>"

    @property
    def scores(self) -> dict[str, Tensor]:
        return {name: each.values for name, each in self.measured.items()}

    @property
    def nbytes(self) -> int:
        tables = 4 * self.classes.values.nbytes + self.distances.values.nbytes
        return tables + self.links.nbytes + self.evidence.nbytes

    def index(self, layer: int, head: int) -> int:
        check_head(self.model.config, Head(layer, head))
        return layer * self.model.config.n_heads + head

    def examples(self, layer: int, head: int, typical: bool = False) -> list[Example]:
        """The head's strongest links, strongest first. With `typical`, those of words drawn at random."""
        return self.links.examples(self.index(layer, head), typical)

    def class_examples(self, layer: int, head: int, from_class: str, to_class: str) -> list[Example]:
        """The head's strongest links from a word of one of CLASSES to another word, of the second."""
        return self.kind_examples(layer, head, class_kinds([from_class], to_class))

    def kind_examples(self, layer: int, head: int, kinds: Sequence[int]) -> list[Example]:
        """The head's strongest links of any of these kinds, as `kinds.py` numbers them."""
        return self.evidence.examples(self.model, self.index(layer, head), kinds)


def numbered(texts: Iterable[str]) -> Iterator[Line]:
    """Blank lines are counted, and left out."""
    if isinstance(texts, str):
        raise InputError(msg("Give a list of texts, or an open file, and not one string."))
    for number, text in enumerate(texts, 1):
        if not isinstance(text, str):
            raise InputError(
                msg("Text {number} must be a string, not a {kind}.", number=number, kind=type(text).__name__)
            )
        if text.strip():
            yield number, text.strip()


def _sum_over(
    model: Model,
    texts: Iterable[str],
    sums: Iterable[ScoreSums | DistanceSums | ClassSums | Links | Evidence],
    experiment: Experiment | None,
    on_line: OnLine | None,
) -> Count:
    def use(batch: Attended) -> None:
        for each in sums:
            each.add(batch)

    count = Count()
    for (number, _), error in read_all(model, numbered(texts), experiment, use):
        if error:
            count.skipped += 1
            if len(count.reasons) < _REASONS_KEPT:
                count.reasons.append(msg("Line {number}: {error}", number=number, error=error))
        else:
            count.texts += 1
        if on_line:
            on_line(number, error)
    if not count.texts:
        reason = count.reasons[0] if count.reasons else msg("Give a text on each line.")
        raise InputError(sentences(msg("There is no text to scan."), reason))
    return count


def _measured(model: Model, means: Tensor) -> Measured:
    return Measured(means[:-1].unflatten(0, (model.config.n_layers, -1)), means[-1])


def scan_scores(model: Model, texts: Iterable[str], on_line: OnLine | None = None) -> tuple[dict[str, Tensor], Count]:
    """An atlas's scores alone."""
    scores = ScoreSums(model.config.n_layers * model.config.n_heads)
    count = _sum_over(model, texts, [scores], None, on_line)
    return {name: _measured(model, means).values for name, means in scores.means().items()}, count


def scan(
    model: Model, texts: Iterable[str], *, experiment: Experiment | None = None, on_line: OnLine | None = None
) -> Atlas:
    """What every head does over these texts. Of an encoder-decoder, the encoder is scanned."""
    heads = model.config.n_layers * model.config.n_heads
    scores = ScoreSums(heads)
    distances = DistanceSums(heads)
    classes = ClassSums(heads)
    links = Links(heads)
    evidence = Evidence(heads)
    count = _sum_over(model, texts, [scores, distances, classes, links, evidence], experiment, on_line)
    links.finish()
    evidence.forget_unused_texts()
    to_any, to_next, to_last = (_measured(model, means) for means in classes.means())
    return Atlas(
        model,
        count,
        {name: _measured(model, means) for name, means in scores.means().items()},
        scores.cases,
        _measured(model, distances.means()),
        to_any,
        to_next,
        to_last,
        _measured(model, classes.by_position()).values,
        classes.words,
        links,
        evidence,
    )
