from collections.abc import Iterator

from ...panels import Button, Choice, Control, Group, Ordinal, Page, Run, Section, Upload, View, choices, declared_in
from ...panels.files import MAX_UPLOAD_MB
from ...syntax.parser import MAX_WORDS
from ...syntax.penn import MAX_DEPTH
from ...viz import shorten
from . import scores, settings
from .settings import ARCS_HEAD, BIAS, DIRECTION, KIND, LABEL, SENTENCE, UPLOAD, direction, head_survey

_LEAD = "Which heads follow the grammar? Every head is scored against sentences whose structure is known."
_KINDS = {"trees": "Phrases", "dependencies": "Subjects, objects and other relations"}
_DIRECTIONS = {"dependent": "The dependent", "head": "Its head", "later": "The later word"}
_LIMITS = (
    f"UTF-8, up to {MAX_UPLOAD_MB} MB and {MAX_DEPTH} brackets deep. Sentences over {MAX_WORDS} words are skipped."
)
_RELATIONS = {  # the commonest of Universal Dependencies, in a school grammar's words
    "nsubj": "subject",
    "obj": "object",
    "iobj": "indirect object",
    "det": "determiner",
    "amod": "adjective",
    "advmod": "adverb",
    "aux": "auxiliary",
    "case": "preposition",
    "punct": "punctuation",
}


def _sections(run: Run, view: View) -> Iterator[Section]:
    upload = view[UPLOAD]
    controls = [
        Upload(UPLOAD, f"Penn trees or CoNLL-U. {_LIMITS}", MAX_UPLOAD_MB),
        Button("Use the bundled examples", {UPLOAD: None}, "undo") if upload else None,
    ]
    label = f"Treebank: {shorten(upload.name, 30)}" if upload else "Your own treebank"
    kind = None if upload else Choice(KIND, "Kind of structure", _KINDS, style="tabs")
    yield Section([Group("treebank-menu", controls, label, "upload_file"), kind], lead=_LEAD)
    yield Section([_label, _way_of_scoring], [scores.summary, scores.best, scores.every_head])
    if not scores.contents(view).of_trees:
        yield Section([_head, _sentence], [scores.arcs])
    yield Section(panels=[scores.labels, scores.worst])


def _label(run: Run, view: View) -> Choice:
    report = head_survey(run, view).result()
    options = {
        name: f"{name}: {_RELATIONS[name]} ({result.total:,})" if name in _RELATIONS else f"{name} ({result.total:,})"
        for name, result in report.results.items()
    }
    return Choice(LABEL, "Phrase label" if report.of_trees else "Relation", options, scores.shown_label(report, view))


def _way_of_scoring(run: Run, view: View) -> Control:
    if scores.contents(view).of_trees:
        return choices.bias_slider(BIAS, view[BIAS])
    return Choice(DIRECTION, "Which word looks at the other?", _DIRECTIONS, direction(run, view), style="buttons")


def _head(run: Run, view: View) -> Choice:
    return Choice(
        ARCS_HEAD, "Head", choices.all_heads(run.model.config, ["self"]), scores.arcs_head(run, view), width=120
    )


def _sentence(run: Run, view: View) -> Ordinal:
    return Ordinal(SENTENCE, "Sentence number", scores.contents(view).sentences, scores.arcs_sentence(view))


PAGE = Page(
    "treebank",
    "Treebank",
    _sections,
    declared_in(settings),
    reads_text=lambda _view: False,
    on_head=lambda head: {ARCS_HEAD: head if head.site == "self" else None},
)
