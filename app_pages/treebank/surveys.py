"""The requests that read a treebank, and score the parser or every head on it."""

import io
from collections import Counter
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import NamedTuple, TypeVar

from ...language import msg
from ...model.corpus import BATCH_TOKENS, corpus_inputs
from ...model.costs import multiply_adds
from ...model.errors import InputError
from ...model.experiment import Experiment
from ...model.model import Model
from ...model.reading import read_lines
from ...panels.files import File
from ...scheduling.request import Progress, Request
from ...syntax.dependencies import Dependencies, Direction
from ...syntax.error_report import NO_SENTENCES, ErrorReport
from ...syntax.parser import MAX_WORDS
from ...syntax.survey import Survey, survey, survey_parser
from ...syntax.tree import Tree
from ...syntax.treebank import describe_dropped, read_treebank

T = TypeVar("T")
_COST_OF_SCORING = 2e8  # one sentence's trees or arcs take as long as this many multiply-adds
_SAMPLE_WORDS = 400


class Summary(NamedTuple):
    sentences: int
    words: int
    longest: int  # in words
    first_with: dict[str, int]  # the first sentence that has each relation
    dropped: str
    sample: str  # of its words, to tell their language

    @property
    def of_trees(self) -> bool:
        return not self.first_with


@dataclass(frozen=True)
class Contents(Request[Summary]):
    """A broken file fails here, before any model runs."""

    treebank: File

    label = msg("Reading the treebank")

    @property
    def cost(self) -> float:
        return 5e4 * len(self.treebank.read())

    def compute(self, progress: Progress) -> Summary:
        content = self.treebank.read()
        stream = io.BytesIO(content)
        lengths: list[int] = []
        first_with: dict[str, int] = {}
        sample: list[str] = []
        dropped: Counter[str] = Counter()
        sentences: Iterator[Tree | Dependencies] = read_treebank(read_lines(stream), dropped)
        for index, sentence in enumerate(sentences):
            progress(stream.tell() / len(content))
            lengths.append(len(sentence.words))
            sample += sentence.words[: _SAMPLE_WORDS - len(sample)]
            for relation in sentence.relations if isinstance(sentence, Dependencies) else ():
                first_with.setdefault(relation, index)
        if not lengths:
            raise InputError(NO_SENTENCES)
        longest = min(max(lengths), MAX_WORDS)
        return Summary(len(lengths), sum(lengths), longest, first_with, describe_dropped(dropped), " ".join(sample))


@dataclass(frozen=True)
class _OnEverySentence(Request[T]):
    model: Model
    experiment: Experiment
    treebank: File

    optional = True

    @property
    def _summary(self) -> Summary:
        return Contents(self.treebank).result()

    @property
    def cost(self) -> float:
        sentences, words = self._summary[:2]
        return sentences * (multiply_adds(self.model.config, {"blocks": words // sentences + 4}) + _COST_OF_SCORING)

    @property
    def held_bytes(self) -> int:
        tokens = min(self._summary.longest * 3 // 2 + 2, corpus_inputs(self.model).token_limit)
        return self.model.room.run_bytes(
            {"blocks": tokens}, self.model.tracer.basic_hooks, rows=BATCH_TOKENS // tokens + 1
        )

    def _counting_words(self, progress: Progress) -> Callable[[int], None]:
        done, total = 0, self._summary.words

        def on_words(count: int) -> None:
            nonlocal done
            done += count
            progress(done / total)

        return on_words


@dataclass(frozen=True)
class ParserSurvey(_OnEverySentence[ErrorReport]):
    @property
    def label(self) -> str:
        return msg("Score the parser on {count:,} sentences", count=self._summary.sentences)

    def compute(self, progress: Progress) -> ErrorReport:
        gold = read_treebank(self.treebank.lines())
        return survey_parser(self.model, gold, self.experiment, on_words=self._counting_words(progress))


@dataclass(frozen=True)
class HeadSurvey(_OnEverySentence[Survey]):
    bias: float = 0.0
    direction: Direction = "dependent"

    @property
    def label(self) -> str:
        return msg("Score every head on {count:,} sentences", count=self._summary.sentences)

    def compute(self, progress: Progress) -> Survey:
        return survey(
            self.model,
            read_treebank(self.treebank.lines()),
            bias=self.bias,
            direction=self.direction,
            experiment=self.experiment,
            on_words=self._counting_words(progress),
        )
