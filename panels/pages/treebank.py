"""The Treebank page: every head, and the parser, against many sentences at once."""

import io
from collections import Counter
from collections.abc import Iterator
from dataclasses import replace
from itertools import islice
from typing import Any, NamedTuple

from ...analysis.heads import rank_heads
from ...model.corpus import BATCH_TOKENS
from ...model.costs import multiply_adds
from ...model.errors import InputError
from ...model.sites import Head
from ...syntax.dependencies import Dependencies
from ...syntax.parser import MAX_WORDS
from ...syntax.penn import MAX_DEPTH
from ...syntax.survey import ALL, COLUMNS, NO_SENTENCES, Survey, survey
from ...syntax.treebank import describe_dropped, read_lines, read_treebank
from ...viz.axes import shorten
from ...viz.heads import head_map
from ...viz.tables import Table
from ...viz.trees import Dependency
from .. import choices
from ..bench import Job, Progress
from ..controls import Button, Choice, Ordinal, Slider, Upload
from ..panel import Panel, Section, Shows, sentences
from ..run import Run
from ..sources import MAX_UPLOAD_MB, shipped, uploaded
from ..view import View
from .induced import arcs_panel
from .origins import origin
from .rankings import best_heads

_COST_OF_SCORING = 2e8  # one sentence's trees or arcs take as long as this many multiply-adds
_LEAD = "Which heads follow the grammar? Every head is scored against a treebank's trees or dependencies, and so is the parser."
_UNBLOCKED = "Blocked links count the tokens of the text on the other pages, so they don't apply to a treebank."


class _Treebank(NamedTuple):
    name: str
    content: bytes
    digest: bytes
    size: int  # in sentences
    words: int
    longest: int  # in words
    of_trees: bool
    first_with: dict[str, int]  # the first sentence that has each relation
    dropped: str


def page(run: Run, view: View) -> Iterator[Section]:
    yield Section([upload, _close], lead=_LEAD)
    yield Section([label, bias, direction], [summary, every_head, best])
    if not _treebank(run, view).of_trees:
        yield Section([head, sentence], [arcs])
    yield Section(panels=[labels, worst])


def upload(run: Run, view: View) -> Upload:
    limits = (
        f"UTF-8, up to {MAX_UPLOAD_MB} MB and {MAX_DEPTH} brackets deep. Sentences over {MAX_WORDS} words are skipped."
    )
    return Upload("upload", f"Your treebank: Penn trees or CoNLL-U. {limits}", MAX_UPLOAD_MB)


def _close(run: Run, view: View) -> Button | None:
    return Button("Use the bundled examples", {"upload": ""}) if view.upload else None


def _sentences(stream: io.BytesIO, dropped: Counter[str] | None = None) -> Iterator[Any]:
    return read_treebank(read_lines(stream), dropped)


def _treebank(run: Run, view: View) -> _Treebank:
    """A broken file fails here, before any model runs."""
    source = uploaded(run, view, "upload") or shipped("the bundled examples (model-labelled)", "examples.ptb")
    name, content, digest = source.name, source.content, source.digest

    def measure(progress: Progress) -> tuple[int, int, int, bool, dict[str, int], str]:
        size = words = longest = 0
        first_with: dict[str, int] = {}
        dropped: Counter[str] = Counter()
        stream = io.BytesIO(content)
        for size, each in enumerate(_sentences(stream, dropped), 1):
            progress(stream.tell() / len(content))
            words, longest = words + len(each.words), max(longest, len(each.words))
            for relation in each.relations if isinstance(each, Dependencies) else ():
                first_with.setdefault(relation, size - 1)
        if not size:
            raise InputError(NO_SENTENCES)
        return size, words, min(longest, MAX_WORDS), not first_with, first_with, describe_dropped(dropped)

    job = Job(("", "treebank", digest), "Reading the treebank…", measure, cost=5e4 * len(content))
    return _Treebank(name, content, digest, *run.bench.do(job))


def _survey(run: Run, view: View) -> Survey:
    bank, model, experiment = _treebank(run, view), run.model, run.unblocked(_UNBLOCKED).experiment
    lean, from_head = (view.survey_bias, False) if bank.of_trees else (0.0, view.direction == "head")

    def work(progress: Progress) -> Survey:
        done = 0

        def on_words(count: int) -> None:
            nonlocal done
            done += count
            progress(done / bank.words)

        return survey(
            model,
            _sentences(io.BytesIO(bank.content)),
            bias=lean,
            from_head=from_head,
            experiment=experiment,
            on_words=on_words,
        )

    key = model.name, "survey", bank.digest, experiment, lean, from_head
    cost = bank.size * (multiply_adds(model.config, {"blocks": bank.words // bank.size + 4}) + _COST_OF_SCORING)
    tokens = min(bank.longest * 3 // 2 + 2, model.token_limit)
    nbytes = model.room.run_bytes({"blocks": tokens}, model.tracer.basic_hooks, rows=BATCH_TOKENS // tokens + 1)
    return run.bench.do(Job(key, f"Score every head on {bank.size:,} sentences", work, cost, nbytes, optional=True))


def _label(report: Survey, view: View) -> str:
    return view.label if view.label in report.results else ALL


def _label_title(report: Survey, view: View) -> str:
    return "all labels" if _label(report, view) == ALL else view.label


def _quantity(report: Survey, view: View) -> str:
    if not report.of_trees:
        return "accuracy (%)"
    return "unlabelled F1" if _label(report, view) == ALL else "recall (%)"


def _shows(run: Run, view: View, measure: str) -> Shows:
    bank, plain = _treebank(run, view), run.unblocked(_UNBLOCKED)
    how = f"bias {view.survey_bias:g}" if bank.of_trees else f"looking from the {view.direction}"
    return Shows(run.model.name, bank.name, str(plain.experiment), f"{measure}; {how}", plain.remark)


def _shows_label(run: Run, view: View) -> Shows:
    report = _survey(run, view)
    return _shows(run, view, f"{_quantity(report, view)} on {_label_title(report, view)}")


def bias(run: Run, view: View) -> Slider | None:
    return choices.bias_slider("survey_bias", view.survey_bias) if _treebank(run, view).of_trees else None


def direction(run: Run, view: View) -> Choice | None:
    options = {"dependent": "The dependent looks at its head", "head": "The head looks at its dependent"}
    choice = Choice("direction", "Direction", options, view.direction, style="buttons")
    return None if _treebank(run, view).of_trees else choice


def label(run: Run, view: View) -> Choice:
    report = _survey(run, view)
    options = {name: f"{name} ({result.total:,})" for name, result in report.results.items()}
    return Choice("label", "Phrase label" if report.of_trees else "Relation", options, _label(report, view))


def summary(run: Run, view: View) -> Panel:
    report, name = _survey(run, view), _treebank(run, view).name
    result = report.results[_label(report, view)]
    first, score = rank_heads(result.scores, 1)[0]
    scores = {f"Best head on {_label_title(report, view)} ({first}), {_quantity(report, view)}": score}
    scores |= {baseline.capitalize(): value for baseline, value in result.baselines.items()}
    if report.parser_score:
        scores["Parser on all labels, labelled F1"] = report.parser_score.labelled_f1
    easy = "These few are short and plain, so a parser scores far higher on them than on real text."
    caption = sentences(
        "" if view.upload else easy,
        "The parser's score means something only for the language and labels that it was trained on."
        if view.upload and report.parser_score
        else "",
        f"Skipped over a limit: {report.skipped:,}." if report.skipped else "",
        *report.reasons,
        f"Too short to have a bracket to find: {report.too_short:,}." if report.too_short else "",
        _treebank(run, view).dropped,
    )
    return Panel(
        f"One sentence from {name}" if report.sentences == 1 else f"{report.sentences:,} sentences from {name}",
        None,
        caption,
        _shows_label(run, view),
        size="strip",
        facts={name: f"{value:.1f}" for name, value in scores.items()},
        behind=lambda: Table(("score", "value"), scores.items()),
    )


def every_head(run: Run, view: View) -> Panel:
    report = _survey(run, view)
    result = report.results[_label(report, view)]
    caption = f"Every head's score; brighter is better. Cases: {result.total:,}."
    chart = head_map(result.scores, _quantity(report, view))
    return Panel(f"Every head on {_label_title(report, view)}", chart, caption, _shows_label(run, view))


def best(run: Run, view: View) -> Panel:
    report = _survey(run, view)
    result, title = report.results[_label(report, view)], f"The best heads on {_label_title(report, view)}"
    baseline = next(iter(result.baselines.items()))
    chart = best_heads(result.scores, _quantity(report, view), above=0, digits=1, baseline=baseline)
    if not chart.rows:
        return Panel(title, None, "No head gets any of these right.", _shows_label(run, view))
    first = rank_heads(result.scores, 1)[0][0]
    caption = sentences("Only a head that passes the dashed baseline has found something.", origin(run.model, first))
    return Panel(title, chart, caption, _shows_label(run, view))


def labels(run: Run, view: View) -> Panel:
    report, rows = _survey(run, view), []
    for name, result in report.results.items():
        (first, score), (baseline, value) = rank_heads(result.scores, 1)[0], next(iter(result.baselines.items()))
        rows.append((name, result.total, str(first), f"{score:.1f}", f"{value:.1f}", baseline))
    return Panel(
        "Every label",
        Table(("label", "count", "best head", "its score", "baseline", "baseline is"), rows),
        "Scores are in percent. Under Save, this table's file has every head on every label.",
        _shows(run, view, "score in percent"),
        size="wide",
        behind=lambda: Table(COLUMNS, report.rows()),
    )


def worst(run: Run, view: View) -> Panel | None:
    misses = [miss for miss in _survey(run, view).worst if miss.f1 < 100]
    if not misses:
        return None
    texts = [" ".join(miss.gold.words) for miss in misses]
    rows = [(miss.number, miss.f1, text) for miss, text in zip(misses, texts, strict=True)]
    buttons = [
        Button(
            f"F1 {miss.f1:.0f} · {shorten(text, 140)}",
            {"gold": str(miss.gold), "syntax": "gold"},
            "account_tree",
            page="syntax",
            quiet=True,
        )
        for miss, text in zip(misses, texts, strict=True)
    ]
    return Panel(
        "The parser's worst sentences",
        None,
        "Click one to see its tree beside the treebank's.",
        _shows(run, view, "labelled F1"),
        size="wide",
        controls=buttons,
        behind=lambda: Table(("sentence", "labelled F1", "words"), rows),
    )


def _head(run: Run, view: View) -> Head:
    report = _survey(run, view)
    return view.treebank_head or rank_heads(report.results[_label(report, view)].scores, 1)[0][0]


def _index(run: Run, view: View) -> int:
    bank = _treebank(run, view)
    if view.treebank_sentence is None:
        return bank.first_with.get(view.label, 0)
    return min(view.treebank_sentence, bank.size - 1)


def head(run: Run, view: View) -> Choice:
    return Choice("treebank_head", "Head", choices.all_heads(run.model.config, ["self"]), _head(run, view), width=120)


def sentence(run: Run, view: View) -> Ordinal:
    return Ordinal("treebank_sentence", "Sentence number", _treebank(run, view).size, _index(run, view))


def arcs(run: Run, view: View) -> Panel | None:
    bank, chosen = _treebank(run, view), _label(_survey(run, view), view)
    if bank.of_trees:
        return None
    shown = next(islice(_sentences(io.BytesIO(bank.content)), _index(run, view), None))
    every = map(Dependency, range(len(shown.words)), shown.heads, shown.relations)
    gold = [each for each in every if each.head >= 0 and chosen in (ALL, each.relation)]
    caption = "Above: the word that each word attends to most. Below: the treebank. Solid blue arcs are in both, and dashed orange ones in one only. Pale ones start at a word that isn't judged."
    if not gold:
        caption = f"Each arrow goes to the word that a word attends to most. This sentence has no {chosen} to check them against."
    words = run.unblocked(_UNBLOCKED).of_words(shown.words)
    panel = arcs_panel(words, _head(run, view), caption, gold, view.direction == "head")
    return replace(panel, shows=panel.shows._replace(run=None))  # the banner is about the treebank, not this sentence
