"""The texts that the page scans, and their atlas."""

from collections import Counter
from contextlib import suppress
from dataclasses import dataclass
from functools import cache
from itertools import count, islice
from typing import NamedTuple

from ...atlas.batches import batch_bytes
from ...atlas.patterns import describe
from ...atlas.scan import Atlas, scan
from ...atlas.word_classes import tagged_as
from ...language import CHINESE, ENGLISH, msg, plural
from ...model.corpus import BATCH_TOKENS, corpus_inputs
from ...model.costs import multiply_adds
from ...model.errors import HeadscopeError
from ...model.experiment import Experiment
from ...model.model import Model
from ...model.reading import is_workbook
from ...model.scripts import language_of
from ...panels import Button, Group, Provenance, Run, Text, Upload, View, defaults, for_many_texts, of_file
from ...panels.files import MAX_UPLOAD_MB, File, pasted, shipped
from ...scheduling.request import Progress, Request, T
from ...toys.data import examples
from ...toys.tasks import TASKS, task_of
from ...viz import shorten
from .settings import PASTED, UPLOAD

_TOY_TEXTS = 200
_CHARACTERS_IN_A_TOKEN = 4  # of English
_COST_OF_TAGGING = 1e7  # for each token, in multiply-adds, with the sums


@cache
def _unseen(title: str) -> File:
    """Make a corpus for a toy, which reads nothing but its own task."""
    task = next(task for task in TASKS.values() if task.title == title)
    texts = (" ".join(example.words) for example in islice(examples(task, "test"), _TOY_TEXTS))
    return File(msg("unseen examples of its task"), "\n".join(texts).encode())


def _built_in(model: Model) -> File:
    if toy := task_of(model.tokenizer):
        return _unseen(toy.title)
    if language_of(model) == CHINESE:
        return shipped(msg("the built-in Chinese corpus (model-written)"), "corpus-zh.txt")
    return shipped(msg("the built-in corpus (model-written)"), "corpus.txt")


def is_built_in(view: View) -> bool:
    return not view[UPLOAD] and not view[PASTED].strip()


def source(run: Run, view: View) -> File:
    return view[UPLOAD] or pasted(msg("your pasted corpus"), view[PASTED]) or _built_in(run.model)


def menu(run: Run, view: View) -> Group:
    upload = view[UPLOAD]
    if upload:
        label = msg("Corpus: {name}", name=shorten(upload.name))
    else:
        label = msg("Corpus: built-in") if is_built_in(view) else msg("Corpus: pasted")
    formats = msg("Upload texts, one on each line: UTF-8 or .xlsx, up to {megabytes} MB", megabytes=MAX_UPLOAD_MB)
    controls = [
        None if upload else Text(PASTED, msg("Paste texts, one on each line"), msg("Shift+Enter starts a line")),
        Upload(UPLOAD, formats, MAX_UPLOAD_MB),
        None
        if is_built_in(view)
        else Button(msg("Clear, and use the built-in corpus"), defaults(PASTED, UPLOAD), "undo"),
    ]
    return Group("corpus-menu", controls, label, "library_books")


def length(text: str) -> int:
    """Measure a text in characters of English. A Chinese one is about a token, and so counts as several."""
    return len(text) * (_CHARACTERS_IN_A_TOKEN if tagged_as(text) == CHINESE else 1)


class _Outline(NamedTuple):
    lengths: list[int]
    languages: list[str]  # the commonest first


@dataclass(frozen=True)
class Outline(Request[_Outline]):
    """A broken file fails here, before any model runs."""

    corpus: File

    label = msg("Reading the texts")

    @property
    def cost(self) -> float:
        return (1e5 if is_workbook(self.corpus.name) else 1e3) * len(self.corpus.read())

    def compute(self, progress: Progress) -> _Outline:
        texts = [line for line in self.corpus.texts() if line.strip()]
        counts = Counter(map(tagged_as, texts))
        return _Outline(list(map(length, texts)), [language for language, _ in counts.most_common()])


def languages(run: Run, view: View) -> list[str]:
    """Name the languages whose word classes the corpus gets, the commonest first."""
    with suppress(HeadscopeError):  # the panels say what is wrong with the corpus
        return Outline(source(run, view)).result().languages or [ENGLISH]
    return [ENGLISH]


@dataclass(frozen=True)
class OverTexts(Request[T]):
    """Work that runs a model over texts of some lengths, a batch at a time."""

    model: Model
    experiment: Experiment

    optional = True

    @property
    def lengths(self) -> list[int]:
        raise NotImplementedError

    @property
    def _most_tokens(self) -> int:
        return min(max(self.lengths, default=0) // _CHARACTERS_IN_A_TOKEN + 2, corpus_inputs(self.model).token_limit)

    @property
    def cost(self) -> float:
        texts = len(self.lengths)
        usual = min(sum(self.lengths) // _CHARACTERS_IN_A_TOKEN // max(texts, 1) + 1, self._most_tokens)
        return texts * (multiply_adds(self.model.config, {"blocks": usual}) + usual * _COST_OF_TAGGING)

    @property
    def batch_bytes(self) -> int:
        return batch_bytes(self.model, self._most_tokens, max(BATCH_TOKENS // self._most_tokens, 1))


@dataclass(frozen=True)
class Scan(OverTexts[Atlas]):
    corpus: File

    @property
    def lengths(self) -> list[int]:
        return Outline(self.corpus).result().lengths

    @property
    def label(self) -> str:
        return plural("Scan {count:,} text", "Scan {count:,} texts", len(self.lengths))

    def compute(self, progress: Progress) -> Atlas:
        done, total = count(1), len(self.lengths)
        lines = self.corpus.texts()
        return scan(self.model, lines, experiment=self.experiment, on_line=lambda *_: progress(next(done) / total))


def _scan(run: Run, view: View) -> Scan:
    return Scan(run.model, for_many_texts(run), source(run, view))


def atlas(run: Run, view: View) -> Atlas:
    return _scan(run, view).result()


def of_corpus(run: Run, view: View, measure: str) -> Provenance:
    return of_file(run, source(run, view), msg("a corpus"), measure)


def known_line(run: Run, view: View) -> str:
    """Say what the chosen head does, if this model has been scanned. It starts no scan."""
    with suppress(HeadscopeError):  # the Heads page says what is wrong with the corpus
        found = _scan(run, view).so_far(start=False).value
        if found and view.site == "self":
            return msg(
                "Measured over {corpus}, and not on this sentence: {finding}",
                corpus=source(run, view).name,
                finding=describe(found, view.layer, view.head),
            )
    return ""
