from collections.abc import Iterator

from ...language import CHINESE, msg, msg_in, sentences
from ...model.catalogue import CHINESE_BERT, model_title
from ...model.scripts import cannot_read, is_written_in, language_of
from ...panels import Button, Choice, Control, Group, Ordinal, Page, Run, Section, Upload, View, choices, declared_in
from ...panels.files import MAX_UPLOAD_MB
from ...syntax.parser import MAX_WORDS
from ...syntax.penn import MAX_DEPTH
from ...viz import shorten
from . import scores, settings
from .meanings import meaning_of
from .settings import ARCS_HEAD, BIAS, DIRECTION, KIND, LABEL, SENTENCE, UPLOAD, direction, head_survey

_LEAD = msg("Which heads follow the grammar? Every head is scored against sentences whose structure is known.")
_KINDS = {"trees": msg("Phrases"), "dependencies": msg("Subjects, objects and other relations")}
_DIRECTIONS = {"dependent": msg("The dependent"), "head": msg_in("syntax", "Its head"), "later": msg("The later word")}
_LIMITS = msg(
    "UTF-8, up to {size} MB and {depth} brackets deep. Sentences over {words} words are skipped.",
    size=MAX_UPLOAD_MB,
    depth=MAX_DEPTH,
    words=MAX_WORDS,
)


def _sections(run: Run, view: View) -> Iterator[Section]:
    upload = view[UPLOAD]
    controls = [
        Upload(UPLOAD, sentences(msg("Penn trees or CoNLL-U."), _LIMITS), MAX_UPLOAD_MB),
        Button(msg("Use the bundled examples"), {UPLOAD: None}, "undo") if upload else None,
    ]
    label = msg("Treebank: {file}", file=shorten(upload.name, 30)) if upload else msg("Your own treebank")
    kind = None if upload else Choice(KIND, msg("Kind of structure"), _KINDS, style="tabs")
    yield Section([Group("treebank-menu", controls, label, "upload_file"), kind], lead=_lead(run, view))
    yield from _better_model(run, view)
    yield Section([_label, _way_of_scoring], [scores.summary, scores.best, scores.every_head])
    if not scores.contents(view).of_trees:
        yield Section([_head, _sentence], [scores.arcs])
    yield Section(panels=[scores.labels, scores.worst])


def _lead(run: Run, view: View) -> str:
    if view[UPLOAD] or language_of(run.model) != CHINESE:
        return _LEAD
    advice = msg(
        "The bundled sentences are English, and {model} reads Chinese. To score its heads, upload a Chinese treebank, such as a CoNLL-U file from Universal Dependencies.",
        model=model_title(run.model.name),
    )
    return sentences(_LEAD, advice)


def _better_model(run: Run, view: View) -> Iterator[Section]:
    if not view[UPLOAD]:
        return
    sample = scores.contents(view).sample
    if cannot_read(run.model, sample) and is_written_in(CHINESE, sample, run.model):
        lead = msg("This treebank is in Chinese, which {model} doesn't read.", model=model_title(run.model.name))
        yield Section(choices.model_buttons(CHINESE_BERT), lead=lead)


def _option(label: str, count: int) -> str:
    if meaning := meaning_of(label):
        return msg("{label}: {meaning} ({count:,})", label=label, meaning=meaning, count=count)
    return msg("{label} ({count:,})", label=scores.label_name(label), count=count)


def _label(run: Run, view: View) -> Choice:
    report = head_survey(run, view).result()
    options = {name: _option(name, result.total) for name, result in report.results.items()}
    return Choice(
        LABEL, msg("Phrase label") if report.of_trees else msg("Relation"), options, scores.shown_label(report, view)
    )


def _way_of_scoring(run: Run, view: View) -> Control:
    if scores.contents(view).of_trees:
        return choices.bias_slider(BIAS, view[BIAS])
    return Choice(DIRECTION, msg("Which word looks at the other?"), _DIRECTIONS, direction(run, view), style="buttons")


def _head(run: Run, view: View) -> Choice:
    return Choice(
        ARCS_HEAD, msg("Head"), choices.all_heads(run.model.config, ["self"]), scores.arcs_head(run, view), width=120
    )


def _sentence(run: Run, view: View) -> Ordinal:
    return Ordinal(SENTENCE, msg("Sentence number"), scores.contents(view).sentences, scores.arcs_sentence(view))


PAGE = Page(
    "treebank",
    msg("Treebank"),
    _sections,
    declared_in(settings),
    reads_text=lambda _view: False,
    on_head=lambda head: {ARCS_HEAD: head if head.site == "self" else None},
)
